"""A job's launches and working memory, recorded once for each size of image.

A job is a function of a `Program` and its input `Buffer`s. It names the stages in order, and
returns the buffers that are results. It computes nothing: a back end replays the record for every
batch, without going through the job again. Everything here is about one image.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mat_kernels.compiler.stage import Stage
from mat_kernels.grid import WORD, Grid, round_up
from mat_kernels.tiles import count_tiles

Schedule = Literal["cell", "mark", "word", "point", "slot", "block"]
#: Every working buffer starts a cache line, on any device.
ALIGNMENT = 128


@dataclasses.dataclass(eq=False)
class Buffer:
    """Stands for an array that each image has. Stages get it as a flat `Pointer`."""

    shape: tuple[int, ...]
    dtype: np.dtype
    cleared: bool = False
    #: For a constant that all images share instead: the cached function that builds it.
    table: Callable[[], np.ndarray] | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


class Launch(NamedTuple):
    schedule: Schedule
    stage: Stage
    #: What the schedule runs over: two integers, or a buffer and an integer.
    domain: tuple[Any, Any]
    args: tuple


def buffers_in(value: Any) -> Iterator[Buffer]:
    if isinstance(value, Buffer):
        yield value
    elif isinstance(value, tuple):
        for member in value:
            yield from buffers_in(member)


class Program:
    """What the order of stages is written against.

    A stage's arguments may be buffers, ints (32 bits), `np.float32`s, `np.int64`s, and tuples or
    named tuples of those. Within one launch no index may read what another writes, except through
    `atomics` or across a block's barrier. So results depend on neither order nor device.
    """

    def __init__(self, grid: Grid, on_gpu: bool) -> None:
        self.grid = grid
        #: For the few jobs that have a schedule for each device.
        self.on_gpu = on_gpu
        self.launches: list[Launch] = []

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Buffer:
        return Buffer(shape if isinstance(shape, tuple) else (shape,), np.dtype(dtype))

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Buffer:
        return dataclasses.replace(self.empty(shape, dtype), cleared=True)

    def plane(self, dtype: DTypeLike) -> Buffer:
        """An uninitialised value for every cell."""
        return self.empty(self.grid.cells, dtype)

    def mask(self, layers: int = 1) -> Buffer:
        """A cleared bit for every cell. Layer k starts at the word `k * grid.words`."""
        return self.zeros(layers * self.grid.words, np.int32)

    def image(self, dtype: DTypeLike, *axes: int, cleared: bool = False) -> Buffer:
        """An (*axes, height, width) array without a margin, as callers have them."""
        return Buffer((*axes, self.grid.height, self.grid.width), np.dtype(dtype), cleared)

    def table(self, build: Callable[[], np.ndarray]) -> Buffer:
        return Buffer(build().shape, build().dtype, table=build)

    def for_each_cell(self, stage: Stage, rows: int, columns: int, *args: Any) -> None:
        """Call `stage(row, column, grid, *args)` over a rectangle.

        Lanes round `columns` up, and the stage must do no harm in those that are spare.
        """
        self.launches.append(Launch("cell", stage, (rows, columns), args))

    def for_each_pixel(self, stage: Stage, *args: Any) -> None:
        """`for_each_cell` over the image: `stage(y, x, grid, *args)`."""
        self.for_each_cell(stage, self.grid.height, self.grid.width, *args)

    def mark(self, test: Stage, *args: Any) -> Buffer:
        """A new mask of the pixels where `test(y, x, grid, *args)` holds."""
        mask = self.mask()
        self.launches.append(Launch("mark", test, (mask, 0), args))
        return mask

    def for_each_word(self, stage: Stage, *args: Any) -> None:
        """Call `stage(w, grid, *args)` for the words of a mask that hold the image's rows."""
        count = self.grid.height * self.grid.stride // WORD
        self.launches.append(Launch("word", stage, (self.grid.origin // WORD, count), args))

    def for_each_point(self, stage: Stage, mask: Buffer, *args: Any) -> None:
        """Call `stage(i, grid, *args)` for every set cell of a mask, which it must not change.

        Lanes get each range of cells that has any set, and must do no harm in the others.
        """
        self.launches.append(Launch("point", stage, (mask, count_tiles(self.grid)), args))

    def for_each_slot(self, stage: Stage, count: Buffer, start: int, *args: Any) -> None:
        """Call `stage(k, grid, *args)` for `count[0]` values of k from `start` on.

        The count stays on the device. Lanes round it up.
        """
        self.launches.append(Launch("slot", stage, (count, start), args))

    def for_each_block(self, stage: Stage, blocks: int, *args: Any) -> None:
        """Call `stage(lane, block, grid, *args)` with lanes that work together; see `block`."""
        self.launches.append(Launch("block", stage, (blocks, 0), args))


class Arena(NamedTuple):
    """One image's working memory. Buffers that are never needed together share their bytes."""

    offsets: dict[Buffer, int]
    #: The cleared buffers come first, so that one fill serves them all.
    cleared_bytes: int
    nbytes: int


def lay_out(launches: Sequence[Launch], external: Sequence[Buffer]) -> Arena:
    """Place every buffer that is neither `external` nor a table, the largest first."""
    first_use: dict[Buffer, int] = {}
    last_use: dict[Buffer, int] = {}
    for number, launch in enumerate(launches):
        for buffer in buffers_in((launch.domain, launch.args)):
            if buffer.table is None and buffer not in external:
                first_use.setdefault(buffer, -1 if buffer.cleared else number)
                last_use[buffer] = number

    offsets: dict[Buffer, int] = {}
    ends: dict[Buffer, int] = {}
    for buffer in sorted(first_use, key=lambda buffer: (not buffer.cleared, -buffer.nbytes)):
        size = round_up(buffer.nbytes, ALIGNMENT)
        rivals = [
            (offsets[other], end)
            for other, end in ends.items()
            if first_use[other] <= last_use[buffer] and first_use[buffer] <= last_use[other]
        ]
        offset = 0
        for start, end in sorted(rivals):
            if start - offset >= size:
                break
            offset = max(offset, end)
        offsets[buffer] = offset
        ends[buffer] = offset + size
    cleared_bytes = max((end for buffer, end in ends.items() if buffer.cleared), default=0)
    return Arena(offsets, cleared_bytes, max(ends.values(), default=0))
