"""What the order of stages is written against."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from mat_kernels.compiler.lanes import BYTE_WIDTH
from mat_kernels.compiler.stage import Stage
from mat_kernels.grid import Grid

#: A flat array in the back end's memory.
Array: TypeAlias = Any


class Points(NamedTuple):
    """An unordered list of cells for each image; image k's starts at `k * grid.plane`."""

    cells: Array
    counts: Array


class Backend(ABC):
    """Allocates for, and launches stages over, the images of one grid.

    Within one launch no index may read what another writes, except through `atomics`, so results
    depend neither on the order of indices nor on the device.
    """

    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    @abstractmethod
    def empty(self, size: int, dtype: DTypeLike) -> Array: ...

    @abstractmethod
    def zeros(self, size: int, dtype: DTypeLike) -> Array: ...

    @abstractmethod
    def table(self, build: Callable[[], np.ndarray]) -> Array:
        """The constant array that a cached function builds, in this back end's memory."""

    @abstractmethod
    def most_set(self, mask: Array) -> int:
        """A bound on the set cells of any one image, found without waiting for a device."""

    @abstractmethod
    def sweep(self, stage: Stage, rows: int, columns: int, *args: Any, run: int = 0) -> None:
        """Call `stage(image, row, column, grid, *args)` over a rectangle for each image.

        With `run`, the CPU passes that many columns at once, and rounds `columns` up to suit. The
        extra cells lie in the margin or the next rows, where the stage must do no harm.
        """

    @abstractmethod
    def collect(self, test: Stage, *args: Any, run: int = BYTE_WIDTH) -> Points:
        """List the pixels where `test(i, grid, *args)` holds.

        The CPU passes runs, by default of bytes, and ignores answers beyond the last column.
        """

    @abstractmethod
    def each(self, stage: Stage, points: Points, *args: Any) -> None:
        """Call `stage(image, i, grid, *args)` for every listed cell."""

    @abstractmethod
    def along(self, stage: Stage, counts: Array, start: int, step: int, *args: Any) -> None:
        """Call `stage(image, k, grid, *args)` for `counts[image]` values of k.

        They begin at `start + image * step`. The CPU passes runs, and rounds the count up.
        """

    @abstractmethod
    def converge(self, decide: Stage, apply: Stage, points: Points, *args: Any) -> None:
        """Work through rounds until no cell is left. This uses `points` up.

        A round calls `decide(image, i, round, grid, *args)` on every listed cell, and then
        `apply(image, i, round, queue, grid, *args)`, which pushes the next round's cells.
        No cell may be pushed twice in a round.
        """

    def plane(self, dtype: DTypeLike) -> Array:
        """An uninitialised working array, with room for a run that overshoots the last row."""
        return self.empty(self.grid.images * self.grid.plane + BYTE_WIDTH, dtype)

    def zero_plane(self, dtype: DTypeLike) -> Array:
        return self.zeros(self.grid.images * self.grid.plane + BYTE_WIDTH, dtype)

    def empty_points(self) -> Points:
        return Points(self.plane(np.int32), self.zeros(self.grid.images, np.int32))

    def pixels(self, stage: Stage, *args: Any, run: int = 0) -> None:
        """Sweep the images' own pixels: `stage(image, y, x, grid, *args)`."""
        self.sweep(stage, self.grid.height, self.grid.width, *args, run=run)

    def cells(self, stage: Stage, *args: Any, run: int = 0) -> None:
        """Sweep whole planes, margins included."""
        self.sweep(stage, self.grid.rows, self.grid.stride, *args, run=run)
