"""Checking callers' ink and photos, with errors that say what to do."""

import math
import warnings
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from mat_gpu.arrays import Array, as_array, cast, dtype_name, is_tensor
from mat_gpu.limits import check_size
from mat_kernels.edges.grey import PhotoLayout

ChannelAxis: TypeAlias = int | Literal["auto"] | None
#: Resampling overshoots [0, 1] a little; normalising or a range of 0..255 goes far beyond it.
_FLOAT_SLACK = 0.25
_WHITES = {"uint8": 255, "uint16": 65535}


def _image_array(value: Any, what: str) -> Array:
    array = as_array(value)
    if array.ndim < 2:
        hint = "; for a file, use read_image or read_drawing" if array.ndim == 0 else ""
        raise ValueError(f"{what} needs the shape (..., H, W), not {tuple(array.shape)}{hint}")
    return array


def check_mask(value: Any, what: str = "ink") -> Array:
    mask = _image_array(value, what)
    if dtype_name(mask) != "bool":
        raise TypeError(
            f"{what} must be a bool array, not {dtype_name(mask)}; "
            "convert a drawing with as_ink, or a photo with line_drawing"
        )
    check_size(*mask.shape[-2:])
    if mask.ndim == 3 and mask.shape[-1] in (3, 4) and min(mask.shape[:2]) >= 32:
        warnings.warn(
            f"{what} of shape {tuple(mask.shape)} is a batch of very narrow images; "
            "if the last axis is colour, convert the picture with as_ink",
            stacklevel=3,
        )
    return mask


class Photos(NamedTuple):
    """An array of shape (*leading, one image as `layout` describes it)."""

    array: Array
    leading: tuple[int, ...]
    layout: PhotoLayout


def _guess_channel_axis(array: Array) -> int | None:
    if array.ndim == 2:
        return None
    axis = -3 if is_tensor(array) else -1
    if array.shape[axis] in (1, 3, 4):
        return axis
    if is_tensor(array) and array.shape[-1] in (3, 4):
        raise ValueError(
            f"a tensor's colours belong at axis -3, but its shape is {tuple(array.shape)}; "
            "pass channel_axis=-1 if they are last, or channel_axis=None for grey images"
        )
    return None


def _with_known_range(array: Array) -> tuple[Array, float]:
    """The array in a dtype that the kernels read, and the value of white."""
    name = dtype_name(array)
    if name in _WHITES:
        return cast(array, name), _WHITES[name]
    if name == "bool":
        return cast(array, "uint8"), 1
    if "float" not in name:
        raise TypeError(
            f"the range of a {name} image is ambiguous; "
            "convert it to uint8 (0..255), uint16 (0..65535) or float (0..1)"
        )
    array = cast(array, "float32")
    if math.prod(array.shape):
        low, high = float(array.min()), float(array.max())
        if not math.isfinite(low + high):
            raise ValueError("the image holds NaN or infinity; replace them, as nan_to_num does")
        if low < -_FLOAT_SLACK or high > 1 + _FLOAT_SLACK:
            raise ValueError(
                f"a float image must lie in [0, 1], not [{low:.3g}, {high:.3g}]; "
                "divide by 255 if that is its range, and normalise only afterwards"
            )
    return array, 1


def _as_stored(array: Array, axis: int) -> tuple[Array, bool]:
    """The array with its colours last or else at axis -3, whichever spares a copy; and which."""
    if axis == -1:
        return array, True
    if not is_tensor(array):
        return np.moveaxis(array, axis, -3), False
    if array.stride(axis) == 1 and array.shape[axis] > 1:  # torch's channels-last format
        return array.movedim(axis, -1), True
    return (array if axis == -3 else array.movedim(axis, -3)), False


def check_photos(value: Any, channel_axis: ChannelAxis) -> Photos:
    array = _image_array(value, "an image")
    axis = _guess_channel_axis(array) if channel_axis == "auto" else channel_axis
    if axis is None:
        array, axis = array[..., None], -1
    elif array.ndim < 3 or not isinstance(axis, int) or not -array.ndim <= axis < array.ndim:
        raise ValueError(f"channel_axis={axis!r} does not fit the shape {tuple(array.shape)}")
    channels = array.shape[axis]
    if not 1 <= channels <= 4:
        raise ValueError(f"axis {axis} has {channels} channels; grey, RGB and RGBA have 1, 3 and 4")
    array, colours_last = _as_stored(array, axis % array.ndim - array.ndim)
    height, width = array.shape[-3:-1] if colours_last else array.shape[-2:]
    pixel_step, channel_step = (channels, 1) if colours_last else (1, height * width)
    check_size(height, width)
    array, white = _with_known_range(array)
    layout = PhotoLayout(height, width, channels, pixel_step, channel_step, np.float32(white))
    return Photos(array, tuple(array.shape[:-3]), layout)
