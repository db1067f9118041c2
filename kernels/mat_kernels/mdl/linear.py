"""Small linear algebra, without LAPACK's overhead or its allocations."""

import math

import numpy as np

from mat_kernels.mdl.jit import routine

Vector = tuple[float, float, float]


@routine
def solve(system: np.ndarray, size: int) -> None:
    """Solve positive semi-definite equations in place. Column `size` holds the right-hand side.

    Only the upper triangle is read. An unknown that the others leave undetermined becomes 0.
    """
    for i in range(size):
        system[size, i] = system[i, i]
    for i in range(size):
        if not system[i, i] > 1e-11 * system[size, i]:
            system[i, i] = np.inf
        for j in range(i + 1, size):
            factor = system[i, j] / system[i, i]
            for k in range(j, size + 1):
                system[j, k] -= factor * system[i, k]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            system[i, size] -= system[i, j] * system[j, size]
        system[i, size] /= system[i, i]


@routine
def least_axis(xx: float, xy: float, xz: float, yy: float, yz: float, zz: float) -> Vector:
    """The unit direction of least variance, given a covariance matrix."""
    scale = 1 / (xx + yy + zz + 1e-300)
    xx, xy, xz, yy, yz, zz = xx * scale, xy * scale, xz * scale, yy * scale, yz * scale, zz * scale
    minors = xx * yy - xy * xy + xx * zz - xz * xz + yy * zz - yz * yz
    volume = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    # From 0, Newton's method climbs to the least root without passing it.
    least = 0.0
    for _ in range(12):
        step = (volume - least * (minors - least * (1 - least))) / (
            minors - least * (2 - 3 * least) + 1e-300
        )
        if not step > 1e-5 * least:
            break
        least += step
    xx, yy, zz = xx - least, yy - least, zz - least
    a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    if c >= a and c >= b:
        x, y, z = xy * yz - xz * yy, xy * xz - xx * yz, c
    elif b >= a:
        x, y, z = xz * yz - xy * zz, b, xy * xz - xx * yz
    else:
        x, y, z = a, xz * yz - xy * zz, xy * yz - xz * yy
    length = math.sqrt(x * x + y * y + z * z)
    return (x / length, y / length, z / length) if length > 1e-14 else (0.0, 0.0, 1.0)
