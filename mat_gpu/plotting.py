"""The overview figure of one image's scores."""

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from mat_gpu.arrays import Array, to_numpy
from mat_gpu.drawing.ink import each_picture
from mat_gpu.inputs import check_photos
from mat_gpu.medial.scores import MEASURES, ContourScores
from mat_gpu.settings import Settings
from mat_kernels.medial.channels import CURVES, FLOOR

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANEL_INCHES = 4.0
#: At this resolution a saved figure shows every pixel of a panel.
DPI = 210
#: Maps are pooled to at most this many pixels, so that no line falls between the screen's.
_PANEL_PIXELS = 800
_SKELETON_COLOURS = np.array([(1, 1, 1), (0.9, 0.25, 0.1), (0.1, 0.1, 0.1)])


def _pooled(image: np.ndarray) -> np.ndarray:
    factor = math.ceil(max(image.shape) / _PANEL_PIXELS)
    for axis in (0, 1):
        image = np.maximum.reduceat(image, np.arange(0, image.shape[axis], factor), axis)
    return image


def displayable(photo: Array) -> np.ndarray:
    photos = check_photos(photo, "auto")
    step = math.ceil(max(photos.layout.height, photos.layout.width) / (2 * _PANEL_PIXELS))
    return (next(each_picture(photos))[::step, ::step] / photos.layout.white).clip(0, 1)


def used_part(photo: np.ndarray, settings: Settings) -> np.ndarray:
    """What resizing keeps of a photo."""
    _, (top, rows, _), (left, columns, _) = settings.resizing(*photo.shape[:2])
    return photo[top : top + rows, left : left + columns]


def _curve(values: np.ndarray, steepness: float, middle: float, becomes: float) -> np.ndarray:
    """The channels' curve from 0 to 1, or its inverse: `middle` is mapped to `becomes`."""
    values = np.clip(values, 0, 1)
    high, low = (values * (1 - middle)) ** steepness, ((1 - values) * middle) ** steepness
    return high * becomes / (high * becomes + low * (1 - becomes))


def score_scale(measure: str) -> tuple[tuple[Callable, Callable], list[float]]:
    """The curve that spreads raw scores over the colours, its inverse, and scores for ticks."""
    middle, steepness = CURVES[measure]
    spread = functools.partial(_curve, steepness=steepness, middle=middle, becomes=0.5)
    inverse = functools.partial(_curve, steepness=1 / steepness, middle=0.5, becomes=middle)
    scores = inverse(np.array([0.1, 0.3, 0.5, 0.7, 0.9])).tolist()
    return (spread, inverse), [round(s, 1 - math.floor(math.log10(1 - s))) for s in scores]


def _label_scores(bar: Any, measure: str) -> None:
    (spread, _), ticks = score_scale(measure)
    bar.set_ticks(FLOOR + (1 - FLOOR) * spread(ticks), labels=[*map(str, ticks)], fontsize=8)


def plot(
    scores: ContourScores, photo: Array = None, *, title: str = "", figure: "Figure | None" = None
) -> "Figure":
    """Draw one image's drawing, skeleton and four score maps, after the `photo` if given.

    Unscored ink is grey. The figure is a new pyplot one, unless `figure` names an empty one.
    """
    if scores.ink.ndim != 2:
        raise ValueError(
            f"plot draws one image, not a batch of shape {tuple(scores.ink.shape)}; pass scores[k]"
        )
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap

    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    height, width = scores.ink.shape
    figure.set_size_inches(
        4 * _PANEL_INCHES, 2 * _PANEL_INCHES * np.clip(height / width, 0.4, 1.2) + 1.4
    )
    figure.set_layout_engine("constrained")
    figure.suptitle(title, parse_math=False)
    top = ["drawing", "skeleton"] if photo is None else ["photo", "drawing", "skeleton"]
    mosaic: Any = [[*top, ".", "."][:4], list(MEASURES)]
    axes = figure.subplot_mosaic(mosaic)
    for name, panel in axes.items():
        panel.set(title=name, xticks=[], yticks=[])

    def show(name: str, image: np.ndarray, **style: Any) -> Any:
        return axes[name].imshow(image, extent=(-0.5, width - 0.5, height - 0.5, -0.5), **style)

    if photo is not None:
        show("photo", displayable(photo), cmap="gray", vmin=0, vmax=1)
    ink = _pooled(to_numpy(scores.ink))
    show("drawing", ink, cmap="gray_r", vmin=0, vmax=1)
    skeleton = _pooled(to_numpy(scores.axis.skeleton))
    show("skeleton", _SKELETON_COLOURS[np.where(ink, 2, skeleton)])
    # The darkest part of the colour map would not show on black.
    colours = ListedColormap(colormaps["viridis"](np.linspace(0.15, 1, 256)))
    scored = to_numpy(scores.scored)
    for measure, channel in zip(MEASURES, to_numpy(scores.channels(*MEASURES)), strict=True):
        values = np.ma.masked_equal(_pooled(channel * scored), 0)
        show(measure, ink, cmap="gray", vmin=0, vmax=2)
        image = show(measure, values, cmap=colours, vmin=FLOOR, vmax=1)
        _label_scores(figure.colorbar(image, location="bottom", shrink=0.9, pad=0.02), measure)
    return figure
