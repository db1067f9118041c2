"""Average outward flux over 60 samples on the unit circle.

Every sample falls in one of the eight neighbours, and a neighbour's share of the sum depends only
on the offset to its nearest ink. Near ink the shares come from a table; farther away, from their
expansion in 1 / distance, whose error there is about 1e-6. Shares are fixed-point integers, so
every device gets the same flux.
"""

import functools

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import HALF, sqrt, to_float, to_int
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.grid import Grid, cell, packed, pixel
from mat_kernels.medial.distance import NO_INK, squared_distance, unpack
from mat_kernels.neighbours import STEPS, offset, step

SAMPLES = 60
#: Fixed-point units in a flux of 1.
UNIT = 1 << 17
#: The table covers offsets up to this many rows and columns.
REACH = 63
_SIDE = 2 * REACH + 1
#: Within this distance of ink, all of a pixel's neighbours are in the table.
_NEAR = REACH - 2
_SCREEN, _SCREEN_RADIUS = np.float32(12 / UNIT), np.float32(1.5)
_PER_UNIT = np.float32(1 / UNIT)


def _samples_by_neighbour() -> list[tuple[np.ndarray, np.ndarray]]:
    """For each neighbour, its samples' (dy, dx) and the offsets from them to its centre."""
    angles = 2 * np.pi * np.arange(SAMPLES) / SAMPLES
    normals = np.stack([np.sin(angles), np.cos(angles)], axis=1).round(12)
    falls_in = np.sign(normals) * (np.abs(normals) >= 0.5)
    groups = [normals[(falls_in == step).all(axis=1)] for step in STEPS]
    return [(group, np.array(step) - group) for group, step in zip(groups, STEPS, strict=True)]


@functools.cache
def share_table() -> np.ndarray:
    """Shares by (dy, dx, neighbour)."""
    dy, dx = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1, 1)
    shares = []
    for normals, to_centre in _samples_by_neighbour():
        qy, qx = dy + to_centre[:, 0], dx + to_centre[:, 1]
        length = np.maximum(np.hypot(qy, qx), 1e-9)
        shares.append(((qy * normals[:, 0] + qx * normals[:, 1]) / length).sum(axis=1))
    return np.rint(np.stack(shares, axis=1) * UNIT / SAMPLES).astype(np.int16).ravel()


@functools.cache
def expansion_table() -> np.ndarray:
    """By neighbour, the coefficients of (a dy + b dx) / r + (c dy^2 + d dy dx + e dx^2) / r^3."""
    rows = []
    for normals, to_centre in _samples_by_neighbour():
        moment = normals.T @ to_centre
        cross = -moment[0, 1] - moment[1, 0]
        rows.append([*normals.sum(axis=0), moment[1, 1], cross, moment[0, 0]])
    return np.rint(np.array(rows) * UNIT / SAMPLES).astype(np.int32).ravel()


@stage
def find_entry(
    image: int, row: int, column: Index, grid: Grid, nearest: Buffer, entries: Buffer
) -> None:
    """A cell's row of the share table. Far cells get some row too, which nothing uses."""
    i = cell(grid, image, row, column)
    dy, dx = unpack(nearest[i])
    entries[i] = (dy + REACH) * _SIDE + dx + REACH


@stage
def near_flux(i: int, stride: int, entries: Buffer, shares: Buffer) -> int:
    total = 0
    for k in range(8):
        total += to_int(shares[8 * to_int(entries[i + offset(k, stride)]) + k])
    return total


@stage
def far_flux(i: int, stride: int, nearest: Buffer, expansion: Buffer) -> int:
    total = 0
    for k in range(8):
        dy, dx = unpack(nearest[i + offset(k, stride)])
        c = 5 * k
        linear = expansion[c] * dy + expansion[c + 1] * dx
        quadratic = (expansion[c + 2] * dy + expansion[c + 3] * dx) * dy
        quadratic += expansion[c + 4] * dx * dx  # this may need more than 32 bits
        # No product feeds a sum in floating point: a GPU would fuse them and round differently.
        squared = to_float(dy * dy + dx * dx)
        share = (to_float(linear) + np.float32(quadratic) / squared) / sqrt(squared)
        total += to_int(share + (HALF if share > 0 else -HALF))
    return total


@stage
def flux_at(
    i: int, stride: int, nearest: Buffer, entries: Buffer, shares: Buffer, expansion: Buffer
) -> int:
    """The flux in fixed point; 0 in an image without ink."""
    squared = squared_distance(nearest[i])
    if squared <= _NEAR * _NEAR:
        return near_flux(i, stride, entries, shares)
    return far_flux(i, stride, nearest, expansion) if squared < NO_INK * NO_INK else 0


@stage
def may_exceed(i: Index, grid: Grid, nearest: Buffer, threshold: int) -> Value:
    """Whether a pixel off the ink is worth the exact sum.

    To first order the flux is `spread` / (9.4 r), where `spread` is how fast the neighbours'
    nearest ink pixels move apart. This asks for about two thirds of what a threshold of up to 1/4
    needs. That margin covers the higher orders; it is measured, and the tests check it.
    """
    dy, dx = unpack(nearest[i])
    spread = dy * 0 + 12
    for k in range(8):
        y, x = step(k)
        ny, nx = unpack(nearest[i + offset(k, grid.stride)])
        spread += ny * y + nx * x
    slope = to_float(min(threshold, UNIT // 4)) * _SCREEN
    needed = (sqrt(to_float(dy * dy + dx * dx)) + _SCREEN_RADIUS) * slope
    return (to_float(2 * spread - 9) > needed) & (nearest[i] != 0)


@stage
def write_flux(
    image: int,
    y: int,
    x: int,
    grid: Grid,
    nearest: Buffer,
    entries: Buffer,
    shares: Buffer,
    expansion: Buffer,
    out: Buffer,
) -> None:
    flux = flux_at(pixel(grid, image, y, x), grid.stride, nearest, entries, shares, expansion)
    out[packed(grid, image, y, x)] = to_float(flux) * _PER_UNIT


def flux_inputs(backend: Backend, nearest: Array) -> tuple[Array, Array, Array, Array]:
    """The arrays that `flux_at` takes."""
    entries = backend.plane(np.uint16)
    backend.cells(find_entry, nearest, entries, run=WIDTH)
    return nearest, entries, backend.table(share_table), backend.table(expansion_table)
