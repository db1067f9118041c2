"""Average outward flux over 60 samples on the unit circle.

Every sample falls in one of the eight neighbours, and a neighbour's share of the sum depends only
on the offset to its nearest ink. Near ink the shares come from a table; farther away, from their
expansion in 1 / distance, whose error there is about 1e-6. Shares are fixed-point integers, so
every device gets the same flux.
"""

import functools

import numpy as np

from mat_kernels.compiler.bits import funnel_shift
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.ops import (
    HALF,
    ZERO,
    sqrt,
    to_float,
    to_int,
    to_int64,
    where,
    wrapping_multiply,
)
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.grid import Grid, packed, pixel
from mat_kernels.medial.distance import NO_INK, squared_distance, unpack
from mat_kernels.neighbours import STEPS, offset
from mat_kernels.program import Buffer, Program

SAMPLES = 60
#: Fixed-point units in a flux of 1.
UNIT = 1 << 17
#: The table covers offsets up to this many rows and columns.
REACH = 63
#: Its rows and its layers are longer than that needs, so that they do not collide in a CPU's cache.
_ROW = 147
_ENTRY_BITS = 15
_LAYER = (1 << _ENTRY_BITS) + 288
_HASH = (1 << (32 - _ENTRY_BITS)) + 2 * _ROW
#: Within this distance of ink, all of a pixel's neighbours are in the table.
_NEAR = REACH - 2
_SCREEN_SLOPE = 12
_SCREEN_RADIUS = np.float32(1.5)
_PER_UNIT = np.float32(1 / UNIT)


def _samples_by_neighbour() -> list[tuple[np.ndarray, np.ndarray]]:
    """For each neighbour, its samples' (dy, dx) and the offsets from them to its centre."""
    angles = 2 * np.pi * np.arange(SAMPLES) / SAMPLES
    normals = np.stack([np.sin(angles), np.cos(angles)], axis=1).round(12)
    falls_in = np.sign(normals) * (np.abs(normals) >= 0.5)
    groups = [normals[(falls_in == step).all(axis=1)] for step in STEPS]
    return [(group, np.array(step) - group) for group, step in zip(groups, STEPS, strict=True)]


#: The share table and the expansion table.
Tables = tuple[Pointer, Pointer]


@functools.cache
def share_table() -> np.ndarray:
    """Shares by (neighbour, entry).

    An entry is the top bits of a packed offset times `_HASH`. That is `dy * _ROW + dx`, less 1 if
    dx is negative, so one multiplication gives each offset within REACH an entry of its own.
    """
    dy, dx = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1, 1)
    shares = []
    for normals, to_centre in _samples_by_neighbour():
        qy, qx = dy + to_centre[:, 0], dx + to_centre[:, 1]
        length = np.maximum(np.hypot(qy, qx), 1e-9)
        shares.append(((qy * normals[:, 0] + qx * normals[:, 1]) / length).sum(axis=1))
    entries = (dy * 65536 + dx).ravel() * _HASH % 2**32 >> (32 - _ENTRY_BITS)
    table = np.zeros((len(STEPS), _LAYER), np.int16)
    table[:, entries] = np.rint(np.stack(shares) * UNIT / SAMPLES)
    return table.ravel()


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
def near_flux(i: int, stride: int, nearest: Pointer, shares: Pointer) -> int:
    around = layer(nearest, i, 1)
    total = to_int(0)
    for k in range(8):
        product = wrapping_multiply(around[offset(k, stride)], _HASH)
        total += layer(shares, k, _LAYER)[funnel_shift(0, product, 32 - _ENTRY_BITS)]
    return total


@stage
def far_flux(i: int, stride: int, nearest: Pointer, expansion: Pointer) -> int:
    total = to_int(0)
    for k in range(8):
        dy, dx = unpack(nearest[i + offset(k, stride)])
        c = 5 * k
        linear = expansion[c] * dy + expansion[c + 1] * dx
        quadratic = to_int64(expansion[c + 2] * dy + expansion[c + 3] * dx) * to_int64(dy)
        quadratic += to_int64(expansion[c + 4] * dx) * to_int64(dx)
        # No product feeds a sum in floating point: a GPU would fuse them and round differently.
        squared = to_float(dy * dy + dx * dx)
        share = (to_float(linear) + np.float32(quadratic) / squared) / sqrt(squared)
        total += to_int(share + where(share > ZERO, HALF, -HALF))
    return total


@stage
def flux_at(i: int, stride: int, nearest: Pointer, tables: Tables) -> int:
    """The flux in fixed point; 0 in an image without ink."""
    shares, expansion = tables
    squared = squared_distance(nearest[i])
    if squared <= _NEAR * _NEAR:
        return near_flux(i, stride, nearest, shares)
    return far_flux(i, stride, nearest, expansion) if squared < NO_INK * NO_INK else to_int(0)


@stage(lanes=WIDTH)
def may_exceed(y: int, x: Index, grid: Grid, nearest: Pointer, per_slope: float) -> Value:
    """Whether a pixel off the ink is worth the exact sum.

    To first order the flux is `spread` / (9.4 r), where `spread` is how fast the neighbours'
    nearest ink pixels move apart. This asks for about two thirds of what a threshold of up to 1/4
    needs. That margin covers the higher orders; it is measured, and the tests check it.
    """
    i = pixel(grid, y, x)
    own = nearest[i]
    spread = own * 0 + 12
    for k in range(-1, 2):
        spread += unpack(nearest[i + grid.stride + k] - nearest[i - grid.stride + k])[0]
        spread += unpack(nearest[i + k * grid.stride + 1] - nearest[i + k * grid.stride - 1])[1]
    radius = to_float(2 * spread - 9) * per_slope - _SCREEN_RADIUS
    return (radius * abs(radius) > to_float(squared_distance(own))) & (own != 0)


@stage
def write_flux(y: int, x: int, grid: Grid, nearest: Pointer, tables: Tables, out: Pointer) -> None:
    flux = flux_at(pixel(grid, y, x), grid.stride, nearest, tables)
    out[packed(grid, y, x)] = to_float(flux) * _PER_UNIT


def flux_tables(program: Program) -> tuple[Buffer, Buffer]:
    return program.table(share_table), program.table(expansion_table)


def screen_flux(program: Program, nearest: Buffer, threshold: float) -> Buffer:
    """A mask of the pixels whose flux may exceed a threshold."""
    return program.mark(may_exceed, nearest, np.float32(1 / (min(threshold, 0.25) * _SCREEN_SLOPE)))


def store_flux(program: Program, nearest: Buffer) -> Buffer:
    out = program.image(np.float32)
    program.for_each_pixel(write_flux, nearest, flux_tables(program), out)
    return out
