"""Finding the cut between an exact top fraction of an image's ink and the rest, without sorting.

Every ink pixel has a distinct key: its level, which sorts as its score does, and then its tie: a
hash of its 16 x 16 tile, and its place in the tile. Equal scores therefore go in tile-sized pieces
from all over the image. The cut is found a bit at a time, by counting the keys that would pass it.
"""

from typing import Any, NamedTuple

import numpy as np

from mat_kernels.compiler.bits import float_bits
from mat_kernels.compiler.block import block_size, block_sum
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.ops import (
    ZERO,
    first,
    indices,
    to_int,
    to_int64,
    where,
    wrapping_multiply,
)
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.grid import Grid
from mat_kernels.program import Buffer, Program

#: The level of a pixel that is no member of a group, and of a cut that no pixel passes.
ABSENT = -(2**31)
_UNREACHED = 2**31 - 1
_TIE_BITS = 28
_TILES = (1 << 20) - 1
_FRACTION_BITS = 32


class Keys(NamedTuple):
    """The ink pixels in reading order. Each of several groups has `room` levels, and a cut."""

    count: Any
    room: int
    levels: Any
    ties: Any
    #: (level, tie) of the least key on top.
    cuts: Any


def new_keys(program: Program, count: Buffer, groups: int) -> Keys:
    room = program.grid.height * program.grid.width + WIDTH
    sizes = (groups * room, room, 2 * groups)
    return Keys(count, room, *(program.empty(size, np.int32) for size in sizes))


@stage
def ordered(bits: Value) -> Value:
    """Between a float's bits and an integer that sorts as the float does, either way."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@stage
def level_of(score: Value) -> Value:
    level = ordered(float_bits(score + ZERO))  # adding 0 turns -0 into 0
    return min(max(level, ABSENT + 1), _UNREACHED - 1)


@stage
def tie_of(y: int, x: int) -> int:
    tile = ((y >> 4) << 10) | (x >> 4)
    for _ in range(2):  # each step is invertible, so tiles stay distinct
        tile = wrapping_multiply(tile + 1, 0x9E377) & _TILES
        tile ^= tile >> 9
    return (tile << 8) | ((y & 15) << 4) | (x & 15)


@stage
def passes(level: Value, tie: Value, cut_level: int, cut_tie: int) -> Value:
    return (level > cut_level) | ((level == cut_level) & (tie >= cut_tie))


@stage
def is_on_top(keys: Keys, group: int, k: Index) -> Value:
    level = layer(keys.levels, group, keys.room)[k]
    return passes(level, keys.ties[k], keys.cuts[2 * group], keys.cuts[2 * group + 1])


@stage
def _count_passing(lane: Index, keys: Keys, levels: Pointer, level: int, tie: int) -> int:
    count = keys.count[0]
    passing = indices(lane) * 0
    for start in range(first(lane), count, block_size(lane)):
        k = lane + (start - first(lane))
        holds = levels[k] >= level if tie == 0 else passes(levels[k], keys.ties[k], level, tie)
        passing += holds & (indices(k) < count)
    return block_sum(lane, passing)


@stage
def _rounded_share(count: int, fraction: int) -> int:
    return to_int((to_int64(count) * fraction + (1 << (_FRACTION_BITS - 1))) >> _FRACTION_BITS)


@stage
def find_cut(lane: Index, group: int, grid: Grid, keys: Keys, fraction: int, scored: int) -> None:
    """The first `scored` groups hold scored ink, and any other the unscored.

    The unscored ink's share is rounded by itself, and the scored ink makes up the total.
    """
    levels = layer(keys.levels, group, keys.room)
    members = _count_passing(lane, keys, levels, ABSENT + 1, 0)
    wanted = _rounded_share(members, fraction)
    if group < scored:
        total = keys.count[0]
        wanted = _rounded_share(total, fraction) - _rounded_share(total - members, fraction)
    level = to_int(ABSENT)
    passing = keys.count[0]
    for place in range(32):
        trial = level ^ (to_int(1) << (31 - place))
        count = _count_passing(lane, keys, levels, trial, 0)
        level = where(count >= wanted, trial, level)
        passing = where(count >= wanted, count, passing)
    tie = to_int(0)
    for place in range(_TIE_BITS):
        if passing == wanted:
            break
        trial = tie | (to_int(1) << (_TIE_BITS - 1 - place))
        count = _count_passing(lane, keys, levels, level, trial)
        tie = where(count >= wanted, trial, tie)
        passing = where(count >= wanted, count, passing)
    if first(lane) == 0:
        keys.cuts[2 * group] = level
        keys.cuts[2 * group + 1] = tie


@stage
def has_top(keys: Keys, group: int) -> bool:
    return keys.cuts[2 * group] != _UNREACHED


def find_cuts(program: Program, keys: Keys, fraction: float, scored_groups: int) -> None:
    share = np.int64(round(fraction * (1 << _FRACTION_BITS)))
    program.for_each_block(find_cut, keys.cuts.size // 2, keys, share, scored_groups)
