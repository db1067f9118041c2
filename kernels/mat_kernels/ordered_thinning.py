"""Thinning in an order that the caller chooses.

Each round deletes every removable pixel that is weaker than all its removable neighbours. No two
neighbours go at once, so the topology is kept. Neighbours' keys are compared once, and after that
the rounds work on bits alone.
"""

from typing import NamedTuple

from mat_kernels.compiler.bits import set_bit
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.ops import any_lane, indices
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.grid import WORD, Grid, position
from mat_kernels.neighbours import (
    count_neighbours,
    is_enclosed,
    is_simple,
    neighbour,
    offset,
    ring_of,
)
from mat_kernels.program import Buffer, Program
from mat_kernels.worklist import new_worklist, run_worklist

#: Weakness has six bits.
STRONGEST, WEAKEST = 2, 63
#: Layer k of an order says whether a pixel is weaker than neighbour k. The rest follows from those.
_ORDER_LAYERS = 4
_EVEN_COLUMN = 0x55555555


class Masks(NamedTuple):
    thinned: Pointer
    #: The pixels that may go.
    eligible: Pointer
    order: Pointer
    #: Those that could go in this round, and those of them with three neighbours or more.
    removable: Pointer
    blunt: Pointer
    #: Those that could go now or later. An end or a link stays one, whatever goes beside it.
    unsettled: Pointer


@stage
def thinning_key(weakness: Value, y: Value, x: Value) -> Value:
    """A byte: the weakness, and then the parity, which differs between any two neighbours."""
    return (min(max(weakness, STRONGEST), WEAKEST) << 2) | ((y & 1) << 1) | (x & 1)


@stage(lanes=2 * WIDTH)
def compare_keys(i: Index, grid: Grid, keys: Pointer, order: Pointer) -> None:
    key = keys[i]
    for k in range(_ORDER_LAYERS):
        set_bit(layer(order, k, grid.words), i, key > keys[i + offset(k, grid.stride)])


@stage
def is_weaker(order: Pointer, w: Index, grid: Grid, k: int) -> Value:
    """Than neighbour k. It means something only where both pixels have keys."""
    if k < _ORDER_LAYERS:
        return layer(order, k, grid.words)[w]
    return ~neighbour(layer(order, k - _ORDER_LAYERS, grid.words), w, grid, k)


@stage
def find_removable(w: Index, turn: int, grid: Grid, masks: Masks) -> None:
    ring = ring_of(masks.thinned, w, grid)
    two, three = count_neighbours(ring)
    eligible = masks.thinned[w] & masks.eligible[w]
    removable = eligible & is_simple(ring) & two
    masks.removable[w] = removable
    masks.blunt[w] = removable & three
    masks.unsettled[w] = removable | (eligible & is_enclosed(ring))


@stage
def delete_weakest(w: Index, turn: int, grid: Grid, masks: Masks) -> tuple[Value, Value, Value]:
    """The tip of a two-pixel ridge goes after all others, or the ridge could be eaten from its end.

    Tips have just two neighbours. Among themselves they go by parity.
    """
    removable = masks.removable[w]
    if not any_lane(removable != 0):
        return removable, removable, masks.unsettled[w]
    blunt = masks.blunt[w]
    y, _ = position(grid, WORD * indices(w))
    even_row = (y & 1) - 1
    spared = removable & 0
    for k in range(8):
        spared |= neighbour(masks.blunt, w, grid, k) & ~(blunt & is_weaker(masks.order, w, grid, k))
    ring = ring_of(masks.removable, w, grid)
    beside = ring[0] | ring[4]
    above_or_below = ring[1] | ring[2] | ring[3] | ring[5] | ring[6] | ring[7]
    spared |= ~blunt & ((beside & _EVEN_COLUMN) | (above_or_below & even_row))
    deleted = removable & ~spared
    masks.thinned[w] &= ~deleted
    return deleted, deleted & 0, masks.unsettled[w]


@stage(atomics=True)
def thin_weakest_first(lane: Index, _: int, grid: Grid, worklist: Pointer, masks: Masks) -> None:
    run_worklist(lane, grid, worklist, find_removable, delete_weakest, masks)


def order_by_keys(program: Program, mask: Buffer, keys: Buffer) -> Buffer:
    """The order of a mask's pixels, from a plane with each one's `thinning_key`."""
    order = program.mask(_ORDER_LAYERS)
    program.for_each_point(compare_keys, mask, keys, order)
    return order


def thin_in_order(program: Program, mask: Buffer, eligible: Buffer, order: Buffer) -> None:
    """Thin a mask in place. `order` covers at least the pixels that are `eligible` to go."""
    masks = Masks(mask, eligible, order, program.mask(), program.mask(), program.mask())
    program.for_each_block(thin_weakest_first, 1, new_worklist(program), masks)
