"""Run the workload one index at a time, in shuffled order, under NUMBA_BOUNDSCHECK=1."""

import functools
import sys

import numba
import numpy as np
import pytest

from mat_gpu import batches
from mat_kernels.backends.cpu import CpuBackend
from mat_kernels.grid import make_grid
from mat_kernels.masks import clear
from tests import workload

random = np.random.default_rng(int(sys.argv[2]))
compiled = functools.cache(lambda stage: numba.njit(stage, error_model="numpy"))


class ShuffledBackend(CpuBackend):
    def empty(self, size, dtype):
        """Junk, so that reading what was never written changes the result."""
        return random.integers(0, 100, size).astype(dtype)

    def listed(self, points):
        plane = self.grid.plane
        lists = [points.cells[k * plane :][:count] for k, count in enumerate(points.counts)]
        pairs = [(image, i) for image, cells in enumerate(lists) for i in cells]
        return random.permutation(pairs).tolist()

    def sweep(self, stage, rows, columns, *args, run=0):
        for index in random.permutation(list(np.ndindex(self.grid.images, rows, columns))).tolist():
            compiled(stage)(*index, self.grid, *args)

    def each(self, stage, points, *args):
        for image, i in self.listed(points):
            compiled(stage)(image, i, self.grid, *args)

    def along(self, stage, counts, start, step, *args):
        slots = [(image, k) for image, count in enumerate(counts) for k in range(count)]
        for image, k in random.permutation(slots).tolist():
            compiled(stage)(image, start + image * step + k, self.grid, *args)

    def converge(self, decide, apply, points, *args):
        turn = 0
        while points.counts.any():
            following = self.empty_points()
            for image, i in self.listed(points):
                compiled(decide)(image, i, turn, self.grid, *args)
            for image, i in self.listed(points):
                queue = (following.cells, image * self.grid.plane, following.counts, image)
                compiled(apply)(image, i, turn, queue, self.grid, *args)
            points, turn = following, turn + 1


with pytest.raises(IndexError):  # the checks are really on
    ShuffledBackend(make_grid(1, 2, 2)).pixels(clear, np.zeros(3, np.uint8))
batches.CpuBackend = ShuffledBackend
np.savez(sys.argv[1], **workload.all_results())
