"""Derivatives along a chain, free of the raster's staircase.

A long least-squares parabola removes the staircase but blurs real bends; a short one does the
opposite. So each point is fitted at three lengths, and takes the longest whose residual is no more
than the raster's half pixel can explain.
"""

import numpy as np

from mat_kernels.compiler.ops import HALF, ONE, TWO, ZERO, saturate, sqrt, to_float, to_int, where
from mat_kernels.compiler.stage import Index, Pointer, Value, stage

#: Points on either side of the centre, for each fit.
SHORT, MEDIUM, LONG = 4, 9, 20
#: The last sums come in two loops, each short enough for a GPU's compiler to unroll.
_HALFWAY = (MEDIUM + LONG) // 2
#: A fit is trusted fully below the first mean squared residual, and not at all above the second.
_AXIS_NOISE = (np.float32(0.16), np.float32(0.40))
_RADIUS_NOISE = (np.float32(0.08), np.float32(0.20))
_TWELFTH = np.float32(1 / 12)
_FIFTEENTH = np.float32(1 / 15)
_FOUR = np.float32(4)
#: A parabola fitted to an arc that turns by 2a overstates its curvature by this times a^2.
_ARC_BIAS = np.float32(1 / 5 - 1 / 14)
_TINY = np.float32(1e-4)

#: Sums of f, t f, t^2 f and f^2 over a window, with f and t measured from its centre point.
Moments = tuple[Value, Value, Value, Value]
#: The moments of y, of x and of the squared radius.
Sums = tuple[Moments, Moments, Moments]
#: A slot, the points of its chain before and after it, and by slot: y, x and the squared radius.
Chain = tuple[Index, Value, Value, Pointer, Pointer, Pointer]
#: Arc length per point, curvature, and the radius's two derivatives by arc length.
Shape = tuple[Value, Value, Value, Value]


@stage
def extended(
    moments: Moments, values: Pointer, slot: Index, k: int, has_behind: Value, has_ahead: Value
) -> Moments:
    """Add the points k before and k after the centre, if the chain has them."""
    total, first, second, squares = moments
    behind = where(has_behind, values[slot - k] - values[slot], ZERO)
    ahead = where(has_ahead, values[slot + k] - values[slot], ZERO)
    return (
        total + (ahead + behind),
        first + (ahead - behind) * to_float(k),
        second + (ahead + behind) * to_float(k * k),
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
    return saturate((none - residual) * (ONE / (none - full)))


@stage
def widened(sums: Sums, chain: Chain, reached: int, reach: int) -> Sums:
    """The sums over a window of `reach`, from those over one of `reached`."""
    slot, before, after, ys, xs, squared_radii = chain
    y_sums, x_sums, r_sums = sums
    for k in range(to_int(reached + 1), reach + 1):
        y_sums = extended(y_sums, ys, slot, k, before >= k, after >= k)
        x_sums = extended(x_sums, xs, slot, k, before >= k, after >= k)
        r_sums = extended(r_sums, squared_radii, slot, k, before >= k, after >= k)
    return y_sums, x_sums, r_sums


@stage
def refitted(shape: Shape, sums: Sums, chain: Chain, reach: int) -> Shape:
    """Move a shape towards that of a longer fit, as far as that is trusted."""
    slot, before, after, _, _, squared_radii = chain
    speed, curvature, r_s, r_ss = shape
    behind = min(before, reach)
    ahead = min(after, reach)
    y1, y2, y_residual = parabola(sums[0], behind, ahead)
    x1, x2, x_residual = parabola(sums[1], behind, ahead)
    r1, r2, r_residual = radius_parabola(sums[2], behind, ahead, squared_radii[slot])
    length = sqrt(max(y1 * y1 + x1 * x1, _TINY))
    inverse = ONE / length
    inverse_squared = inverse * inverse
    always = ONE if reach == SHORT else ZERO
    axis = max(trust(y_residual + x_residual, _AXIS_NOISE), always)
    radius = max(trust(r_residual, _RADIUS_NOISE), always)
    bend = (x1 * y2 - y1 * x2) * inverse_squared * inverse
    turn = bend * length * to_float(behind + ahead) * HALF
    flare = (r2 - r1 * (y1 * y2 + x1 * x2) * inverse_squared) * inverse_squared
    return (
        speed + axis * (length - speed),
        curvature + axis * (bend / (ONE + _ARC_BIAS * turn * turn) - curvature),
        r_s + radius * (r1 * inverse - r_s),
        r_ss + radius * (flare - r_ss),
    )


@stage
def local_shape(chain: Chain) -> Shape:
    zero = to_float(chain[1] * 0)
    zeros = (zero, zero, zero, zero)
    sums = widened((zeros, zeros, zeros), chain, 0, SHORT)
    shape = refitted(zeros, sums, chain, SHORT)
    sums = widened(sums, chain, SHORT, MEDIUM)
    shape = refitted(shape, sums, chain, MEDIUM)
    sums = widened(sums, chain, MEDIUM, _HALFWAY)
    sums = widened(sums, chain, _HALFWAY, LONG)
    return refitted(shape, sums, chain, LONG)
