"""Keeping the responses that are strong enough, and stronger than those across the curve."""

import functools

import numpy as np

from mat_kernels.compiler.bits import set_bit
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import ZERO, to_int
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.edges.filter_bank import ORIENTATIONS
from mat_kernels.grid import Grid, pixel, position
from mat_kernels.program import Buffer, Program


@functools.cache
def normal_table() -> np.ndarray:
    """(dy, dx) across each of the 16 directions."""
    angles = np.pi * np.arange(2 * ORIENTATIONS) / ORIENTATIONS
    return np.stack([np.cos(angles), -np.sin(angles)], axis=1).round(12).astype(np.float32).ravel()


@stage(lanes=WIDTH)
def is_above(y: int, x: Index, grid: Grid, strength: Pointer, threshold: float) -> Value:
    return strength[pixel(grid, y, x)] > threshold


@stage
def sample(strength: Pointer, grid: Grid, i: int, y: int, x: int, dy: float, dx: float) -> float:
    """Bilinear interpolation up to one pixel away, clamped to the image."""
    down = grid.stride * (min(max(y + (1 if dy > ZERO else -1), 0), grid.height - 1) - y)
    right = min(max(x + (1 if dx > ZERO else -1), 0), grid.width - 1) - x
    near = strength[i] + abs(dx) * (strength[i + right] - strength[i])
    far = strength[i + down] + abs(dx) * (strength[i + down + right] - strength[i + down])
    return near + abs(dy) * (far - near)


@stage
def keep_peak(
    i: int,
    grid: Grid,
    strength: Pointer,
    direction: Pointer,
    normals: Pointer,
    ink: Pointer,
) -> None:
    y, x = position(grid, i)
    k = to_int(direction[i])
    dy, dx = normals[2 * k], normals[2 * k + 1]
    ahead = sample(strength, grid, i, y, x, dy, dx)
    behind = sample(strength, grid, i, y, x, -dy, -dx)
    set_bit(ink, i, (strength[i] >= ahead) & (strength[i] > behind))


def suppress(program: Program, strength: Buffer, direction: Buffer, threshold: float) -> Buffer:
    """A mask of the ridges of `strength` above the threshold."""
    ink = program.mask()
    above = program.mark(is_above, strength, np.float32(threshold))
    program.for_each_point(keep_peak, above, strength, direction, program.table(normal_table), ink)
    return ink
