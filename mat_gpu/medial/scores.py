"""Contour scores (Rezanejad et al. 2023), and the channels, splits and summaries made of them."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from mat_gpu.arrays import Array, cast
from mat_gpu.batches import check_same_shape, run_on_maps
from mat_gpu.inputs import check_mask
from mat_gpu.medial.axis import MedialAxis, medial_axis
from mat_gpu.medial.summary import summarise
from mat_gpu.settings import DEFAULTS, Settings, check_choice
from mat_kernels.masks import load_mask
from mat_kernels.medial.channels import store_channels
from mat_kernels.medial.distance import nearest_ink
from mat_kernels.medial.ink import load_thin_ink
from mat_kernels.medial.projection import project
from mat_kernels.medial.scores import MEASURES, score_axis, store_on_axis
from mat_kernels.medial.skeleton import find_skeleton
from mat_kernels.medial.split import store_split
from mat_kernels.program import Buffer, Program

MAPS = ("ink", "scored", *MEASURES)
DEFAULT_CHANNELS = ("contour", "separation", "mirror")


def _scores_job(program: Program, source: Buffer, threshold: float, window: int) -> tuple:
    ink = load_thin_ink(program, source)
    nearest = nearest_ink(program, ink)
    skeleton = find_skeleton(program, ink, nearest, threshold)
    on_axis = score_axis(program, nearest, skeleton, window)
    return project(program, ink, skeleton, nearest, on_axis)


def _on_axis_job(program: Program, source: Buffer, settings: Settings, measure: str) -> Buffer:
    ink = load_mask(program, source)
    nearest = nearest_ink(program, ink)
    skeleton = find_skeleton(program, ink, nearest, settings.threshold)
    on_axis = score_axis(program, nearest, skeleton, settings.window)
    return store_on_axis(program, skeleton, on_axis, measure)


def _channels_job(program: Program, ink: Buffer, *rest: Any) -> Buffer:
    *maps, measures, names = rest
    return store_channels(program, names, ink, dict(zip(measures, maps, strict=True)))


def kernel_maps(scores: "ContourScores", names: Sequence[str]) -> list[Array]:
    """Some maps in the dtypes that kernels read, as a caller may have made them in others."""
    return [
        cast(getattr(scores, name), "float32" if name in MEASURES else "bool") for name in names
    ]


@dataclasses.dataclass(frozen=True, eq=False)
class ContourScores:
    """A drawing's ink, with its separation, parallelism, taper and mirror symmetry.

    Each map has the shape (..., H, W), and is of the input's kind and on its device.
    The four scores are float32 in [0, 1], and 0 off the ink. On ink that is not `scored` they are
    0 too, except that separation is 1 where all the space around a line runs out of the image.
    """

    #: The drawing, thinned to one pixel.
    ink: Array
    #: The ink that met a medial point.
    scored: Array
    separation: Array
    parallelism: Array
    taper: Array
    mirror: Array
    settings: Settings = DEFAULTS
    #: Where further work runs; None for the maps' own device.
    device: Any = None

    def __post_init__(self) -> None:
        check_same_shape([getattr(self, name) for name in MAPS])

    def __repr__(self) -> str:
        return f"ContourScores(shape={tuple(self.ink.shape)}, settings={self.settings})"

    def __getitem__(self, index: int | slice) -> "ContourScores":
        """Part of a batch, along its first axis."""
        if self.ink.ndim == 2:
            raise TypeError("these are the scores of one image; index a map, such as .mirror")
        return dataclasses.replace(self, **{name: getattr(self, name)[index] for name in MAPS})

    @functools.cached_property
    def axis(self) -> MedialAxis:
        """The medial axis behind the scores. It is computed again when first asked for."""
        return medial_axis(self.ink, settings=self.settings, device=self.device)

    def on_axis(self, measure: str) -> Array:
        """A score on the skeleton, and 0 elsewhere."""
        check_choice("measure", measure, MEASURES)
        ink = kernel_maps(self, ["ink"])
        return run_on_maps(_on_axis_job, ink, self.device, self.settings, measure)[0]

    def channels(self, *names: str) -> Array:
        """Input for a network: float32 in [0, 1], (..., len(names), H, W), bright ink on black.

        A name is "contour" or a measure; the default is contour, separation and mirror. Each
        measure passes a fixed, increasing curve, and ink is never below 0.1.
        """
        names = names or DEFAULT_CHANNELS
        for name in names:
            check_choice("a channel", name, ("contour", *MEASURES))
        measures = tuple(measure for measure in MEASURES if measure in names)
        maps = kernel_maps(self, ["ink", *measures])
        return run_on_maps(_channels_job, maps, self.device, measures, names)[0]

    def split(self, measure: str, fraction: float = 0.5) -> tuple[Array, Array]:
        """Two bool drawings: the `fraction` of each image's ink that scores highest, and the rest.

        Equal scores are divided in short strokes from all over the image. Unscored ink is shared
        between the two in the same proportion.
        """
        check_choice("measure", measure, MEASURES)
        if not 0 <= fraction <= 1:
            raise ValueError(f"fraction must be from 0 to 1, not {fraction!r}")
        maps = kernel_maps(self, ["ink", "scored", measure])
        top, bottom = run_on_maps(store_split, maps, self.device, float(fraction))
        return top, bottom

    def summary(self) -> dict[str, Array]:
        """Statistics of each image, as arrays of the leading shape.

        The keys are `ink_pixels`, `scored_pixels`, and `<measure>_mean` and `<measure>_std` over
        the scored ink. An image with none has means and deviations of 0.
        """
        return summarise(self.ink, self.scored, {m: getattr(self, m) for m in MEASURES})


def contour_scores(
    ink: Array,
    *,
    window: int | None = None,
    threshold: float | None = None,
    settings: Settings = DEFAULTS,
    device: Any = None,
) -> ContourScores:
    """Score every contour of a drawing for separation, parallelism, taper and mirror symmetry.

    `ink` is bool, (..., H, W), True on a line. A score is taken over `window` (5) axis points on
    either side of a medial point, and medial points have a flux above `threshold` (0.25). Both
    override `settings`. An ink pixel takes the better score of its two sides.

    >>> import mat_gpu as mg, numpy as np
    >>> ink = np.zeros((41, 64), bool)
    >>> ink[[10, 30]] = True
    >>> round(float(mg.contour_scores(ink).separation[10, 32]), 3)
    0.9
    """
    given = {"window": window, "threshold": threshold}
    settings = settings.replace(**{k: v for k, v in given.items() if v is not None})
    maps = run_on_maps(_scores_job, [check_mask(ink)], device, settings.threshold, settings.window)
    return ContourScores(*maps, settings=settings, device=device)  # type: ignore[misc]
