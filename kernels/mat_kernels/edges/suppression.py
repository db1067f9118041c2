"""Keeping the responses that are strong enough, and stronger than those across the curve."""

import functools

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import to_int
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.edges.filter_bank import ORIENTATIONS
from mat_kernels.grid import Grid, position


@functools.cache
def normal_table() -> np.ndarray:
    """(dy, dx) across each of the 16 directions."""
    angles = np.pi * np.arange(2 * ORIENTATIONS) / ORIENTATIONS
    return np.stack([np.cos(angles), -np.sin(angles)], axis=1).round(12).astype(np.float32).ravel()


@stage
def is_above(i: Index, grid: Grid, strength: Buffer, threshold: float) -> Value:
    return strength[i] > threshold


@stage
def sample(strength: Buffer, grid: Grid, i: int, y: int, x: int, dy: float, dx: float) -> float:
    """Bilinear interpolation up to one pixel away, clamped to the image."""
    down = grid.stride * (min(max(y + (1 if dy > 0 else -1), 0), grid.height - 1) - y)
    right = min(max(x + (1 if dx > 0 else -1), 0), grid.width - 1) - x
    near = strength[i] + abs(dx) * (strength[i + right] - strength[i])
    far = strength[i + down] + abs(dx) * (strength[i + down + right] - strength[i + down])
    return near + abs(dy) * (far - near)


@stage
def keep_peak(
    image: int,
    i: int,
    grid: Grid,
    strength: Buffer,
    direction: Buffer,
    normals: Buffer,
    ink: Buffer,
) -> None:
    y, x = position(grid, image, i)
    k = to_int(direction[i])
    dy, dx = normals[2 * k], normals[2 * k + 1]
    ahead, behind = (
        sample(strength, grid, i, y, x, dy, dx),
        sample(strength, grid, i, y, x, -dy, -dx),
    )
    ink[i] = (strength[i] >= ahead) & (strength[i] > behind)


def suppress(backend: Backend, strength: Array, direction: Array, threshold: float) -> Array:
    """A working mask of the ridges of `strength` above the threshold."""
    ink = backend.zero_plane(np.uint8)
    above = backend.collect(is_above, strength, np.float32(threshold), run=WIDTH)
    backend.each(keep_peak, above, strength, direction, backend.table(normal_table), ink)
    return ink
