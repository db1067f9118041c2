"""From flux to a one-pixel skeleton: threshold, thin from weak to strong, prune the raster."""

import numpy as np

from mat_kernels.compiler.atomics import atomic_and
from mat_kernels.compiler.bits import count_bits, lowest_bit, set_bit
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import indices, sqrt, to_float, to_int, to_int64
from mat_kernels.compiler.stage import Index, Pointer, stage
from mat_kernels.grid import Grid, position
from mat_kernels.medial.distance import squared_distance
from mat_kernels.medial.flux import UNIT, Tables, flux_at, flux_tables, screen_flux
from mat_kernels.neighbours import (
    CENTRE,
    count_neighbours,
    neighbour,
    offset,
    ring_of,
    window,
    window_step,
)
from mat_kernels.ordered_thinning import is_weaker, order_by_keys, thin_in_order, thinning_key
from mat_kernels.program import Buffer, Program

#: The weakness where the distance is flat, and the levels that a unit of crest takes off it.
_FLAT, _CREST_LEVELS = 48, 8
#: A terminal branch that reaches less than this far out of its base's disc is raster noise.
SPUR_DEPTH = np.float32(1.0)
#: No branch of more points can be that shallow, since its flux passed the threshold.
SPUR_POINTS = 12


@stage
def threshold_flux(
    i: int, grid: Grid, nearest: Pointer, tables: Tables, threshold: int, skeleton: Pointer
) -> None:
    set_bit(skeleton, i, flux_at(i, grid.stride, nearest, tables) > threshold)


@stage(lanes=WIDTH)
def rank_crest(i: Index, grid: Grid, nearest: Pointer, keys: Pointer) -> None:
    """A pixel is the stronger the more sharply the distance peaks there.

    The flux measures the same, but beside a pixel that lies exactly on the axis the tie rule gives
    one neighbour the same flux. The distance owes nothing to that rule.
    """
    own = squared_distance(nearest[i])
    crest = own * 0
    for k in range(0, 8, 2):
        crest += own - squared_distance(nearest[i + offset(k, grid.stride)])
    strength = to_int(to_float(crest * _CREST_LEVELS) / sqrt(max(own, 1)))
    keys[i] = thinning_key(_FLAT - strength, *position(grid, indices(i)))


@stage(lanes=WIDTH)
def part_crossings(
    w: Index,
    grid: Grid,
    ink: Pointer,
    skeleton: Pointer,
    order: Pointer,
    parted: Pointer,
    tips: Pointer,
) -> None:
    """Two pixels that touch across a diagonal line would join two regions; drop the weaker."""
    own = skeleton[w]
    ring = ring_of(skeleton, w, grid)
    loses = own & 0
    for k in range(1, 8, 2):
        across = neighbour(ink, w, grid, k - 1) & neighbour(ink, w, grid, (k + 1) & 7)
        loses |= across & neighbour(skeleton, w, grid, k) & is_weaker(order, w, grid, k)
    parted[w] = own & ~loses
    tips[w] = own & ~count_neighbours(ring)[0]


@stage
def is_summit(i: int, stride: int, nearest: Pointer) -> bool:
    highest = to_int(0)
    for k in range(8):
        highest = max(highest, squared_distance(nearest[i + offset(k, stride)]))
    return squared_distance(nearest[i]) >= highest


@stage(atomics=True)
def prune_spur(tip: int, grid: Grid, nearest: Pointer, skeleton: Pointer, pruned: Pointer) -> None:
    """Erase the branch from this tip if it is too shallow to be more than a step in the raster."""
    i = tip
    y = x = points = to_int(0)
    path = 0  # four bits a step, in Numba's own 64
    tip_radius = sqrt(squared_distance(nearest[tip]))
    ahead = window(skeleton, tip, grid) ^ CENTRE
    while count_bits(ahead) == 1:
        place = lowest_bit(ahead)
        dy, dx = window_step(place)
        i += dy * grid.stride + dx
        y += dy
        x += dx
        rise = abs(sqrt(squared_distance(nearest[i])) - tip_radius)
        if points == SPUR_POINTS or sqrt(y * y + x * x) - rise >= SPUR_DEPTH:
            return
        path |= to_int64(place) << to_int64(4 * points)
        points += 1
        ahead = window(skeleton, i, grid) ^ CENTRE ^ (256 >> place)
    if ahead == 0:
        # A speck on its own. It stays if it is the middle of a small region.
        if is_summit(i, grid.stride, nearest) or is_summit(tip, grid.stride, nearest):
            return
        points += 1
    i = tip
    for _ in range(points):
        atomic_and(pruned, i >> 5, ~(1 << (i & 31)))
        dy, dx = window_step(to_int(path & 15))
        i += dy * grid.stride + dx
        path >>= 4


def find_skeleton(program: Program, ink: Buffer, nearest: Buffer, threshold: float) -> Buffer:
    """The skeleton as a mask."""
    ridges, skeleton, tips = (program.mask() for _ in range(3))
    keys = program.plane(np.uint8)
    candidates = screen_flux(program, nearest, threshold)
    level = int(threshold * UNIT)
    program.for_each_point(threshold_flux, candidates, nearest, flux_tables(program), level, ridges)
    program.for_each_point(rank_crest, ridges, nearest, keys)
    order = order_by_keys(program, ridges, keys)
    thin_in_order(program, ridges, candidates, order)
    program.for_each_word(part_crossings, ink, ridges, order, skeleton, tips)
    program.for_each_point(prune_spur, tips, nearest, ridges, skeleton)
    thin_in_order(program, skeleton, candidates, order)
    return skeleton
