"""Checks on what callers pass in."""

import math
from numbers import Real
from typing import Any

import numpy as np

from mat_gpu.arrays import as_array, to_numpy


def positive(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def real_array(name: str, values: Any) -> np.ndarray:
    """float64 on the host, with NaN for masked entries. It may be the caller's own array."""
    array = to_numpy(as_array(values))
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    array = array.astype(np.float64, copy=False)
    return np.where(values.mask, np.nan, array) if np.ma.isMaskedArray(values) else array


def point_list(values: Any, dimensions: int) -> np.ndarray:
    """A contiguous, writable (n, dimensions) array: any other kind would compile kernels anew."""
    points = real_array("points", values)
    if points.size == 0:
        return np.empty((0, dimensions))
    if points.ndim != 2 or points.shape[1] != dimensions:
        raise ValueError(f"points must have shape (n, {dimensions}), not {points.shape}")
    return np.require(points, requirements=["C", "W"])
