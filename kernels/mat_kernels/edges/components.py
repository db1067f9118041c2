"""Dropping pieces of ink that are too short or too faint, by union-find."""

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.atomics import atomic_add, atomic_max, atomic_min
from mat_kernels.compiler.ops import to_int
from mat_kernels.compiler.stage import Buffer, stage
from mat_kernels.grid import Grid
from mat_kernels.masks import list_mask
from mat_kernels.neighbours import offset


@stage
def start_piece(
    image: int, i: int, grid: Grid, parents: Buffer, sizes: Buffer, strong: Buffer
) -> None:
    parents[i], sizes[i], strong[i] = i, 0, 0


@stage
def root(i: int, parents: Buffer) -> int:
    """The piece's first cell. Parents only ever decrease, so a stale one is still an ancestor."""
    parent = to_int(parents[i])
    while parent != i:
        grandparent = to_int(parents[parent])
        if grandparent != parent:
            atomic_min(parents, i, grandparent)
        i, parent = parent, grandparent
    return i


@stage
def join_neighbours(image: int, i: int, grid: Grid, ink: Buffer, parents: Buffer) -> None:
    for k in range(1, 5):  # the neighbours that come earlier; the others do the joining themselves
        a, b = i, i + offset(k, grid.stride)
        if ink[b]:
            while a != b:
                a, b = root(a, parents), root(b, parents)
                a, b = max(a, b), min(a, b)
                if a != b:
                    old = to_int(atomic_min(parents, a, b))
                    a = b if old == a else old


@stage
def measure_piece(
    image: int,
    i: int,
    grid: Grid,
    parents: Buffer,
    sizes: Buffer,
    strong: Buffer,
    strength: Buffer,
    threshold: float,
) -> None:
    piece = root(i, parents)
    atomic_add(sizes, piece, 1)
    atomic_max(strong, piece, to_int(strength[i] > threshold))


@stage
def keep_piece(
    image: int,
    i: int,
    grid: Grid,
    parents: Buffer,
    sizes: Buffer,
    strong: Buffer,
    least: int,
    ink: Buffer,
) -> None:
    piece = root(i, parents)
    ink[i] = (sizes[piece] >= least) & (strong[piece] != 0)


def filter_components(
    backend: Backend, ink: Array, strength: Array, threshold: float, least_pixels: int
) -> None:
    """Keep the 8-connected pieces with enough pixels and some strength above the threshold."""
    points = list_mask(backend, ink)
    parents, sizes, strong = (backend.plane(np.int32) for _ in range(3))
    backend.each(start_piece, points, parents, sizes, strong)
    backend.each(join_neighbours, points, ink, parents)
    backend.each(measure_piece, points, parents, sizes, strong, strength, np.float32(threshold))
    backend.each(keep_piece, points, parents, sizes, strong, least_pixels, ink)
