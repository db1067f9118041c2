"""The distance to the ink, and the flux of its gradient. Both take the ink as given, unthinned."""

from typing import Any

import numpy as np

from mat_gpu.arrays import Array
from mat_gpu.batches import Output, run_on_maps
from mat_gpu.inputs import check_mask
from mat_kernels.backends.base import Backend
from mat_kernels.masks import load_mask
from mat_kernels.medial.distance import nearest_ink, write_distance, write_nearest
from mat_kernels.medial.flux import flux_inputs, write_flux


def distance_transform(ink: Array, *, return_nearest: bool = False, device: Any = None) -> Any:
    """The exact Euclidean distance to the nearest ink pixel: float32, (..., H, W).

    `return_nearest` adds that pixel's row and column: int32, (..., 2, H, W). Of equally near
    pixels it is the leftmost, and then the upper. Without ink the distance is infinite and the
    indices are -1.

    >>> import mat_gpu as mg, numpy as np
    >>> mg.distance_transform(np.array([[False, True, False, False]]))
    array([[1., 0., 1., 2.]], dtype=float32)
    """

    def measure(backend: Backend, source: Array, distance: Array, indices: Array = None) -> None:
        nearest = nearest_ink(backend, load_mask(backend, source))
        backend.pixels(write_distance, nearest, distance)
        if return_nearest:
            backend.pixels(write_nearest, nearest, indices)

    outputs = [Output(np.float32), Output(np.int32, (2,))][: 2 if return_nearest else 1]
    results = run_on_maps(measure, [check_mask(ink)], outputs, device)
    return tuple(results) if return_nearest else results[0]


def average_outward_flux(ink: Array, *, device: Any = None) -> Array:
    """The average outward flux over 60 samples of the unit circle: float32, (..., H, W).

    It is close to (2 / pi) sin(object angle) on the medial axis, is negative on ink, and is near 0
    elsewhere. Without ink it is 0.
    """

    def measure(backend: Backend, source: Array, flux: Array) -> None:
        nearest = nearest_ink(backend, load_mask(backend, source))
        backend.pixels(write_flux, *flux_inputs(backend, nearest), flux)

    return run_on_maps(measure, [check_mask(ink)], [Output(np.float32)], device)[0]
