"""The medial axis of the space between the lines of a drawing."""

import dataclasses
from typing import Any

import numpy as np

from mat_gpu.arrays import Array
from mat_gpu.batches import Output, run_on_maps
from mat_gpu.inputs import check_mask
from mat_gpu.medial.branches import list_branches
from mat_gpu.settings import DEFAULTS, Settings
from mat_kernels.backends.base import Backend
from mat_kernels.masks import load_mask, store_mask
from mat_kernels.medial.discs import store_union, write_radius
from mat_kernels.medial.distance import nearest_ink
from mat_kernels.medial.flux import flux_inputs, write_flux
from mat_kernels.medial.ink import load_thin_ink
from mat_kernels.medial.skeleton import find_skeleton


@dataclasses.dataclass(frozen=True, eq=False)
class MedialAxis:
    """The skeleton of the space between a drawing's lines, with its radius and flux.

    Each map has the shape (..., H, W), and is of the input's kind and on its device.
    """

    #: The drawing, thinned to one pixel; the rest is measured from it.
    ink: Array
    skeleton: Array
    #: The distance to the ink on the skeleton, and 0 elsewhere.
    radius: Array
    flux: Array
    #: Where further work runs; None for the maps' own device.
    device: Any = None

    def branches(self) -> list:
        """The branches, each an (n, 2) array of rows and columns in order along it.

        A branch includes the junctions at its ends, and a loop repeats its first point at the end.
        A batch gives nested lists, one for each image.
        """
        return list_branches(self.skeleton)

    def reconstruct(self) -> Array:
        """The union of the medial discs: the space that the skeleton accounts for, as bool."""

        def unite(backend: Backend, ink: Array, skeleton: Array, out: Array) -> None:
            nearest = nearest_ink(backend, load_mask(backend, ink))
            store_union(backend, load_mask(backend, skeleton), nearest, out)

        return run_on_maps(unite, [self.ink, self.skeleton], [Output(bool)], self.device)[0]


def medial_axis(
    ink: Array, *, threshold: float | None = None, settings: Settings = DEFAULTS, device: Any = None
) -> MedialAxis:
    """The one-pixel skeleton where the flux exceeds `threshold` (0.25, or that of `settings`).

    The image's border is not a contour, and the skeleton never crosses ink.
    """
    if threshold is not None:
        settings = settings.replace(threshold=threshold)

    def find(backend: Backend, source: Array, *out: Array) -> None:
        thin = load_thin_ink(backend, source)
        nearest = nearest_ink(backend, thin)
        skeleton = find_skeleton(backend, thin, nearest, settings.threshold)
        store_mask(backend, thin, out[0])
        store_mask(backend, skeleton, out[1])
        backend.pixels(write_radius, skeleton, nearest, out[2])
        backend.pixels(write_flux, *flux_inputs(backend, nearest), out[3])

    outputs = [Output(bool), Output(bool), Output(np.float32), Output(np.float32)]
    thin, skeleton, radius, flux = run_on_maps(find, [check_mask(ink)], outputs, device)
    return MedialAxis(thin, skeleton, radius, flux, device)
