"""The superquadric (eq. 23 of the paper), and the distance of points from it."""

import math
from typing import Any

import numpy as np

from mat_kernels.mdl.jit import inline, kernel, routine
from mat_kernels.mdl.powers import F, exp2, log2

#: A solid is a vector: half-axes, two exponents, taper, centre, and its three axes in turn.
SIZE, SHAPE, TAPER, CENTRE, AXES, LENGTH = 0, 3, 5, 6, 9, 18
_TINY, _ONE = F(1e-5), F(1)
_HALF_LN2 = F(math.log(2) / 2)


@inline
def form_of(solid: np.ndarray, unit: float) -> tuple[Any, ...]:
    """The numbers that `surface` needs, for lengths measured in `unit`."""
    a, b, c = F(unit / solid[SIZE]), F(unit / solid[SIZE + 1]), F(unit / solid[SIZE + 2])
    return a, b, c, F(solid[SHAPE] / 2), F(solid[SHAPE + 1] / 2), F(solid[TAPER])


@inline
def axes_of(solid: np.ndarray) -> tuple[Any, ...]:
    r = solid[AXES:]
    return F(r[0]), F(r[1]), F(r[2]), F(r[3]), F(r[4]), F(r[5]), F(r[6]), F(r[7]), F(r[8])


@inline
def turned(r: tuple[Any, ...], x: Any, y: Any, z: Any) -> tuple[Any, Any, Any]:
    return (
        r[0] * x + r[1] * y + r[2] * z,
        r[3] * x + r[4] * y + r[5] * z,
        r[6] * x + r[7] * y + r[8] * z,
    )


@inline
def _norm(first: Any, second: Any, half: Any) -> tuple[Any, Any, Any, Any]:
    """From two logarithms: that of their 1/half norm, each one's share, and its rate in 2 half."""
    gap = abs(first - second) / half
    ratio = exp2(-gap)
    major, extra = _ONE / (_ONE + ratio), log2(_ONE + ratio)
    minor = ratio * major
    one, other = (major, minor) if first > second else (minor, major)
    return max(first, second) + half * extra, one, other, _HALF_LN2 * (extra + gap * minor)


@inline
def surface(form: tuple[Any, ...], x: Any, y: Any, z: Any) -> tuple[Any, ...]:
    """Signed distance, unit normal, and the distance's rates in log sizes, exponents and taper.

    The distance is to the tangent plane where the line from the centre meets the surface.
    """
    a, b, c, half1, half2, taper = form
    narrow = _ONE / max(_ONE + taper * z * c, F(0.02))
    u, v = max(abs(x) * a * narrow, _TINY), max(abs(y) * b * narrow, _TINY)
    w = max(abs(z) * c, _TINY)
    ring, in_x, in_y, round2 = _norm(log2(u), log2(v), half2)
    gauge, in_ring, in_z, round1 = _norm(ring, log2(w), half1)
    in_x, in_y, lean = in_x * in_ring, in_y * in_ring, in_ring * c * narrow
    gx, gy = np.copysign(in_x * a * narrow / u, x), np.copysign(in_y * b * narrow / v, y)
    gz = np.copysign(in_z * c / w, z) - lean * taper
    length = _ONE / np.sqrt(gx * gx + gy * gy + gz * gz + F(1e-30))
    rate = exp2(-gauge) * length
    sizes = -in_x * rate, -in_y * rate, (lean * taper * z - in_z) * rate
    shape = round1 * rate, in_ring * round2 * rate, -lean * z * rate
    # Toward a tapered solid's apex the tangent plane is no guide, but its bounding box is.
    wide = _ONE + abs(taper)
    outside = max(abs(x) - wide / a, abs(y) - wide / b, abs(z) - _ONE / c)
    distance = max(length - rate, outside) if outside > 0 else length - rate
    return distance, (gx * length, gy * length, gz * length), sizes, shape


@routine
def distances(solid: np.ndarray, rays: np.ndarray, count: int, out: np.ndarray) -> None:
    unit = solid[SIZE]
    form, axes = form_of(solid, unit), axes_of(solid)
    cx, cy, cz = solid[CENTRE], solid[CENTRE + 1], solid[CENTRE + 2]
    for k in range(count):
        x, y, z = (rays[0, k] - cx) / unit, (rays[1, k] - cy) / unit, (rays[2, k] - cz) / unit
        distance, normal, _, _ = surface(form, *turned(axes, F(x), F(y), F(z)))
        dx, dy, dz = turned(axes, F(rays[3, k]), F(rays[4, k]), F(rays[5, k]))
        out[0, k] = distance * unit
        out[1, k] = normal[0] * dx + normal[1] * dy + normal[2] * dz


@kernel
def measure(solid: np.ndarray, rays: np.ndarray, out: np.ndarray) -> None:
    """For (6, n) points and directions: signed distances, and the normals along the directions."""
    distances(solid, rays, rays.shape[1], out)
