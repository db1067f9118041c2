"""The four scores on the medial axis (Rezanejad et al. 2023, eqs. 3, 5, 6 and 8)."""

from typing import NamedTuple

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.chains import Chains, trace_chains
from mat_kernels.compiler.ops import HALF, ONE, ZERO, indices, sqrt, to_float, to_int, where
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.grid import Grid, packed, pixel
from mat_kernels.medial.fit import LONG, local_shape
from mat_kernels.medial.refine import refine_point
from mat_kernels.neighbours import offset

#: The names of the four scores.
MEASURES = ("separation", "parallelism", "taper", "mirror")
#: The radius of curvature, in pixels, at which mirror symmetry is one half.
MIRROR_RADIUS = np.float32(11)
#: Shorter chains are scored from their spokes.
FEWEST_FITTED = 5


class AxisScores(NamedTuple):
    """Measure m of the skeleton cell i is `values[4 * slots[i] + m]`."""

    slots: Array
    values: Array


@stage
def find_integrands(
    image: int,
    slot: Index,
    grid: Grid,
    befores: Buffer,
    afters: Buffer,
    ys: Buffer,
    xs: Buffer,
    squared_radii: Buffer,
    openings: Buffer,
    integrands: Buffer,
    size: int,
) -> None:
    before, after = to_int(befores[slot]), to_int(afters[slot])
    ds, curvature, r_s, r_ss = local_shape(slot, before, after, ys, xs, squared_radii)
    r, opening = sqrt(squared_radii[slot]), openings[slot]
    # Too short to fit: take the axis between a point and a line that has the same spokes.
    fitted = before + after + 1 >= FEWEST_FITTED
    ds = where(fitted, ds, ONE)
    slope_squared = where(fitted, min(r_s * r_s, ONE), ONE - opening)
    flare = where(fitted, r * r_ss, HALF * opening)
    bend = where(fitted, abs(curvature), HALF * sqrt(opening) / r)
    integrands[slot] = ONE / r
    integrands[slot + size] = ds * sqrt(ONE + slope_squared)
    integrands[slot + 2 * size] = ds * sqrt(ONE + flare * flare)
    integrands[slot + 3 * size] = ONE / (ONE + MIRROR_RADIUS * bend)
    integrands[slot + 4 * size] = ds


@stage
def window_sum(values: Buffer, slot: Index, before: Value, after: Value, window: int) -> Value:
    total = values[slot]
    for k in range(1, window + 1):
        total += where(before >= k, values[slot - k], ZERO) + where(
            after >= k, values[slot + k], ZERO
        )
    return total


@stage
def integrate(
    image: int,
    slot: Index,
    grid: Grid,
    befores: Buffer,
    afters: Buffer,
    integrands: Buffer,
    window: int,
    values: Buffer,
    size: int,
) -> None:
    before, after = min(to_int(befores[slot]), window), min(to_int(afters[slot]), window)
    points = to_float(before + after + 1)
    length = window_sum(integrands, slot + 4 * size, before, after, window)
    sums = (
        window_sum(integrands, slot, before, after, window),
        window_sum(integrands, slot + size, before, after, window),
        window_sum(integrands, slot + 2 * size, before, after, window),
        window_sum(integrands, slot + 3 * size, before, after, window),
    )
    out = 4 * indices(slot)
    values[out], values[out + 1] = ONE - sums[0] / points, length / sums[1]
    values[out + 2], values[out + 3] = length / sums[2], sums[3] / points


@stage
def score_junction(
    image: int, i: int, grid: Grid, plain: Buffer, slots: Buffer, values: Buffer
) -> None:
    """A junction takes the best of the branches that end at it."""
    met = False
    for k in range(8):
        neighbour = i + offset(k, grid.stride)
        if plain[neighbour]:
            for m in range(4):
                own, theirs = 4 * to_int(slots[i]) + m, 4 * to_int(slots[neighbour]) + m
                values[own] = max(values[own], values[theirs]) if met else values[theirs]
            met = True


@stage
def write_on_axis(
    image: int, y: int, x: int, grid: Grid, slots: Buffer, values: Buffer, m: int, out: Buffer
) -> None:
    slot = to_int(slots[pixel(grid, image, y, x)])
    out[packed(grid, image, y, x)] = values[4 * slot + m] if slot != 0 else ZERO


def _integrands(backend: Backend, nearest: Array, chains: Chains, size: int) -> Array:
    squared_radii, openings = backend.empty(size, np.float32), backend.empty(size, np.float32)
    geometry = (chains.y, chains.x, squared_radii, openings)
    backend.along(refine_point, *chains.span, nearest, chains.cells, *geometry)
    integrands = backend.empty(5 * size, np.float32)
    limits = (chains.before, chains.after)
    backend.along(find_integrands, *chains.span, *limits, *geometry, integrands, size)
    return integrands


def score_axis(backend: Backend, nearest: Array, skeleton: Array, window: int) -> AxisScores:
    chains = trace_chains(backend, skeleton, overlap=window + LONG)
    size = len(chains.cells)
    integrands = _integrands(backend, nearest, chains, size)
    chains = chains._replace(cells=None, y=None, x=None)  # frees room for the scores
    values = backend.empty(len(MEASURES) * size, np.float32)
    limits = (chains.before, chains.after)
    backend.along(integrate, *chains.span, *limits, integrands, window, values, size)
    backend.each(score_junction, chains.junctions, chains.plain, chains.slots, values)
    return AxisScores(chains.slots, values)
