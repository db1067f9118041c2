"""Laying a thin mask out as chains, each a contiguous row of slots.

A chain runs between junctions and ends, or round a loop. A junction pixel is a chain of its own.
Once chains are contiguous, a window along one is a plain range of slots. Where in the arrays a
chain lands depends on the order of execution; what it holds does not.
"""

from typing import Any, NamedTuple

import numpy as np

from mat_kernels.compiler.atomics import atomic_add, atomic_max
from mat_kernels.compiler.bits import count_bits, is_set, lowest_bit
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import to_int, where
from mat_kernels.compiler.stage import Index, Pointer, stage
from mat_kernels.grid import Grid
from mat_kernels.neighbours import LEFT, RIGHT, count_neighbours, ring_of, window, window_step
from mat_kernels.program import Buffer, Program

#: Counts of points before and after a slot stop here.
LONGEST_WINDOW = 32767


class Chains(NamedTuple):
    """Buffers in a job, and pointers in a stage."""

    #: `count[0]` slots are in use, from `start` on.
    count: Any
    start: int
    #: By cell of the mask: its slot.
    slots: Any
    #: By slot: its cell, and how many points of the chain come before and after it.
    cells: Any
    before: Any
    after: Any


@stage(lanes=WIDTH)
def split_at_junctions(
    w: Index, grid: Grid, mask: Pointer, plain: Pointer, junctions: Pointer
) -> None:
    _, three = count_neighbours(ring_of(mask, w, grid))
    bits = mask[w]
    plain[w] = bits & ~three
    junctions[w] = bits & three


@stage(lanes=WIDTH)
def find_origins(
    w: Index, grid: Grid, mask: Pointer, plain: Pointer, ends: Pointer, summits: Pointer
) -> None:
    """Chains start at ends. A loop has none, and starts at a cell with no earlier neighbour."""
    ring = ring_of(plain, w, grid)
    inner = plain[w] & count_neighbours(ring)[0]
    ends[w] = mask[w] & ~inner
    summits[w] = inner & ~(ring[1] | ring[2] | ring[3] | ring[4])


@stage
def link_up(i: int, grid: Grid, plain: Pointer, links: Pointer, slots: Pointer) -> None:
    """A link is the sum of the steps to a cell's neighbours on its chain.

    Adding it to the step that arrived gives the step that goes on, which is 0 at an end.
    """
    around = window(plain, i, grid)
    down = count_bits(around >> 6) - count_bits(around & 7)
    right = count_bits(around & RIGHT) - count_bits(around & LEFT)
    links[i] = where(is_set(plain, i), down * grid.stride + right, 0)
    slots[i] = 0


@stage
def _is_laid(origin: int, chains: Chains) -> bool:
    """Another thread may be laying it now. A wrong "no" costs only a walk that finds that out."""
    return atomic_max(chains.slots, origin, 0) != 0


@stage
def _lay(origin: int, step: int, length: int, extra: int, links: Pointer, chains: Chains) -> None:
    """A loop repeats `extra` points at both ends, so that windows run across the seam."""
    total = length + 2 * extra
    slot = chains.start + atomic_add(chains.count, 0, total)
    i = origin
    for point in range(total):
        if extra <= point < extra + length:
            chains.slots[i] = slot + point
        chains.cells[slot + point] = i
        chains.before[slot + point] = min(point, LONGEST_WINDOW)
        chains.after[slot + point] = min(total - 1 - point, LONGEST_WINDOW)
        i += step
        step += links[i]


@stage(atomics=True)
def lay_open_chain(origin: int, grid: Grid, links: Pointer, chains: Chains) -> None:
    """Of a chain's two ends, the earlier one writes it out."""
    if _is_laid(origin, chains):
        return
    i, step, length = origin, links[origin], to_int(1)
    while step != 0:
        i += step
        step += links[i]
        length += 1
    if i >= origin:
        _lay(origin, links[origin], length, 0, links, chains)


@stage(atomics=True)
def lay_loop(
    origin: int, grid: Grid, plain: Pointer, links: Pointer, overlap: int, chains: Chains
) -> None:
    """A loop's earliest cell writes it out. Open chains are all laid by now."""
    if _is_laid(origin, chains):
        return
    dy, dx = window_step(5 + lowest_bit(window(plain, origin, grid) >> 5))
    first_step = dy * grid.stride + dx
    i, step, length = origin + first_step, first_step, to_int(1)
    while i > origin:
        step += links[i]
        i += step
        length += 1
    if i == origin:
        _lay(origin, first_step, length, min(overlap, length >> 1), links, chains)


def trace_chains(program: Program, mask: Buffer, overlap: int) -> tuple[Chains, Buffer, Buffer]:
    """The chains of a thin mask; and masks of its pixels that are no junctions, and that are.

    Stages may read `overlap` slots either way.
    """
    grid = program.grid
    plain, junctions, ends, summits = (program.mask() for _ in range(4))
    program.for_each_word(split_at_junctions, mask, plain, junctions)
    program.for_each_word(find_origins, mask, plain, ends, summits)
    start = overlap + 1
    # A loop may take two slots a cell, but fills at most half of any 2 x 2 block.
    size = (grid.height + 1) * (grid.width + 1) + WIDTH + 2 * start
    chains = Chains(
        count=program.zeros(1, np.int32),
        start=start,
        slots=program.plane(np.int32),
        cells=program.empty(size, np.int32),
        before=program.empty(size, np.int16),
        after=program.empty(size, np.int16),
    )
    links = program.plane(np.int32)
    program.for_each_point(link_up, mask, plain, links, chains.slots)
    program.for_each_point(lay_open_chain, ends, links, chains)
    program.for_each_point(lay_loop, summits, plain, links, overlap, chains)
    return chains, plain, junctions
