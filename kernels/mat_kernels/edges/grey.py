"""A caller's photo as grey values in [0, 1]."""

from typing import NamedTuple

import numpy as np

from mat_kernels.compiler.ops import ONE, to_float
from mat_kernels.compiler.stage import Pointer, Value, stage
from mat_kernels.grid import Grid
from mat_kernels.program import Buffer, Program

#: BT.601 weights; green has the rest.
_RED = np.float32(0.299)
_BLUE = np.float32(0.114)


class PhotoLayout(NamedTuple):
    """How a caller's photo is stored. Its 1 to 4 channels are grey, grey-alpha, RGB or RGBA."""

    height: int
    width: int
    channels: int
    pixel_step: int
    channel_step: int
    white: np.float32


@stage
def grey_at(photo: Pointer, j: int, channels: int, channel_step: int, white: Value) -> Value:
    """Transparent parts become white."""
    value = to_float(photo[j]) / white
    if channels >= 3:
        green = to_float(photo[j + channel_step]) / white
        blue = to_float(photo[j + 2 * channel_step]) / white
        value = green + _RED * (value - green) + _BLUE * (blue - green)
    if channels & 1 == 0:
        opacity = to_float(photo[j + (channels - 1) * channel_step]) / white
        value = value * opacity + (ONE - opacity)
    return value


@stage
def read_grey(
    y: int, x: int, grid: Grid, photo: Pointer, layout: PhotoLayout, grey: Pointer
) -> None:
    _, width, channels, pixel_step, channel_step, white = layout
    k = y * width + x
    # The usual layouts stand apart, because only constant steps vectorise.
    if pixel_step == 3:
        grey[k] = grey_at(photo, 3 * k, 3, 1, white)
    elif pixel_step == 1:
        grey[k] = grey_at(photo, k, channels, channel_step, white)
    else:
        grey[k] = grey_at(photo, pixel_step * k, channels, 1, white)


def to_grey(program: Program, photo: Buffer, layout: PhotoLayout) -> Buffer:
    """A grey image of the photo's own size."""
    grey = program.empty((layout.height, layout.width), np.float32)
    program.for_each_cell(read_grey, layout.height, layout.width, photo, layout, grey)
    return grey
