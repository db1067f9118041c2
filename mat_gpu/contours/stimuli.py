"""Pairs of stimuli with equal ink: the best and the worst of a drawing by some measure."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from mat_gpu.contours import ranking
from mat_gpu.contours.clusters import nearest
from mat_gpu.contours.layout import aperture_radius, check_positive, visible_spans
from mat_gpu.contours.model import Contours, Values
from mat_gpu.contours.properties import PROPERTIES, step_middleness, weighted_means
from mat_gpu.contours.raster import check_width
from mat_gpu.contours.saving import png_bytes
from mat_gpu.contours.svg.writer import svg_bytes
from mat_gpu.image_files import PathLike
from mat_gpu.settings import DEFAULTS, Settings, check_choice
from mat_gpu.whole_files import write_bytes

SplitUnit = Literal["pixels", "contours"]
#: What `split` can divide a drawing by.
#: Orientation has no best and worst; `horizontal` and `cardinal` stand in for it.
CRITERIA = (*(p for p in PROPERTIES if p not in ("orientation", "junction_distance")), "junctions")
#: Equal scores are divided in stretches of this many pixels.
_STRETCH = 16
#: Whole contours change sides until the ink is off by no more than this share, if they can.
_BALANCE = 0.001


@dataclasses.dataclass(frozen=True, eq=False)
class Stimulus:
    """One picture of a `Split`: its contours, their rendering and their mean score."""

    contours: Contours
    #: Bool ink or, if anti-aliased, the share of each pixel that ink covers.
    image: np.ndarray
    #: The mean of what the drawing was split by, weighted by length.
    score: float
    width: float
    round_ends: bool = True

    @property
    def ink(self) -> float:
        """The amount of ink, in pixels."""
        return float(self.image.sum(dtype=float))

    def save(self, path: PathLike, light: bool = False) -> None:
        """Write a .png or an .svg: black on white or, if `light`, white on black."""
        suffix = Path(path).suffix.lower()
        check_choice("the file's suffix", suffix, (".png", ".svg"))
        if suffix == ".png":
            write_bytes(path, png_bytes(self.image, light))
        else:
            write_bytes(path, svg_bytes(self.contours, self.width, self.round_ends, light))


class Split(NamedTuple):
    """The stimuli that `split` makes: the intact drawing, a pair, and any control pair."""

    intact: Stimulus
    top: Stimulus
    bottom: Stimulus
    control_top: Stimulus | None = None
    control_bottom: Stimulus | None = None


def _names(by: Values) -> list[str]:
    return [by] if isinstance(by, str) else list(by) if isinstance(by, Mapping) else []


def check_criterion(by: Values, unit: SplitUnit) -> None:
    """Own values are checked against the drawing, later."""
    check_choice("unit", unit, get_args(SplitUnit))
    for name in _names(by):
        check_choice("what to split by", name, CRITERIA)
    if isinstance(by, Mapping) and not (any(by.values()) and math.isfinite(sum(by.values()))):
        raise ValueError("a mix needs finite weights, and one that is not 0")
    if unit == "contours" and "junctions" in _names(by):
        raise ValueError("junctions and middle segments are parts of contours; split by pixels")


class _Canvas:
    """What shows of a drawing, in parts of a pixel or less."""

    def __init__(
        self, drawing: Contours, width: float, antialias: bool, radius: float, unit: SplitUnit
    ) -> None:
        self.drawing, self.width, self.antialias = drawing, width, antialias
        self.parts = parts = visible_spans(drawing, radius)
        self.contour = drawing.contour_of[parts.segment]
        self.weights = drawing.lengths[parts.segment] * (parts.high - parts.low) + 1e-9
        #: What is ranked: each part, or each contour that shows.
        self.item = np.arange(len(self.contour))
        if unit == "contours":
            self.item = np.unique(self.contour, return_inverse=True)[1]
        self.item_weights = np.bincount(self.item, self.weights)
        self.whole = drawing.take(parts)
        self.image = self.whole.render(width=width, antialias=antialias)
        if not self.image.any():
            raise ValueError("the drawing has no ink to split, on the page and inside the aperture")

    def values(self, what: Values, settings: Settings) -> np.ndarray:
        steps = self.drawing.values(what, "step", settings=settings)
        values = steps[self.drawing.step_of(self.parts)]
        return weighted_means(values, self.weights, self.item, len(self.item_weights))

    def draw(self, items: np.ndarray) -> tuple[Contours, np.ndarray]:
        contours = self.drawing.take(self.parts.select(items[self.item]))
        return contours, contours.render(width=self.width, antialias=self.antialias)

    @functools.cached_property
    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The inked pixels, and the part nearest to each."""
        cells = np.flatnonzero(self.image)
        y, x = np.divmod(cells, self.image.shape[1])
        middles = self.drawing.points(self.parts.segment, self.parts.middle)
        return cells, nearest(x + 1j * y, middles)[1]


