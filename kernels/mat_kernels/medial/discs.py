"""The medial discs: their radii, and the area that they cover together."""

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.atomics import atomic_add
from mat_kernels.compiler.ops import ZERO, sqrt, to_float, to_int
from mat_kernels.compiler.stage import Buffer, stage
from mat_kernels.grid import Grid, packed, pixel, position
from mat_kernels.masks import list_mask
from mat_kernels.medial.distance import squared_distance


@stage
def write_radius(
    image: int, y: int, x: int, grid: Grid, skeleton: Buffer, nearest: Buffer, out: Buffer
) -> None:
    i = pixel(grid, image, y, x)
    radius = sqrt(to_float(squared_distance(nearest[i])))
    out[packed(grid, image, y, x)] = radius if skeleton[i] else ZERO


@stage
def mark_disc(image: int, i: int, grid: Grid, nearest: Buffer, changes: Buffer) -> None:
    """In each row, count +1 where the open disc begins and -1 just after it ends."""
    y, x = position(grid, image, i)
    squared = squared_distance(nearest[i])
    radius = to_int(sqrt(to_float(squared))) + 1
    half = radius
    for dy in range(radius):
        while half >= 0 and half * half + dy * dy >= squared:
            half -= 1
        for row in (y - dy, y + dy):  # the middle row counts twice, which does no harm
            if half >= 0 and 0 <= row < grid.height:
                atomic_add(changes, pixel(grid, image, row, max(x - half, 0)), 1)
                atomic_add(changes, pixel(grid, image, row, min(x + half + 1, grid.width)), -1)


@stage
def fill_row(image: int, y: int, _: int, grid: Grid, changes: Buffer, out: Buffer) -> None:
    discs = 0
    for x in range(grid.width):
        discs += to_int(changes[pixel(grid, image, y, x)])
        out[packed(grid, image, y, x)] = discs > 0


def store_union(backend: Backend, skeleton: Array, nearest: Array, out: Array) -> None:
    changes = backend.zero_plane(np.int32)
    backend.each(mark_disc, list_mask(backend, skeleton), nearest, changes)
    backend.sweep(fill_row, backend.grid.height, 1, changes, out)
