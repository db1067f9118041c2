"""Dividing an image's ink into an exact top fraction by score, and the rest.

Every ink pixel gets a distinct key: its score, then a hash of its 16 x 16 tile, then its place in
the tile. Equal scores therefore go in tile-sized pieces from all over the image. Radix selection
finds the cut without sorting, separately for scored and unscored ink.
"""

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.atomics import atomic_add
from mat_kernels.compiler.bits import float_bits
from mat_kernels.compiler.ops import to_int
from mat_kernels.compiler.stage import Buffer, stage
from mat_kernels.grid import Grid, packed, position
from mat_kernels.masks import clear, list_mask, load_mask

_DIGIT_BITS, _KEY_BITS = 10, 60
_DIGITS = 1 << _DIGIT_BITS
_FRACTION_BITS = 32
_TILES = (1 << 20) - 1


@stage
def rank_key(
    image: int, i: int, grid: Grid, scored: Buffer, scores: Buffer
) -> tuple[int, int, int]:
    """A pixel's packed index, its group (two to an image) and its key."""
    y, x = position(grid, image, i)
    j = packed(grid, image, y, x)
    tile = ((y >> 4) << 10) | (x >> 4)
    for _ in range(2):  # each step is invertible, so tiles stay distinct
        tile = ((tile + 1) * 0x9E377) & _TILES
        tile ^= tile >> 9
    key = (tile << 8) | ((y & 15) << 4) | (x & 15)
    if scored[j]:
        return j, 2 * image + 1, (float_bits(scores[j]) << 28) | key
    return j, 2 * image, key


@stage
def count_digit(
    image: int,
    i: int,
    grid: Grid,
    scored: Buffer,
    scores: Buffer,
    cuts: Buffer,
    shift: int,
    histogram: Buffer,
) -> None:
    _, group, key = rank_key(image, i, grid, scored, scores)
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
    image: int,
    i: int,
    grid: Grid,
    scored: Buffer,
    scores: Buffer,
    cuts: Buffer,
    top: Buffer,
    bottom: Buffer,
) -> None:
    j, group, key = rank_key(image, i, grid, scored, scores)
    top[j], bottom[j] = key >= cuts[group], key < cuts[group]


def store_split(
    backend: Backend,
    fraction: float,
    ink: Array,
    scored: Array,
    scores: Array,
    top: Array,
    bottom: Array,
) -> None:
    groups = 2 * backend.grid.images
    points = list_mask(backend, load_mask(backend, ink))
    cuts, wanted = backend.zeros(groups, np.int64), backend.empty(groups, np.int32)
    for shift in reversed(range(0, _KEY_BITS, _DIGIT_BITS)):
        histogram = backend.zeros(groups * _DIGITS, np.int32)
        backend.each(count_digit, points, scored, scores, cuts, shift, histogram)
        if shift + _DIGIT_BITS == _KEY_BITS:
            share = round(fraction * (1 << _FRACTION_BITS))
            backend.sweep(share_out, 1, 1, histogram, points.counts, share, wanted)
        backend.sweep(choose_digit, 1, 2, histogram, shift, wanted, cuts)
    backend.pixels(clear, top)
    backend.pixels(clear, bottom)
    backend.each(assign_part, points, scored, scores, cuts, top, bottom)