def _scores(canvas: _Canvas, by: Values, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """What to rank by, and what to report."""
    if isinstance(by, Mapping):
        terms = [
            (ranking.quantiles(_scores(canvas, name, settings)[0], canvas.item_weights), weight)
            for name, weight in by.items()
            if weight
        ]
        mixed = sum(abs(w) * (q if w > 0 else 1 - q) for q, w in terms)
        mixed = np.asarray(mixed / sum(abs(w) for _, w in terms))
        return mixed, mixed
    junctions = isinstance(by, str) and by == "junctions"
    values = canvas.values("junction_distance" if junctions else by, settings)
    if np.isnan(values).all():
        what = "junctions" if junctions else f"{by} scores" if isinstance(by, str) else "values"
        raise ValueError(f"the drawing has no {what} to split by")
    if junctions:
        return -canvas.values(
            step_middleness(canvas.drawing, canvas.drawing.junctions), settings
        ), values
    return values, values


def _share_pixels(canvas: _Canvas, places: np.ndarray, share: float) -> list[tuple]:
    """Every pixel of the intact image goes with the part nearest to it, so none is in both."""
    cells, owner = canvas.pixels
    rank = np.argsort(np.argsort(places, kind="stable"))
    order = np.argsort(rank[owner], kind="stable")
    cells, pixel_rank = cells[order], np.append(rank[owner[order]], len(rank))
    ink = np.append(0, np.cumsum(canvas.image.flat[cells], dtype=float))
    top = int(np.abs(ink - share * ink[-1]).argmin())
    bottom = top if share == 0.5 else max(top, int(np.abs(ink[-1] - ink - ink[top]).argmin()))
    halves = []
    for own, items in (
        (cells[:top], rank < pixel_rank[top]),
        (cells[bottom:], rank >= pixel_rank[bottom]),
    ):
        image = np.zeros_like(canvas.image)
        image.flat[own] = canvas.image.flat[own]
        halves.append((items, canvas.drawing.take(canvas.parts.select(items)), image))
    return halves


def _share_contours(canvas: _Canvas, places: np.ndarray, share: float) -> list[tuple]:
    """Each half is drawn by itself, so that its contours stay whole where others crossed them."""
    sizes = canvas.item_weights * (canvas.image.sum(dtype=float) / canvas.item_weights.sum())
    order, goal = np.argsort(places, kind="stable"), share * sizes.sum()

    def ink(items: np.ndarray) -> float:
        return float(canvas.draw(items)[1].sum(dtype=float))

    if share == 0.5:
        top = ranking.fill(
            order, sizes, lambda items: (ink(items) - ink(~items)) / 2, _BALANCE * goal
        )
        bottom = ~top
    else:
        top = ranking.fill(order, sizes, lambda items: ink(items) - goal, _BALANCE * goal)
        rest, goal = order[~top[order]][::-1], ink(top)
        bottom = ranking.fill(rest, sizes, lambda items: ink(items) - goal, _BALANCE * goal)
    if not (top.any() and bottom.any()):
        raise ValueError("the drawing has too few contours to share out; split it by pixels")
    return [(items, *canvas.draw(items)) for items in (top, bottom)]


def split(
    drawing: Contours,
    by: Values,
    *,
    unit: SplitUnit = "pixels",
    share: float = 0.5,
    width: float = 1,
    antialias: bool = False,
    aperture: bool | float = False,
    control: bool = False,
    seed: int = 0,
    settings: Settings = DEFAULTS,
) -> Split:
    """The drawing intact, and its top and bottom by some measure, each with `share` of the ink.

    `by` is one of `CRITERIA`; a mix of their ranks, such as {"mirror": 2, "length": -1}; or your
    own numbers, as `Contours.values` takes them. With "junctions" the top is the ink around
    junctions, and the bottom is the middle segments between them.

    Ink is counted as rendered, with this line `width` and inside the `aperture`: a radius, or True
    for the largest. By pixels the two differ by at most one pixel. By whole contours they come as
    near as the contours allow. `control` adds a random pair with fragments of the same lengths.
    Stimuli have the drawing's own size, so call `resized` first.
    """
    check_criterion(by, unit)
    check_positive("share", share, 0.5)
    check_width(width)
    radius = math.inf
    if aperture:  # a line's whole width stays inside
        largest = isinstance(aperture, bool | np.bool_)
        radius = aperture_radius(drawing, None if largest else aperture) - width / 2
    canvas = _Canvas(drawing, width, antialias, radius, unit)
    scores, reported = _scores(canvas, by, settings)
    rng, weights = np.random.default_rng(seed), canvas.item_weights
    by_pixels = unit == "pixels"
    contour = canvas.contour if by_pixels else np.arange(len(weights))
    stretch = contour + (np.cumsum(weights) // _STRETCH).astype(int) * by_pixels
    places = ranking.standings(scores, weights, rng.random(stretch[-1] + 1)[stretch])
    orders = [places]
    if control:
        orders.append(ranking.exchanged(places, contour, weights, rng, "junctions" in _names(by)))

    def mean(items: np.ndarray) -> float:
        return float(weighted_means(reported, weights, items.astype(int), 2)[1])

    stimuli = [Stimulus(canvas.whole, canvas.image, mean(np.ones(len(weights), bool)), width)]
    for order in orders:
        halves = (_share_pixels if by_pixels else _share_contours)(canvas, order, share)
        # Round ends at every cut would add ink to the half that has more of them.
        stimuli += [Stimulus(c, image, mean(i), width, not by_pixels) for i, c, image in halves]
    return Split(*stimuli)
