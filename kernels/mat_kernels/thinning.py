"""Thinning ink to one pixel (Guo and Hall 1989, algorithm A1).

Only pixels next to a deletion are looked at again, so the work is linear even for a solid image.
"""

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.atomics import Queue, atomic_max, push
from mat_kernels.compiler.ops import to_int
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.grid import Grid
from mat_kernels.neighbours import (
    CORNERS,
    SIDES,
    is_simple,
    neighbourhood,
    offset,
    rotated,
    without_lowest,
)


@stage
def deletable(code: Value, turn: int) -> Value:
    """Guo and Hall's conditions; even and odd turns peel opposite sides."""
    pairs = code | rotated(code, 1)
    one_way, other_way = pairs & SIDES, pairs & CORNERS
    not_an_end = (without_lowest(one_way) != 0) & (without_lowest(other_way) != 0)
    facing = rotated(code, 4 * (turn & 1))
    exposed = ((facing & 1) == 0) | ((facing & 0b10000110) == 0b10000000)
    return is_simple(code) & not_an_end & (pairs != 255) & exposed


@stage
def is_surplus(i: Index, grid: Grid, ink: Buffer) -> Value:
    code = neighbourhood(ink, i, grid.stride)
    return (ink[i] != 0) & (deletable(code, 0) | deletable(code, 1))


@stage
def look_around(
    image: int, i: int, turn: int, grid: Grid, ink: Buffer, codes: Buffer, queued: Buffer
) -> None:
    codes[i] = neighbourhood(ink, i, grid.stride) if ink[i] else 0


@stage
def revisit(i: int, turn: int, queue: Queue, queued: Buffer) -> None:
    push(queue, i, atomic_max(queued, i, turn + 1) <= turn)


@stage
def peel(
    image: int,
    i: int,
    turn: int,
    queue: Queue,
    grid: Grid,
    ink: Buffer,
    codes: Buffer,
    queued: Buffer,
) -> None:
    code = to_int(codes[i])
    if deletable(code, turn):
        ink[i] = 0
        for k in range(8):
            if (code >> k) & 1:
                revisit(i + offset(k, grid.stride), turn, queue, queued)
    elif deletable(code, turn + 1):
        revisit(i, turn, queue, queued)


def thin(backend: Backend, ink: Array) -> None:
    """Thin a working mask in place."""
    surplus = backend.collect(is_surplus, ink)
    codes, queued = backend.plane(np.uint8), backend.zero_plane(np.int32)
    backend.converge(look_around, peel, surplus, ink, codes, queued)
