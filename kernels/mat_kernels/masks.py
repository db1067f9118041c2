"""Moving masks between a caller's arrays and working planes."""

import numpy as np

from mat_kernels.backends.base import Array, Backend, Points
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.grid import Grid, packed, pixel


@stage
def read_mask(image: int, y: int, x: int, grid: Grid, source: Buffer, mask: Buffer) -> None:
    mask[pixel(grid, image, y, x)] = source[packed(grid, image, y, x)] != 0


@stage
def write_mask(image: int, y: int, x: int, grid: Grid, mask: Buffer, out: Buffer) -> None:
    out[packed(grid, image, y, x)] = mask[pixel(grid, image, y, x)]


@stage
def clear(image: int, y: int, x: int, grid: Grid, out: Buffer) -> None:
    out[packed(grid, image, y, x)] = 0


@stage
def is_set(i: Index, grid: Grid, mask: Buffer) -> Value:
    return mask[i] != 0


def load_mask(backend: Backend, source: Array) -> Array:
    """A working copy of a caller's bytes, as zeros and ones inside a margin of zeros."""
    mask = backend.zero_plane(np.uint8)
    backend.pixels(read_mask, source, mask)
    return mask


def store_mask(backend: Backend, mask: Array, out: Array) -> None:
    """Copy a working plane without its margin. Values are kept, so it need not be a mask."""
    backend.pixels(write_mask, mask, out)


def list_mask(backend: Backend, mask: Array) -> Points:
    return backend.collect(is_set, mask)
