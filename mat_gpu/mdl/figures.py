"""Pictures of descriptions and of sweeps."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from mat_gpu.mdl.chains import Arc, Line
from mat_gpu.mdl.checks import point_list, real_array
from mat_gpu.mdl.description import Description
from mat_gpu.mdl.dots import Row
from mat_gpu.mdl.scales import Sweep
from mat_gpu.mdl.scene import Scene, make_scene, monomials
from mat_gpu.mdl.superquadric import Superquadric

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Each type of patch or solid has its own family of colours.
_FAMILIES = {
    "constant": "Purples",
    "plane": "Blues",
    "biquadric": "Greens",
    "superquadric": "YlOrRd",
}
_UNEXPLAINED = (0.15, 0.15, 0.15)
_BANDS = 24


def _colour(name: str, label: int) -> Any:
    from matplotlib import colormaps

    return colormaps[_FAMILIES.get(name, "RdPu")](0.25 + 0.55 * (label * 0.41 % 1))[:3]


def _to_pixels(scene: Scene, points: np.ndarray) -> np.ndarray:
    """Columns and rows, by a fit to the scene's own pixels, which is exact for a pinhole."""
    known = scene.points(scene.sample)
    if scene.central:
        frame = np.linalg.svd(scene.directions(known).mean(axis=0)[None])[2][::-1].T
        known, points = (p @ frame[:, :2] / (p @ frame[:, 2:]) for p in (known, points))
    middle, spread = known[:, :2].mean(axis=0), known[:, :2].std() or 1.0
    known, points = (monomials((p[:, :2] - middle) / spread, 3) for p in (known, points))
    pixels = np.column_stack(np.divmod(scene.sample, scene.width))[:, ::-1] - 1
    return points @ np.linalg.lstsq(known, pixels)[0]


def _draw_wires(
    axes: "Axes", solid: Superquadric, project: Callable[[np.ndarray], np.ndarray]
) -> None:
    """Rings and meridians at 45 degrees are a box's edges; a round solid gets more."""
    bands = project(solid.mesh(_BANDS)[0][:-2]).reshape(_BANDS - 1, -1, 2)
    along, around = solid.exponents > 0.5
    rings = np.concatenate([bands, bands[:, :1]], axis=1)[5 :: 6 if along else 12]
    for lines in (rings.transpose(1, 0, 2), bands[:, ::6] if around else bands[:, 6::12]):
        axes.plot(lines[..., 0], lines[..., 1], color="black", linewidth=0.6)


def _draw_cloud(axes: "Axes", description: Description, points: np.ndarray) -> None:
    """Seen askew to the solid's own axes."""
    view = np.array([[0.87, -0.2], [-0.5, -0.35], [0, 0.92]])
    if description.models:
        view = description.models[0].rotation @ view
    for label, colour in ((0, "C1"), (-1, _UNEXPLAINED)):
        axes.plot(*(points[description.labels == label] @ view).T, ".", color=colour, markersize=2)
    for solid in description.models:
        _draw_wires(axes, solid, lambda vertices: vertices @ view)
    axes.set(xticks=[], yticks=[], aspect="equal")


def _draw_range(axes: "Axes", description: Description, scene: Scene) -> None:
    from matplotlib.patches import Patch

    labels, inner = description.labels, np.s_[1:-1, 1:-1]
    colours = [_colour(model.name, k) for k, model in enumerate(description.models)]
    picture = np.array([*colours, _UNEXPLAINED])[labels]
    borders = (np.diff(labels, axis=0, prepend=labels[:1]) != 0) | (
        np.diff(labels, axis=1, prepend=labels[:, :1]) != 0
    )
    if min(labels.shape) > 200:
        picture[borders] *= 0.6
    picture[~scene.valid.reshape(scene.shape)[inner]] = 1
    axes.imshow(picture)
    axes.set(xticks=[], yticks=[], xlim=axes.get_xlim(), ylim=axes.get_ylim())
    for model in description.models:
        if isinstance(model, Superquadric):
            _draw_wires(axes, model, functools.partial(_to_pixels, scene))
    keys = [Patch(color=_colour(name, 1), label=name) for name in description.counts()]
    keys.append(Patch(color=_UNEXPLAINED, label="unexplained"))
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 4}
    axes.legend(handles=keys, frameon=False, fontsize=8, handlelength=1, columnspacing=1, **place)


