"""The medial axis of the space between the lines of a drawing."""

import dataclasses
from typing import Any

from mat_gpu.arrays import Array, cast
from mat_gpu.batches import run_on_maps
from mat_gpu.inputs import check_mask
from mat_gpu.medial.branches import list_branches
from mat_gpu.settings import DEFAULTS, Settings
from mat_kernels.masks import load_mask, store_mask
from mat_kernels.medial.discs import store_radius, store_union
from mat_kernels.medial.distance import nearest_ink
from mat_kernels.medial.flux import store_flux
from mat_kernels.medial.ink import load_thin_ink
from mat_kernels.medial.skeleton import find_skeleton
from mat_kernels.program import Buffer, Program


def _axis_job(program: Program, source: Buffer, threshold: float) -> list[Buffer]:
    ink = load_thin_ink(program, source)
    nearest = nearest_ink(program, ink)
    skeleton = find_skeleton(program, ink, nearest, threshold)
    return [
        store_mask(program, ink),
        store_mask(program, skeleton),
        store_radius(program, skeleton, nearest),
        store_flux(program, nearest),
    ]


def _union_job(program: Program, ink: Buffer, skeleton: Buffer) -> Buffer:
    nearest = nearest_ink(program, load_mask(program, ink))
    return store_union(program, load_mask(program, skeleton), nearest)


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
        masks = [cast(self.ink, "bool"), cast(self.skeleton, "bool")]
        return run_on_maps(_union_job, masks, self.device)[0]


def medial_axis(
    ink: Array, *, threshold: float | None = None, settings: Settings = DEFAULTS, device: Any = None
) -> MedialAxis:
    """The one-pixel skeleton where the flux exceeds `threshold` (0.25, or that of `settings`).

    The image's border is not a contour, and the skeleton never crosses ink.
    """
    if threshold is not None:
        settings = settings.replace(threshold=threshold)
    thin, skeleton, radius, flux = run_on_maps(
        _axis_job, [check_mask(ink)], device, settings.threshold
    )
    return MedialAxis(thin, skeleton, radius, flux, device)
