"""Dynamic programming over a chain: where to cut it into lines and circular arcs.

Coordinates are in precisions. Every live start keeps the moments of the points since it, taken
about itself, so one vectorised pass fits a line and a circle from each start to the newest point.
"""

import math

import numpy as np

from mat_kernels.mdl.beam import (
    BEAM,
    BEFORE,
    BITS,
    CHOICE,
    NEVER,
    OWN_ROWS,
    PRUNE_EVERY,
    START,
    TIE,
    WORST,
    admit,
    prune,
    ranked,
)
from mat_kernels.mdl.code import PARAMETER_BITS, residual_bits
from mat_kernels.mdl.jit import ZERO, inline, routine

#: A piece shares its start, so it pays for its end and, if an arc, for its bulge.
LINE_BITS = 2 * PARAMETER_BITS
ARC_BITS = 3 * PARAMETER_BITS
STATE_SIZE = OWN_ROWS + 10 * BEAM
_X0, _Y0, _X, _Y, _XX, _XY, _YY, _XZ, _YZ, _ZZ = range(OWN_ROWS, STATE_SIZE, BEAM)
#: How far a cut may lie from its pieces' fits. The RMS alone would let a long line swallow a bend.
SLACK = 0.6


@inline
def line_variance(xx: float, xy: float, yy: float) -> float:
    """Mean squared distance from the best line, given central moments."""
    return 0.5 * (xx + yy - math.sqrt((xx - yy) ** 2 + 4 * xy * xy))


@inline
def circle_variance(xx: float, xy: float, yy: float, xz: float, yz: float, zz: float) -> float:
    """The same for Taubin's circle, with z the squared distance from the centroid."""
    spread, area = xx + yy, xx * yy - xy * xy
    c0 = zz * area - xz * (xz * yy - yz * xy) - yz * (yz * xx - xz * xy)
    c1 = spread * (zz + 4 * area) - xz * xz - yz * yz
    c2 = zz + 4 * spread * spread
    # The cubic's least root, from its quadratic part: the rest is small wherever the circle fits.
    return 2 * c0 / (c1 + math.sqrt(max(c1 * c1 - 4 * c0 * c2, 0.0)) + 1e-30)


@inline
def circle_through(moments: tuple[float, ...], least: float) -> tuple[float, ...]:
    """That circle, as a (z - spread) + b x + c y = 0."""
    xx, xy, yy, xz, yz = moments
    spread, xx, yy = xx + yy, xx - least, yy - least
    return xx * yy - xy * xy, yz * xy - xz * yy, xz * xy - yz * xx, spread


@inline
def _off_line(form: tuple[float, float, float], x: float, y: float, limit: float) -> bool:
    return x * (x * form[0] - 2 * y * form[1]) + y * y * form[2] > limit * (form[0] + form[2])


@inline
def _off_circle(circle: tuple[float, ...], x: float, y: float, limit: float) -> bool:
    a, b, c, spread = circle
    level = a * (x * x + y * y - spread) + b * x + c * y
    return level * level > limit * (4 * a * a * spread + b * b + c * c)


@inline
def _piece_bits(count: float, variance: float) -> float:
    variance = max(variance, 0.0)
    bits = residual_bits(count - 1, variance) + TIE * count * variance
    return bits if variance <= 0.25 else NEVER


@inline
def _extend(
    state: np.ndarray, live: int, j: int, x: float, y: float, ends: tuple[int, int], arc_bits: float
) -> int:
    """Add point j to every start, and give the slot of the cheapest piece that may end there."""
    best = WORST
    for s in range(live):
        u, v = x - state[_X0 + s], y - state[_Y0 + s]
        z = u * u + v * v
        state[_X + s] += u
        state[_Y + s] += v
        state[_XX + s] += u * u
        state[_XY + s] += u * v
        state[_YY + s] += v * v
        state[_XZ + s] += u * z
        state[_YZ + s] += v * z
        state[_ZZ + s] += z * z
        count = j + 1 - state[START + s]
        share = 1 / count
        mx, my = state[_X + s] * share, state[_Y + s] * share
        xx, yy = state[_XX + s] * share - mx * mx, state[_YY + s] * share - my * my
        xy = state[_XY + s] * share - mx * my
        mz = xx + yy + mx * mx + my * my
        xz0, yz0 = state[_XZ + s] * share - mx * mz, state[_YZ + s] * share - my * mz
        xz, yz = xz0 - 2 * (mx * xx + my * xy), yz0 - 2 * (mx * xy + my * yy)
        zz = state[_ZZ + s] * share - mz * mz - 2 * (mx * (xz0 + xz) + my * (yz0 + yz))
        straight, bent = line_variance(xx, xy, yy), circle_variance(xx, xy, yy, xz, yz, zz)
        line = state[BEFORE + s] + LINE_BITS + _piece_bits(count, straight)
        arc = state[BEFORE + s] + arc_bits + _piece_bits(count, bent)
        state[BITS + s] = min(line, arc)

        circle = circle_through((xx, xy, yy, xz, yz), bent)
        head = 1.0 if state[START + s] == ends[0] else SLACK**2
        tail = 1.0 if j == ends[1] else SLACK**2
        form = yy - straight, xy, xx - straight
        if count > 2 and _off_line(form, -mx, -my, head) | _off_line(form, u - mx, v - my, tail):
            line = NEVER
        if _off_circle(circle, -mx, -my, head) | _off_circle(circle, u - mx, v - my, tail):
            arc = NEVER
        state[CHOICE + s] = -arc if arc < line else line
        best = min(best, ranked(min(line, arc), s))
    return best & (BEAM - 1)


@routine
def cut(
    xy: np.ndarray,
    first: int,
    last: int,
    arcs: bool,
    state: np.ndarray,
    total: np.ndarray,
    back: np.ndarray,
) -> None:
    """For each j up to `last`: the least bits from `first`, and 2 * its last cut + is an arc."""
    live, before = ZERO, 0.0
    for j in range(first + 1, last + 1):
        padded = admit(state, live, j - 1, before)
        state[_X0 + live], state[_Y0 + live] = xy[j - 1, 0], xy[j - 1, 1]
        live += 1
        x, y = xy[j, 0], xy[j, 1]
        s = _extend(state, padded, j, x, y, (first, last), ARC_BITS if arcs else NEVER)
        before = abs(state[CHOICE + s])
        total[j] = before
        back[j] = 2 * int(state[START + s]) + (state[CHOICE + s] < 0)
        if (j - first) % PRUNE_EVERY == 0:
            live = prune(state, live, before)
