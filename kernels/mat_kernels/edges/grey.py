"""From a caller's photo to a padded grey plane in [0, 1], with weak contrast raised."""

from typing import NamedTuple

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.atomics import atomic_add
from mat_kernels.compiler.ops import HALF, ONE, ZERO, to_float, to_int
from mat_kernels.compiler.stage import Buffer, Value, stage
from mat_kernels.grid import Grid, cell, packed

#: BT.601 weights; green has the rest.
_RED, _BLUE = np.float32(0.299), np.float32(0.114)
#: Four bins to an 8-bit level, with one centred on each level.
_BINS = 4 * 255 + 1
_TOP_BIN = np.float32(_BINS - 1)
#: The gain brings the range from the 1st to the 99th percentile up to this, if it can.
_WANTED_RANGE, _MOST_GAIN = np.float32(0.6), np.float32(4)


class PhotoLayout(NamedTuple):
    """How a caller's photo is stored. Its 1 to 4 channels are grey, grey-alpha, RGB or RGBA."""

    height: int
    width: int
    channels: int
    pixel_step: int
    channel_step: int
    white: np.float32


@stage
def grey_at(photo: Buffer, j: int, channels: int, channel_step: int, white: Value) -> Value:
    value = to_float(photo[j]) / white
    if channels >= 3:
        green = to_float(photo[j + channel_step]) / white
        blue = to_float(photo[j + 2 * channel_step]) / white
        value = green + _RED * (value - green) + _BLUE * (blue - green)
    if channels % 2 == 0:
        opacity = to_float(photo[j + (channels - 1) * channel_step]) / white
        value = value * opacity + (ONE - opacity)
    return value


@stage
def read_grey(
    image: int, y: int, x: int, grid: Grid, photo: Buffer, layout: PhotoLayout, grey: Buffer
) -> None:
    height, width, channels, pixel_step, channel_step, white = layout
    start, k = image * channels * height * width, y * width + x
    # The usual layouts stand apart, because only constant steps vectorise.
    if pixel_step == 3:
        value = grey_at(photo, start + 3 * k, 3, 1, white)
    elif pixel_step == 1:
        value = grey_at(photo, start + k, channels, channel_step, white)
    else:
        value = grey_at(photo, start + pixel_step * k, channels, 1, white)
    grey[image * height * width + k] = value


@stage
def count_level(image: int, y: int, x: int, grid: Grid, grey: Buffer, histogram: Buffer) -> None:
    level = min(max(grey[packed(grid, image, y, x)], ZERO), ONE)
    atomic_add(histogram, image * _BINS + to_int(level * _TOP_BIN + HALF), 1)


@stage
def find_gain(image: int, _: int, __: int, grid: Grid, histogram: Buffer, gains: Buffer) -> None:
    total = grid.height * grid.width
    seen = bins_inside = 0
    for k in range(_BINS):
        seen += to_int(histogram[image * _BINS + k])
        bins_inside += total < 100 * seen <= 99 * total
    gain = _WANTED_RANGE * _TOP_BIN / to_float(max(bins_inside, 1))
    gains[image] = min(max(gain, ONE), _MOST_GAIN)


@stage
def pad_grey(
    image: int,
    row: int,
    column: int,
    grid: Grid,
    grey: Buffer,
    gains: Buffer,
    replicate: int,
    padded: Buffer,
) -> None:
    y, x = row - grid.margin, column - grid.margin
    inner_y, inner_x = min(max(y, 0), grid.height - 1), min(max(x, 0), grid.width - 1)
    value = grey[packed(grid, image, inner_y, inner_x)] * max(gains[image], ONE)
    inside = y == inner_y and x == inner_x
    padded[cell(grid, image, row, column)] = value if inside or replicate else ZERO


def to_grey(backend: Backend, photo: Array, layout: PhotoLayout) -> Array:
    """Packed grey images of the photo's own size. Transparent parts become white."""
    grey = backend.empty(backend.grid.images * layout.height * layout.width, np.float32)
    backend.sweep(read_grey, layout.height, layout.width, photo, layout, grey)
    return grey


def grey_plane(backend: Backend, grey: Array, raise_contrast: bool, replicate: bool) -> Array:
    """The working plane. Its margin repeats the border or, without `replicate`, is black."""
    grid = backend.grid
    gains = backend.zeros(grid.images, np.float32)
    if raise_contrast:
        histogram = backend.zeros(grid.images * _BINS, np.int32)
        backend.pixels(count_level, grey, histogram)
        backend.sweep(find_gain, 1, 1, histogram, gains)
    padded = backend.plane(np.float32)
    backend.cells(pad_grey, grey, gains, int(replicate), padded)
    return padded
