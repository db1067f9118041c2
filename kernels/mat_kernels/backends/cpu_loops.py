"""The loop that the CPU puts around a stage, for each schedule of a `Program`.

Every loop is a C function of (words, image, piece, pieces). It does one of `pieces` even shares of
the launch, so that threads can divide a large image.
"""

import functools
import hashlib
from collections.abc import Callable
from typing import Any

from numba import types

from mat_kernels.backends import cpu_block  # noqa: F401 (it defines what blocks do here)
from mat_kernels.backends.parameters import decoder
from mat_kernels.compiler.bits import is_set, set_bit
from mat_kernels.compiler.cache import cpu_callback
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import any_lane, index_range, indices, to_int, to_int64
from mat_kernels.compiler.stage import Stage, stage
from mat_kernels.grid import pixel
from mat_kernels.program import Schedule
from mat_kernels.tiles import TILE, compact, new_list

SIGNATURE = types.void(types.CPointer(types.int64), types.int64, types.int64, types.int64)


@stage
def _share(count: int, unit: int, piece: int, pieces: int) -> tuple[int, int]:
    """One piece of `range(count)`, cut at multiples of `unit`."""
    units = (to_int64(count) + unit - 1) // unit
    begin = to_int(units * piece // pieces * unit)
    return begin, min(to_int(units * (piece + 1) // pieces * unit), count)


def _for_each_cell(stage: Stage, decode: Callable, lanes: int) -> Callable:
    def for_each_cell(words: Any, image: int, piece: int, pieces: int) -> None:
        grid, (rows, columns), args = decode(words, image)
        top, bottom = _share(rows, 1, piece, pieces)
        left, right = to_int(0), columns
        if rows == 1:
            top, bottom = to_int(0), rows
            left, right = _share(columns, lanes, piece, pieces)
        for row in range(top, bottom):
            for column in range(left, right, lanes):
                stage(row, index_range(column, lanes), grid, *args)

    return for_each_cell


def _mark(test: Stage, decode: Callable, lanes: int) -> Callable:
    def mark(words: Any, image: int, piece: int, pieces: int) -> None:
        grid, (mask, _), args = decode(words, image)
        top, bottom = _share(grid.height, 1, piece, pieces)
        for y in range(top, bottom):
            for column in range(0, grid.width, lanes):
                x = index_range(column, lanes)
                holds = test(y, x, grid, *args)
                set_bit(mask, pixel(grid, y, x), holds & (indices(x) < grid.width))

    return mark


def _for_each_word(stage: Stage, decode: Callable, lanes: int) -> Callable:
    def for_each_word(words: Any, image: int, piece: int, pieces: int) -> None:
        grid, (start, count), args = decode(words, image)
        begin, end = _share(count, lanes, piece, pieces)
        for w in range(start + begin, start + end, lanes):
            stage(index_range(w, lanes), grid, *args)

    return for_each_word


def _for_each_point(stage: Stage, decode: Callable, lanes: int) -> Callable:
    def for_each_point(words: Any, image: int, piece: int, pieces: int) -> None:
        grid, (mask, tiles), args = decode(words, image)
        begin, end = _share(tiles, 1, piece, pieces)
        lane = index_range(0, WIDTH)
        points = new_list(lane)
        for tile in range(begin, end):
            start, count = compact(lane, grid, mask, tile, points)
            for k in range(count):
                stage(start + points[k], grid, *args)

    def for_each_point_in_lanes(words: Any, image: int, piece: int, pieces: int) -> None:
        grid, (mask, _), args = decode(words, image)
        begin, end = _share(grid.height * grid.stride, TILE, piece, pieces)
        for i in range(grid.origin + begin, grid.origin + end, lanes):
            if any_lane(is_set(mask, index_range(i, lanes))):
                stage(index_range(i, lanes), grid, *args)

    return for_each_point if lanes == 1 else for_each_point_in_lanes


def _for_each_slot(stage: Stage, decode: Callable, lanes: int) -> Callable:
    def for_each_slot(words: Any, image: int, piece: int, pieces: int) -> None:
        grid, (count, start), args = decode(words, image)
        begin, end = _share(count[0], lanes, piece, pieces)
        for k in range(start + begin, start + end, lanes):
            stage(index_range(k, lanes), grid, *args)

    return for_each_slot


def _for_each_block(stage: Stage, decode: Callable, lanes: int) -> Callable:
    def for_each_block(words: Any, image: int, piece: int, pieces: int) -> None:
        grid, (blocks, _), args = decode(words, image)
        begin, end = _share(blocks, 1, piece, pieces)
        for block in range(begin, end):
            stage(index_range(0, WIDTH), block, grid, *args)

    return for_each_block


_LOOPS = {
    "cell": _for_each_cell,
    "mark": _mark,
    "word": _for_each_word,
    "point": _for_each_point,
    "slot": _for_each_slot,
    "block": _for_each_block,
}


@functools.cache
def compile_loop(schedule: Schedule, stage: Stage, kinds: tuple) -> Any:
    """The loop as a Numba `cfunc`, which is named after its stage for profilers."""
    loop = _LOOPS[schedule](stage, decoder(kinds), stage.lanes)
    key = f"{schedule} {stage.lanes} {kinds}"
    # Loops from the cache and new ones meet in one process, where symbols must differ.
    variant = hashlib.sha256(key.encode()).hexdigest()[:8]
    loop.__name__ = loop.__qualname__ = f"{loop.__name__}_{stage.__name__}_{variant}"
    return cpu_callback(loop, SIGNATURE, stage, key)
