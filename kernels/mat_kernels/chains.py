"""Laying a thin mask out as chains, each a contiguous row of slots.

A chain runs between junctions and ends, or round a loop. A junction pixel is a chain of its own.
Once chains are contiguous, a window along one is a plain range of slots. Where in the arrays a
chain lands depends on the order of execution; what it holds does not.
"""

from typing import NamedTuple

import numpy as np

from mat_kernels.backends.base import Array, Backend, Points
from mat_kernels.compiler.atomics import atomic_add, atomic_max
from mat_kernels.compiler.bits import lowest_bit
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import to_float, to_int, where
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.grid import Grid
from mat_kernels.neighbours import is_end, is_junction, neighbourhood, offset, step

#: Counts of points before and after a slot stop here.
LONGEST_WINDOW = 32767
_EARLIER_NEIGHBOURS = 0b00011110


class Chains(NamedTuple):
    """The chains of every image of a grid."""

    #: (counts, start, capacity): image k uses `counts[k]` slots from `start + k * capacity` on.
    span: tuple[Array, int, int]
    #: By cell: its slot (0 off the mask), and whether it is on the mask and no junction.
    slots: Array
    plain: Array
    junctions: Points
    #: By slot: its cell, its position relative to the chain's first point, and how many points
    #: of the chain come before and after it.
    cells: Array
    y: Array
    x: Array
    before: Array
    after: Array


@stage
def split_at_junctions(i: Index, grid: Grid, mask: Buffer, plain: Buffer) -> Value:
    """Fill `plain`, and tell whether this is a junction."""
    junction = is_junction(neighbourhood(mask, i, grid.stride))
    plain[i] = where(junction, 0, mask[i])
    return junction & (mask[i] != 0)


@stage
def link_up(i: Index, grid: Grid, mask: Buffer, plain: Buffer, links: Buffer) -> Value:
    """Fill `links` with each cell's neighbours on its chain, and tell whether it is an end."""
    code = where(plain[i] != 0, neighbourhood(plain, i, grid.stride), 0)
    links[i] = code
    return is_end(code) & (mask[i] != 0)


@stage
def may_open_loop(i: Index, grid: Grid, links: Buffer) -> Value:
    return (is_end(to_int(links[i])) ^ True) & ((links[i] & _EARLIER_NEIGHBOURS) == 0)


@stage
def turn_from(k: int, code: int) -> int:
    """The way on, having arrived by a step in direction k."""
    return lowest_bit(to_int(code) ^ (1 << (k ^ 4))) & 7


@stage
def lay_chain(
    image: int,
    origin: int,
    grid: Grid,
    links: Buffer,
    overlap: int,
    counts: Buffer,
    start: int,
    capacity: int,
    slots: Buffer,
    cells: Buffer,
    ys: Buffer,
    xs: Buffer,
    before: Buffer,
    after: Buffer,
) -> None:
    """Write out the chain if it belongs to `origin`: its first end, or a loop's first cell."""
    if atomic_max(slots, origin, 0) != 0:
        return  # it is laid already; the walk below would only find that out again
    loop = not is_end(to_int(links[origin]))
    i, length = origin, 1
    k = lowest_bit(links[origin]) & 7
    if links[origin] != 0:
        while True:
            i += offset(k, grid.stride)
            if i == origin or (loop and i < origin):
                break
            length += 1
            if is_end(to_int(links[i])):
                break
            k = turn_from(k, links[i])
    if i < origin:
        return
    # A loop repeats some points at both ends, so that windows run across the seam.
    extra = min(overlap, length // 2) if loop else 0
    total = length + 2 * extra
    slot = start + image * capacity + atomic_add(counts, image, total)
    i, y, x = origin, 0, 0
    k = lowest_bit(links[origin]) & 7
    for point in range(total):
        if extra <= point < extra + length:
            slots[i] = slot + point
        cells[slot + point] = i
        ys[slot + point], xs[slot + point] = to_float(y), to_float(x)
        before[slot + point] = min(point, LONGEST_WINDOW)
        after[slot + point] = min(total - 1 - point, LONGEST_WINDOW)
        dy, dx = step(k)
        i, y, x = i + dy * grid.stride + dx, y + dy, x + dx
        k = turn_from(k, links[i])


def trace_chains(backend: Backend, mask: Array, overlap: int) -> Chains:
    """Chains of a thin working mask. Stages may read `overlap` slots either way."""
    grid = backend.grid
    plain, links = backend.zero_plane(np.uint8), backend.zero_plane(np.uint8)
    # A loop may take two slots a cell, but fills at most half of any 2 x 2 block.
    needed = min(2 * backend.most_set(mask), grid.plane)
    start = overlap + 1
    capacity = needed + WIDTH
    size = 2 * start + grid.images * capacity
    chains = Chains(
        span=(backend.zeros(grid.images, np.int32), start, capacity),
        slots=backend.zero_plane(np.int32),
        plain=plain,
        junctions=backend.collect(split_at_junctions, mask, plain),
        cells=backend.empty(size, np.int32),
        y=backend.empty(size, np.float32),
        x=backend.empty(size, np.float32),
        before=backend.empty(size, np.int16),
        after=backend.empty(size, np.int16),
    )
    layout: tuple = (links, overlap, *chains.span, chains.slots, chains.cells)
    layout += (chains.y, chains.x, chains.before, chains.after)
    backend.each(lay_chain, backend.collect(link_up, mask, plain, links), *layout)
    backend.each(lay_chain, backend.collect(may_open_loop, links), *layout)
    return chains
