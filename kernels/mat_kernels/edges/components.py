"""Dropping pieces of ink that are too short or too faint, by union-find."""

from typing import Any, NamedTuple

import numpy as np

from mat_kernels.compiler.atomics import atomic_add, atomic_max, atomic_min
from mat_kernels.compiler.bits import lowest_bit, set_bit, without_lowest
from mat_kernels.compiler.stage import Pointer, stage
from mat_kernels.grid import Grid
from mat_kernels.neighbours import CENTRE, window, window_step
from mat_kernels.program import Buffer, Program


class Pieces(NamedTuple):
    """Planes. A piece's size, and whether it is strong, stand at its first cell."""

    parents: Any
    sizes: Any
    strong: Any


@stage
def start_piece(i: int, grid: Grid, pieces: Pieces) -> None:
    pieces.parents[i] = i
    pieces.sizes[i] = 0
    pieces.strong[i] = 0


@stage
def root(i: int, parents: Pointer) -> int:
    """The piece's first cell. Parents only ever decrease, so a stale one is still an ancestor."""
    parent = parents[i]
    while parent != i:
        grandparent = parents[parent]
        if grandparent != parent:
            atomic_min(parents, i, grandparent)
        i, parent = parent, grandparent
    return i


@stage(atomics=True)
def join_neighbours(i: int, grid: Grid, ink: Pointer, parents: Pointer) -> None:
    earlier = window(ink, i, grid) & (CENTRE - 1)  # the later ones do the joining themselves
    while earlier != 0:
        dy, dx = window_step(lowest_bit(earlier))
        earlier = without_lowest(earlier)
        a, b = i, i + dy * grid.stride + dx
        while a != b:
            a, b = root(a, parents), root(b, parents)
            a, b = max(a, b), min(a, b)
            if a != b:
                old = atomic_min(parents, a, b)
                a = b if old == a else old


@stage(atomics=True)
def measure_piece(i: int, grid: Grid, pieces: Pieces, strength: Pointer, high: float) -> None:
    piece = root(i, pieces.parents)
    atomic_add(pieces.sizes, piece, 1)
    atomic_max(pieces.strong, piece, strength[i] > high)


@stage(atomics=True)
def keep_piece(i: int, grid: Grid, pieces: Pieces, min_pixels: int, kept: Pointer) -> None:
    piece = root(i, pieces.parents)
    set_bit(kept, i, (pieces.sizes[piece] >= min_pixels) & (pieces.strong[piece] != 0))


def filter_components(
    program: Program, ink: Buffer, strength: Buffer, high: float, min_pixels: int
) -> Buffer:
    """A mask of the 8-connected pieces with enough pixels, and some strength above `high`."""
    pieces = Pieces(*(program.plane(np.int32) for _ in Pieces._fields))
    kept = program.mask()
    program.for_each_point(start_piece, ink, pieces)
    program.for_each_point(join_neighbours, ink, ink, pieces.parents)
    program.for_each_point(measure_piece, ink, pieces, strength, np.float32(high))
    program.for_each_point(keep_piece, ink, pieces, min_pixels, kept)
    return kept
