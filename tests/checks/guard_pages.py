"""Run the vector code with an unreadable page against each array, so an overshoot is a crash."""

import ctypes
import mmap
import sys

import numpy as np

import mat_gpu as mg
from mat_gpu import batches
from mat_kernels.backends.cpu import CpuBackend
from tests import workload

libc = ctypes.CDLL(None)


class GuardedBackend(CpuBackend):
    def zeros(self, size, dtype):
        needed = size * np.dtype(dtype).itemsize
        usable = -(-needed // mmap.PAGESIZE) * mmap.PAGESIZE
        block = np.frombuffer(mmap.mmap(-1, usable + 2 * mmap.PAGESIZE), np.uint8)
        for guard in (0, mmap.PAGESIZE + usable):
            assert libc.mprotect(ctypes.c_void_p(block.ctypes.data + guard), mmap.PAGESIZE, 0) == 0
        start = mmap.PAGESIZE + (usable - needed if sys.argv[1] == "after" else 0)
        return block[start : start + needed].view(dtype)

    def empty(self, size, dtype):
        array = self.zeros(size, dtype)
        array.view(np.uint8)[:] = 0x7F  # as an index, this is far out of range
        return array


batches.CpuBackend = GuardedBackend
workload.all_results()
random = np.random.default_rng(0)
for height in (1, 2, 3, 19):
    for width in (1, 2, 11, 12, 13, 16, 28, 31, 32, 33, 60, 63, 64, 65):
        for density in (0.03, 0.2, 0.6, 1):
            workload.ink_results(random.random((height, width)) < density)
        workload.photo_results(random.integers(0, 256, (2, height, width, 3), np.uint8))
mg.contour_scores(workload.small_ink(), window=1000)
print("done")
