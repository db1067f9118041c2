"""The control conditions of Rezanejad et al. (2023), for one image on the host.

Each gives a map in [0, 1]. The drawing seeds what is random, so it always gets the same.
"""

import zlib

import numpy as np

from mat_gpu.contours.paths import run_indices
from mat_gpu.contours.ranking import exchanged, standings
from mat_gpu.medial.branches import trace_branches
from mat_gpu.medial.fragments import painted, smooth_along

#: Pixels along a contour over which the raster's steps are smoothed away.
_TANGENT_SIGMA = 2
#: The curvature, and the gradient, that get half brightness: a radius of 20 px; a slope of 1 / 16.
_MIDDLE_CURVATURE, _MIDDLE_GRADIENT = 0.05, 0.0625


def _generator(ink: np.ndarray) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(np.packbits(ink).data))


def shuffled(ink: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each fragment gets another's values, stretched or squeezed to its own length."""
    if not ink.any():
        return np.zeros(ink.shape, np.float32)
    fragments = trace_branches(ink)
    lengths = np.diff(fragments.offsets)
    own, step = run_indices(lengths)
    donor = _generator(ink).permutation(len(lengths))[own]
    along = step / np.maximum(lengths[own] - 1, 1)
    places = fragments.offsets[donor] + along * (lengths[donor] - 1)
    taken = np.interp(places, np.arange(len(own)), values[tuple(fragments.points.T)])
    return painted(taken, fragments, ink.shape)


def curvature(ink: np.ndarray) -> np.ndarray:
    """How sharply each contour turns."""
    if not ink.any():
        return np.zeros(ink.shape, np.float32)
    fragments = trace_branches(ink)
    lengths = np.diff(fragments.offsets)
    own, step = run_indices(lengths)
    k = np.arange(len(own))
    behind, ahead = k - (step > 0), k + (step < lengths[own] - 1)
    steps = fragments.points[ahead] - fragments.points[behind]
    tangents = smooth_along(steps, fragments, _TANGENT_SIGMA) @ [1j, 1]
    turn = np.abs(np.angle(tangents[ahead] * tangents[behind].conj()))
    rate = turn / np.maximum(np.hypot(*steps.T), 1)
    return painted(rate / (rate + _MIDDLE_CURVATURE), fragments, ink.shape)


def gradient(grey: np.ndarray) -> np.ndarray:
    """The steepness of a photo in [0, 1]."""
    from scipy.ndimage import gaussian_gradient_magnitude

    slope = gaussian_gradient_magnitude(grey, 1, mode="nearest")
    return slope / (slope + np.float32(_MIDDLE_GRADIENT))


def random_half(ink: np.ndarray, scored: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Half of the ink, in pieces about as long as those of the top half, but in other places."""
    half = np.zeros_like(ink)
    if ink.any():
        fragments = trace_branches(ink)
        own, at = run_indices(np.diff(fragments.offsets))[0], tuple(fragments.points.T)
        ones = np.ones(len(own))
        places = standings(np.where(scored[at], scores[at], np.nan), ones, np.arange(len(own)))
        places = painted(exchanged(places, own, ones, _generator(ink), True), fragments, ink.shape)
        cells = np.flatnonzero(ink)
        half.flat[cells[np.argsort(places.flat[cells], kind="stable")[: (len(cells) + 1) // 2]]] = 1
    return half
