"""The distance to the ink, and the flux of its gradient. Both take the ink as given, unthinned."""

from typing import Any

from mat_gpu.arrays import Array
from mat_gpu.batches import run_on_maps
from mat_gpu.inputs import check_mask
from mat_kernels.masks import load_mask
from mat_kernels.medial.distance import nearest_ink, store_distance, store_nearest
from mat_kernels.medial.flux import store_flux
from mat_kernels.program import Buffer, Program


def _distance_job(program: Program, source: Buffer, with_nearest: bool) -> list[Buffer]:
    nearest = nearest_ink(program, load_mask(program, source))
    distance = store_distance(program, nearest)
    return [distance, store_nearest(program, nearest)] if with_nearest else [distance]


def _flux_job(program: Program, source: Buffer) -> Buffer:
    return store_flux(program, nearest_ink(program, load_mask(program, source)))


def distance_transform(ink: Array, *, return_nearest: bool = False, device: Any = None) -> Any:
    """The exact Euclidean distance to the nearest ink pixel: float32, (..., H, W).

    `return_nearest` adds that pixel's row and column: int32, (..., 2, H, W). Of equally near
    pixels it is the leftmost, and then the upper. Without ink the distance is infinite and the
    indices are -1.

    >>> import mat_gpu as mg, numpy as np
    >>> mg.distance_transform(np.array([[False, True, False, False]]))
    array([[1., 0., 1., 2.]], dtype=float32)
    """
    results = run_on_maps(_distance_job, [check_mask(ink)], device, bool(return_nearest))
    return tuple(results) if return_nearest else results[0]


def average_outward_flux(ink: Array, *, device: Any = None) -> Array:
    """The average outward flux over 60 samples of the unit circle: float32, (..., H, W).

    It is close to (2 / pi) sin(object angle) on the medial axis, is negative on ink, and is near 0
    elsewhere. Without ink it is 0.
    """
    return run_on_maps(_flux_job, [check_mask(ink)], device)[0]
