"""The exact Euclidean distance transform, as the offset from each cell to its nearest ink.

1. A scan down and up each column finds the nearest ink in that column.
2. Along a row, the column of the nearest ink never moves left. So bisection finds it cheaply at
   every SPAN-th cell, the anchors.
3. A cell then tries only the columns between the answers of its two anchors. Neighbouring cells
   try the same columns, which suits vector lanes and warps alike.

All of it is integer arithmetic. Of equally near pixels the leftmost wins, and then the upper.
Rows and columns count from the cell above and left of the first pixel, since the flux needs one
ring of the margin.
"""

import numpy as np

from mat_kernels.compiler.bits import is_set
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.ops import HALF, first, indices, least, sqrt, to_int, where, width
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.grid import Grid, pixel, write_pixel
from mat_kernels.program import Buffer, Program

#: Rows to the ink of a column that has none: beyond any distance in an image of the allowed size.
NO_INK = 20_000
SPAN = WIDTH
_SPAN_BITS = SPAN.bit_length() - 1
#: Columns are tried in groups, whose best one a single `min` finds; see `column_key`.
_GROUP = 4
_BIAS = NO_INK * NO_INK // 2
_UNBEATEN = 2**31 - 1
_INFINITY = np.float32(np.inf)


@stage
def unpack(nearest: Value) -> tuple[Value, Value]:
    """The (dy, dx) that one int32 holds as dy * 65536 + dx."""
    return (nearest + 32768) >> 16, (nearest << 16) >> 16


@stage
def squared_distance(nearest: Value) -> Value:
    dy, dx = unpack(nearest)
    return dy * dy + dx * dx


@stage
def column_key(dy: Value) -> Value:
    """A number that sorts as dy^2 does, and then by three low bits that say whose it is.

    The lowest tells whether the ink is below. The other two are left for the place in a group.
    """
    return 8 * (dy * dy - _BIAS) + (dy > 0)


@stage
def root_of(square: Value) -> Value:
    return to_int(sqrt(square) + HALF)


@stage(lanes=2 * WIDTH)
def scan_column(_: int, column: Index, grid: Grid, ink: Pointer, keys: Pointer) -> None:
    """`keys` has a row for each of ours, from its start on."""
    rows = grid.height + 2
    above = indices(column) * 0 - NO_INK
    for row in range(rows):
        above = where(is_set(ink, pixel(grid, row - 1, column - 1)), row, above)
        keys[row * grid.stride + column] = min(row - above, NO_INK)
    below = indices(column) * 0 + 2 * NO_INK
    for from_bottom in range(rows):
        row = rows - 1 - from_bottom
        up = keys[row * grid.stride + column]
        below = where(up == 0, row, below)
        keys[row * grid.stride + column] = column_key(where(below - row < up, below - row, -up))


@stage
def nearest_column(keys: Pointer, origin: Index, x: int, low: int, high: int) -> int:
    """The column of the ink nearest to x, known to lie in low..high. `origin` is column 0."""
    best = best_column = indices(origin) * 0 + _UNBEATEN
    for start in range(low & -width(origin), high + 1, width(origin)):
        column = indices(origin + start)
        cost = (keys[origin + start] >> 3) + (column - x) * (column - x)
        best_column = where(cost < best, column, best_column)
        best = min(cost, best)
    return least(where(best == least(best), best_column, _UNBEATEN))


@stage
def last_anchor(grid: Grid) -> int:
    return (grid.width + 1 + SPAN) >> _SPAN_BITS


@stage(lanes=WIDTH)
def place_anchors(row: int, origin: Index, grid: Grid, keys: Pointer, anchors: Pointer) -> None:
    last = last_anchor(grid)
    keys = layer(keys, row, grid.stride)
    anchors = layer(anchors, row, last + 1)
    right = grid.width + 1
    # No ink is nearest that lies farther off than that in an anchor's own column.
    for k in range(last + 1):
        anchors[k] = root_of((keys[min(k * SPAN, right)] >> 3) + _BIAS)
    gap = to_int(1)
    while 2 * gap <= last + 1:
        gap *= 2
    while gap > 0:
        for k in range(gap - 1, last + 1, 2 * gap):
            x = min(k * SPAN, right)
            reach = anchors[k]
            low = anchors[k - gap] if k >= gap else 0
            high = anchors[k + gap] if k + gap <= last else right
            low = max(low, x - reach)
            high = min(high, x + reach)
            anchors[k] = nearest_column(keys, origin, x, low, high)
        gap >>= 1


@stage(lanes=WIDTH)
def find_nearest(
    row: int, x: Index, grid: Grid, keys: Pointer, anchors: Pointer, nearest: Pointer
) -> None:
    anchor = row * (last_anchor(grid) + 1) + (first(x) >> _SPAN_BITS)
    low = anchors[anchor]
    high = anchors[anchor + 1]
    keys = layer(keys, row, grid.stride)
    dx = low - indices(x)
    best = best_key = best_dx = dx * 0 + _UNBEATEN
    for column in range(low, high + 1, _GROUP):
        key = keys[column]
        for j in range(1, _GROUP):
            # The column j further on has (dx + j)^2 for dx^2, and j for its place.
            key = min(key, keys[column + j] + (dx * (16 * j) + (8 * j * j + 2 * j)))
        cost = (key >> 3) + dx * dx
        best_key = where(cost < best, key, best_key)
        best_dx = where(cost < best, dx, best_dx)
        best = min(cost, best)
        dx += _GROUP
    dx = best_dx + ((best_key >> 1) & (_GROUP - 1))
    dy = root_of(best + _BIAS - dx * dx)
    nearest[pixel(grid, row - 1, x - 1)] = where(best_key & 1 != 0, dy, -dy) * 65536 + dx


@stage(lanes=WIDTH)
def write_distance(y: int, x: Index, grid: Grid, nearest: Pointer, out: Pointer) -> None:
    squared = squared_distance(nearest[pixel(grid, y, x)])
    write_pixel(grid, out, y, x, where(squared < NO_INK * NO_INK, sqrt(squared), _INFINITY))


@stage(lanes=WIDTH)
def write_nearest(y: int, x: Index, grid: Grid, nearest: Pointer, out: Pointer) -> None:
    dy, dx = unpack(nearest[pixel(grid, y, x)])
    columns = layer(out, grid.height, grid.width)
    write_pixel(grid, out, y, x, where(dy != -NO_INK, y + dy, -1))
    write_pixel(grid, columns, y, x, where(dy != -NO_INK, indices(x) + dx, -1))


def nearest_ink(program: Program, ink: Buffer) -> Buffer:
    """A plane with the packed offset to the nearest ink, for the pixels and one ring around."""
    grid = program.grid
    rows = grid.height + 2
    columns = grid.width + 2
    keys = program.plane(np.int32)
    anchors = program.empty(rows * (last_anchor(grid) + 1), np.int16)
    nearest = program.plane(np.int32)
    program.for_each_cell(scan_column, 1, columns + _GROUP - 1, ink, keys)
    program.for_each_cell(place_anchors, rows, 1, keys, anchors)
    program.for_each_cell(find_nearest, rows, columns, keys, anchors, nearest)
    return nearest


def store_distance(program: Program, nearest: Buffer) -> Buffer:
    out = program.image(np.float32)
    program.for_each_pixel(write_distance, nearest, out)
    return out


def store_nearest(program: Program, nearest: Buffer) -> Buffer:
    """The row and the column of each pixel's nearest ink."""
    out = program.image(np.int32, 2)
    program.for_each_pixel(write_nearest, nearest, out)
    return out
