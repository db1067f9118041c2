"""Thinning in an order that the caller chooses.

Each round deletes every removable pixel that is weaker than all its removable neighbours. No two
neighbours go at once, so the topology is kept.
"""

import numpy as np

from mat_kernels.backends.base import Array, Backend, Points
from mat_kernels.compiler.atomics import Queue, atomic_max, push
from mat_kernels.compiler.lanes import BYTE_WIDTH
from mat_kernels.compiler.ops import indices, to_int, where
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.grid import Grid, pixel
from mat_kernels.neighbours import SIDES, is_end, is_junction, is_simple, neighbourhood, offset

#: Weakness has six bits, and the lowest two values are reserved.
STRONGEST, WEAKEST = 2, 63
# A pixel's bid to be deleted is none, "not while enclosed", the last of all, or its key.
_SETTLED, _ENCLOSED, _LAST = 0, 1, 4


@stage
def thinning_key(weakness: Value, y: int, x: Index) -> Value:
    """A byte: the weakness, and then the parity, which differs between any two neighbours."""
    return (min(max(weakness, STRONGEST), WEAKEST) << 2) | ((y & 1) << 1) | (indices(x) & 1)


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
def bid(i: Index, stride: int, mask: Buffer, keys: Buffer) -> Value:
    code, key = neighbourhood(mask, i, stride) & -to_int(mask[i]), to_int(keys[i])
    # The blunt tip of a two-pixel ridge bids last, or the ridge could be eaten from its end.
    offer = where(is_junction(code), key, _LAST | (key & 3))
    return where(is_removable(code), offer, to_int(is_enclosed(code)))


@stage
def outbids(i: Index, stride: int, bids: Buffer) -> Value:
    rival = max(to_int(bids[i + 1]), _ENCLOSED)
    for k in range(1, 8):
        rival = max(rival, to_int(bids[i + offset(k, stride)]))
    return to_int(bids[i]) > rival


@stage
def bid_everywhere(
    image: int, y: int, x: Index, grid: Grid, mask: Buffer, keys: Buffer, bids: Buffer
) -> None:
    i = pixel(grid, image, y, x)
    bids[i] = bid(i, grid.stride, mask, keys)


@stage
def delete_everywhere(image: int, y: int, x: Index, grid: Grid, mask: Buffer, bids: Buffer) -> None:
    i = pixel(grid, image, y, x)
    mask[i] = where(outbids(i, grid.stride, bids), 0, mask[i])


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
    bids[i] = bid(i, grid.stride, mask, keys)
    atomic_max(busy, image, (turn + 1) * (bids[i] > _ENCLOSED))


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
    mask[i] = mask[i] > outbids(i, grid.stride, bids)
    # A deleted pixel comes back once, to withdraw its bid.
    push(queue, i, (bids[i] != _SETTLED) & (busy[image] > turn))


def thin_in_order(backend: Backend, mask: Array, keys: Array, points: Points) -> None:
    """Thin the listed pixels of a working mask. `keys` holds each one's `thinning_key`."""
    bids = backend.zero_plane(np.uint8)
    busy = backend.zeros(backend.grid.images, np.int32)  # the last round with a bid, plus 1
    backend.converge(place_bid, delete_highest_bidder, points, mask, keys, bids, busy)


def thin_all(backend: Backend, mask: Array, keys: Array, sweeps: int = 0) -> None:
    """Thin a whole mask. The first rounds, while most pixels still bid, are faster as sweeps."""
    bids = backend.zero_plane(np.uint8) if sweeps else None
    for _ in range(sweeps):
        backend.pixels(bid_everywhere, mask, keys, bids, run=BYTE_WIDTH)
        backend.pixels(delete_everywhere, mask, bids, run=BYTE_WIDTH)
    thin_in_order(backend, mask, keys, backend.collect(is_unsettled, mask))
