"""Scores in sparse form: a bit a pixel for the ink, and four one-byte codes an ink pixel.

A row of ink is a whole number of 32-bit words, lowest bit first. Codes follow the ink in reading
order. Codes 1 to 255 are even steps along a measure's channel curve, where raw scores would crowd
into the last few; 0 is a score of 0 on unscored ink. Ink that shares a code cannot be ranked, so
the rounding boundary nearest to an image's median moves onto it, and the halves survive.
"""

import functools

import numpy as np

from mat_kernels.compiler.bits import from_bits
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.ops import HALF, ZERO, indices, to_int, where
from mat_kernels.compiler.stage import Index, Pointer, stage
from mat_kernels.grid import WORD, Grid, packed, pixel, position
from mat_kernels.masks import load_mask
from mat_kernels.medial.channels import curve_of, spread
from mat_kernels.medial.cuts import (
    ABSENT,
    Keys,
    find_cuts,
    has_top,
    is_on_top,
    level_of,
    new_keys,
    ordered,
    tie_of,
)
from mat_kernels.medial.scores import MEASURES
from mat_kernels.program import Buffer, Program
from mat_kernels.ranks import rank_of, rank_words

_TOP_CODE = 255
STEPS = np.float32(_TOP_CODE - 1)
_MEASURES = len(MEASURES)


def words_in(width: int) -> int:
    return -(-width // WORD)


@stage
def write_word(y: int, word: int, grid: Grid, ink: Pointer, across: int, words: Pointer) -> None:
    words[y * across + word] = ink[pixel(grid, y, WORD * word) >> 5]


@stage
def write_keys(
    i: int,
    grid: Grid,
    ink: Pointer,
    ranks: Pointer,
    scored: Pointer,
    maps: tuple,
    keys: Keys,
    values: Pointer,
) -> None:
    y, x = position(grid, i)
    j = packed(grid, y, x)
    k = rank_of(i, ink, ranks)
    keys.ties[k] = tie_of(y, x)
    is_scored = scored[j] != 0
    for measure in range(_MEASURES):
        score = maps[measure][j]
        layer(values, measure, keys.room)[k] = score
        layer(keys.levels, measure, keys.room)[k] = where(is_scored, level_of(score), ABSENT)


@stage
def find_boundary(
    _: int, measure: int, grid: Grid, keys: Keys, curves: Pointer, boundaries: Pointer
) -> None:
    """The last code of the bottom half."""
    median = from_bits(ordered(keys.cuts[2 * measure]))
    curve = (curves[2 * measure], curves[2 * measure + 1])
    below = min(1 + to_int(STEPS * spread(median, curve)), _TOP_CODE - 1)
    boundaries[measure] = where(has_top(keys, measure), below, _TOP_CODE)


@stage(lanes=WIDTH)
def write_codes(
    k: Index,
    grid: Grid,
    keys: Keys,
    values: Pointer,
    curves: Pointer,
    boundaries: Pointer,
    codes: Pointer,
) -> None:
    """`codes` has a pixel's four in one int32, the first in its lowest byte."""
    four = indices(k) * 0
    for measure in range(_MEASURES):
        score = layer(values, measure, keys.room)[k]
        code = 1 + to_int(
            STEPS * spread(score, (curves[2 * measure], curves[2 * measure + 1])) + HALF
        )
        last = boundaries[measure]
        halved = where(is_on_top(keys, measure, k), max(code, last + 1), min(code, last))
        is_scored = layer(keys.levels, measure, keys.room)[k] != ABSENT
        four |= where(is_scored, halved, where(score == ZERO, 0, code)) << 8 * measure
    codes[k] = four


@functools.cache
def _curve_table() -> np.ndarray:
    return np.array([*map(curve_of, MEASURES)]).ravel()


def store_sparse(
    program: Program, source: Buffer, scored: Buffer, *maps: Buffer
) -> tuple[Buffer, Buffer, Buffer]:
    """The ink's words, the number of its pixels, and their codes at the start of a longer array."""
    grid = program.grid
    ink = load_mask(program, source)
    across = words_in(grid.width)
    words = program.empty((grid.height, across), np.int32)
    program.for_each_cell(write_word, grid.height, across, ink, across, words)
    ranks, count = rank_words(program, ink)
    keys = new_keys(program, count, groups=len(MEASURES))
    values = program.empty(keys.levels.size, np.float32)
    program.for_each_point(write_keys, ink, ink, ranks, scored, maps, keys, values)
    find_cuts(program, keys, 0.5, scored_groups=len(MEASURES))
    curves = program.table(_curve_table)
    boundaries = program.empty(len(MEASURES), np.int32)
    program.for_each_cell(find_boundary, 1, len(MEASURES), keys, curves, boundaries)
    codes = program.empty(keys.room, np.int32)
    program.for_each_slot(write_codes, count, 0, keys, values, curves, boundaries, codes)
    return words, count, codes
