"""From flux to a one-pixel skeleton: threshold, thin from weak to strong, prune the raster."""

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.bits import lowest_bit
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import sqrt, to_float, to_int
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.grid import Grid, pixel
from mat_kernels.medial.distance import squared_distance
from mat_kernels.medial.flux import UNIT, flux_at, flux_tables, may_exceed, near_flux
from mat_kernels.neighbours import (
    is_end,
    is_junction,
    neighbourhood,
    offset,
    step,
)
from mat_kernels.ordered_thinning import WEAKEST, is_unsettled, thin_in_order, with_parity

#: Weight of the distance's crest beside the flux, which counts 1024 for a flux of 1.
_CREST_WEIGHT = 250
#: A terminal branch that reaches less than this far out of its base's disc is raster noise.
SPUR_DEPTH = np.float32(1.0)
#: No branch of more points can be that shallow, since its flux passed the threshold.
SPUR_POINTS = 12


@stage
def flux_across_ink(i: int, stride: int, nearest: Buffer, shares: Buffer) -> int:
    """The most flux at a corner neighbour on the far side of a diagonal line.

    The two pixels would join the skeletons of two regions, so only the stronger may stay.
    """
    most = 0
    for down in (-stride, stride):
        for right in (-1, 1):
            if (
                nearest[i + down] == 0
                and nearest[i + right] == 0
                and nearest[i + down + right] != 0
            ):
                most = max(most, near_flux(i + down + right, stride, nearest, shares))
    return most


@stage
def threshold_flux(
    image: int,
    i: int,
    grid: Grid,
    nearest: Buffer,
    shares: Buffer,
    expansion: Buffer,
    threshold: int,
    skeleton: Buffer,
    keys: Buffer,
) -> None:
    flux = flux_at(i, grid.stride, nearest, shares, expansion)
    skeleton[i] = flux > threshold
    if (flux > threshold) & (squared_distance(nearest[i]) == 1):
        skeleton[i] = flux > flux_across_ink(i, grid.stride, nearest, shares)
    # Beside a pixel that lies exactly on the axis, the tie rule gives one neighbour the same flux.
    # The crest of the distance owes nothing to that rule, and tells the two apart.
    own = squared_distance(nearest[i])
    crest = 4 * own
    for k in range(0, 8, 2):
        crest -= squared_distance(nearest[i + offset(k, grid.stride)])
    strength = (flux >> 7) + to_int(to_float(crest * _CREST_WEIGHT) / sqrt(to_float(own)))
    keys[i] = with_parity((WEAKEST - strength) >> 3, grid, image, i)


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
    image: int, tip: int, grid: Grid, nearest: Buffer, skeleton: Buffer, spurs: Buffer
) -> None:
    """Mark the branch from this tip if it is too shallow to be more than a step in the raster."""
    i, y, x, points, path = tip, 0, 0, 0, 0
    ahead = code = neighbourhood(skeleton, tip, grid.stride)
    while ahead != 0 and not is_junction(code):
        if points == SPUR_POINTS:
            return
        k = lowest_bit(ahead)
        dy, dx = step(k)
        i, y, x = i + dy * grid.stride + dx, y + dy, x + dx
        path |= k << 3 * points
        points += 1
        code = neighbourhood(skeleton, i, grid.stride)
        ahead = code ^ (1 << (k ^ 4))
    tip_squared, base_squared = squared_distance(nearest[tip]), squared_distance(nearest[i])
    rise = sqrt(to_float(base_squared)) - sqrt(to_float(tip_squared))
    if ahead == 0:
        # A speck on its own. It stays if it is the middle of a small region.
        if i < tip or is_summit(i, grid.stride, nearest) or is_summit(tip, grid.stride, nearest):
            return
        rise, points = abs(rise), points + 1
    if sqrt(to_float(y * y + x * x)) - rise < SPUR_DEPTH:
        i = tip
        for point in range(points):
            spurs[i] = 1
            i += offset((path >> 3 * point) & 7, grid.stride)


@stage
def erase(image: int, y: int, x: int, grid: Grid, spurs: Buffer, skeleton: Buffer) -> None:
    i = pixel(grid, image, y, x)
    skeleton[i] = skeleton[i] > spurs[i]


def find_skeleton(backend: Backend, nearest: Array, threshold: float) -> Array:
    """The skeleton as a working mask."""
    skeleton, keys = backend.zero_plane(np.uint8), backend.plane(np.uint16)
    level = int(threshold * UNIT)
    candidates = backend.collect(may_exceed, nearest, level, run=WIDTH)
    backend.each(threshold_flux, candidates, nearest, *flux_tables(backend), level, skeleton, keys)
    thin_in_order(backend, skeleton, keys, backend.collect(is_unsettled, skeleton))
    spurs = backend.zero_plane(np.uint8)
    backend.each(prune_spur, backend.collect(is_tip, skeleton), nearest, skeleton, spurs)
    backend.pixels(erase, spurs, skeleton)
    thin_in_order(backend, skeleton, keys, backend.collect(is_unsettled, skeleton))
    return skeleton
