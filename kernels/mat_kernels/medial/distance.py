"""The exact Euclidean distance transform, as the offset from each cell to its nearest ink.

1. A scan down and up each column finds the nearest ink in that column.
2. Along a row, the column of the nearest ink never moves left. So bisection finds it cheaply at
   every SPAN-th cell, the anchors.
3. A cell then tries only the columns between the answers of its two anchors. Neighbouring cells
   try the same columns, which suits vector lanes and warps alike.

All of it is integer arithmetic. Of equally near pixels the leftmost wins, and then the upper.
"""

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import (
    first,
    indices,
    least,
    narrow,
    sqrt,
    to_float,
    to_int,
    where,
    width,
)
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.grid import Grid, cell, packed, pixel

#: Rows to the ink of a column that has none: beyond any true distance, yet its square fits int32.
NO_INK = 32767
SPAN = WIDTH
_UNBEATEN = 2**31 - 1
_INFINITY = np.float32(np.inf)


@stage
def unpack(nearest: Value) -> tuple[Value, Value]:
    """The (dy, dx) that one int32 holds as dy * 65536 + dx."""
    both = to_int(nearest)
    dy = (both + 32768) >> 16
    return dy, both - (dy << 16)


@stage
def squared_distance(nearest: Value) -> Value:
    dy, dx = unpack(nearest)
    return dy * dy + dx * dx


@stage
def scan_column(
    image: int, _: int, column: Index, grid: Grid, ink: Buffer, vertical: Buffer
) -> None:
    above = below = indices(column) * 0 + NO_INK
    for row in range(grid.rows):
        i = cell(grid, image, row, column)
        above = where(ink[i] != 0, 0, min(above + 1, NO_INK))
        vertical[i] = above
    for row in range(grid.rows - 1, -1, -1):
        i = cell(grid, image, row, column)
        above = to_int(vertical[i])
        below = where(above == 0, 0, min(below + 1, NO_INK))
        vertical[i] = where(below < above, below, -above)


@stage
def nearest_column(vertical: Buffer, row: int, origin: Index, x: int, low: int, high: int) -> int:
    """The column of the ink nearest to x, known to lie in low..high. `origin` is column 0."""
    best = narrow(indices(origin) * 0 + _UNBEATEN)
    best_column = best
    start = low & -width(origin)
    while start <= high:
        column = indices(origin + start)
        dy = to_int(vertical[origin + start + row])
        cost = narrow(dy * dy + (column - x) * (column - x))
        best_column = where(cost < best, column, best_column)
        best = min(cost, best)
        start += width(origin)
    return least(where(best == least(best), best_column, _UNBEATEN))


@stage
def anchors_of(grid: Grid, image: int, row: int) -> int:
    return (image * grid.rows + row) * (grid.stride // SPAN + 1)


@stage
def place_anchors(
    image: int, row: int, origin: Index, grid: Grid, vertical: Buffer, anchors: Buffer
) -> None:
    start, base = cell(grid, image, row, 0), anchors_of(grid, image, row)
    last = grid.stride // SPAN
    gap = 1
    while 2 * gap <= last + 1:
        gap *= 2
    while gap > 0:
        k = gap - 1
        while k <= last:
            x = min(k * SPAN, grid.stride - 1)
            reach = abs(to_int(vertical[start + x]))
            low = to_int(anchors[base + k - gap]) if k >= gap else 0
            high = to_int(anchors[base + k + gap]) if k + gap <= last else grid.stride - 1
            low, high = max(low, x - reach), min(high, x + reach)
            anchors[base + k] = nearest_column(vertical, start, origin, x, low, high)
            k += 2 * gap
        gap >>= 1


@stage
def find_nearest(
    image: int, row: int, at: Index, grid: Grid, vertical: Buffer, anchors: Buffer, nearest: Buffer
) -> None:
    start = cell(grid, image, row, 0)
    anchor = anchors_of(grid, image, row) + first(at) // SPAN
    low, high = to_int(anchors[anchor]), to_int(anchors[anchor + 1])
    dx = low - indices(at)
    best = winner = narrow(dx * 0 + _UNBEATEN)
    for i in range(start + low, start + high + 1):
        dy = to_int(vertical[i])
        cost = narrow(dx * dx + dy * dy)
        winner = where(cost < best, narrow(dx + dy * 65536), winner)
        best = min(cost, best)
        dx += 1
    nearest[start + at] = winner


@stage
def write_distance(image: int, y: int, x: int, grid: Grid, nearest: Buffer, out: Buffer) -> None:
    squared = narrow(squared_distance(nearest[pixel(grid, image, y, x)]))
    distance = sqrt(to_float(squared))
    out[packed(grid, image, y, x)] = distance if squared < NO_INK * NO_INK else _INFINITY


@stage
def write_nearest(image: int, y: int, x: int, grid: Grid, nearest: Buffer, out: Buffer) -> None:
    dy, dx = unpack(nearest[pixel(grid, image, y, x)])
    out[packed(grid, 2 * image, y, x)] = y + dy if dy != -NO_INK else -1
    out[packed(grid, 2 * image + 1, y, x)] = x + dx if dy != -NO_INK else -1


def nearest_ink(backend: Backend, ink: Array) -> Array:
    """For every cell, margins included, the packed offset to the nearest ink."""
    grid = backend.grid
    vertical, nearest = backend.plane(np.int16), backend.plane(np.int32)
    anchors = backend.empty(anchors_of(grid, grid.images, 0), np.int16)
    backend.sweep(scan_column, 1, grid.stride, ink, vertical, run=WIDTH)
    backend.sweep(place_anchors, grid.rows, 1, vertical, anchors, run=WIDTH)
    backend.cells(find_nearest, vertical, anchors, nearest, run=WIDTH)
    return nearest
