"""Rays that leave the ink on each of its sides, and follow the distance uphill.

A ray goes in straight legs. After each it aims directly away from the nearest ink, for as far as
that ink is. Most rays stop within a few steps, and some run for hundreds. So a block lists its
rays, takes them all one leg further, and drops those that stopped: no lane waits long for another.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from mat_kernels.compiler.bits import bits_from
from mat_kernels.compiler.block import (
    THREADS,
    append,
    barrier,
    block_any,
    block_array,
    block_size,
    by_device,
    item,
)
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import any_lane, first, indices, to_int, where, width
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.grid import WORD, Grid, position
from mat_kernels.medial.distance import squared_distance, unpack
from mat_kernels.neighbours import STEPS, window

MAX_SIDES = 4
#: Steps before a ray's aim is first corrected.
_FIRST_LEG = 4
#: Pixels whose rays a block follows together. A GPU has little shared memory for the lists.
_CPU_BATCH, _CUDA_BATCH = 1024, THREADS
#: Lists have room for spare lanes.
_CPU_ROOM, _CUDA_ROOM = (MAX_SIDES * batch + WIDTH for batch in (_CPU_BATCH, _CUDA_BATCH))
#: Bits of the three cells around one in a row.
_LEFT, _OWN, _RIGHT = 1, 2, 4


class Rays(NamedTuple):
    """A block's lists. The ray on a side of point k has the number `side * batch + k`."""

    #: Of the rays still going: the number, the cell, and the packed (dy, dx) of the next leg.
    numbers: Pointer
    cells: Pointer
    aims: Pointer
    #: By number: the cell where it stopped, or -1 for a side that the pixel does not have.
    ends: Pointer
    batch: int


class Points(NamedTuple):
    """A batch of ink: the cells `start + listed[skipped + k]`, for k below `size`."""

    start: int
    listed: Pointer
    skipped: int
    size: int


def _normals(around: int) -> list[float]:
    """Angles at which rays leave a pixel with this `window`, in eighths of a turn."""
    inked = [k for k, (dy, dx) in enumerate(STEPS) if around >> (4 + 3 * dy + dx) & 1]
    if not inked:
        return [0, 2, 4, 6]
    angles: list[float] = []
    for left, right in itertools.pairwise([*inked, inked[0] + 8]):
        if right - left >= 7:  # the end of a stroke has two sides, like the rest of it
            angles += [left + 2, right - 2]
        elif any(k % 2 == 0 for k in range(left + 1, right)):
            angles.append((left + right) / 2)
    return angles


@functools.cache
def normal_table() -> np.ndarray:
    """By `window`: a byte for each side, with dy + 4 and dx + 4 in its halves; 0 for no side."""
    table = np.zeros((512, MAX_SIDES), np.uint8)
    for around, row in enumerate(table):
        for side, angle in enumerate(_normals(around)):
            dy, dx = np.add(STEPS[int(angle) % 8], STEPS[int(angle + 0.5) % 8])
            row[side] = (dy + 4) << 4 | (dx + 4)
    return table.view(np.int32).ravel()


@stage(lanes=WIDTH)
def find_open(w: Index, grid: Grid, ink: Pointer, skeleton: Pointer, open_cells: Pointer) -> None:
    """Rays stop at ink, at the skeleton and at the margin."""
    y, x = position(grid, WORD * indices(w))
    columns = where(y < grid.height, max(grid.width - x, 0), 0)
    inside = where(columns >= WORD, -1, ~(-1 << (columns & 31)))
    open_cells[w] = inside & ~(ink[w] | skeleton[w])


@stage
def new_rays(lane: Index) -> Rays:
    room = by_device(lane, _CPU_ROOM, _CUDA_ROOM)
    return Rays(
        block_array(lane, room, np.int32),
        block_array(lane, room, np.int32),
        block_array(lane, room, np.int32),
        block_array(lane, room, np.int32),
        to_int(by_device(lane, _CPU_BATCH, _CUDA_BATCH)),
    )


