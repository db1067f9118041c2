"""Dividing an image's ink into an exact top fraction by score, and the rest.

Every ink pixel gets a distinct key: its score, then a hash of its 16 x 16 tile, then its place in
the tile. Equal scores therefore go in tile-sized pieces from all over the image. Radix selection
finds the cut without sorting, separately for scored and unscored ink.
"""

import numpy as np

from mat_kernels.backends.base import Array, Backend, Points
from mat_kernels.compiler.atomics import atomic_add
from mat_kernels.compiler.bits import float_bits
from mat_kernels.compiler.ops import to_int
from mat_kernels.compiler.stage import Buffer, stage
from mat_kernels.grid import Grid, packed, position
from mat_kernels.masks import clear, list_mask, load_mask

_DIGIT_BITS, _KEY_BITS = 10, 60
_DIGITS = 1 << _DIGIT_BITS
_SCORED_BIT = _KEY_BITS - 1
_FRACTION_BITS = 32
_TILES = (1 << 20) - 1


@stage
def write_key(image: int, i: int, grid: Grid, scored: Buffer, scores: Buffer, keys: Buffer) -> None:
    y, x = position(grid, image, i)
    j = packed(grid, image, y, x)
    tile = ((y >> 4) << 10) | (x >> 4)
    for _ in range(2):  # each step is invertible, so tiles stay distinct
        tile = ((tile + 1) * 0x9E377) & _TILES
        tile ^= tile >> 9
    key = (tile << 8) | ((y & 15) << 4) | (x & 15)
    keys[i] = (1 << _SCORED_BIT) | (float_bits(scores[j]) << 28) | key if scored[j] else key


@stage
def group_of(image: int, key: int) -> int:
    """An image has two groups: its unscored ink, and then its scored ink."""
    return 2 * image + (key >> _SCORED_BIT)


@stage
def count_digit(
    image: int, i: int, grid: Grid, keys: Buffer, cuts: Buffer, shift: int, histogram: Buffer
) -> None:
    key = keys[i]
    group = group_of(image, key)
    if (key ^ cuts[group]) >> (shift + _DIGIT_BITS) == 0:
        atomic_add(histogram, group * _DIGITS + ((key >> shift) & (_DIGITS - 1)), 1)


@stage
def share_out(
    image: int,
    _: int,
    __: int,
    grid: Grid,
    histogram: Buffer,
    totals: Buffer,
    fraction: int,
    wanted: Buffer,
) -> None:
    unscored, half = 0, 1 << (_FRACTION_BITS - 1)
    for digit in range(_DIGITS):
        unscored += to_int(histogram[2 * image * _DIGITS + digit])
    wanted[2 * image] = (unscored * fraction + half) >> _FRACTION_BITS
    in_all = (to_int(totals[image]) * fraction + half) >> _FRACTION_BITS
    wanted[2 * image + 1] = in_all - wanted[2 * image]


@stage
def choose_digit(
    image: int,
    _: int,
    kind: int,
    grid: Grid,
    histogram: Buffer,
    shift: int,
    wanted: Buffer,
    cuts: Buffer,
) -> None:
    group, digit = 2 * image + kind, _DIGITS - 1
    while histogram[group * _DIGITS + digit] < wanted[group]:
        wanted[group] -= histogram[group * _DIGITS + digit]
        digit -= 1
    cuts[group] |= digit << shift


@stage
def assign_part(
    image: int, i: int, grid: Grid, keys: Buffer, cuts: Buffer, top: Buffer, bottom: Buffer
) -> None:
    y, x = position(grid, image, i)
    j, on_top = packed(grid, image, y, x), keys[i] >= cuts[group_of(image, keys[i])]
    top[j], bottom[j] = on_top, not on_top


def find_cuts(
    backend: Backend, points: Points, fraction: float, scored: Array, scores: Array
) -> tuple[Array, Array]:
    """A plane with the keys of the listed ink and, for each group, the top part's least key."""
    keys = backend.plane(np.int64)
    backend.each(write_key, points, scored, scores, keys)
    groups = 2 * backend.grid.images
    cuts, wanted = backend.zeros(groups, np.int64), backend.empty(groups, np.int32)
    for shift in reversed(range(0, _KEY_BITS, _DIGIT_BITS)):
        histogram = backend.zeros(groups * _DIGITS, np.int32)
        backend.each(count_digit, points, keys, cuts, shift, histogram)
        if shift + _DIGIT_BITS == _KEY_BITS:
            share = round(fraction * (1 << _FRACTION_BITS))
            backend.sweep(share_out, 1, 1, histogram, points.counts, share, wanted)
        backend.sweep(choose_digit, 1, 2, histogram, shift, wanted, cuts)
    return keys, cuts


def store_split(
    backend: Backend,
    fraction: float,
    ink: Array,
    scored: Array,
    scores: Array,
    top: Array,
    bottom: Array,
) -> None:
    points = list_mask(backend, load_mask(backend, ink))
    keys, cuts = find_cuts(backend, points, fraction, scored, scores)
    backend.pixels(clear, top)
    backend.pixels(clear, bottom)
    backend.each(assign_part, points, keys, cuts, top, bottom)
