"""The CPU back end: one compiled loop around each stage, run without the GIL."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import DTypeLike

from mat_kernels.backends.base import Array, Backend, Points
from mat_kernels.backends.cpu_intrinsics import CHECKED, as_bits, as_pointers, as_run
from mat_kernels.compiler.lanes import BYTE_WIDTH, WIDTH
from mat_kernels.compiler.stage import LOOP_OPTIONS, Stage, named_after, source_hash
from mat_kernels.grid import Grid, pixel

_RUN = 1 if CHECKED else WIDTH
_BYTE = 1 if CHECKED else 8
#: For each byte, the places of its set bits (padded to eight), and how many there are.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SET_BITS = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.uint8).ravel()
_BIT_COUNTS = _BITS.sum(axis=1, dtype=np.uint8)

# Once glibc has freed a block this large it keeps smaller ones on its heap. Otherwise it hands
# the working arrays back to the system after every call, and page faults double the run time.
np.empty(31 << 20, np.uint8)


def _compile(loop: Callable, *stages: Stage) -> Callable:
    return njit(named_after(loop, *stages), nogil=True, cache=True, **LOOP_OPTIONS)


def _version() -> str:
    """What each loop closes over, because Numba's cache key includes the closure."""
    return f"{source_hash()} {CHECKED}"


@functools.cache
def _sweep(stage: Stage, run: int) -> Callable:
    version = _version()

    def sweep(bounds: tuple, grid: Grid, arguments: tuple) -> None:
        version  # noqa: B018
        top, bottom, left, right = bounds
        args = as_pointers(arguments)
        for image in range(grid.images):
            for row in range(top, bottom):
                for k in range((right - left + run - 1) // run):
                    stage(image, row, as_run(left + k * run, run), grid, *args)

    return _compile(sweep, stage)


@functools.cache
def _collect(test: Stage, run: int) -> Callable:
    version = _version()

    def collect(top: int, bottom: int, grid: Grid, lists: tuple, arguments: tuple) -> None:
        version  # noqa: B018
        args = as_pointers(arguments)
        cells, counts, set_bits, bit_counts = as_pointers(lists)
        for image in range(grid.images):
            end = image * grid.plane
            for y in range(top, bottom):
                for x in range(0, grid.width, run):
                    i = pixel(grid, image, y, x)
                    bits = as_bits(test(as_run(i, run), grid, *args))
                    if grid.width - x < run:
                        bits &= (1 << (grid.width - x)) - 1
                    if run == BYTE_WIDTH and bits == 0:
                        continue
                    # Store eight candidates and keep the right number: no branch to mispredict.
                    for part in range(run // _BYTE):
                        byte = (bits >> (8 * part)) & 255
                        places = set_bits[as_run(8 * byte, _BYTE)]
                        cells[as_run(end, _BYTE)] = places + (i + 8 * part)
                        end += bit_counts[byte]
            counts[image] = end - image * grid.plane

    return _compile(collect, test)


@functools.cache
def _each(stage: Stage) -> Callable:
    version = _version()

    def each(grid: Grid, lists: tuple, arguments: tuple) -> None:
        version  # noqa: B018
        args = as_pointers(arguments)
        cells, counts = as_pointers(lists)
        for image in range(grid.images):
            for k in range(counts[image]):
                stage(image, np.int64(cells[image * grid.plane + k]), grid, *args)

    return _compile(each, stage)


@functools.cache
def _along(stage: Stage) -> Callable:
    version = _version()

    def along(counts: Array, start: int, step: int, grid: Grid, arguments: tuple) -> None:
        version  # noqa: B018
        args = as_pointers(arguments)
        for image in range(grid.images):
            for k in range(0, counts[image], _RUN):
                stage(image, as_run(start + image * step + k, _RUN), grid, *args)

    return _compile(along, stage)


@functools.cache
def _converge(decide: Stage, apply: Stage) -> Callable:
    version = _version()

    def converge(grid: Grid, lists: tuple, arguments: tuple) -> None:
        version  # noqa: B018
        args = as_pointers(arguments)
        for image in range(grid.images):
            cells, counts, next_cells, next_counts = as_pointers(lists)
            start, turn = image * grid.plane, 0
            while counts[image] > 0:
                for k in range(start, start + counts[image]):
                    decide(image, np.int64(cells[k]), turn, grid, *args)
                queue = (next_cells, start, next_counts, image)
                for k in range(start, start + counts[image]):
                    apply(image, np.int64(cells[k]), turn, queue, grid, *args)
                counts[image] = 0
                cells, counts, next_cells, next_counts = next_cells, next_counts, cells, counts
                turn += 1

    return _compile(converge, decide, apply)


class CpuBackend(Backend):
    """Runs on the calling thread, with NumPy arrays."""

    def empty(self, size: int, dtype: DTypeLike) -> Array:
        return np.empty(size, dtype)

    def zeros(self, size: int, dtype: DTypeLike) -> Array:
        return np.zeros(size, dtype)

    def table(self, build: Callable[[], np.ndarray]) -> Array:
        return build()

    def most_set(self, mask: Array) -> int:
        return int(np.count_nonzero(mask))

    def sweep(self, stage: Stage, rows: int, columns: int, *args: Any, run: int = 0) -> None:
        self._sweep_part(stage, (0, rows, 0, columns), args, run)

    def _sweep_part(self, stage: Stage, bounds: tuple, args: tuple, run: int) -> None:
        _sweep(stage, 1 if CHECKED else run or 1)(bounds, self.grid, args)

    def collect(self, test: Stage, *args: Any, run: int = BYTE_WIDTH) -> Points:
        points = self.empty_points()
        self._collect_part(test, 0, self.grid.height, points, args, run)
        return points

    def _collect_part(
        self, test: Stage, top: int, bottom: int, points: Points, args: tuple, run: int
    ) -> None:
        lists = (*points, _SET_BITS, _BIT_COUNTS)
        _collect(test, 1 if CHECKED else run)(top, bottom, self.grid, lists, args)

    def each(self, stage: Stage, points: Points, *args: Any) -> None:
        _each(stage)(self.grid, tuple(points), args)

    def along(self, stage: Stage, counts: Array, start: int, step: int, *args: Any) -> None:
        _along(stage)(counts, start, step, self.grid, args)

    def converge(self, decide: Stage, apply: Stage, points: Points, *args: Any) -> None:
        _converge(decide, apply)(self.grid, (*points, *self.empty_points()), args)