@stage
def cell_of(points: Points, k: Index) -> Value:
    return points.start + item(points.listed, points.skipped, k, points.size)


@stage
def send_rays(
    lane: Index, grid: Grid, points: Points, ink: Pointer, normals: Pointer, rays: Rays
) -> int:
    """List the rays of a batch, and return their number."""
    going = to_int(0)
    for done in range(0, points.size, block_size(lane)):
        k = done + lane
        i = sides = indices(k) * 0
        if first(k) < points.size:
            i = cell_of(points, k)
            sides = where(indices(k) < points.size, normals[window(ink, i, grid)], 0)
        for side in range(MAX_SIDES):
            normal = (sides >> 8 * side) & 255
            aim = ((normal >> 4) - 4) * 65536 + (normal & 15) - 4
            number = side * rays.batch + k
            rays.ends[number] = -1
            if side < 2 or block_any(lane, normal != 0):  # only junctions and dots have more
                going = append(lane, rays[:3], going, (indices(number), i, aim), normal != 0)
    barrier(lane)
    return going


@stage
def follow_leg(
    i: Value, aim: Value, going: Value, grid: Grid, open_cells: Pointer
) -> tuple[Value, Value]:
    """Step along a digital line. Returns the last cell, and whether that one is open.

    A step goes forward, and then perhaps sideways. Looking at both cells keeps a ray from slipping
    through a diagonal line. Each lies in the row of the step's start or of its end, so it is
    enough to load three bits around each end.
    """
    dy, dx = unpack(aim)
    long = max(abs(dy), abs(dx))
    short = min(abs(dy), abs(dx))
    steep = abs(dx) < abs(dy)
    down = where(dy < 0, -grid.stride, grid.stride)
    right = where(dx < 0, -1, 1)
    forward = where(steep, down, right)
    sideways = where(steep, right, down)
    ahead_of_start = where(steep, 0, where(dx < 0, _LEFT, _RIGHT))
    behind_end = where(steep, where(dx < 0, _RIGHT, _LEFT), 0)

    blocked = ~bits_from(open_cells, i - 1)
    error = long
    steps = max(long, _FIRST_LEG)
    end = i
    is_open = going
    while any_lane(going):
        ahead = i + forward
        error -= 2 * short
        turns = error < 0
        error = where(turns, error + 2 * long, error)
        i = where(turns, ahead + sideways, ahead)
        ahead_blocked = blocked & ahead_of_start
        # Lanes that have stopped run on, so that no load waits for the last; but not off the plane.
        left = i - 1 if width(i) == 1 else min(max(i - 1, 0), grid.cells - 2 * WORD)
        blocked = ~bits_from(open_cells, left)
        ahead_blocked |= where(turns, blocked & behind_end, 0)
        end = where(going, where(ahead_blocked != 0, ahead, i), end)
        stops = going & (ahead_blocked | (blocked & _OWN) != 0)
        steps -= 1
        is_open &= ~stops
        going &= ~stops & (steps > 0)
    return end, is_open


@stage
def follow_rays(
    lane: Index, grid: Grid, going: int, open_cells: Pointer, nearest: Pointer, rays: Rays
) -> None:
    """Take every listed ray to a cell that is not open, or at which the distance stopped rising."""
    is_first_leg = True
    while going > 0:
        count = going
        going = to_int(0)
        for done in range(0, count, block_size(lane)):
            k = done + lane
            goes_on = indices(k) < count
            number = i = aim = indices(k)
            if first(k) < count:
                number = where(goes_on, rays.numbers[k], MAX_SIDES * rays.batch)
                i = where(goes_on, rays.cells[k], grid.origin)
                aim = rays.aims[k]
                reached = where(is_first_leg, 0, squared_distance(aim))
                i, goes_on = follow_leg(i, aim, goes_on, grid, open_cells)
                rays.ends[number] = i
                aim = -nearest[i]
                goes_on &= squared_distance(aim) > reached
            going = append(lane, rays[:3], going, (number, i, aim), goes_on)
        barrier(lane)
        is_first_leg = False
