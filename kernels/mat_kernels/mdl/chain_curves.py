"""The geometry of a chain's pieces: joints, arcs through them, and their worst points."""

import math

import numpy as np

from mat_kernels.mdl.chain_search import SLACK, circle_through, circle_variance, line_variance
from mat_kernels.mdl.jit import routine

Point = tuple[float, float]


@routine
def best_curve(xy: np.ndarray, first: int, last: int, bent: bool) -> tuple[float, ...]:
    """The least-squares a (z - spread) + b x + c y = 0, about the centroid (mx, my)."""
    share = 1 / (last - first + 1)
    mx = my = xx = xy_ = yy = xz = yz = zz = 0.0
    for k in range(first, last + 1):
        mx += xy[k, 0] * share
        my += xy[k, 1] * share
    for k in range(first, last + 1):
        u, v = xy[k, 0] - mx, xy[k, 1] - my
        z = (u * u + v * v) * share
        xx, xy_, yy = xx + u * u * share, xy_ + u * v * share, yy + v * v * share
        xz, yz, zz = xz + u * z, yz + v * z, zz + z * (u * u + v * v)
    spread = xx + yy
    if bent:
        least = circle_variance(xx, xy_, yy, xz, yz, zz - spread * spread)
        a, b, c, _ = circle_through((xx, xy_, yy, xz, yz), least)
        return a, b, c, spread, mx, my
    least = line_variance(xx, xy_, yy)
    if xx > yy:
        return 0.0, -xy_, xx - least, spread, mx, my
    return 0.0, yy - least, -xy_, spread, mx, my


@routine
def _step_onto(curve: tuple[float, ...], x: float, y: float) -> Point:
    """The move that takes a nearby point onto a `best_curve`."""
    a, b, c, spread, mx, my = curve
    u, v = x - mx, y - my
    gx, gy = 2 * a * u + b, 2 * a * v + c
    scale = -(a * (u * u + v * v - spread) + b * u + c * v) / (gx * gx + gy * gy + 1e-300)
    return scale * gx, scale * gy


@routine
def joint(
    xy: np.ndarray, first: int, cut: int, last: int, bent: tuple[bool, bool]
) -> tuple[int, Point]:
    """Where the pieces on either side of a cut meet: the nearby place where their fits are closest.

    Bits hardly change as a cut slides along a smooth join, so the search alone leaves it vague.
    """
    before, after = best_curve(xy, first, cut, bent[0]), best_curve(xy, cut, last, bent[1])
    share = (cut - first) / (last - first)
    best, place, least = cut, (xy[cut, 0], xy[cut, 1]), np.inf
    for step in range(-1, 2, 2):
        k = cut
        while 3 * (cut - k) <= cut - first and 3 * (k - cut) <= last - cut:
            u, v = _step_onto(before, xy[k, 0], xy[k, 1]), _step_onto(after, xy[k, 0], xy[k, 1])
            gap = (u[0] - v[0]) ** 2 + (u[1] - v[1]) ** 2
            dx, dy = v[0] + share * (u[0] - v[0]), v[1] + share * (u[1] - v[1])
            if gap < least and dx * dx + dy * dy <= SLACK**2:
                best, place, least = k, (xy[k, 0] + dx, xy[k, 1] + dy), gap
            elif k != cut:
                break
            k += step
    return best, place


@routine
def sweep_through(xy: np.ndarray, first: int, last: int, start: Point, end: Point) -> float:
    """The signed angle of the arc from `start` to `end` that fits the points best."""
    ex, ey = end[0] - start[0], end[1] - start[1]
    ww = wv = vv = side = 0.0
    for k in range(first + 1, last):
        x, y = xy[k, 0] - start[0], xy[k, 1] - start[1]
        w, v = x * (x - ex) + y * (y - ey), x * ey - y * ex
        ww, wv, vv, side = ww + w * w, wv + w * v, vv + v * v, side + v
    # On the arc, w sin(sweep / 2) + v cos(sweep / 2) = 0.
    half = 0.5 * math.atan2(-2 * wv, ww - vv)
    if half * side < 0 and abs(half) > 0.25:
        half += math.copysign(math.pi, side)
    return 2 * half


@routine
def worst_point(
    xy: np.ndarray, first: int, last: int, start: Point, end: Point, sweep: float
) -> tuple[int, float, float]:
    """The inner point farthest from a line (sweep 0) or an arc, its distance, and the RMS."""
    ex, ey = end[0] - start[0], end[1] - start[1]
    chord = math.sqrt(ex * ex + ey * ey)
    sine, cosine = math.sin(sweep / 2), math.cos(sweep / 2)
    worst, farthest, squares = (first + last) // 2, 0.0, 0.0
    for k in range(first + 1, last):
        x, y = xy[k, 0] - start[0], xy[k, 1] - start[1]
        along, across = (x * ex + y * ey) / chord, (x * ey - y * ex) / chord
        past_start = along * cosine + across * sine < 0
        past_end = (chord - along) * cosine + across * sine < 0
        beyond = (past_start or past_end) if cosine > 0 else (past_start and past_end)
        if beyond or chord == 0:
            distance = math.sqrt(min(x * x + y * y, (x - ex) ** 2 + (y - ey) ** 2))
        else:
            level = (x * (x - ex) + y * (y - ey)) * sine / chord + across * cosine
            distance = 2 * abs(level) / (1 + math.sqrt(max(1 + 4 * level * sine / chord, 0.0)))
        squares += distance * distance
        if distance > farthest:
            worst, farthest = k, distance
    return worst, farthest, math.sqrt(squares / max(last - first - 1, 1))
