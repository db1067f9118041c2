"""The four scores on the medial axis (Rezanejad et al. 2023, eqs. 3, 5, 6 and 8)."""

from typing import Any, NamedTuple

import numpy as np

from mat_kernels.chains import trace_chains
from mat_kernels.compiler.bits import lowest_bit, without_lowest
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import HALF, ONE, ZERO, indices, sqrt, to_float, where
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.grid import Grid, packed, position
from mat_kernels.medial.fit import LONG, local_shape
from mat_kernels.medial.refine import refine_point
from mat_kernels.neighbours import window, window_step
from mat_kernels.program import Buffer, Program

#: The names of the four scores.
MEASURES = ("separation", "parallelism", "taper", "mirror")
#: The radius of curvature, in pixels, at which mirror symmetry is one half.
MIRROR_RADIUS = np.float32(11)
#: Shorter chains are scored from their spokes.
MIN_FITTED = 5


class AxisScores(NamedTuple):
    """Measure m of the skeleton cell i is `values[4 * slots[i] + m]`."""

    slots: Any
    values: Any


class Integrands(NamedTuple):
    """By slot: the arc length of the axis, and what each measure sums over a window."""

    length: Any
    separation: Any
    parallelism: Any
    taper: Any
    mirror: Any


@stage(lanes=WIDTH)
def find_integrands(
    slot: Index,
    grid: Grid,
    befores: Pointer,
    afters: Pointer,
    ys: Pointer,
    xs: Pointer,
    squared_radii: Pointer,
    openings: Pointer,
    out: Integrands,
) -> None:
    before, after = befores[slot], afters[slot]
    ds, curvature, r_s, r_ss = local_shape((slot, before, after, ys, xs, squared_radii))
    r = sqrt(squared_radii[slot])
    opening = openings[slot]
    # Too short to fit: take the axis between a point and a line that has the same spokes.
    fitted = before + after + 1 >= MIN_FITTED
    ds = where(fitted, ds, ONE)
    slope_squared = where(fitted, min(r_s * r_s, ONE), ONE - opening)
    flare = where(fitted, r * r_ss, HALF * opening)
    bend = where(fitted, abs(curvature), HALF * sqrt(opening) / r)
    out.length[slot] = ds
    out.separation[slot] = ONE / r
    out.parallelism[slot] = ds * sqrt(ONE + slope_squared)
    out.taper[slot] = ds * sqrt(ONE + flare * flare)
    out.mirror[slot] = ONE / (ONE + MIRROR_RADIUS * bend)


@stage
def pair_sum(values: Pointer, slot: Index, k: int, before: Value, after: Value) -> Value:
    """Of the points k before and k after a slot, if the chain has them."""
    return where(before >= k, values[slot - k], ZERO) + where(after >= k, values[slot + k], ZERO)


@stage(lanes=WIDTH)
def integrate(
    slot: Index,
    grid: Grid,
    befores: Pointer,
    afters: Pointer,
    terms: Integrands,
    reach: int,
    values: Pointer,
) -> None:
    before = min(befores[slot], reach)
    after = min(afters[slot], reach)
    length = terms.length[slot]
    separation = terms.separation[slot]
    parallelism = terms.parallelism[slot]
    taper = terms.taper[slot]
    mirror = terms.mirror[slot]
    for k in range(1, reach + 1):
        length += pair_sum(terms.length, slot, k, before, after)
        separation += pair_sum(terms.separation, slot, k, before, after)
        parallelism += pair_sum(terms.parallelism, slot, k, before, after)
        taper += pair_sum(terms.taper, slot, k, before, after)
        mirror += pair_sum(terms.mirror, slot, k, before, after)
    points = to_float(before + after + 1)
    out = 4 * indices(slot)
    values[out] = ONE - separation / points
    values[out + 1] = length / parallelism
    values[out + 2] = length / taper
    values[out + 3] = mirror / points


@stage
def score_junction(i: int, grid: Grid, plain: Pointer, scores: AxisScores) -> None:
    """A junction takes the best of the branches that end at it."""
    slots, values = scores
    branches = window(plain, i, grid)
    if branches == 0:
        return
    separation = parallelism = taper = mirror = ZERO
    while branches != 0:
        dy, dx = window_step(lowest_bit(branches))
        theirs = 4 * slots[i + dy * grid.stride + dx]
        separation = max(separation, values[theirs])
        parallelism = max(parallelism, values[theirs + 1])
        taper = max(taper, values[theirs + 2])
        mirror = max(mirror, values[theirs + 3])
        branches = without_lowest(branches)
    own = 4 * slots[i]
    values[own] = separation
    values[own + 1] = parallelism
    values[own + 2] = taper
    values[own + 3] = mirror


@stage
def write_on_axis(i: int, grid: Grid, scores: AxisScores, measure: int, out: Pointer) -> None:
    out[packed(grid, *position(grid, i))] = scores.values[4 * scores.slots[i] + measure]


def score_axis(program: Program, nearest: Buffer, skeleton: Buffer, reach: int) -> AxisScores:
    """`reach` is the number of points on either side of a window's centre."""
    chains, plain, junctions = trace_chains(program, skeleton, overlap=reach + LONG)
    size = chains.cells.size
    used = (chains.count, chains.start)
    limits = (chains.before, chains.after)
    geometry = [program.empty(size, np.float32) for _ in range(4)]
    program.for_each_slot(refine_point, *used, nearest, chains.cells, *geometry)
    integrands = Integrands(*(program.empty(size, np.float32) for _ in Integrands._fields))
    program.for_each_slot(find_integrands, *used, *limits, *geometry, integrands)
    scores = AxisScores(chains.slots, program.empty(len(MEASURES) * size, np.float32))
    program.for_each_slot(integrate, *used, *limits, integrands, reach, scores.values)
    program.for_each_point(score_junction, junctions, plain, scores)
    return scores


def store_on_axis(program: Program, skeleton: Buffer, scores: AxisScores, measure: str) -> Buffer:
    """One measure on the skeleton, and 0 elsewhere."""
    out = program.image(np.float32, cleared=True)
    program.for_each_point(write_on_axis, skeleton, scores, MEASURES.index(measure), out)
    return out
