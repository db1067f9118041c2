"""Numbering the set cells of a mask in reading order, so that their values fit a dense array."""

import numpy as np

from mat_kernels.compiler.bits import count_bits
from mat_kernels.compiler.block import block_scan, block_size
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.memory import load_first
from mat_kernels.compiler.ops import first, indices, to_int
from mat_kernels.compiler.stage import Index, Pointer, stage
from mat_kernels.grid import Grid
from mat_kernels.program import Buffer, Program


@stage
def count_before(
    lane: Index, _: int, grid: Grid, words: Pointer, size: int, ranks: Pointer, count: Pointer
) -> None:
    earlier = to_int(0)
    for start in range(0, size, block_size(lane)):
        w = start + lane
        bits = indices(w) * 0
        if first(w) < size:
            bits = load_first(words, w, size - first(w))
        before, total = block_scan(lane, count_bits(bits))
        if first(w) < size:
            ranks[w] = earlier + before
        earlier += total
    if first(lane) == 0:
        count[0] = earlier


@stage
def rank_of(i: int, mask: Pointer, ranks: Pointer) -> int:
    """How many set cells come before this one."""
    return ranks[i >> 5] + count_bits(mask[i >> 5] & ~(-1 << (i & 31)))


def rank_words(program: Program, words: Buffer) -> tuple[Buffer, Buffer]:
    """How many bits are set before each word; and, as one value, how many in all."""
    ranks = program.empty(words.size + WIDTH, np.int32)
    count = program.empty(1, np.int32)
    program.for_each_block(count_before, 1, words, words.size, ranks, count)
    return ranks, count
