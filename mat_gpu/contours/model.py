"""`Contours`, a vector drawing with all that can be done to it."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np

from mat_gpu.arrays import to_numpy
from mat_gpu.contours import layout, properties, raster
from mat_gpu.contours.junctions import Junctions, find_junctions
from mat_gpu.contours.layout import Size
from mat_gpu.contours.paths import Paths, as_rows, offsets_of
from mat_gpu.contours.properties import PROPERTIES
from mat_gpu.contours.saving import save_contours
from mat_gpu.image_files import PathLike
from mat_gpu.medial.scores import MEASURES, ContourScores, contour_scores
from mat_gpu.settings import DEFAULTS, Aspect, Settings, check_choice

Unit = Literal["step", "segment", "contour"]
#: A property's name, or numbers: one a contour, one a segment, one a step, or an (H, W) map.
Values: TypeAlias = Any


class Contours(Paths):
    """A drawing made of contours, each a chain of segments: lines and circular arcs.

    x is the column and y the row, from 0 at the centre of the top left pixel. Angles are in
    degrees, and grow clockwise as seen. Nothing changes a drawing; methods give a new one.

    >>> corner = Contours.from_polylines([[(1, 1), (5, 1), (5, 4)]], shape=(6, 8))
    >>> corner.lengths, corner.orientations, int(corner.render().sum())
    (array([4., 3.]), array([ 0., 90.]), 8)
    """

    @classmethod
    def from_polylines(cls, polylines: Iterable, shape: tuple[int, int], name: str = "") -> Self:
        """A contour for each (n, 2) list of x and y, on a page of (height, width)."""
        rows, opens = [np.empty((0, 4))], []
        for polyline in polylines:
            xy = np.asarray(polyline, float)
            if xy.shape[1:] != (2,) or not len(xy):
                raise ValueError(f"a polyline needs the shape (n, 2), not {xy.shape}")
            points = xy @ (1, 1j)
            rows.append(as_rows(points[: max(len(xy) - 1, 1)], points[len(xy) > 1 :]))
            opens += [True] + [False] * (len(xy) - 2)
        offsets = offsets_of(np.array(opens))
        return cls(np.concatenate(rows), np.zeros(len(opens)), offsets, shape, name)

    @classmethod
    def from_paths(cls, paths: Paths) -> Self:
        return cls(*(getattr(paths, field.name) for field in dataclasses.fields(paths)))

    def resized(self, size: Size, aspect: Aspect = "keep") -> Self:
        """On a page with this shorter side, as `Settings` has it, or of this (height, width).

        On a page of another shape the drawing is fitted and centred, cropped, or stretched.
        """
        return layout.resized(self, size, aspect)

    def rotated(self, degrees: float) -> Self:
        """Turned clockwise about the centre of the page, which stays as it is."""
        return layout.rotated(self, degrees)

    def shifted(self, seed: int = 0, most: float | None = None) -> Self:
        """Each contour moved to a random place on the page, by at most `most` pixels in x and y."""
        return layout.shifted(self, seed, most)

    def cropped(self) -> Self:
        """Without what lies over a pixel beyond the page's outer pixels."""
        return layout.cropped(self)

    def within_aperture(self, radius: float | None = None) -> Self:
        """What lies inside a central circle; by default the largest that fits the page."""
        return self.take(layout.visible_spans(self, layout.aperture_radius(self, radius)))

    def render(
        self,
        size: Size = None,
        width: float = 1,
        *,
        antialias: bool = False,
        aspect: Aspect = "keep",
    ) -> np.ndarray:
        """Bool ink or, with `antialias`, the share of each pixel that ink covers, as float32.

        `size` and `aspect` are those of `resized`; `width` is in the pixels of the result.
        """
        return raster.render(self.resized(size, aspect), width, antialias)

    def ink(self, settings: Settings = DEFAULTS, width: float = 1) -> np.ndarray:
        """`render` at the size that the settings ask for."""
        return self.render(settings.size, width, aspect=settings.aspect)

    def save(self, path: PathLike, width: float = 1) -> None:
        """Write an .svg, a vecLD .mat or an anti-aliased .png, with lines of this width."""
        save_contours(path, [self], width)

    @property
    def orientations(self) -> np.ndarray:
        """From each segment's start to its end, 0 to 360, as vecLD files store them."""
        return properties.orientations(self)

    @property
    def curvatures(self) -> np.ndarray:
        """Degrees a pixel: a segment's own turn and half of its corners', over its length."""
        return properties.curvatures(self)

    @functools.cached_property
    def junctions(self) -> Junctions:
        """The places where contours meet or cross."""
        return find_junctions(self)

    def scores(self, settings: Settings = DEFAULTS) -> ContourScores:
        """`contour_scores` of the drawing, rendered at its own size with one-pixel lines."""
        return contour_scores(self.render(), settings=settings)

    def _step_scores(self, settings: Settings) -> dict[str, np.ndarray]:
        known = vars(self).setdefault("_known_scores", {})
        if settings not in known:
            known[settings] = properties.step_scores(self, self.scores(settings))
        return known[settings]

    def _named_steps(self, name: str, settings: Settings) -> np.ndarray:
        check_choice("a property", name, PROPERTIES)
        if name in MEASURES:
            return self._step_scores(settings)[name].copy()
        if name == "length":
            return self.contour_lengths[self.contour_of][self.steps.segment]
        if name == "curvature":
            return self.curvatures[self.steps.segment]
        if name == "junction_distance":
            return properties.step_junction_distances(self, self.junctions)
        degrees = properties.step_orientations(self)
        if name == "orientation":
            return degrees
        return np.cos(np.radians(degrees) * (1 if name == "horizontal" else 2)) ** 2

    def _own_steps(self, values: Values) -> np.ndarray:
        values = np.asarray(to_numpy(values) if hasattr(values, "device") else values, float)
        if np.isinf(values).any():
            raise ValueError("the values hold infinity; use NaN for one that is not known")
        if values.shape == self.shape:
            rows, columns, near = properties.nearest_pixels(self.step_points, self.shape)
            return np.where(near, values[rows, columns], np.nan)
        segment = self.steps.segment
        for count, index in (
            (len(self), self.contour_of[segment]),
            (len(self.segments), segment),
            (len(segment), np.arange(len(segment))),
        ):
            if values.shape == (count,):
                return values[index]
        raise ValueError(
            f"values of shape {values.shape} fit neither the {len(self)} contours, "
            f"the {len(self.segments)} segments nor the page, {self.shape}"
        )

    def values(
        self, what: Values, per: Unit = "segment", *, settings: Settings = DEFAULTS
    ) -> np.ndarray:
        """A property's mean over each segment or contour, weighted by length; NaN if it has none.

        `what` is one of `PROPERTIES`, or your own numbers: one a contour, one a segment, or a map
        of the page's shape. `per="step"` gives the samples themselves, which lie at `step_points`.
        Medial scores are found at the drawing's own size, with the `settings` for scores.
        """
        check_choice("per", per, get_args(Unit))
        named = isinstance(what, str)
        steps = self._named_steps(what, settings) if named else self._own_steps(what)
        if per == "step":
            return steps
        group, count = self.steps.segment, len(self.segments)
        if per == "contour":
            group, count = self.contour_of[group], len(self)
        weights = self.step_lengths + 1e-30  # a dot has no length, but has a value
        axial = named and what == "orientation"
        return properties.weighted_means(steps, weights, group, count, axial)
