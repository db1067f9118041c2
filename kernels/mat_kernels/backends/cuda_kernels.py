"""The CUDA kernel around a stage for each schedule of a `Program`, and the shape of its launch.

The image is a launch's third dimension, so one launch serves a whole batch.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba import cuda

from mat_kernels.backends.cuda_block import WARP, WHOLE_WARP
from mat_kernels.compiler.block import THREADS
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import to_int
from mat_kernels.compiler.stage import Stage, stage
from mat_kernels.grid import Grid, pixel
from mat_kernels.program import Launch
from mat_kernels.tiles import compact, new_list

#: Threads in a block that has no barriers.
BLOCK = 128
#: Most stages do so little for a pixel that starting a thread for each would cost more.
ROWS_PER_THREAD = 16
#: A list of slots gets one thread for this many pixels, and threads loop over longer ones.
PIXELS_PER_THREAD = 16


@stage
def _column() -> int:
    return to_int(cuda.blockIdx.x) * cuda.blockDim.x + cuda.threadIdx.x


@stage
def _row() -> int:
    return to_int(cuda.blockIdx.y) * cuda.blockDim.y + cuda.threadIdx.y


@stage
def _own_rows(rows: int) -> Any:
    return range(_row(), rows, to_int(cuda.blockDim.y) * cuda.gridDim.y)


def _for_each_cell(stage: Stage, decode: Callable) -> Callable:
    def for_each_cell(words: tuple) -> None:
        grid, (rows, columns), args = decode(words, cuda.blockIdx.z)
        column = _column()
        if column < columns:
            for row in _own_rows(rows):
                stage(row, column, grid, *args)

    def for_one_cell(words: tuple) -> None:
        grid, (rows, columns), args = decode(words, cuda.blockIdx.z)
        if _row() < rows and _column() < columns:
            stage(_row(), _column(), grid, *args)

    return for_one_cell if stage.heavy else for_each_cell


def _mark(test: Stage, decode: Callable) -> Callable:
    def mark(words: tuple) -> None:
        grid, (mask, _), args = decode(words, cuda.blockIdx.z)
        x = _column()
        for y in _own_rows(grid.height):
            holds = x < grid.width and test(y, x, grid, *args)
            word = cuda.ballot_sync(WHOLE_WARP, holds)  # a warp is one word of a row
            if cuda.threadIdx.x == 0:
                mask[pixel(grid, y, x) >> 5] = word

    return mark


def _for_each_word(stage: Stage, decode: Callable) -> Callable:
    def for_each_word(words: tuple) -> None:
        grid, (start, count), args = decode(words, cuda.blockIdx.z)
        if _column() < count:
            stage(start + _column(), grid, *args)

    return for_each_word


def _for_each_point(stage: Stage, decode: Callable) -> Callable:
    def for_each_point(words: tuple) -> None:
        grid, (mask, _), args = decode(words, cuda.blockIdx.z)
        lane = to_int(cuda.threadIdx.x)
        points = new_list(lane)
        start, count = compact(lane, grid, mask, to_int(cuda.blockIdx.x), points)
        for k in range(lane, count, THREADS):
            stage(start + points[k], grid, *args)

    return for_each_point


def _for_each_slot(stage: Stage, decode: Callable) -> Callable:
    def for_each_slot(words: tuple) -> None:
        grid, (count, start), args = decode(words, cuda.blockIdx.z)
        for k in range(_column(), count[0], BLOCK * to_int(cuda.gridDim.x)):
            stage(start + k, grid, *args)

    return for_each_slot


def _for_each_block(stage: Stage, decode: Callable) -> Callable:
    def for_each_block(words: tuple) -> None:
        grid, _, args = decode(words, cuda.blockIdx.z)
        stage(to_int(cuda.threadIdx.x), to_int(cuda.blockIdx.x), grid, *args)

    return for_each_block


KERNELS = {
    "cell": _for_each_cell,
    "mark": _mark,
    "word": _for_each_word,
    "point": _for_each_point,
    "slot": _for_each_slot,
    "block": _for_each_block,
}


class Shape(NamedTuple):
    """Blocks for one image, and threads in a block."""

    blocks_x: int
    blocks_y: int
    threads_x: int
    threads_y: int


def _ceiling(count: int, divisor: int) -> int:
    return -(-count // divisor)


def _tiled(rows: int, columns: int, wide: int, rows_per_thread: int) -> Shape:
    tall = min(rows, BLOCK // wide)
    return Shape(_ceiling(columns, wide), _ceiling(rows, tall * rows_per_thread), wide, tall)


def shape_of(launch: Launch, grid: Grid) -> Shape:
    match launch.schedule:
        case "cell":
            rows, columns = launch.domain
            # Where the CPU's lanes take the same path, so do that many columns of two rows.
            wide = BLOCK if rows == 1 else WIDTH if launch.stage.lanes == WIDTH else WARP
            alone = launch.stage.heavy or columns == 1
            return _tiled(rows, columns, min(columns, wide), 1 if alone else ROWS_PER_THREAD)
        case "mark":
            return _tiled(grid.height, grid.width, WARP, ROWS_PER_THREAD)
        case "word":
            return Shape(_ceiling(launch.domain[1], BLOCK), 1, BLOCK, 1)
        case "point":
            return Shape(launch.domain[1], 1, THREADS, 1)
        case "slot":
            return Shape(_ceiling(grid.height * grid.width, PIXELS_PER_THREAD * BLOCK), 1, BLOCK, 1)
        case "block":
            return Shape(launch.domain[0], 1, THREADS, 1)
