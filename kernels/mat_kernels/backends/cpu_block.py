"""What `compiler/block.py` declares, for a block that is the lanes of one vector."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from mat_kernels.compiler import block
from mat_kernels.compiler.bits import count_bits
from mat_kernels.compiler.lanes import (
    INT,
    INT32,
    INT64,
    WIDTH,
    IndexRange,
    Lanes,
    PointerType,
    call_llvm,
    llvm_type,
    operation,
)
from mat_kernels.compiler.ops import any_lane, index_range, indices, lane_bits, to_int
from mat_kernels.compiler.stage import Index, Pointer, Value, stage

_BYTES_ROOM = 4 * block.THREADS + 8
#: For each byte, the places of its set bits, and then those of the others.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SET_BITS_FIRST = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.uint8)


@operation
def _running_sums(lanes: Lanes) -> Any:
    def emit(builder: ir.IRBuilder, sums: ir.Value) -> ir.Value:
        for power in range((lanes.width - 1).bit_length()):
            # A pick beyond the first vector's lanes takes from the second, which is all zeros.
            picks = [k - 2**power if k >= 2**power else lanes.width for k in range(lanes.width)]
            shifted = builder.shuffle_vector(sums, sums.type(None), sums.type(picks))
            sums = builder.add(sums, shifted)
        return sums

    return lanes, emit


@operation
def _total(lanes: Lanes) -> Any:
    return INT, lambda builder, value: call_llvm(builder, "vector.reduce.add", [value], INT32)


@operation
def _compress(lanes: Lanes, wanted: Lanes) -> Any:
    """The wanted lanes, moved to the front."""

    def emit(builder: ir.IRBuilder, value: ir.Value, flags: ir.Value) -> ir.Value:
        args = [value, flags, value.type(ir.Undefined)]
        return call_llvm(builder, "experimental.vector.compress", args)

    return lanes, emit


@operation
def _places_of(byte: Any) -> Any:
    """Eight lanes, of which the first hold the places of the byte's set bits."""
    result = Lanes(types.int32, 8)

    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        rows = _SET_BITS_FIRST.view(np.int64).ravel().tolist()
        name = builder.module.get_unique_name("set_bits")
        table = cgutils.global_constant(
            builder, name, ir.Constant.literal_array([*map(INT64, rows)])
        )
        row = builder.load(builder.gep(table, [INT64(0), value]))
        places = builder.bitcast(row, ir.VectorType(ir.IntType(8), 8))
        return builder.zext(places, llvm_type(result))

    return result, emit


@operation
def _as_bytes(pointer: PointerType) -> Any:
    result = PointerType(types.uint8)
    return result, lambda builder, start: builder.bitcast(start, result.element.as_pointer())


@block.implements(block.barrier, IndexRange)
def _barrier(lane: Index) -> None:
    """Lanes are always in step."""


@block.implements(block.block_scan, IndexRange)
def _block_scan(lane: Index, value: Value) -> tuple[Value, int]:
    own = value + 0 * indices(lane)
    return _running_sums(own) - own, _total(own)


@block.implements(block.block_any, IndexRange)
def _block_any(lane: Index, flag: Value) -> bool:
    return any_lane(flag)


@block.implements(block.append, IndexRange)
def _append(lane: Index, lists: tuple, count: int, values: tuple, wanted: Value) -> int:
    for k in range(len(lists)):
        lists[k][count + lane] = _compress(values[k], wanted)
    return count + count_bits(lane_bits(wanted))


@stage
def _append_places(items: Pointer, count: int, byte: int, first: int) -> int:
    """Store eight candidates and keep the right number: there is no branch to mispredict."""
    items[index_range(count, 8)] = _places_of(byte) + first
    return count + count_bits(byte)


@block.implements(block.list_bits, IndexRange)
def _list_bits(lane: Index, words: Pointer, count: int, places: Pointer) -> int:
    """Most bytes of a mask are 0, so it lists the others first."""
    octets = _as_bytes(words)
    used = block.block_array(lane, _BYTES_ROOM, np.uint16)
    used_count = to_int(0)
    for k in range(0, 4 * count, WIDTH):
        flags = lane_bits(octets[k + lane] != 0)
        used_count = _append_places(used, used_count, flags & 255, k)
        used_count = _append_places(used, used_count, flags >> 8, k + 8)
    found = to_int(0)
    for k in range(used_count):
        found = _append_places(places, found, octets[used[k]], 8 * used[k])
    return found
