"""Run the workload through the CUDA back end under NUMBA_ENABLE_CUDASIM=1, and save the results."""

import sys

import numpy as np

import mat_gpu as mg
from mat_gpu import devices
from mat_gpu.arrays import NumpyMemory
from mat_gpu.self_test import check_corridor
from mat_kernels.backends import cuda
from tests import workload

# Every simulated thread is a Python thread, so blocks are small. Batches of four need two chunks.
cuda.BLOCK, cuda.CONVERGE_BLOCK, cuda.CELLS_A_THREAD, cuda.MOST_IMAGES = 8, 3, 64, 3
# Under another name the simulator's memory counts as a device's, so results are copied back.
devices.HOST = NumpyMemory()
devices.HOST.name = "simulated"
np.savez(sys.argv[1], **workload.all_results("cuda"))
assert all(check.passed for check in check_corridor("cuda:0"))
assert mg.line_drawing(workload.small_photos()[:0], device="cuda").shape == (0, 15, 17)
