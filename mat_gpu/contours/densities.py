"""Smoothed maps of where a drawing has its ink, its junctions or any property."""

import numpy as np

from mat_gpu.contours.junctions import TYPES
from mat_gpu.contours.layout import check_positive
from mat_gpu.contours.model import Contours, Values
from mat_gpu.contours.properties import PROPERTIES, half_angle, nearest_pixels
from mat_gpu.settings import DEFAULTS, Settings, check_choice

COUNTED = ("ink", "junctions", *TYPES)
#: A local mean needs the weight that a line has at about three deviations' distance.
_LEAST_SUPPORT = 0.004


def _smoothed(
    shape: tuple[int, int], points: np.ndarray, amounts: np.ndarray, sigma: float
) -> np.ndarray:
    """A discrete Gaussian, mirrored at the border so that nothing is lost."""
    from scipy import fft

    # Each amount is shared among four pixels; steps halfway between two would bunch otherwise.
    corners = np.floor(points.real) + 1j * np.floor(points.imag) + np.array([[0, 1, 1j, 1 + 1j]]).T
    shares = (1 - np.abs(corners.real - points.real)) * (1 - np.abs(corners.imag - points.imag))
    rows, columns, near = nearest_pixels(corners.ravel(), shape)
    amounts = (amounts * shares).ravel() * near
    sums = np.bincount(rows * shape[1] + columns, amounts, shape[0] * shape[1])
    down, across = (np.exp(sigma**2 * (np.cos(np.pi * np.arange(n) / n) - 1)) for n in shape)
    return fft.idctn(fft.dctn(sums.reshape(shape)) * down[:, None] * across)


def density(
    drawing: Contours,
    what: Values = "ink",
    sigma: float = 20,
    *,
    mean: bool = False,
    within: tuple[float, float] | None = None,
    settings: Settings = DEFAULTS,
) -> np.ndarray:
    """An (H, W) float32 map of an amount a square pixel, smoothed over `sigma` pixels.

    The amount is the length of contour ("ink"), the number of "junctions" or of one type of them,
    or a property (or your own values) times length. With `within=(low, high)` it is the length
    whose property lies in that range. With `mean` the map is the property's local mean instead, and
    NaN far from any contour. Orientation is always a local mean, unless `within` is given.
    """
    check_positive("sigma", sigma)
    name = what if isinstance(what, str) else None
    if name is not None:
        check_choice("what to map", name, (*COUNTED, *PROPERTIES))
    if (name in COUNTED) + mean + (within is not None) > 1:
        raise ValueError("pass either mean or within, and only for a property")
    points, weights = drawing.step_points, drawing.step_lengths

    def smooth(amounts: np.ndarray) -> np.ndarray:
        return _smoothed(drawing.shape, points, amounts, sigma).astype(np.float32)

    if name in COUNTED:
        if name != "ink":
            points = drawing.junctions.positions @ (1, 1j)
            weights = (drawing.junctions.types == name) | (name == "junctions")
        return smooth(weights).clip(0)
    values = drawing.values(what, "step", settings=settings)
    weights, values = weights * ~np.isnan(values), np.nan_to_num(values)
    if within is not None:
        low, high = within
        if name == "orientation":  # (170, 10) and (-10, 10) both mean near the horizontal
            values, high = low + (values - low) % 180, high if high >= low else high + 180
        return smooth(weights * (low <= values) * (values <= high)).clip(0)
    if not (mean or name == "orientation"):
        return smooth(weights * values)
    support = smooth(weights)
    support[support < _LEAST_SUPPORT / sigma] = np.nan
    if name == "orientation":
        sine, cosine = (smooth(weights * f(np.radians(2 * values))) for f in (np.sin, np.cos))
        return half_angle(sine / support, cosine / support) % np.float32(180)
    return smooth(weights * values) / support
