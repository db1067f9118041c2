"""Several CPU threads on one image: each launch is cut into pieces, which they take in turn."""

import functools
import itertools
import time
import types
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from mat_kernels.backends.base import Array, Points
from mat_kernels.backends.cpu import CpuBackend
from mat_kernels.compiler import atomics
from mat_kernels.compiler.lanes import BYTE_WIDTH, WIDTH
from mat_kernels.compiler.stage import Stage
from mat_kernels.grid import Grid

#: A shorter piece is done before another thread has woken.
SHORTEST_PIECE = 150e-6
_PIECES_A_THREAD = 4
#: Seconds that each stage last took for one index. It steers the cutting, and never a result.
_pace: dict[Stage, float] = {}


@functools.cache
def uses_atomics(function: Stage) -> bool:
    """Whether it, or a function that it names, does. On the CPU they are not really atomic."""
    named = [function.__globals__.get(name) for name in function.__code__.co_names]
    named += [cell.cell_contents for cell in function.__closure__ or ()]
    if function.__module__ == atomics.__name__ or any(value is atomics for value in named):
        return True
    called = {f for f in named if isinstance(f, types.FunctionType)} - {function}
    return any(map(uses_atomics, called))


class TeamBackend(CpuBackend):
    """For a grid of one image. Stages with atomics, and `converge`, stay on the calling thread."""

    def __init__(self, grid: Grid, pool: Executor, threads: int) -> None:
        super().__init__(grid)
        self.pool, self.threads = pool, threads

    def sweep(self, stage: Stage, rows: int, columns: int, *args: Any, run: int = 0) -> None:
        def band(top: int, bottom: int) -> None:
            self._sweep_part(stage, (top, bottom, 0, columns), args, run)

        def strip(left: int, right: int) -> None:
            self._sweep_part(stage, (0, rows, left, right), args, run)

        if rows > 1:
            self._share(stage, band, rows, 1, columns)
        else:
            self._share(stage, strip, columns, BYTE_WIDTH, self.grid.rows)

    def collect(self, test: Stage, *args: Any, run: int = BYTE_WIDTH) -> Points:
        points, found = self.empty_points(), {}

        def band(top: int, bottom: int) -> None:
            own = Points(points.cells[top * self.grid.stride :], np.zeros(1, np.int32))
            self._collect_part(test, top, bottom, own, args, run)
            found[top] = own.cells[: own.counts[0]]

        # A list is written a little past its end, which the margins of two rows have room for.
        self._share(test, band, self.grid.height, 2, self.grid.width)
        for _, cells in sorted(found.items()):
            points.cells[points.counts[0] :][: len(cells)] = cells
            points.counts[0] += len(cells)
        return points

    def each(self, stage: Stage, points: Points, *args: Any) -> None:
        def part(begin: int, end: int) -> None:
            CpuBackend.each(self, stage, Points(points.cells[begin:], _count(end - begin)), *args)

        self._share(stage, part, int(points.counts[0]), 1)

    def along(self, stage: Stage, counts: Array, start: int, step: int, *args: Any) -> None:
        def part(begin: int, end: int) -> None:
            CpuBackend.along(self, stage, _count(end - begin), start + begin, step, *args)

        self._share(stage, part, int(counts[0]), WIDTH)

    def _share(
        self, stage: Stage, work: Callable[[int, int], None], count: int, unit: int, each: int = 1
    ) -> None:
        """Cover `count` items of `each` indices with `work(begin, end)`, cut at whole `unit`s."""
        worthwhile = int(_pace.get(stage, 1.0) * count * each / SHORTEST_PIECE)
        most = 1 if uses_atomics(stage) else _PIECES_A_THREAD * self.threads
        pieces = max(min(worthwhile, most, count // unit), 1)
        threads = min(self.threads, pieces)
        pieces -= pieces % threads
        cuts = [k * (count // unit) // pieces * unit for k in range(pieces)]
        waiting = iter([*itertools.pairwise([*cuts, count])])

        def take_pieces() -> None:
            for begin, end in waiting:
                started = time.perf_counter()
                work(begin, end)
                _pace[stage] = (time.perf_counter() - started) / max((end - begin) * each, 1)

        try:
            others = [self.pool.submit(take_pieces) for _ in range(threads - 1)]
        except RuntimeError:  # Python is exiting, or has no thread to spare: go on alone
            self.pool.shutdown()  # waits for those that did start
            others = []
        take_pieces()
        for other in others:
            if not other.cancel():  # one that has not started by now would find nothing left
                other.result()


def _count(length: int) -> np.ndarray:
    return np.array([length], np.int32)
