"""What `compiler/block.py` declares, for a block of CUDA threads."""

from typing import Any

import numpy as np
from numba import cuda, types

from mat_kernels.compiler import block
from mat_kernels.compiler.bits import count_bits, lowest_bit, without_lowest
from mat_kernels.compiler.lanes import INT, Lanes, operation
from mat_kernels.compiler.ops import to_int, where
from mat_kernels.compiler.stage import Index, Pointer, Value, stage

WARP = 32
_WARPS = block.THREADS // WARP
WHOLE_WARP = 0xFFFFFFFF


@operation
def _as_int32(value: Any) -> Any:
    """Numba's own type for the same bits, as its CUDA functions want it."""
    return (types.int32, lambda builder, bits: bits) if value == INT else None


@block.implements(block.barrier, Lanes)
def _barrier(lane: Index) -> None:
    cuda.syncthreads()


@stage
def _across_warps(lane: Index, own_warp: int) -> tuple[int, int]:
    """Sums of a number that each warp's last thread holds: over the earlier warps, and over all."""
    totals = block.block_array(lane, _WARPS, np.int32)
    cuda.syncthreads()  # the last call's totals may still be being read
    if lane & (WARP - 1) == WARP - 1:
        totals[lane >> 5] = own_warp
    cuda.syncthreads()
    before = total = to_int(0)
    for warp in range(_WARPS):
        before = where(warp == lane >> 5, total, before)
        total += totals[warp]
    return before, total


@block.implements(block.block_scan, Lanes)
def _block_scan(lane: Index, value: Value) -> tuple[Value, int]:
    running = to_int(value)
    for power in range(5):
        earlier = cuda.shfl_up_sync(WHOLE_WARP, _as_int32(running), 1 << power)
        running += where(lane & (WARP - 1) >= 1 << power, earlier, 0)
    before, total = _across_warps(lane, running)
    return before + running - value, total


@block.implements(block.block_any, Lanes)
def _block_any(lane: Index, flag: Value) -> bool:
    return cuda.syncthreads_or(_as_int32(to_int(flag))) != 0


@block.implements(block.append, Lanes)
def _append(lane: Index, lists: tuple, count: int, values: tuple, wanted: Value) -> int:
    votes = to_int(cuda.ballot_sync(WHOLE_WARP, wanted))
    before, total = _across_warps(lane, count_bits(votes))
    if wanted:
        place = count + before + count_bits(votes & ~(-1 << (lane & (WARP - 1))))
        for k in range(len(lists)):
            lists[k][place] = values[k]
    return count + total


@block.implements(block.list_bits, Lanes)
def _list_bits(lane: Index, words: Pointer, count: int, places: Pointer) -> int:
    bits = words[lane] if lane < count else to_int(0)
    place, total = block.block_scan(lane, count_bits(bits))
    while bits != 0:
        places[place] = 32 * lane + lowest_bit(bits)
        place += 1
        bits = without_lowest(bits)
    cuda.syncthreads()
    return total
