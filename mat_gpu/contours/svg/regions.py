"""Which points lie inside SVG's filled shapes."""

import functools
from collections.abc import Sequence

import numpy as np

from mat_gpu.contours.paths import Paths, as_rows
from mat_gpu.contours.svg.outlines import as_paths
from mat_gpu.contours.svg.scene import Shape
from mat_kernels.contours.winding import add_windings

#: A point this near an outline counts as on it, so that shapes with a common side both keep it.
_ON_OUTLINE = 0.05
_MAX_WORK = 4e9
_SAMPLES, _FEW_SAMPLES, _GOLDEN = 20_000, 1000, (5**0.5 - 1) / 2


class Region:
    """The inside of one shape."""

    def __init__(self, shape: Shape, outline: Paths, first: int, last: int) -> None:
        """The shape is the contours from `first` up to `last` of the flattened `outline`."""
        offsets = outline.offsets[first : last + 1]
        closing = as_rows(outline.ends[offsets[1:] - 1], outline.starts[offsets[:-1]])
        self.shape = shape
        self.edges = np.concatenate([outline.segments[offsets[0] : offsets[-1]], closing])
        corners = self.edges.reshape(-1, 2)
        self.low, self.high = corners.min(axis=0), corners.max(axis=0)
        self._work, self._has_parts = 0, last > first + 1

    @functools.cached_property
    def area(self) -> float:
        if self.shape.even_odd and self._has_parts:  # holes may then run either way round
            return self._sampled_area(_SAMPLES)
        x1, y1, x2, y2 = self.edges.T
        signed = abs(float(x1 @ y2 - x2 @ y1)) / 2
        # Lobes that run opposite ways cancel in that sum, though both are filled.
        rough, noise = self._sampled_area(_FEW_SAMPLES), np.prod(self.high - self.low) / 100
        return rough if rough > 2 * signed + noise else signed

    def _sampled_area(self, count: int) -> float:
        k, (width, height) = np.arange(count) + 0.5, self.high - self.low
        points = complex(*self.low) + width * (k * _GOLDEN % 1) + 1j * height * k / count
        return float(self.contains(points).mean() * width * height)

    @property
    def is_flat(self) -> bool:
        """Whether it all lies on one line, so that a fill shows nothing."""
        corners = self.edges.reshape(-1, 2)
        return bool(np.linalg.matrix_rank(corners - corners[0], tol=1e-6) < 2)

    @property
    def perimeter(self) -> float:
        return float(np.hypot(*(self.edges[:, 2:] - self.edges[:, :2]).T).sum())

    def contains(self, points: np.ndarray) -> np.ndarray:
        """`points` are in order of y."""
        x, y = points.real.copy(), points.imag.copy()
        spans = np.searchsorted(y, np.sort(self.edges[:, 1::2], axis=1))
        self._work += np.diff(spans).sum()
        if self._work > _MAX_WORK:
            raise ValueError("a filled shape is too intricate; export the drawing as PNG")
        windings = np.zeros(len(points), np.int64)
        add_windings(self.edges, spans, x, y, windings)
        return (windings & 1 if self.shape.even_odd else windings) != 0

    def surrounds(self, points: np.ndarray) -> np.ndarray:
        """(4, n): `contains` for points just around each. Those on the outline get both answers."""
        around = _ON_OUTLINE * np.exp(1j * (0.3 + np.pi / 2 * np.arange(4)))
        return np.array([self.contains(points + nudge) for nudge in around])


def regions_of(shapes: Sequence[Shape], page: tuple[int, int]) -> list[Region]:
    outline, owner = as_paths([shape.curves for shape in shapes], page)
    bounds = np.searchsorted(owner[outline.offsets[:-1]], np.arange(len(shapes) + 1))
    flat = outline.flattened()
    return [Region(shape, flat, bounds[k], bounds[k + 1]) for k, shape in enumerate(shapes)]
