"""Thinning in an order that the caller chooses.

Each round deletes every removable pixel that is weaker than all its removable neighbours. No two
neighbours go at once, so the topology is kept.
"""

import numpy as np

from mat_kernels.backends.base import Array, Backend, Points
from mat_kernels.compiler.atomics import Queue, atomic_max, push
from mat_kernels.compiler.ops import to_int
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.grid import Grid, position
from mat_kernels.neighbours import SIDES, is_end, is_junction, is_simple, neighbourhood, offset

#: Weakness lies in 1..WEAKEST.
WEAKEST = (1 << 12) - 1
# A bid to be deleted packs (round, weakness, parity), so a stale one loses to any new one.
_ROUND_SHIFT = 15
_ENCLOSED = -1


@stage
def with_parity(weakness: int, grid: Grid, image: int, i: int) -> int:
    """Append a tie key that differs between any two neighbours."""
    y, x = position(grid, image, i)
    return (min(max(weakness, 1), WEAKEST) << 2) | ((y & 1) << 1) | (x & 1)


@stage
def is_removable(code: Value) -> Value:
    return is_simple(code) & (is_end(code) ^ True)


@stage
def is_enclosed(code: Value) -> Value:
    return (code & SIDES) == SIDES


@stage
def is_unsettled(i: Index, grid: Grid, mask: Buffer) -> Value:
    """Ends and links stay what they are; only removable and enclosed pixels can still go."""
    code = neighbourhood(mask, i, grid.stride)
    return (mask[i] != 0) & (is_removable(code) | is_enclosed(code))


@stage
def place_bid(
    image: int,
    i: int,
    turn: int,
    grid: Grid,
    mask: Buffer,
    keys: Buffer,
    bids: Buffer,
    busy: Buffer,
) -> None:
    code = neighbourhood(mask, i, grid.stride)
    removable = is_removable(code)
    # The tip of a two-pixel ridge bids last, or the ridge could be eaten away from its end.
    blunt_tip = not is_junction(code)
    key = to_int(keys[i])
    bid = ((turn + 1) << _ROUND_SHIFT) | (key & 3 if blunt_tip else key)
    bids[i] = bid * removable + _ENCLOSED * is_enclosed(code)
    atomic_max(busy, image, (turn + 1) * removable)


@stage
def delete_highest_bidder(
    image: int,
    i: int,
    turn: int,
    queue: Queue,
    grid: Grid,
    mask: Buffer,
    keys: Buffer,
    bids: Buffer,
    busy: Buffer,
) -> None:
    rival = np.int32(0)
    for k in range(8):
        rival = max(rival, bids[i + offset(k, grid.stride)])
    wins = bids[i] > rival
    mask[i] = not wins
    push(queue, i, (bids[i] != 0) & (not wins) & (busy[image] > turn))


def thin_in_order(backend: Backend, mask: Array, keys: Array, points: Points) -> None:
    """Thin the listed pixels of a working mask. `keys` holds `with_parity` of each one."""
    bids = backend.zero_plane(np.int32)
    busy = backend.zeros(backend.grid.images, np.int32)  # the last round with a bid, plus 1
    backend.converge(place_bid, delete_highest_bidder, points, mask, keys, bids, busy)
