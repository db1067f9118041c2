"""From the form of `sparse` back to dense channels or scores, cropped and flipped on the way."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mat_kernels.compiler.bits import lowest_bit, without_lowest
from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.stage import Pointer, stage
from mat_kernels.grid import WORD, Grid, packed
from mat_kernels.medial.channels import FLOOR, curve_of
from mat_kernels.medial.scores import MEASURES
from mat_kernels.medial.sparse import STEPS
from mat_kernels.program import Buffer, Program
from mat_kernels.ranks import rank_words

_CODES = 256


class SparseImage(NamedTuple):
    rows: int
    across: int
    words: Any
    ranks: Any
    #: Four bytes for each of `room` pixels.
    room: int
    codes: Any


@stage
def expand_word(
    y: int,
    word: int,
    grid: Grid,
    image: SparseImage,
    window: Pointer,
    channels: int,
    measures: Pointer,
    values: Pointer,
    out: Pointer,
) -> None:
    """The arrays may come from a file, so no count or place in them is trusted."""
    row = window[0] + y
    if not 0 <= row < image.rows:
        return
    left = window[1]
    flipped = window[2] != 0
    w = row * image.across + word
    bits = image.words[w]
    k = image.ranks[w]
    while bits != 0 and k < image.room:
        x = WORD * word + lowest_bit(bits) - left
        if 0 <= x < grid.width:
            j = packed(grid, y, grid.width - 1 - x if flipped else x)
            for c in range(channels):
                code = image.codes[4 * k + measures[c]]
                layer(out, c, grid.height * grid.width)[j] = values[_CODES * c + code]
        bits = without_lowest(bits)
        k += 1


def _values(name: str, raw: bool) -> np.ndarray:
    """What each code stands for."""
    if name in ("contour", "scored"):
        return np.arange(_CODES) >= (name == "scored")
    share = np.maximum(np.arange(_CODES) - 1, 0) / float(STEPS)
    if not raw:
        return FLOOR + (1 - FLOOR) * share
    odds, steepness = map(float, curve_of(name))
    weight = odds * share ** (1 / steepness)
    return weight / (weight + (1 - share) ** (1 / steepness))


@functools.cache
def _tables(names: tuple[str, ...], raw: bool) -> list[Callable[[], np.ndarray]]:
    """For each channel: whose code it reads, and the values of the codes."""
    # Mirror's code is 0 exactly on the unscored ink.
    chosen = [MEASURES.index(name if name in MEASURES else "mirror") for name in names]
    measures = np.array(chosen, np.int32)
    values = np.concatenate([_values(name, raw) for name in names], dtype=np.float32)
    return [lambda: measures, lambda: values]


def store_dense(
    program: Program,
    words: Buffer,
    codes: Buffer,
    window: Buffer,
    names: tuple[str, ...],
    raw: bool,
) -> Buffer:
    """(channels, height, width) of the part that a (top, left, flip) window names.

    A name is "contour", "scored" or a measure, which gives its channel or, if `raw`, its score.
    """
    rows, across = words.shape
    ranks, _ = rank_words(program, words)
    image = SparseImage(rows, across, words, ranks, codes.shape[0], codes)
    out = program.image(np.float32, len(names), cleared=True)
    tables = map(program.table, _tables(names, raw))
    height = program.grid.height
    program.for_each_cell(expand_word, height, across, image, window, len(names), *tables, out)
    return out