def _draw_signal(axes: "Axes", description: Description, samples: np.ndarray) -> None:
    from matplotlib.collections import LineCollection

    axes.plot(samples, ".", color="0.7", markersize=3 if len(samples) < 5000 else 1, zorder=0)
    left = np.flatnonzero(description.labels < 0)
    axes.plot(left, samples[left], "x", color=_UNEXPLAINED, markersize=4)
    lines, colours, names = [], [], list(description.counts())
    for label, model in enumerate(description.models):
        if hasattr(model, "values"):
            ends, values = (model.start, model.stop - 1), model.values()[[0, -1]]
            lines.append(np.column_stack([np.add(ends, (-0.3, 0.3)), values]))
        else:  # A `Shape` gives only distances, so its own samples stand for it.
            own = np.flatnonzero(description.labels == label)
            lines.append(np.column_stack([own, samples[own]]))
        colours.append(f"C{names.index(model.name)}")
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=2))
    axes.set_xlabel("sample")


def _draw_points(axes: "Axes", description: Description, points: np.ndarray) -> None:
    axes.plot(*points.T, ".", color="0.5", markersize=8 if len(points) < 200 else 2)
    for model in description.models:
        if isinstance(model, Arc):
            start = complex(*model.start) - complex(*model.centre)
            curve = complex(*model.centre) + start * np.exp(1j * np.linspace(0, model.sweep, 64))
            axes.plot(curve.real, curve.imag, color="C1")
        elif isinstance(model, Line | Row):
            axes.plot(*np.transpose([model.start, model.end]), color="C0")
    axes.set_aspect("equal", adjustable="datalim")


def _draw_sweep(axes: "Axes", sweep: Sweep) -> None:
    from matplotlib.ticker import MaxNLocator

    counts = [description.counts() for description in sweep.descriptions]
    for name in sorted({name for count in counts for name in count}):
        axes.plot(sweep.precisions, [count.get(name, 0) for count in counts], "o-", label=name)
    for precision in sweep.changes():
        axes.axvline(precision, color="0.85", zorder=0)
    axes.set(xscale="log", xlabel="precision", ylabel="models")
    axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
    ticks = sweep.precisions[:: len(counts) // 9 + 1]
    axes.set_xticks(ticks, [f"{tick:.3g}" if tick < 1000 else f"{tick:.4g}" for tick in ticks])
    axes.minorticks_off()
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    if any(counts):
        axes.legend()


def plot(
    result: Description | Sweep,
    data: Any = None,
    intrinsics: Any = None,
    *,
    axes: "Axes | None" = None,
) -> "Axes":
    """Draw a description over the `data` that it describes, or a sweep's numbers of models.

    The axes are those of a new pyplot figure, unless given.
    """
    if isinstance(result, Description):
        shape, labels = tuple(np.shape(data)), result.labels
        if shape[: labels.ndim] != labels.shape and np.prod(shape) != labels.size:
            raise ValueError(f"plot needs the data that was described, of shape {labels.shape}")
        if result.reference_distance is not None and intrinsics is None and shape[2:] != (3,):
            raise ValueError("plot needs the intrinsics that the depths were described with")
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.figure(layout="constrained").add_subplot()
    if isinstance(result, Sweep):
        _draw_sweep(axes, result)
        return axes
    if labels.ndim == 2:
        _draw_range(axes, result, make_scene(data, intrinsics, result.spacing))
    elif np.prod(shape) == labels.size:
        _draw_signal(axes, result, real_array("samples", data).ravel())
    elif shape[-1] == 3:
        _draw_cloud(axes, result, point_list(data, 3))
    else:
        _draw_points(axes, result, point_list(data, 2))
    title = f"{result.summary()}\n{result.bits:,.0f} bits at precision {result.precision:.3g}"
    axes.set_title(title, fontsize=10, parse_math=False)
    return axes
