"""Derivatives along a chain, free of the raster's staircase.

A long least-squares parabola removes the staircase but blurs real bends; a short one does the
opposite. So each point is fitted at three lengths, and takes the longest whose residual is no more
than the raster's half pixel can explain.
"""

import numpy as np

from mat_kernels.compiler.ops import HALF, ONE, TWO, ZERO, sqrt, to_float, where
from mat_kernels.compiler.stage import Buffer, Index, Value, stage

#: Points on either side of the centre, for each fit.
SHORT, MEDIUM, LONG = 4, 9, 20
#: A fit is trusted fully below the first mean squared residual, and not at all above the second.
_AXIS_NOISE = (np.float32(0.16), np.float32(0.40))
_RADIUS_NOISE = (np.float32(0.08), np.float32(0.20))
_TWELFTH, _FIFTEENTH, _FOUR = np.float32(1 / 12), np.float32(1 / 15), np.float32(4)
#: A parabola fitted to an arc that turns by 2a overstates its curvature by this times a^2.
_ARC_BIAS = np.float32(1 / 5 - 1 / 14)
_TINY = np.float32(1e-4)

#: Sums of f, t f, t^2 f and f^2 over a window, with f and t measured from its centre point.
Moments = tuple[Value, Value, Value, Value]


@stage
def extended(
    moments: Moments, values: Buffer, slot: Index, k: int, has_behind: Value, has_ahead: Value
) -> Moments:
    """Add the points k before and k after the centre, if the chain has them."""
    total, first, second, squares = moments
    behind = where(has_behind, values[slot - k] - values[slot], ZERO)
    ahead = where(has_ahead, values[slot + k] - values[slot], ZERO)
    return (
        total + (ahead + behind),
        first + (ahead - behind) * to_float(k),
        second + (ahead + behind) * (to_float(k) * to_float(k)),
        squares + (ahead * ahead + behind * behind),
    )


@stage
def parabola(moments: Moments, before: Value, after: Value) -> tuple[Value, Value, Value]:
    """First and second derivative at the centre point, and the mean squared residual."""
    total, first, second, squares = moments
    n = to_float(max(before + after + 1, 3))
    middle = to_float(after - before) * HALF
    # Polynomials that are orthogonal over the window need no system of equations.
    variance = (n * n - ONE) * _TWELFTH
    linear = first - middle * total
    quadratic = second - TWO * middle * first + (middle * middle - variance) * total
    # As reciprocals, the divisions are shared by the three fits over one window.
    slope = linear * (ONE / (n * variance))
    bend = quadratic * (ONE / (n * variance * (n * n - _FOUR) * _FIFTEENTH))
    residual = (squares - total * total * (ONE / n) - slope * linear - bend * quadratic) * (ONE / n)
    return slope - TWO * bend * middle, TWO * bend, residual


@stage
def radius_parabola(
    moments: Moments, before: Value, after: Value, centre: Value
) -> tuple[Value, Value, Value]:
    """The same for the radius, from a fit to its square.

    The square is exactly a parabola between two lines and between two points.
    """
    slope, bend, residual = parabola(moments, before, after)
    mean = centre + moments[0] / to_float(before + after + 1)
    inverse = ONE / sqrt(centre)
    slope = slope * HALF * inverse
    return slope, (bend * HALF - slope * slope) * inverse, residual / (_FOUR * mean)


@stage
def trust(residual: Value, limits: tuple[Value, Value]) -> Value:
    full, none = limits
    return min(max((none - residual) * (ONE / (none - full)), ZERO), ONE)


@stage
def local_shape(
    slot: Index, before: Value, after: Value, ys: Buffer, xs: Buffer, squared_radii: Buffer
) -> tuple[Value, Value, Value, Value]:
    """Arc length a point, curvature, and the radius's two derivatives by arc length."""
    zero = to_float(before * 0)
    y_sums = x_sums = r_sums = (zero, zero, zero, zero)
    speed = curvature = r_s = r_ss = zero
    reached = 0
    for reach in (SHORT, MEDIUM, LONG):
        for k in range(reached + 1, reach + 1):
            y_sums = extended(y_sums, ys, slot, k, before >= k, after >= k)
            x_sums = extended(x_sums, xs, slot, k, before >= k, after >= k)
            r_sums = extended(r_sums, squared_radii, slot, k, before >= k, after >= k)
        behind, ahead = min(before, reach), min(after, reach)
        y1, y2, y_residual = parabola(y_sums, behind, ahead)
        x1, x2, x_residual = parabola(x_sums, behind, ahead)
        r1, r2, r_residual = radius_parabola(r_sums, behind, ahead, squared_radii[slot])
        length = sqrt(max(y1 * y1 + x1 * x1, _TINY))
        inverse = ONE / length
        inverse_squared = inverse * inverse
        always = ONE if reached == 0 else ZERO
        axis = max(trust(y_residual + x_residual, _AXIS_NOISE), always)
        radius = max(trust(r_residual, _RADIUS_NOISE), always)
        speed += axis * (length - speed)
        bend = (x1 * y2 - y1 * x2) * inverse_squared * inverse
        turn = bend * length * to_float(behind + ahead) * HALF
        curvature += axis * (bend / (ONE + _ARC_BIAS * turn * turn) - curvature)
        r_s += radius * (r1 * inverse - r_s)
        r_ss += radius * (
            (r2 - r1 * (y1 * y2 + x1 * x2) * inverse_squared) * inverse_squared - r_ss
        )
        reached = reach
    return speed, curvature, r_s, r_ss
