"""Thinning a drawing so that the result hardly depends on which way up it is."""

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.ops import sqrt, to_float, to_int
from mat_kernels.compiler.stage import Buffer, Index, Stage, Value, stage
from mat_kernels.grid import Grid, position
from mat_kernels.masks import load_mask
from mat_kernels.neighbours import neighbourhood
from mat_kernels.ordered_thinning import (
    STRONGEST,
    is_removable,
    is_unsettled,
    thin_in_order,
    thinning_key,
)
from mat_kernels.thinning import thin

_LEVELS_A_PIXEL = np.float32(48)


@stage
def is_on_rim(i: Index, grid: Grid, ink: Buffer) -> Value:
    return (ink[i] != 0) & is_removable(neighbourhood(ink, i, grid.stride))


@stage
def rank_rim(image: int, i: int, grid: Grid, ink: Buffer, keys: Buffer) -> None:
    """A pixel is the weaker the farther it lies from the centroid of the ink around it."""
    count = y = x = 0
    for dy in range(-2, 3):
        for dx in range(-2, 3):
            inked = to_int(ink[i + dy * grid.stride + dx])
            count, y, x = count + inked, y + dy * inked, x + dx * inked
    eccentricity = to_int(_LEVELS_A_PIXEL * sqrt(to_float(y * y + x * x)) / to_float(count))
    keys[i] = thinning_key(STRONGEST + eccentricity, *position(grid, image, i))


def _thin_by_centroid(backend: Backend, ink: Array, test: Stage) -> None:
    points, keys = backend.collect(test, ink), backend.plane(np.uint8)
    backend.each(rank_rim, points, ink, keys)
    thin_in_order(backend, ink, keys, points)


def load_thin_ink(backend: Backend, source: Array) -> Array:
    """A working copy of a caller's ink, one pixel wide.

    Guo-Hall thinning favours two sides. So the outer layer, which is all that a fine drawing has
    to lose, goes by a rule that favours none.
    """
    ink = load_mask(backend, source)
    _thin_by_centroid(backend, ink, is_on_rim)
    thin(backend, ink)
    # Guo-Hall leaves a few removable pixels, and thinning the result again must change nothing.
    _thin_by_centroid(backend, ink, is_unsettled)
    return ink
