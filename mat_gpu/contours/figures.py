"""Figures for papers: a property on the contours, or as a smoothed map."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mat_gpu.arrays import Array
from mat_gpu.contours.densities import COUNTED, density
from mat_gpu.contours.junctions import TYPES
from mat_gpu.contours.model import Contours, Values
from mat_gpu.contours.paths import Spans, as_xy
from mat_gpu.contours.properties import PROPERTIES
from mat_gpu.image_files import PathLike
from mat_gpu.medial.scores import MEASURES
from mat_gpu.plotting import displayable, score_scale
from mat_gpu.settings import DEFAULTS, Settings, check_choice
from mat_gpu.whole_files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SHOWN = (*PROPERTIES, "junctions")
FORMATS = (".png", ".pdf", ".svg")
_INCHES, _DPI, _LEVELS = 5.0, 300, 128
_UNITS = {
    "orientation": "orientation (degrees clockwise)",
    "length": "contour length (px)",
    "curvature": "curvature (degrees / px)",
    "junction_distance": "distance to a junction (px)",
    "mirror": "mirror symmetry",
}
#: Fixed, so that the figures of different drawings can be compared.
_LOGARITHMIC = {"length": (4, 1000), "curvature": (0.1, 30), "junction_distance": (1, 300)}
#: Okabe and Ito's colours, which colour-blind readers can tell apart.
_MARKS = ("s", "#0072b2"), ("v", "#e69f00"), ("X", "#009e73"), ("^", "#d55e00"), ("*", "#cc79a7")


def colour_map(cmap: Any, name: str | None = None, lines: bool = False) -> Any:
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap

    if isinstance(cmap, str) and cmap not in colormaps:
        raise ValueError(f"{cmap!r} is not one of Matplotlib's colour maps; try viridis or jet")
    if cmap is not None:
        return colormaps.get_cmap(cmap)
    if name == "orientation":  # a circle in CIELAB, since 180 degrees is 0
        from skimage.color import lab2rgb

        hues = 38 * np.exp(2j * np.pi * np.arange(256) / 256) + (14 + 4j)
        return ListedColormap(lab2rgb(np.stack([np.full(256, 54), hues.real, hues.imag], axis=1)))
    # The palest yellow would not show as a thin line on white.
    return ListedColormap(colormaps["viridis"](np.linspace(0, 0.93 if lines else 1, 256)))


def _scale(name: str | None, values: np.ndarray, limits: tuple | None) -> tuple[Any, Any]:
    """A Matplotlib norm, and ticks if it needs its own."""
    from matplotlib import colors

    if limits is not None:
        if not limits[0] < limits[1]:
            raise ValueError(f"limits must be a lower and a higher value, not {limits!r}")
        return colors.Normalize(*limits), None
    if name in MEASURES:
        functions, ticks = score_scale(name)
        return colors.FuncNorm(functions, 0, 1), ticks
    if name in _LOGARITHMIC:
        return colors.LogNorm(*_LOGARITHMIC[name], clip=True), None
    if name == "orientation":
        return colors.Normalize(0, 180), [0, 45, 90, 135, 180]
    known = values[~np.isnan(values)]
    fixed = name is not None or not known.size or np.ptp(known) == 0
    return colors.Normalize(*((0, 1) if fixed else (known.min(), known.max()))), None


def _page(drawing: Contours, photo: Array, axes: "Axes | None") -> "Axes":
    height, width = drawing.shape
    pixels = None if photo is None else displayable(photo)
    if pixels is not None and abs(pixels.shape[1] / pixels.shape[0] * height / width - 1) > 0.03:
        raise ValueError(f"the photo does not have the proportions of the page, {width} x {height}")
    if axes is None:
        from matplotlib import pyplot

        axes = new_axes(drawing, pyplot.figure())
    extent = -0.5, width - 0.5, height - 0.5, -0.5
    if pixels is not None:  # pale and grey, so that colour means only the property
        grey = pixels[..., :3] @ (0.299, 0.587, 0.114) if pixels.shape[-1] > 2 else pixels[..., 0]
        axes.imshow(grey, cmap="gray", vmin=-1.8, vmax=1, extent=extent)
    axes.set(xlim=extent[:2], ylim=extent[2:], xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_linewidth(0.5)
    return axes


def new_axes(drawing: Contours, figure: "Figure") -> "Axes":
    height, width = np.array(drawing.shape) * _INCHES / max(drawing.shape)
    figure.set_size_inches(max(width, 1) + 1, max(height, 1.5))
    figure.set_layout_engine("compressed")
    return figure.add_subplot()


def _add_bar(axes: "Axes", norm: Any, colours: Any, ticks: Any, label: str) -> None:
    from matplotlib.cm import ScalarMappable

    shown = ScalarMappable(norm, colours)
    bar = axes.figure.colorbar(shown, ax=axes, ticks=ticks, format="%g", aspect=28, pad=0.02)
    bar.set_label(label, fontsize=9, parse_math=False)
    bar.ax.tick_params(labelsize=8, width=0.5)
    bar.ax.spines[:].set_linewidth(0.5)


def _add_lines(
    axes: "Axes", drawing: Contours, levels: np.ndarray, palette: np.ndarray, width: float
) -> None:
    """Steps of one colour become one line, and the lines of one colour one path: small files."""
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path as Outline

    segment, low, high = drawing.steps
    fresh = (low == 0) | (np.diff(levels, prepend=0) != 0) | (drawing.sweeps[segment] != 0)
    spans = Spans(segment[fresh], low[fresh], high[np.roll(fresh, -1)])
    ends = np.stack([drawing.points(spans.segment, at) for at in (spans.low, spans.high)], axis=1)
    for level in np.unique(levels):
        xy = as_xy(ends[levels[fresh] == level].ravel())
        outline = Outline(xy, np.tile([Outline.MOVETO, Outline.LINETO], len(xy) // 2))
        style = {"color": palette[level], "linewidth": width, "capstyle": "round", "snap": False}
        axes.add_artist(PathPatch(outline, fill=False, **style))


def _add_plain_lines(axes: "Axes", drawing: Contours, colour: tuple, width: float) -> None:
    _add_lines(axes, drawing, np.zeros(len(drawing.step_lengths), int), np.array([colour]), width)


def plot_contours(
    drawing: Contours,
    what: Values,
    photo: Array = None,
    *,
    cmap: Any = None,
    limits: tuple[float, float] | None = None,
    width: float = 1.1,
    label: str | None = None,
    colour_bar: bool = True,
    axes: "Axes | None" = None,
    settings: Settings = DEFAULTS,
) -> "Figure":
    """Colour the contours by a property or your own values, or mark their "junctions".

    The default colours are perceptually even; `cmap="jet"` gives the rainbow. Each property has a
    fixed scale, unless `limits` sets a linear one. Contours without a value are grey. `width` is in
    points. The figure is a new pyplot one, unless `axes` says where to draw.
    """
    name = what if isinstance(what, str) else None
    if name is not None:
        check_choice("what to show", name, SHOWN)
    if name == "junctions":
        axes, found = _page(drawing, photo, axes), drawing.junctions
        _add_plain_lines(axes, drawing, (0.2, 0.2, 0.2), width * 0.6)
        for kind, (marker, colour) in zip(TYPES, _MARKS, strict=True):
            x, y = found.positions[found.types == kind].T
            axes.scatter(x, y, 14 * width, colour, marker=marker, lw=0, label=kind, zorder=3)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
        return axes.figure  # type: ignore[return-value]
    values = drawing.values(what, "step", settings=settings)
    colours, (norm, ticks) = colour_map(cmap, name, lines=True), _scale(name, values, limits)
    axes = _page(drawing, photo, axes)
    shares = np.ma.filled(norm(np.nan_to_num(values).clip(norm.vmin, norm.vmax)), 0)
    levels = np.where(np.isnan(values), 0, 1 + np.rint(shares * (_LEVELS - 1))).astype(int)
    palette = np.vstack([(0.7, 0.7, 0.7, 1), colours(np.linspace(0, 1, _LEVELS))])
    _add_lines(axes, drawing, levels, palette, width)
    if colour_bar:
        _add_bar(axes, norm, colours, ticks, label or _UNITS.get(name or "", name or "value"))
    return axes.figure  # type: ignore[return-value]


def plot_density(
    drawing: Contours,
    what: Values = "ink",
    photo: Array = None,
    *,
    sigma: float = 20,
    cmap: Any = None,
    limits: tuple[float, float] | None = None,
    label: str | None = None,
    colour_bar: bool = True,
    axes: "Axes | None" = None,
    settings: Settings = DEFAULTS,
) -> "Figure":
    """The contours over the `density` of ink or junctions, or over a property's local mean."""
    name = what if isinstance(what, str) else None
    counted = name in COUNTED
    values = density(drawing, what, sigma, mean=not counted, settings=settings)
    colours = colour_map(cmap, name)
    if counted:
        values, limits = 1e4 * values, limits or (0, 1e4 * float(values.max()) or 1)
        amount = {"ink": "px of contour", "junctions": "junctions"}.get(what, f"{what} junctions")
        label = label or f"{amount} in 100 x 100 px"
    norm, ticks = _scale(name, values, limits)
    axes = _page(drawing, photo, axes)
    picture = colours(norm(np.ma.masked_invalid(values).clip(norm.vmin, norm.vmax)), bytes=True)
    axes.imshow(picture, alpha=1 if photo is None else 0.65)
    _add_plain_lines(axes, drawing, (1, 1, 1, 0.6) if counted else (0, 0, 0, 0.7), 0.4)
    if colour_bar:
        _add_bar(axes, norm, colours, ticks, label or _UNITS.get(name or "", name or "value"))
    return axes.figure  # type: ignore[return-value]


def save_figure(path: PathLike, figure: "Figure", notes: str = "") -> None:
    """Write a .png at 300 dpi, or a .pdf or an .svg with vector lines and text that stays text.

    `notes` is text to keep in the file, such as how the figure was made.
    """
    import matplotlib

    suffix = Path(path).suffix.lower()
    check_choice("the file's suffix", suffix, FORMATS)
    # Journals refuse Matplotlib's default Type 3 fonts.
    style = matplotlib.rc_context({"pdf.fonttype": 42, "svg.fonttype": "none"})
    metadata = {"Subject" if suffix == ".pdf" else "Description": notes} if notes else None
    with style, replacing(Path(path)) as scratch:
        figure.savefig(
            scratch,
            format=suffix[1:],
            dpi=_DPI,
            bbox_inches="tight",
            pad_inches=0.03,
            metadata=metadata,
        )
