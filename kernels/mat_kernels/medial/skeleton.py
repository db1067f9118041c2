"""From flux to a one-pixel skeleton: threshold, thin from weak to strong, prune the raster."""

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.bits import lowest_bit
from mat_kernels.compiler.lanes import BYTE_WIDTH, WIDTH
from mat_kernels.compiler.ops import sqrt, to_float, to_int
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.grid import Grid, pixel
from mat_kernels.medial.distance import squared_distance
from mat_kernels.medial.flux import UNIT, flux_at, flux_inputs, may_exceed
from mat_kernels.neighbours import (
    is_end,
    is_junction,
    neighbourhood,
    offset,
    step,
)
from mat_kernels.ordered_thinning import thin_all, thinning_key

#: The weakness where the distance is flat, and the levels that a unit of crest takes off it.
_FLAT, _CREST_LEVELS = 48, 8
#: A terminal branch that reaches less than this far out of its base's disc is raster noise.
SPUR_DEPTH = np.float32(1.0)
#: No branch of more points can be that shallow, since its flux passed the threshold.
SPUR_POINTS = 12


@stage
def threshold_flux(
    image: int,
    i: int,
    grid: Grid,
    nearest: Buffer,
    entries: Buffer,
    shares: Buffer,
    expansion: Buffer,
    threshold: int,
    skeleton: Buffer,
) -> None:
    skeleton[i] = flux_at(i, grid.stride, nearest, entries, shares, expansion) > threshold


@stage
def rank_crest(image: int, y: int, x: Index, grid: Grid, nearest: Buffer, keys: Buffer) -> None:
    """A pixel is the stronger the more sharply the distance peaks there.

    The flux measures the same, but beside a pixel that lies exactly on the axis the tie rule gives
    one neighbour the same flux. The distance owes nothing to that rule.
    """
    i = pixel(grid, image, y, x)
    own = squared_distance(nearest[i])
    crest = own * 0
    for k in range(0, 8, 2):
        crest += own - squared_distance(nearest[i + offset(k, grid.stride)])
    strength = to_int(to_float(crest * _CREST_LEVELS) / sqrt(to_float(max(own, 1))))
    keys[i] = thinning_key(_FLAT - strength, y, x)


@stage
def mark_crossing(
    image: int,
    y: int,
    x: Index,
    grid: Grid,
    ink: Buffer,
    skeleton: Buffer,
    keys: Buffer,
    doomed: Buffer,
) -> None:
    """Two pixels that touch across a diagonal line would join two regions; mark the weaker."""
    i = pixel(grid, image, y, x)
    loses = to_int(ink[i]) & 0
    for k in range(1, 8, 2):
        dy, dx = step(k)
        corner = i + dy * grid.stride + dx
        across = ink[i + dy * grid.stride] & ink[i + dx] & skeleton[corner]
        loses |= across & to_int(keys[i] > keys[corner])
    doomed[i] = loses


@stage
def is_tip(i: Index, grid: Grid, skeleton: Buffer) -> Value:
    return (skeleton[i] != 0) & is_end(neighbourhood(skeleton, i, grid.stride))


@stage
def is_summit(i: int, stride: int, nearest: Buffer) -> bool:
    highest = 0
    for k in range(8):
        highest = max(highest, squared_distance(nearest[i + offset(k, stride)]))
    return squared_distance(nearest[i]) >= highest


@stage
def prune_spur(
    image: int, tip: int, grid: Grid, nearest: Buffer, skeleton: Buffer, doomed: Buffer
) -> None:
    """Mark the branch from this tip if it is too shallow to be more than a step in the raster."""
    i, y, x, points, path = tip, 0, 0, 0, 0
    tip_radius = sqrt(to_float(squared_distance(nearest[tip])))
    ahead = code = neighbourhood(skeleton, tip, grid.stride)
    while ahead != 0 and not is_junction(code):
        k = lowest_bit(ahead)
        dy, dx = step(k)
        i, y, x = i + dy * grid.stride + dx, y + dy, x + dx
        rise = abs(sqrt(to_float(squared_distance(nearest[i]))) - tip_radius)
        if points == SPUR_POINTS or sqrt(to_float(y * y + x * x)) - rise >= SPUR_DEPTH:
            return
        path |= k << 3 * points
        points += 1
        code = neighbourhood(skeleton, i, grid.stride)
        ahead = code ^ (1 << (k ^ 4))
    if ahead == 0:
        # A speck on its own. It stays if it is the middle of a small region.
        if is_summit(i, grid.stride, nearest) or is_summit(tip, grid.stride, nearest):
            return
        points += 1
    i = tip
    for point in range(points):
        doomed[i] = 1
        i += offset((path >> 3 * point) & 7, grid.stride)


@stage
def erase(image: int, y: int, x: int, grid: Grid, doomed: Buffer, skeleton: Buffer) -> None:
    i = pixel(grid, image, y, x)
    skeleton[i] = skeleton[i] > doomed[i]


def find_skeleton(backend: Backend, ink: Array, nearest: Array, threshold: float) -> Array:
    """The skeleton as a working mask."""
    skeleton, keys = backend.zero_plane(np.uint8), backend.plane(np.uint8)
    level = int(threshold * UNIT)
    candidates = backend.collect(may_exceed, nearest, level, run=WIDTH)
    backend.each(threshold_flux, candidates, *flux_inputs(backend, nearest), level, skeleton)
    backend.pixels(rank_crest, nearest, keys, run=WIDTH)
    thin_all(backend, skeleton, keys, sweeps=3)
    doomed = backend.plane(np.uint8)
    backend.pixels(mark_crossing, ink, skeleton, keys, doomed, run=BYTE_WIDTH)
    backend.each(prune_spur, backend.collect(is_tip, skeleton), nearest, skeleton, doomed)
    backend.pixels(erase, doomed, skeleton)
    thin_all(backend, skeleton, keys)
    return skeleton
