"""Run the workload through the CUDA back end under NUMBA_ENABLE_CUDASIM=1, and save the results."""

import sys
from pathlib import Path

import numpy as np

import mat_gpu as mg
from mat_gpu import devices
from mat_gpu.arrays import NumpyMemory
from mat_gpu.self_test import check_corridor
from mat_gpu.store.job import Job
from mat_gpu.store.layouts import find_source
from mat_gpu.store.reader import Store
from mat_kernels.backends import cuda
from tests import workload
from tests.datasets import encoded, write

# Every simulated thread is a Python thread, so blocks are small. Batches of four need two chunks.
cuda.BLOCK, cuda.CONVERGE_BLOCK, cuda.CELLS_A_THREAD, cuda.MOST_IMAGES = 8, 3, 64, 3
# Under another name the simulator's memory counts as a device's, so results are copied back.
devices.HOST = NumpyMemory()
devices.HOST.name = "simulated"
np.savez(sys.argv[1], **workload.all_results("cuda"))
assert all(check.passed for check in check_corridor("cuda:0"))
assert mg.line_drawing(workload.small_photos()[:0], device="cuda").shape == (0, 15, 17)

# The batch job's route for a GPU: groups of files, with reading and kernels on separate threads.
folder = write(
    Path(sys.argv[1]).with_name("set"),
    {"a.png": encoded(workload.small_photos()[0], "png"), "b.png": b""},
)
for device in ("cpu", "cuda:0"):
    options = {"settings": mg.Settings(size=9, min_pixels=3), "decoder": "pillow", "device": device}
    assert Job(
        find_source(folder), folder.with_name(device.replace(":", "")), drawings=False, **options
    ).run()
stored = [Store(folder.with_name(name)).scores(0) for name in ("cpu", "cuda0")]
assert stored[0].ink.any() and np.abs(stored[0].channels() - stored[1].channels()).max() < 0.005
