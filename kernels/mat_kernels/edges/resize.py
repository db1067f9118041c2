"""Resizing photos with an antialiased triangle filter, as Pillow's BILINEAR does.

Rows are filtered first, and then columns. The CPU keeps each step's image, and so filters a row
once. A GPU works each pixel out from the photo alone: that repeats some sums, but needs no memory
that depends on the photo's size, so one launch serves photos of any sizes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mat_kernels.compiler.bits import from_bits
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.memory import pointer_at
from mat_kernels.compiler.ops import quotient, to_float
from mat_kernels.compiler.stage import Index, Pointer, Stage, Value, stage
from mat_kernels.edges.grey import PhotoLayout, grey_at, to_grey
from mat_kernels.grid import Grid, packed, write_pixel
from mat_kernels.program import Buffer, Program


class Window(NamedTuple):
    """The part of a source row or column that fills the target: `length` of `total` pixels."""

    start: int
    length: int
    total: int


class Framing(NamedTuple):
    """How a photo is stored, and which of its rows and columns are used."""

    layout: PhotoLayout
    down: Window
    across: Window


@stage
def resample(read: Stage, source: Any, window: Window, k: int, count: int) -> Value:
    """Target pixel k of `count`, from the source pixels `read(source, j)`.

    In units of 1 / (2 count) pixels, the weights are integers.
    """
    centre = 2 * count * window.start + (2 * k + 1) * window.length - count
    reach = 2 * max(window.length, count)
    low = quotient(max(centre - reach + 2 * count, 0), 2 * count)
    high = min(quotient(centre + reach - 1, 2 * count), window.total - 1)
    # Summing differences leaves a flat image exactly flat.
    level = read(source, low)
    total = level - level
    weights = reach - abs(2 * count * low - centre)
    for j in range(low + 1, high + 1):
        weight = reach - abs(2 * count * j - centre)
        total += to_float(weight) * (read(source, j) - level)
        weights += weight
    return level + total / to_float(weights)


@stage
def _read_stored(source: tuple[Pointer, Index, int], j: int) -> Value:
    values, start, step = source
    return values[start + j * step]


@stage
def resize_row(y: int, x: int, grid: Grid, grey: Pointer, across: Window, rows: Pointer) -> None:
    source = (grey, y * across.total, 1)
    rows[y * grid.stride + x] = resample(_read_stored, source, across, x, grid.width)


@stage(lanes=WIDTH)
def resize_column(y: int, x: Index, grid: Grid, rows: Pointer, down: Window, out: Pointer) -> None:
    source = (rows, x, grid.stride)
    write_pixel(grid, out, y, x, resample(_read_stored, source, down, y, grid.height))


@stage
def _read_photo(source: tuple[Pointer, PhotoLayout, int], x: int) -> Value:
    photo, layout, y = source
    j = (y * layout.width + x) * layout.pixel_step
    return grey_at(photo, j, layout.channels, layout.channel_step, layout.white)


@stage
def _read_resized_row(source: tuple[Pointer, Framing, int, int], y: int) -> Value:
    photo, framing, x, width = source
    return resample(_read_photo, (photo, framing.layout, y), framing.across, x, width)


@stage(heavy=True)
def resize_photo(
    y: int, x: int, grid: Grid, photo: Pointer, framing: Framing, out: Pointer
) -> None:
    source = (photo, framing, x, grid.width)
    out[packed(grid, y, x)] = resample(_read_resized_row, source, framing.down, y, grid.height)


def describe_photos(addresses: Sequence[int], framings: Sequence[Framing]) -> np.ndarray:
    """A row of int32s for each photo, as `resize_listed_photo` reads them."""
    numbers = [(*f.layout[:-1], *f.down, *f.across) for f in framings]
    whites = np.array([f.layout.white for f in framings], np.float32)[:, None].view(np.int32)
    halves = np.array(addresses, np.uint64)[:, None].view(np.int32)
    return np.hstack([np.array(numbers, np.int32), whites, halves])


@stage(heavy=True)
def resize_listed_photo(
    y: int, x: int, grid: Grid, row: Pointer, like: Pointer, out: Pointer
) -> None:
    layout = PhotoLayout(row[0], row[1], row[2], row[3], row[4], from_bits(row[11]))
    framing = Framing(layout, Window(row[5], row[6], row[7]), Window(row[8], row[9], row[10]))
    resize_photo(y, x, grid, pointer_at(like, row[12], row[13]), framing, out)


def resized_grey(program: Program, photo: Buffer, framing: Framing) -> Buffer:
    """A grey image of the grid's size."""
    grid = program.grid
    layout, down, across = framing
    if down.total == down.length == grid.height and across.total == across.length == grid.width:
        return to_grey(program, photo, layout)
    out = program.image(np.float32)
    if program.on_gpu:
        program.for_each_pixel(resize_photo, photo, framing, out)
        return out
    grey = to_grey(program, photo, layout)
    rows = program.zeros(down.total * grid.stride, np.float32)
    program.for_each_cell(resize_row, down.total, grid.width, grey, across, rows)
    program.for_each_pixel(resize_column, rows, down, out)
    return out


def resized_listed_grey(program: Program, row: Buffer, dtype: np.dtype) -> Buffer:
    """The same, of a photo of this dtype that lies wherever its row of `describe_photos` says."""
    out = program.image(np.float32)
    program.for_each_pixel(resize_listed_photo, row, program.empty(0, dtype), out)
    return out
