"""Scores in sparse form: a bit a pixel for the ink, and four one-byte codes an ink pixel.

A row of ink is a whole number of 32-bit words, lowest bit first. Codes follow the ink in reading
order. Codes 1 to 255 are even steps along a measure's channel curve, where raw scores would crowd
into the last few; 0 is a score of 0 on unscored ink. Ink that shares a code cannot be ranked, so
the rounding boundary nearest to an image's median moves onto it, and the halves survive.
"""

import functools
from collections.abc import Callable

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.bits import count_bits, lowest_bit
from mat_kernels.compiler.ops import HALF, ZERO, to_int
from mat_kernels.compiler.stage import Buffer, stage
from mat_kernels.grid import Grid, packed, pixel, position
from mat_kernels.masks import list_mask, load_mask
from mat_kernels.medial.channels import FLOOR, clear_channels, curve_of, spread
from mat_kernels.medial.scores import MEASURES
from mat_kernels.medial.split import find_cuts

_TOP_CODE = 255
_STEPS = np.float32(_TOP_CODE - 1)
#: Each channel's choice of code takes two bits of one integer.
MOST_CHANNELS = 31


def words_in(width: int) -> int:
    return -(-width // 32)


@stage
def pack_word(
    image: int, y: int, word: int, grid: Grid, ink: Buffer, across: int, words: Buffer
) -> None:
    first, bits = packed(grid, image, y, 32 * word), 0
    for k in range(min(32, grid.width - 32 * word)):
        bits |= to_int(ink[first + k] != 0) << k
    words[(image * grid.height + y) * across + word] = bits - ((bits >> 31) << 32)


@stage
def count_row(
    image: int, y: int, _: int, grid: Grid, words: Buffer, rows: int, across: int, starts: Buffer
) -> None:
    row, count = image * rows + y, 0
    for word in range(across):
        count += count_bits(words[row * across + word])
    starts[row] = count


@stage
def sum_rows(image: int, _: int, __: int, grid: Grid, rows: int, starts: Buffer) -> None:
    total = 0
    for row in range(image * rows, (image + 1) * rows):
        count = to_int(starts[row])
        starts[row] = total
        total += count


@stage
def note_median(
    image: int,
    i: int,
    grid: Grid,
    keys: Buffer,
    cuts: Buffer,
    scores: Buffer,
    curve: tuple[float, float],
    spare: Buffer,
) -> None:
    """Count the codes that the bottom half leaves to the top."""
    if keys[i] == cuts[2 * image + 1]:
        y, x = position(grid, image, i)
        steps = to_int(_STEPS * spread(scores[packed(grid, image, y, x)], curve))
        spare[image] = max(_TOP_CODE - 1 - steps, 1)


@stage
def write_codes(
    image: int,
    y: int,
    _: int,
    grid: Grid,
    words: Buffer,
    across: int,
    starts: Buffer,
    scored: Buffer,
    scores: Buffer,
    curve: tuple[float, float],
    halves: tuple[Buffer, Buffer, Buffer],
    measure: int,
    codes: Buffer,
) -> None:
    keys, cuts, spare = halves
    row, last_of_bottom = image * grid.height + y, _TOP_CODE - to_int(spare[image])
    k = packed(grid, image, 0, 0) + to_int(starts[row])
    for word in range(across):
        bits = to_int(words[row * across + word]) & 0xFFFFFFFF
        while bits:
            x = 32 * word + lowest_bit(bits)
            j = packed(grid, image, y, x)
            code = 1 + to_int(_STEPS * spread(scores[j], curve) + HALF)
            if scored[j]:
                on_top = keys[pixel(grid, image, y, x)] >= cuts[2 * image + 1]
                code = max(code, last_of_bottom + 1) if on_top else min(code, last_of_bottom)
            elif scores[j] == ZERO:
                code = 0
            codes[4 * k + measure] = code
            bits, k = bits & (bits - 1), k + 1


@stage
def expand_row(
    image: int,
    y: int,
    _: int,
    grid: Grid,
    words: Buffer,
    rows: int,
    across: int,
    starts: Buffer,
    codes: Buffer,
    room: int,
    windows: Buffer,
    table: Buffer,
    choices: int,
    channels: int,
    out: Buffer,
) -> None:
    top, left, flip = to_int(windows[3 * image]), windows[3 * image + 1], windows[3 * image + 2]
    row = image * rows + top + y
    k = image * room + to_int(starts[row])
    for word in range(across):
        bits = to_int(words[row * across + word]) & 0xFFFFFFFF
        while bits:
            x = 32 * word + lowest_bit(bits) - to_int(left)
            if 0 <= x < grid.width:
                x = grid.width - 1 - x if flip else x
                for c in range(channels):
                    code = to_int(codes[4 * k + ((choices >> (2 * c)) & 3)])
                    out[packed(grid, image * channels + c, y, x)] = table[256 * c + code]
            bits, k = bits & (bits - 1), k + 1


def _row_starts(backend: Backend, words: Array, rows: int, across: int) -> Array:
    """How much of its image's ink comes before each row."""
    starts = backend.empty(backend.grid.images * rows, np.int32)
    backend.sweep(count_row, rows, 1, words, rows, across, starts)
    backend.sweep(sum_rows, 1, 1, rows, starts)
    return starts


def store_sparse(backend: Backend, ink: Array, scored: Array, *arrays: Array) -> None:
    """Of the four maps, fill `words` and the start of each image's (height * width, 4) `codes`."""
    *maps, words, codes = arrays
    rows, across = backend.grid.height, words_in(backend.grid.width)
    backend.sweep(pack_word, rows, across, ink, across, words)
    ink_rows = (words, across, _row_starts(backend, words, rows, across))
    points = list_mask(backend, load_mask(backend, ink))
    for k, (measure, scores) in enumerate(zip(MEASURES, maps, strict=True)):
        curve, spare = curve_of(measure), backend.zeros(backend.grid.images, np.int32)
        keys, cuts = find_cuts(backend, points, 0.5, scored, scores)
        backend.each(note_median, points, keys, cuts, scores, curve, spare)
        halves = (keys, cuts, spare)
        backend.sweep(write_codes, rows, 1, *ink_rows, scored, scores, curve, halves, k, codes)


def _values(name: str, raw: bool) -> np.ndarray:
    """What each code stands for."""
    if name in ("contour", "scored"):
        return np.arange(256) >= (name == "scored")
    share = np.maximum(np.arange(256) - 1, 0) / float(_STEPS)
    if not raw:
        return FLOOR + (1 - FLOOR) * share
    odds, steepness = map(float, curve_of(name))
    weight = odds * share ** (1 / steepness)
    return weight / (weight + (1 - share) ** (1 / steepness))


@functools.cache
def _decoding(names: tuple[str, ...], raw: bool) -> tuple[Callable[[], np.ndarray], int]:
    table = np.concatenate([_values(name, raw) for name in names], dtype=np.float32)
    # Mirror's code is 0 exactly on the unscored ink.
    choices = [MEASURES.index(name if name in MEASURES else "mirror") for name in names]
    return lambda: table, sum(choice << (2 * c) for c, choice in enumerate(choices))


def store_dense(
    backend: Backend,
    names: tuple[str, ...],
    raw: bool,
    layout: tuple[int, int, int],
    words: Array,
    codes: Array,
    windows: Array,
    out: Array,
) -> None:
    """Fill (images, channels, height, width) from each image's (top, left, flip) window.

    A name is "contour", "scored" or a measure, which gives its channel or, if `raw`, its score.
    `layout` is the rows, the words in a row and the room for codes that each image has.
    """
    rows, across, room = layout
    grid, channels = backend.grid, len(names)
    table, choices = _decoding(names, raw)
    source = (words, rows, across, _row_starts(backend, words, rows, across), codes, room, windows)
    backend.sweep(clear_channels, channels * grid.height, grid.width, channels, out)
    backend.sweep(expand_row, grid.height, 1, *source, backend.table(table), choices, channels, out)
