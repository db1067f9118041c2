"""The linear parts of the Logical/Linear operators (Iverson and Zucker 1995).

A filter is the product of a tangential profile, which covers one of four segments along the
curve, and a normal profile, which tests one derivative of the cross-section.
"""

import functools
from typing import Literal

import numpy as np
from numpy.polynomial.hermite_e import hermeval

Kind = Literal["edge", "line"]
ORIENTATIONS = 8
#: Filters reach this far from their centre.
RADIUS = 8

_SAMPLED_RADIUS = 10
_SIGMA, _OFFSET, _LENGTH = 1.4, 0.8, 2.5
_QUARTILE = 1.68664
_STABILISER = 0.08


def _gaussian(t: np.ndarray, sigma: float, order: int = 0) -> np.ndarray:
    """A derivative of exp(-t^2 / 2 sigma^2) / sigma."""
    z = t / sigma
    return (-1 / sigma) ** order * hermeval(z, [0] * order + [1]) * np.exp(-z * z / 2) / sigma


def _smooth_step(t: np.ndarray) -> np.ndarray:
    rising, falling = (np.exp(-1 / np.maximum(0.5 + sign * 5 * t, 1e-9)) for sign in (1, -1))
    return rising / (rising + falling)


def _normal_profiles(kind: Kind, v: np.ndarray) -> list[np.ndarray]:
    narrow = _SIGMA / np.sqrt(2)
    left, right = v - _OFFSET, v + _OFFSET
    if kind == "line":
        c = np.sqrt(2) * _SIGMA**2 / 8
        return [
            _gaussian(left, _SIGMA, 1),
            -_gaussian(right, _SIGMA, 1),
            -c * _gaussian(left, narrow, 3),
            c * _gaussian(right, narrow, 3),
        ]
    a = _SIGMA**2 / (4 * _OFFSET)
    b = np.sqrt(2) * _SIGMA**4 / (192 * _OFFSET)
    return [
        _gaussian(v, _SIGMA, 1),
        a * _gaussian(left, _SIGMA, 2),
        -a * _gaussian(right, _SIGMA, 2),
        -b * _gaussian(left, narrow, 4),
        b * _gaussian(right, narrow, 4),
    ]


def _tangential_profiles(u: np.ndarray) -> np.ndarray:
    early, middle, late = (_smooth_step(u + shift) for shift in (_QUARTILE, 0, -_QUARTILE))
    parts = [1 - early, early - middle - _STABILISER * u, middle - late + _STABILISER * u, late]
    return _gaussian(u, _LENGTH) * np.array(parts)


@functools.cache
def filters(kind: Kind, orientation: int) -> np.ndarray:
    """Correlation weights by (segment, profile, dy + RADIUS, dx + RADIUS)."""
    y, x = np.mgrid[-_SAMPLED_RADIUS : _SAMPLED_RADIUS + 1, -_SAMPLED_RADIUS : _SAMPLED_RADIUS + 1]
    angle = np.pi * orientation / ORIENTATIONS
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    weights = _tangential_profiles(along)[:, None] * np.array(_normal_profiles(kind, across))
    weights /= np.maximum(weights.sum(axis=(0, 1)), 0).sum()
    weights[np.abs(weights) <= np.abs(weights).max(axis=(2, 3), keepdims=True) / 127] = 0
    trim = _SAMPLED_RADIUS - RADIUS
    return weights[..., trim:-trim, trim:-trim].astype(np.float32)
