"""Ink from pictures that already are drawings. This runs on the host."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mat_gpu.arrays import Array, as_array, cast, dtype_name, memory_of, to_numpy
from mat_gpu.drawing.paper import find_marks
from mat_gpu.drawing.solids import hollow_solids
from mat_gpu.image_files import PathLike, read_pixels
from mat_gpu.inputs import ChannelAxis, Photos, check_photos
from mat_gpu.settings import DEFAULTS, Settings


def each_picture(photos: Photos) -> Iterator[np.ndarray]:
    """The images of a batch on the host, as (H, W, C)."""
    for index in np.ndindex(photos.leading):
        pixels = to_numpy(photos.array[index])
        yield pixels if photos.layout.channel_step == 1 else np.moveaxis(pixels, 0, -1)


def _find_ink(pixels: np.ndarray, settings: Settings) -> np.ndarray:
    dark, light = find_marks(pixels, light_strokes=settings.ink == "light")
    is_dark = dark.weight >= light.weight if settings.ink == "auto" else settings.ink == "dark"
    marks, opposite = (dark, light) if is_dark else (light, dark)
    if marks.strength == 0:  # the ink is absent, or covers so much that it was taken for the paper
        marks = opposite._replace(contrast=opposite.strength - opposite.contrast)
    ink = marks.contrast > max(settings.ink_level * marks.strength, 4 * marks.noise)
    return hollow_solids(ink, marks, settings.ink_level) if settings.outline_solids else ink


def _resize(ink: np.ndarray, settings: Settings) -> np.ndarray:
    """Mark every target pixel that receives ink; a filter and a threshold would lose thin lines."""
    size, *windows = settings.resizing(*ink.shape)
    for axis, (count, (start, length, total)) in enumerate(zip(size, windows, strict=True)):
        if not count == length == total:
            used = ink.take(np.arange(start, start + length), axis)
            ink = np.logical_or.reduceat(used, np.arange(count) * length // count, axis)
    return ink


def as_ink(
    picture: Array,
    *,
    settings: Settings = DEFAULTS,
    channel_axis: ChannelAxis = "auto",
    **changes: Any,
) -> Array:
    """The ink of a drawing: bool, (..., H, W), True on a line.

    The picture may be bool, integer or float; grey, RGB or RGBA. The paper is whatever covers most
    of it. `ink="dark"` or `"light"` says on which side of the paper the ink lies; by default it is
    the side with more marks. Solid regions become their outlines. Keywords change fields of
    `settings`: `ink`, `ink_level`, `outline_solids`, `size` and `aspect`.

    >>> import mat_gpu as mg, numpy as np
    >>> mg.as_ink(np.array([[255, 255, 90, 255, 255]], np.uint8))
    array([[False, False,  True, False, False]])
    """
    settings = settings.replace(**changes)
    photos = check_photos(_in_unit_range(as_array(picture)), channel_axis)
    size = settings.resizing(photos.layout.height, photos.layout.width)[0]
    ink = np.empty((*photos.leading, *size), bool)
    for out, pixels in zip(ink.reshape(-1, *size), each_picture(photos), strict=True):
        out[...] = _resize(_find_ink(pixels, settings), settings)
    return memory_of(photos.array).adopt(ink)


def _in_unit_range(picture: Array) -> Array:
    """Only contrast matters in a drawing, so masks and plain integers need no known range."""
    name = dtype_name(picture)
    if name == "bool" or ("int" in name and name not in ("uint8", "uint16")):
        values = cast(picture, "float32")
        if 0 not in values.shape:
            values = values - values.min()
            return values / max(float(values.max()), 1)
        return values
    return picture


def read_drawing(path: PathLike, *, settings: Settings = DEFAULTS, **changes: Any) -> np.ndarray:
    """The ink of a drawing's file: `as_ink` of its pixels, at full depth and with transparency."""
    return as_ink(read_pixels(path), settings=settings, channel_axis=-1, **changes)
