"""Resizing grey images with an antialiased triangle filter, as Pillow's BILINEAR does."""

from typing import NamedTuple

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.ops import ZERO, quotient, to_float
from mat_kernels.compiler.stage import Buffer, stage
from mat_kernels.grid import Grid, packed


class Window(NamedTuple):
    """The part of a source row or column that fills the target: `length` of `total` pixels."""

    start: int
    length: int
    total: int


@stage
def resample(source: Buffer, base: int, step: int, window: Window, k: int, count: int) -> float:
    """Target pixel k of `count`. In units of 1 / (2 count) pixels, the weights are integers."""
    centre = 2 * count * window.start + (2 * k + 1) * window.length - count
    reach = 2 * max(window.length, count)
    low = quotient(max(centre - reach + 2 * count, 0), 2 * count)
    high = min(quotient(centre + reach - 1, 2 * count), window.total - 1)
    # Summing differences leaves a flat image exactly flat.
    level, total, weights = source[base + low * step], ZERO, 0
    for j in range(low, high + 1):
        weight = reach - abs(2 * count * j - centre)
        total += to_float(weight) * (source[base + j * step] - level)
        weights += weight
    return level + total / to_float(weights)


@stage
def resize_row(
    image: int, y: int, x: int, grid: Grid, grey: Buffer, height: int, across: Window, out: Buffer
) -> None:
    row = image * height + y
    out[row * grid.width + x] = resample(grey, row * across.total, 1, across, x, grid.width)


@stage
def resize_column(
    image: int, y: int, x: int, grid: Grid, rows: Buffer, down: Window, out: Buffer
) -> None:
    base = image * down.total * grid.width + x
    out[packed(grid, image, y, x)] = resample(rows, base, grid.width, down, y, grid.height)


def resize(backend: Backend, grey: Array, down: Window, across: Window) -> Array:
    """Packed grey images at the grid's size."""
    grid = backend.grid
    if down.total == down.length == grid.height and across.total == across.length == grid.width:
        return grey
    rows = backend.empty(grid.images * down.total * grid.width, np.float32)
    backend.sweep(resize_row, down.total, grid.width, grey, down.total, across, rows)
    out = backend.empty(grid.images * grid.height * grid.width, np.float32)
    backend.pixels(resize_column, rows, down, out)
    return out
