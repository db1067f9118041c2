"""Photos as every detector sees them."""

from typing import Any

import numpy as np

from mat_gpu.arrays import Array
from mat_gpu.batches import Output, run_batch
from mat_gpu.inputs import ChannelAxis, check_photos
from mat_gpu.settings import Settings
from mat_kernels.backends.base import Backend
from mat_kernels.edges.grey import PhotoLayout, grey_plane, to_grey
from mat_kernels.edges.resize import resize
from mat_kernels.grid import make_grid
from mat_kernels.masks import store_mask


def load_grey(backend: Backend, photo: Array, layout: PhotoLayout, settings: Settings) -> Array:
    """A working plane: grey, resized, and with its contrast raised."""
    _, down, across = settings.resizing(layout.height, layout.width)
    grey = resize(backend, to_grey(backend, photo, layout), down, across)
    return grey_plane(backend, grey, settings.raise_contrast, replicate=True)


def grey_images(
    photo: Array, settings: Settings, channel_axis: ChannelAxis, device: Any = None
) -> Array:
    """The same as a float32 array, (..., H, W)."""
    array, leading, layout = check_photos(photo, channel_axis)

    def convert(backend: Backend, source: Array, out: Array) -> None:
        store_mask(backend, load_grey(backend, source, layout, settings), out)

    grid = make_grid(1, *settings.resizing(layout.height, layout.width)[0])
    return run_batch(convert, [array], [Output(np.float32)], leading, grid, device)[0]
