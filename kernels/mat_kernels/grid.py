"""How an image lies in flat working arrays."""

import functools
from typing import NamedTuple

import numpy as np

from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.memory import load_first, store_first
from mat_kernels.compiler.ops import first, to_float, to_int, where, width
from mat_kernels.compiler.stage import Index, Pointer, Value, stage

#: Cells in a word of a mask, and in as many words as the CPU takes at once.
WORD = 32
_RUN_OF_WORDS = WORD * WIDTH
#: How far beyond the image all but the filters read.
MARGIN = 3


class Grid(NamedTuple):
    """An image is a plane of cells: rows of `stride`, with its pixels inside a margin.

    The margin spares stages any test for the border. Each row's pixels start a word of a mask, so
    the cells after them are both its right margin and the next row's left one.
    """

    height: int
    width: int
    margin: int
    stride: int
    #: The cell of the first pixel.
    origin: int
    #: The length of a plane, and of a mask. Both have room for lanes that overshoot the last row.
    cells: int
    words: int
    per_stride: np.float32


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


@functools.lru_cache(maxsize=512)
def make_grid(height: int, width: int, margin: int = MARGIN) -> Grid:
    height, width = int(height), int(width)  # NumPy's integers would be arguments of other types
    stride = round_up(width + 2 * margin, WORD)
    origin = round_up(margin * stride + WORD, _RUN_OF_WORDS)
    cells = round_up(origin + (height + margin) * stride, _RUN_OF_WORDS) + _RUN_OF_WORDS
    return Grid(height, width, margin, stride, origin, cells, cells // WORD, np.float32(1 / stride))


@stage
def pixel(grid: Grid, y: int, x: Index) -> Index:
    """A pixel's index in a plane. Negative coordinates lie in the margin."""
    return grid.origin + y * grid.stride + x


@stage
def packed(grid: Grid, y: int, x: Index) -> Index:
    """A pixel's index in a caller's (height, width) array."""
    return y * grid.width + x


@stage
def position(grid: Grid, i: Value) -> tuple[Value, Value]:
    """The (y, x) of a pixel's index in a plane."""
    inside = i - grid.origin
    # Lanes cannot divide integers. Aiming half a row low, the estimate is right or one short.
    y = to_int(to_float(inside - (grid.stride >> 1)) * grid.per_stride)
    y = where(inside - y * grid.stride >= grid.stride, y + 1, y)
    return y, inside - y * grid.stride


@stage
def read_pixel(grid: Grid, array: Pointer, y: int, x: Index) -> Value:
    """From a caller's array, which has no room for lanes beyond the last column."""
    if width(x) == 1 or first(x) + width(x) <= grid.width:
        return array[packed(grid, y, x)]
    return load_first(array, packed(grid, y, x), grid.width - first(x))


@stage
def write_pixel(grid: Grid, array: Pointer, y: int, x: Index, value: Value) -> None:
    """To a caller's array, likewise."""
    if width(x) == 1 or first(x) + width(x) <= grid.width:
        array[packed(grid, y, x)] = value
    else:
        store_first(array, packed(grid, y, x), value, grid.width - first(x))
