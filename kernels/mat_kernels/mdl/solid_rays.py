"""How a range image's rays meet a solid: on its surface, through it, or not at all."""

import math
from typing import NamedTuple

import numpy as np

from mat_kernels.mdl.jit import ZERO, inline, kernel
from mat_kernels.mdl.solid import AXES, CENTRE, SIZE, TAPER, distances

#: A ray misses the solid, ends on it, or passes through it to a reading or to none.
APART, ON, THROUGH, BLANK = range(4)
NEAR_ROWS = 7
_HALVINGS = 6


class Bundle(NamedTuple):
    #: (6, n): a point on each ray, and its direction.
    rays: np.ndarray
    #: Whether the point is a reading, at which the ray ends; and whether a solid may explain it.
    known: np.ndarray
    pool: np.ndarray
    #: For each ray, 1 over its tolerance.
    scale: np.ndarray
    #: A point's normal must have less than this component along the ray.
    facing: float


class Findings(NamedTuple):
    #: For each ray, its point's distance in tolerances; infinite if it cannot be the solid's.
    offsets: np.ndarray
    #: For the other rays that pass near: which they are, the place where each is deepest in the
    #: solid (the first three rows of `near`), and the signed distance there (first row of `out`).
    which: np.ndarray
    near: np.ndarray
    out: np.ndarray


@inline
def _span(solid: np.ndarray, b: Bundle, k: int, margin: float) -> tuple[float, float]:
    """The empty stretch of a ray within `margin` of the solid's box, measured from its point."""
    enter, leave = -np.inf, 0.0 if b.known[k] else np.inf
    for axis in range(3):
        offset = pace = 0.0
        for c in range(3):
            offset += solid[AXES + 3 * axis + c] * (b.rays[c, k] - solid[CENTRE + c])
            pace += solid[AXES + 3 * axis + c] * b.rays[3 + c, k]
        reach = solid[SIZE + axis] * (1 + abs(solid[TAPER]) * (axis < 2)) + margin
        inverse = 1 / (abs(pace) + 1e-12)
        middle = -offset * math.copysign(inverse, pace)
        enter, leave = max(enter, middle - reach * inverse), min(leave, middle + reach * inverse)
    return enter, leave


@kernel
def probe(
    solid: np.ndarray, b: Bundle, margin: float, f: Findings, states: np.ndarray
) -> tuple[int, int, int, float]:
    """Fill `f` and `states`. Gives the rays that are near, on and against the solid, and the summed
    squared offsets of those on it."""
    count, on, against, squares, near = ZERO, 0, 0, 0.0, f.near
    cx, cy, cz, wide = solid[CENTRE], solid[CENTRE + 1], solid[CENTRE + 2], 1 + abs(solid[TAPER])
    across = (solid[SIZE] ** 2 + solid[SIZE + 1] ** 2) * wide**2
    radius = math.sqrt(across + solid[SIZE + 2] ** 2) + margin
    distances(solid, b.rays, len(states), f.out)
    for k in range(len(states)):
        eligible = b.pool[k] & (f.out[1, k] < b.facing)
        offset = abs(f.out[0, k]) * b.scale[k] if eligible else np.inf
        f.offsets[k], states[k] = offset, ON if offset <= 1 else APART
        if offset <= 1:
            on, squares = on + 1, squares + offset * offset
            continue
        x, y, z = b.rays[0, k] - cx, b.rays[1, k] - cy, b.rays[2, k] - cz
        along = x * b.rays[3, k] + y * b.rays[4, k] + z * b.rays[5, k]
        if x * x + y * y + z * z - along * along > radius * radius:
            continue
        enter, leave = _span(solid, b, k, margin)
        if enter < leave:
            for c in range(3):
                near[c, count] = b.rays[c, k] + (enter + leave) / 2 * b.rays[3 + c, k]
                near[3 + c, count] = b.rays[3 + c, k]
            near[6, count], f.which[count] = (leave - enter) / 4, k
            count += 1
    # The solid is convex, so the slope along the ray tells on which side the deepest point lies.
    for turn in range(_HALVINGS + 1):
        distances(solid, near, count, f.out)
        share = 0.5**turn
        for c in range(3 if turn < _HALVINGS else 0):
            for k in range(count):
                near[c, k] -= math.copysign(near[6, k], f.out[1, k]) * share * near[3 + c, k]
    for n in range(count):
        k = f.which[n]
        # A ray without a reading has no noise of its own to allow for.
        if f.out[0, n] * b.scale[k] < (-1 if b.known[k] else -0.5):
            states[k], against = THROUGH if b.known[k] else BLANK, against + 1
    return count, on, against, squares
