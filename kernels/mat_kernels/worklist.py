"""Rounds of deletions from a mask until none is left to make, inside one launch.

Only the words near the last round's work are looked at again, so a solid image, which takes
thousands of rounds, costs little more than its area. They are due in *units* of what one call of a
stage takes: a word on a GPU, and a vector of words on the CPU. The worklist has a bit for each.
"""

from typing import Any, NamedTuple

import numpy as np

from mat_kernels.compiler.atomics import atomic_or
from mat_kernels.compiler.bits import funnel_shift
from mat_kernels.compiler.block import THREADS, block_any, block_size, list_bits
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.ops import any_lane, first, quotient, to_int, width
from mat_kernels.compiler.stage import Index, Pointer, Stage, stage
from mat_kernels.grid import WORD, Grid
from mat_kernels.program import Buffer, Program
from mat_kernels.tiles import new_list


class Due(NamedTuple):
    """The units of one round: `all` of them, or those with a bit in this many `words`."""

    all: bool
    bits: Pointer
    words: int
    #: The list and its length, if a block can make it at once, as it can for all but large images.
    units: Pointer
    listed: int


@stage
def _list_units(lane: Index, bits: Pointer, count: int, start: int, units: Pointer) -> int:
    return list_bits(lane, layer(bits, start, 1), min(count - start, THREADS), units)


@stage
def _room(grid: Grid) -> int:
    """Words that hold a bit for each word of a mask, with some to spare for lanes."""
    return (grid.words >> 5) + 2 * WIDTH


def new_worklist(program: Program) -> Buffer:
    """One layer is for the even rounds, and one for the odd."""
    return program.zeros(2 * _room(program.grid), np.int32)


@stage
def _wake(due: Pointer, w: Index, left: int, right: int) -> None:
    """The units from `left` words before the range `w` to `right` words after it; at most three."""
    low = quotient(first(w) - left, width(w))
    high = quotient(first(w) + width(w) - 1 + right, width(w))
    bits = (2 << (high - low)) - 1
    atomic_or(due, low >> 5, bits << (low & 31))
    if high >> 5 != low >> 5:
        atomic_or(due, high >> 5, funnel_shift(0, bits, -low))


@stage
def _clear(lane: Index, due: Pointer, count: int) -> None:
    for start in range(first(lane), count, block_size(lane)):
        due[lane + (start - first(lane))] = 0


@stage
def _visit(lane: Index, grid: Grid, due: Due, work: Stage, args: tuple) -> bool:
    """Call `work(w, *args)` for each due unit, and tell whether it returned True to any lane."""
    begin = grid.origin >> 5
    end = begin + grid.height * (grid.stride >> 5)
    busy = False
    if due.all:
        for start in range(begin + first(lane), end, block_size(lane)):
            busy |= work(lane + (start - first(lane)), *args)
        return block_any(lane, busy)
    for start in range(0, due.words, THREADS):
        listed = due.listed
        if due.words > THREADS:
            listed = _list_units(lane, due.bits, due.words, start, due.units)
        for k in range(first(lane), listed, quotient(block_size(lane), width(lane))):
            w = lane + ((WORD * start + due.units[k]) * width(lane) - first(lane))
            if begin <= first(w) < end:
                busy |= work(w, *args)
    return block_any(lane, busy)


@stage
def _decide(w: Index, decide: Stage, turn: int, grid: Grid, masks: Any) -> bool:
    decide(w, turn, grid, masks)
    return False


@stage
def _delete(w: Index, delete: Stage, turn: int, grid: Grid, masks: Any, due: Pointer) -> bool:
    active, disturbing, waiting = delete(w, turn, grid, masks)
    if any_lane(disturbing != 0):
        left = to_int(any_lane(disturbing & 1 != 0))
        right = to_int(any_lane(disturbing < 0))
        for dy in range(-1, 2):
            _wake(due, w + dy * (grid.stride >> 5), left, right)
    elif any_lane(waiting != 0):
        _wake(due, w, 0, 0)
    return any_lane(active != 0)


@stage
def run_worklist(
    lane: Index, grid: Grid, worklist: Pointer, decide: Stage, delete: Stage, masks: Any
) -> None:
    """A round calls `decide(w, turn, grid, masks)` on the words that are due, and then `delete`.

    That returns three words: the pixels that call for another round, those whose neighbours will
    be due in it, and those that will be due themselves. This uses atomics.
    """
    units = new_list(lane)
    count = (quotient(grid.words, width(lane)) >> 5) + 1
    turn = listed = to_int(0)
    while True:
        bits = layer(worklist, turn & 1, _room(grid))
        next_bits = layer(worklist, ~turn & 1, _room(grid))
        due = Due(turn == 0, bits, count, units, listed)
        _visit(lane, grid, due, _decide, (decide, turn, grid, masks))
        if not _visit(lane, grid, due, _delete, (delete, turn, grid, masks, next_bits)):
            return
        _clear(lane, bits, count)
        listed = _list_units(lane, next_bits, count, 0, units)
        turn += 1
