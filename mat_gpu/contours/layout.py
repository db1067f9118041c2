"""Moving contours about, and cutting them to a page or an aperture."""

import dataclasses
import math
from numbers import Integral
from typing import TypeAlias, TypeVar, get_args

import numpy as np

from mat_gpu.contours.paths import FLATNESS, Paths, Spans, as_rows, as_xy
from mat_gpu.settings import Aspect, Settings, check_choice

Drawing = TypeVar("Drawing", bound=Paths)
#: The shorter side, or (height, width).
Size: TypeAlias = int | tuple[int, int] | None
#: vecLD drawings run up to one pixel beyond the page's outer pixels.
_OVERHANG = 1 + 1e-6


def check_positive(name: str, value: float, most: float = math.inf) -> None:
    if not (0 < value <= most and math.isfinite(value)):
        limit = f" and at most {most:g}" if math.isfinite(most) else ""
        raise ValueError(f"{name} must be above 0{limit}, not {value!r}")


def check_finite(name: str, value: float) -> None:
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")


def resized(drawing: Drawing, size: Size, aspect: Aspect) -> Drawing:
    check_choice("aspect", aspect, get_args(Aspect))
    if size is None:
        return drawing
    old = np.array(drawing.shape[::-1])
    if np.ndim(size) == 0:
        shape, down, across = Settings(size=size, aspect=aspect).resizing(*drawing.shape)  # type: ignore[arg-type]
        scale = np.array(shape[::-1]) / (across.length, down.length)
        shift = -scale * (across.start, down.start)
    else:
        shape = tuple(size)  # type: ignore[arg-type, assignment]
        if len(shape) != 2 or not all(isinstance(side, Integral) and side > 0 for side in shape):
            raise ValueError(f"size must be the shorter side or (height, width), not {size!r}")
        scale = np.array(shape[::-1]) / old
        if aspect != "stretch":
            scale[:] = scale.min() if aspect == "keep" else scale.max()
        shift = (shape[::-1] - scale * old) / 2
    if shape == drawing.shape:
        return drawing
    # Rounding a side to whole pixels stretches too little to matter to an arc.
    if aspect == "stretch" and scale[0] != scale[1]:
        drawing = drawing.flattened(FLATNESS / scale.max())
    segments = (drawing.segments + 0.5) * np.tile(scale, 2) + np.tile(shift, 2) - 0.5
    return dataclasses.replace(
        drawing, segments=segments, shape=shape, zoom=drawing.zoom * float(scale.max())
    )


def rotated(drawing: Drawing, degrees: float) -> Drawing:
    check_finite("the angle", degrees)
    # Rounding makes quarter turns exact.
    turn = np.round(np.exp(1j * np.radians(degrees)), 15)
    ends = (drawing.segments.view(complex) - drawing.centre) * turn + drawing.centre
    return dataclasses.replace(drawing, segments=ends.view(float))


def contour_boxes(drawing: Paths) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest (x, y) of each contour."""
    flat = drawing.flattened()
    ends, first = flat.segments.reshape(-1, 2), 2 * flat.offsets[:-1]
    return np.minimum.reduceat(ends, first), np.maximum.reduceat(ends, first)


def shifted(drawing: Drawing, seed: int, most: float | None) -> Drawing:
    if most is not None:
        check_positive("most", most)
    low, high = contour_boxes(drawing)
    reach = math.inf if most is None else most
    # A contour that already overhangs the page may stay, but goes no further.
    back = np.clip(-low, -reach, 0)
    forth = np.clip(np.array(drawing.shape[::-1]) - 1 - high, 0, reach)
    shifts = np.random.default_rng(seed).uniform(back, forth).view(complex)[drawing.contour_of, 0]
    segments = as_rows(drawing.starts + shifts, drawing.ends + shifts)
    return dataclasses.replace(drawing, segments=segments)


def _on_page(drawing: Paths, xy: np.ndarray) -> np.ndarray:
    last = np.array(drawing.shape[::-1]) - 1
    return ((xy >= -_OVERHANG) & (xy <= last + _OVERHANG)).all(axis=-1)


def visible_spans(drawing: Paths, radius: float = math.inf) -> Spans:
    """What lies on the page, and within `radius` of its centre."""
    return drawing.spans_where(
        lambda points, _: (
            _on_page(drawing, as_xy(points)) & (np.abs(points - drawing.centre) <= radius)
        )
    )


def cropped(drawing: Drawing) -> Drawing:
    if _on_page(drawing, drawing.flattened().segments.reshape(-1, 2)).all():
        return drawing
    return drawing.take(visible_spans(drawing))


def aperture_radius(drawing: Paths, radius: float | None) -> float:
    radius = min(drawing.shape) / 2 if radius is None else radius
    check_positive("the aperture's radius", radius)
    return radius
