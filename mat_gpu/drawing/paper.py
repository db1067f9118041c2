"""Telling a picture's marks from its paper, also when the paper is tinted or unevenly lit."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyvander

from mat_gpu.medial.fields import distance_transform

#: The paper is estimated from about this many rows and columns.
_SAMPLES = 97
_DEGREE = 3
_PEN_DEPTH = 2
_MAD_TO_SIGMA = 1.48
#: Differences below this are compression noise, unless the picture has just two levels.
_FAINTEST = 0.02


class Marks(NamedTuple):
    """Each pixel's contrast with the paper on one side, and that of full-strength ink there."""

    contrast: np.ndarray
    strength: float
    #: The length of the marks' outlines times their contrast.
    weight: float
    #: The standard deviation of the paper's grain.
    noise: float


def _opaque(pixels: np.ndarray, light_strokes: bool) -> list[np.ndarray]:
    """New colour planes, as float32 in [0, 1], over a background on which the content shows."""
    white = np.float32(np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1)
    planes = [pixels[..., channel] / white for channel in range(pixels.shape[-1])]
    if len(planes) % 2:
        return planes
    *planes, opacity = planes
    visible = opacity > opacity.max() / 2
    if 0 < visible.mean() < 0.5 and np.median(distance_transform(~visible)[visible]) <= _PEN_DEPTH:
        # Only the strokes are opaque, whatever their colours.
        return [opacity if light_strokes else 1 - opacity]
    lightness = np.min(planes, axis=0)[visible]
    # A pale shape needs black behind it. Pale paper with ink on it needs white.
    pale = lightness.size > 0 and lightness.min() > 0.5 and np.ptp(lightness) < 0.1
    return [plane * opacity + (0 if pale else 1 - opacity) for plane in planes]


@functools.lru_cache(maxsize=8)
def _samples(side: int) -> np.ndarray:
    """Uneven spacing keeps the samples from falling in step with hatching or a grid."""
    return np.unique((np.arange(_SAMPLES) * 0.6180339887 % 1 * side).astype(int))


def _median(values: np.ndarray) -> float:
    """As `np.median`, which also looks for NaN and so takes several times as long."""
    ordered = np.partition(values.ravel(), values.size // 2)
    return (ordered[: (values.size + 1) // 2].max() + ordered[values.size // 2]) / 2


def _fit(values: np.ndarray, used: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The least-squares terms of `down @ terms @ across.T`, summed a direction at a time."""
    terms = _DEGREE + 1
    rows, columns = ((b[:, :, None] * b[:, None]).reshape(len(b), -1) for b in (down, across))
    normal = (rows.T @ used @ columns).reshape((terms,) * 4).swapaxes(1, 2).reshape(terms**2, -1)
    moments = down.T @ (values * used) @ across
    return np.linalg.lstsq(normal, moments.ravel())[0].reshape(terms, terms)


def _paper(plane: np.ndarray) -> tuple[np.ndarray | np.float32, float]:
    """The paper's level, as a smooth surface that marks do not pull on, and its noise."""
    rows, columns = map(_samples, plane.shape)
    values = plane[np.ix_(rows, columns)]
    level = np.partition(values.ravel(), values.size // 2)[values.size // 2]
    residuals = np.abs(values - level)
    typical = _median(residuals)
    if typical == 0 or min(plane.shape) < 4 * _DEGREE:
        return level, 0.0
    down, across = (polyvander(np.linspace(-1, 1, side), _DEGREE) for side in plane.shape)
    for _ in range(8):
        near = residuals <= 2.5 * _MAD_TO_SIGMA * typical
        terms = _fit(values, near, down[rows], across[columns])
        residuals = np.abs(values - down[rows] @ terms @ across[columns].T)
        typical = _median(residuals)
    surface = (down @ terms @ across.T).astype(np.float32).clip(values.min(), values.max())
    return surface, _MAD_TO_SIGMA * float(typical)


def _peaks(values: np.ndarray) -> np.ndarray:
    """The maximum of each 5 x 5 square. Shifted slices are ten times as fast as SciPy's filter."""
    peaks = np.pad(values, 2, mode="edge")
    for shift in (1, 1, 2):
        peaks = np.maximum(peaks[shift:], peaks[:-shift])
        peaks = np.maximum(peaks[:, shift:], peaks[:, :-shift])
    return peaks


def _marks(contrast: np.ndarray, noise: float) -> Marks:
    """Marks count by their outlines, so that a dark patch or a margin cannot outweigh the lines."""
    peak = float(contrast.max())
    if peak == 0:
        return Marks(contrast, 0.0, 0.0, noise)
    faintest = max(6 * noise, peak / 10)
    marked = contrast > faintest
    one_tone = not (contrast[marked] < peak).any()
    if not marked.any() or (peak < _FAINTEST and (noise > 0 or not one_tone)):
        return Marks(contrast, 0.0, 0.0, noise)
    if one_tone:
        outline = np.count_nonzero(marked[1:] != marked[:-1])
        outline += np.count_nonzero(marked[:, 1:] != marked[:, :-1])
        return Marks(contrast, peak, peak * outline, noise)
    steps = sum(abs(np.diff(contrast, axis=k, append=contrast.take([-1], k))) for k in (0, 1))
    peaks = _peaks(contrast)
    edges = (steps > noise * 3) & (steps > faintest / 4) & (peaks > faintest)
    if not edges.any():
        return Marks(contrast, 0.0, 0.0, noise)
    weights = np.asarray(steps)[edges]
    strength = np.quantile(peaks[edges], 0.5, weights=weights, method="inverted_cdf")
    return Marks(contrast, float(strength), float(weights.sum()), noise)


def find_marks(pixels: np.ndarray, light_strokes: bool = False) -> tuple[Marks, Marks]:
    """What is darker and what is lighter than the paper, in an (H, W, C) picture.

    Contrast is that of the colour channel with the most, so yellow on white counts fully.
    Strokes on transparency have no paper to compare with; `light_strokes` gives their side.
    """
    darker, lighter = (np.zeros(pixels.shape[:2], np.float32) for _ in range(2))
    noise = 0.0
    for plane in _opaque(pixels, light_strokes):
        paper, grain = _paper(plane)
        plane -= paper
        np.maximum(lighter, plane, out=lighter)
        np.maximum(darker, np.negative(plane, out=plane), out=darker)
        noise = max(noise, grain)
    return _marks(darker, noise), _marks(lighter, noise)
