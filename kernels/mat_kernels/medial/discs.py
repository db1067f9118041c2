"""The medial discs: their radii, and the area that they cover together."""

import numpy as np

from mat_kernels.compiler.atomics import atomic_add
from mat_kernels.compiler.ops import sqrt, to_int
from mat_kernels.compiler.stage import Pointer, stage
from mat_kernels.grid import Grid, packed, pixel, position
from mat_kernels.medial.distance import squared_distance
from mat_kernels.program import Buffer, Program


@stage
def write_radius(i: int, grid: Grid, nearest: Pointer, out: Pointer) -> None:
    out[packed(grid, *position(grid, i))] = sqrt(squared_distance(nearest[i]))


@stage(atomics=True)
def mark_disc(i: int, grid: Grid, nearest: Pointer, changes: Pointer) -> None:
    """In each row, count +1 where the open disc begins and -1 just after it ends."""
    y, x = position(grid, i)
    squared = squared_distance(nearest[i])
    radius = to_int(sqrt(squared)) + 1
    half = radius
    for dy in range(radius):
        while half >= 0 and half * half >= squared - dy * dy:
            half -= 1
        for row in (y - dy, y + dy):  # the middle row counts twice, which does no harm
            if half >= 0 and 0 <= row < grid.height:
                atomic_add(changes, pixel(grid, row, max(x - half, 0)), 1)
                atomic_add(changes, pixel(grid, row, min(x + half + 1, grid.width)), -1)


@stage
def fill_row(y: int, _: int, grid: Grid, changes: Pointer, out: Pointer) -> None:
    discs = to_int(0)
    for x in range(grid.width):
        discs += changes[pixel(grid, y, x)]
        out[packed(grid, y, x)] = discs > 0


def store_radius(program: Program, skeleton: Buffer, nearest: Buffer) -> Buffer:
    out = program.image(np.float32, cleared=True)
    program.for_each_point(write_radius, skeleton, nearest, out)
    return out


def store_union(program: Program, skeleton: Buffer, nearest: Buffer) -> Buffer:
    changes = program.zeros(program.grid.cells, np.int32)
    out = program.image(bool)
    program.for_each_point(mark_disc, skeleton, nearest, changes)
    program.for_each_cell(fill_row, program.grid.height, 1, changes, out)
    return out
