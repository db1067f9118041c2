"""Polynomial patches (eqs 17 to 19 of the paper), fitted to pixels of a cloud.

A cloud has a row for each pixel of an image with a border of one: x, y, z, and a weight, which is
1 over the pixel's relative noise, or 0 where it has no reading.
"""

import math
from typing import Any

import numpy as np

from mat_kernels.mdl.jit import inline, kernel, routine
from mat_kernels.mdl.linear import least_axis, solve

#: A patch is a vector: origin, three axes, and the coefficients of w = 1, u, v, uu, uv, vv.
ORIGIN, AXES, NORMAL, TERMS, LENGTH = 0, 3, 9, 12, 18
#: An upright biquadric is a function of x and y; the other stands on its points' plane.
CONSTANT, PLANE, BIQUADRIC, UPRIGHT_BIQUADRIC = range(4)
SYSTEM_SHAPE = (7, 7)
#: A row for a window: its patch's origin and normal, its RMS, and the share of it with readings.
WINDOW_NORMAL, WINDOW_RMS, WINDOW_SHARE, WINDOW_LENGTH = 3, 6, 7, 8


@inline
def held(p: np.ndarray) -> tuple[Any, ...]:
    """The patch as values, which stay in registers while a loop writes to arrays."""
    frame = (p[3], p[4], p[5]), (p[6], p[7], p[8]), (p[9], p[10], p[11])
    return (p[0], p[1], p[2]), frame, (p[12], p[13], p[14], p[15], p[16], p[17])


@inline
def dot(a: tuple[Any, ...], x: float, y: float, z: float) -> float:
    return a[0] * x + a[1] * y + a[2] * z


@inline
def offset(patch: tuple[Any, ...], curved: bool, cloud: np.ndarray, i: int) -> tuple[float, ...]:
    """A pixel's weighted height above the patch, and the patch's two slopes there."""
    origin, axes, c = patch
    x, y, z = cloud[i, 0] - origin[0], cloud[i, 1] - origin[1], cloud[i, 2] - origin[2]
    w = dot(axes[2], x, y, z)
    if not curved:
        return w * cloud[i, 3], 0.0, 0.0
    u, v = dot(axes[0], x, y, z), dot(axes[1], x, y, z)
    height = w - c[0] - u * (c[1] + c[3] * u + c[4] * v) - v * (c[2] + c[5] * v)
    return height * cloud[i, 3], c[1] + 2 * c[3] * u + c[4] * v, c[2] + c[4] * u + 2 * c[5] * v


@inline
def squared_distance(patch: tuple[Any, ...], curved: bool, cloud: np.ndarray, i: int) -> float:
    height, p, q = offset(patch, curved, cloud, i)
    return height * height / (1 + p * p + q * q) if curved else height * height


@routine
def fit(
    cloud: np.ndarray,
    pixels: np.ndarray,
    most: int,
    kind: int,
    patch: np.ndarray,
    system: np.ndarray,
) -> float:
    """Fit to about `most` of the pixels, and give their mean squared distance."""
    step = len(pixels) // most | 1
    x0, y0, z0 = cloud[pixels[0], 0], cloud[pixels[0], 1], cloud[pixels[0], 2]
    count = n = sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0
    for k in range(0, len(pixels), step):
        i = pixels[k]
        x, y, z, w = cloud[i, 0] - x0, cloud[i, 1] - y0, cloud[i, 2] - z0, cloud[i, 3] ** 2
        count, n, sx, sy, sz = count + 1, n + w, sx + w * x, sy + w * y, sz + w * z
        xx, xy, xz = xx + w * x * x, xy + w * x * y, xz + w * x * z
        yy, yz, zz = yy + w * y * y, yz + w * y * z, zz + w * z * z
    x, y, z = sx / n, sy / n, sz / n
    xx, xy, xz, yy, yz, zz = (
        xx - sx * x,
        xy - sx * y,
        xz - sx * z,
        yy - sy * y,
        yz - sy * z,
        zz - sz * z,
    )
    patch[0], patch[1], patch[2] = x0 + x, y0 + y, z0 + z
    x, y, z = 0.0, 0.0, 1.0
    if kind in (PLANE, BIQUADRIC):
        x, y, z = least_axis(xx, xy, xz, yy, yz, zz)
    # Two axes across the normal, by Duff et al. (2017); x and y themselves for an upright one.
    sign = math.copysign(1.0, z)
    a = -1 / (sign + z)
    patch[3], patch[4], patch[5] = 1 + sign * x * x * a, sign * x * y * a, -sign * x
    patch[6], patch[7], patch[8] = x * y * a, sign + y * y * a, -y
    patch[9], patch[10], patch[11] = x, y, z
    for k in range(TERMS, LENGTH):
        patch[k] = 0.0
    if kind < BIQUADRIC:
        squares = x * x * xx + y * y * yy + z * z * zz + 2 * (x * y * xy + x * z * xz + y * z * yz)
        return max(squares, 0.0) / count
    for row in range(6):
        for column in range(7):
            system[row, column] = 0.0
    origin, axes, _ = held(patch)
    for k in range(0, len(pixels), step):
        i = pixels[k]
        x, y, z = cloud[i, 0] - origin[0], cloud[i, 1] - origin[1], cloud[i, 2] - origin[2]
        u, v, w = dot(axes[0], x, y, z), dot(axes[1], x, y, z), cloud[i, 3]
        terms = w, w * u, w * v, w * u * u, w * u * v, w * v * v, w * dot(axes[2], x, y, z)
        for row in range(6):
            for column in range(7):
                system[row, column] += terms[row] * terms[column]
    solve(system, len(system) - 1)
    for k in range(6):
        patch[TERMS + k] = system[k, 6]
    squares, values = 0.0, held(patch)
    for k in range(0, len(pixels), step):
        squares += squared_distance(values, kind >= BIQUADRIC, cloud, pixels[k])
    return squares / count


@kernel
def fit_windows(
    cloud: np.ndarray,
    corners: np.ndarray,
    shape: np.ndarray,
    kind: int,
    work: tuple[np.ndarray, np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    """Fit a patch to the pixels corner + shape, for each corner; the last stays in `work`.

    A window with readings in under half of its pixels gets an infinite RMS.
    """
    pixels, patch, system = work
    for k in range(len(corners)):
        count = 0
        for step in shape:
            i = corners[k] + step
            pixels[count] = i
            count += i < len(cloud) and cloud[i, 3] > 0
        out[k, WINDOW_RMS], out[k, WINDOW_SHARE] = np.inf, count / len(shape)
        if 2 * count >= len(shape):
            out[k, WINDOW_RMS] = math.sqrt(fit(cloud, pixels[:count], count, kind, patch, system))
            for c in range(3):
                out[k, c], out[k, WINDOW_NORMAL + c] = patch[ORIGIN + c], patch[NORMAL + c]


@kernel
def squared_distances(
    patch: np.ndarray, curved: bool, cloud: np.ndarray, pixels: np.ndarray, out: np.ndarray
) -> None:
    values = held(patch)
    for k in range(len(pixels)):
        out[k] = min(squared_distance(values, curved, cloud, pixels[k]), 1e38)
