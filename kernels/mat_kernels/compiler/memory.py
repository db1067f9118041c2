"""Loads and stores through a stage's pointers.

Every integer loads as int32, and is cut to its array's size when stored. An `IndexRange` moves a
whole vector, and `Lanes` of indices gather or scatter.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mat_kernels.compiler.lanes import (
    BOOL,
    INT,
    INT32,
    INT64,
    IndexRange,
    Lanes,
    PointerType,
    broadcast,
    convert,
    extend,
    llvm_type,
    number_type,
    operation,
    resize_integer,
    targets_cuda,
    vector_of,
    width_of,
)
from mat_kernels.compiler.operators import as_offset

GLOBAL_MEMORY = 1


def _loaded_type(pointer: PointerType, index: types.Type) -> types.Type:
    dtype = types.float32 if pointer.dtype == types.float32 else types.int32
    return number_type(dtype, width_of(index))


def _widened(builder: ir.IRBuilder, stored: ir.Value, pointer: PointerType, index: Any) -> ir.Value:
    if pointer.dtype == types.float32:
        return stored
    wide = llvm_type(_loaded_type(pointer, index))
    return resize_integer(builder, stored, wide, pointer.dtype.signed)


def _narrowed(builder: ir.IRBuilder, value: ir.Value, *kinds: Any) -> ir.Value:
    pointer, index, kind = kinds
    value = convert(builder, value, kind, _loaded_type(pointer, index))
    if pointer.dtype == types.float32:
        return value
    return resize_integer(builder, value, vector_of(pointer.element, width_of(index)), False)


def address_of(builder: ir.IRBuilder, start: ir.Value, at: ir.Value, index: types.Type) -> ir.Value:
    """Of one element or, for a range, of a vector of them."""
    address = builder.gep(start, [as_offset(builder, at, index)], inbounds=True)
    return builder.bitcast(address, vector_of(start.type.pointee, width_of(index)).as_pointer())


def _lane_addresses(builder: ir.IRBuilder, start: ir.Value, at: ir.Value) -> ir.Value:
    addresses = builder.gep(start, [at], source_etype=start.type.pointee)
    addresses.type = ir.VectorType(ir.PointerType(), at.type.count)  # llvmlite expects a single one
    return addresses


def _call_masked(builder: ir.IRBuilder, name: str, address: Any, mask: Any, data: Any) -> ir.Value:
    """One of LLVM's masked loads or stores. A load takes the lanes that are off from `data`."""
    loads = name in ("load", "gather")
    args = [address, INT32(1), mask, data] if loads else [data, address, INT32(1), mask]
    kind = ir.FunctionType(data.type if loads else ir.VoidType(), [arg.type for arg in args])
    lanes = f"v{data.type.count}"
    addresses = f"{lanes}p0" if isinstance(address.type, ir.VectorType) else "p0"
    name = f"llvm.masked.{name}.{lanes}{data.type.element.intrinsic_name}.{addresses}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _all_lanes(width: int) -> ir.Value:
    return ir.VectorType(BOOL, width)([1] * width)


def gather(builder: ir.IRBuilder, start: ir.Value, at: ir.Value, element: ir.Type) -> ir.Value:
    """An `element` from each `start[at[lane]]`."""
    nothing = ir.VectorType(element, at.type.count)(None)
    addresses = _lane_addresses(builder, start, at)
    return _call_masked(builder, "gather", addresses, _all_lanes(at.type.count), nothing)


def _is_scattered(index: types.Type) -> bool:
    return isinstance(index, Lanes) and index.width > 1


def _load(pointer: PointerType, index: types.Type) -> Any:
    def emit(builder: ir.IRBuilder, start: ir.Value, at: ir.Value) -> ir.Value:
        if _is_scattered(index):
            stored = gather(builder, start, at, pointer.element)
        else:
            address = address_of(builder, start, at, index)
            stored = builder.load(address, align=pointer.dtype.bitwidth // 8)
        return _widened(builder, stored, pointer, index)

    return _loaded_type(pointer, index), emit


def _store(pointer: PointerType, index: types.Type, kind: types.Type) -> Any:
    def emit(builder: ir.IRBuilder, start: ir.Value, at: ir.Value, value: ir.Value) -> None:
        value = _narrowed(builder, value, pointer, index, kind)
        if _is_scattered(index):
            for lane in map(INT32, range(width_of(index))):
                address = builder.gep(start, [builder.extract_element(at, lane)])
                builder.store(builder.extract_element(value, lane), address)
        else:
            address = address_of(builder, start, at, index)
            builder.store(value, address, align=pointer.dtype.bitwidth // 8)

    return (types.void, emit) if width_of(kind) in (1, width_of(index)) else None


for _index in (Lanes, IndexRange, types.Integer):
    extend(operator.getitem, _load, (PointerType, _index))
    extend(operator.setitem, _store, (PointerType, _index, types.Type))


def _first_lanes(builder: ir.IRBuilder, count: ir.Value, width: int) -> ir.Value:
    numbers = vector_of(INT32, width)(list(range(width)))
    return builder.icmp_signed("<", numbers, broadcast(builder, count, width))


@operation
def load_first(pointer: PointerType, index: Any, count: Any) -> Any:
    """`pointer[index]` that touches only the first `count` lanes, at least one. The rest are 0."""
    result, load = _load(pointer, index)

    def emit(builder: ir.IRBuilder, start: ir.Value, at: ir.Value, lanes: ir.Value) -> ir.Value:
        if width_of(index) == 1:
            return load(builder, start, at)
        address = address_of(builder, start, at, index)
        mask = _first_lanes(builder, lanes, width_of(index))
        stored = _call_masked(builder, "load", address, mask, address.type.pointee(None))
        return _widened(builder, stored, pointer, index)

    return result, emit


@operation
def store_first(pointer: PointerType, index: Any, kind: Any, count: Any) -> Any:
    """`pointer[index] = value` for the first `count` lanes, at least one."""

    def emit(builder: ir.IRBuilder, *args: ir.Value) -> None:
        start, at, value, lanes = args
        if width_of(index) == 1:
            return _store(pointer, index, kind)[1](builder, start, at, value)
        address = address_of(builder, start, at, index)
        value = _narrowed(builder, value, pointer, index, kind)
        _call_masked(builder, "store", address, _first_lanes(builder, lanes, index.width), value)
        return None

    return types.void, emit


@operation
def layer(pointer: PointerType, number: Any, size: Any) -> Any:
    """The pointer `number * size` elements further on. That product may exceed 32 bits."""

    def emit(builder: ir.IRBuilder, start: ir.Value, k: ir.Value, step: ir.Value) -> ir.Value:
        offset = builder.mul(as_offset(builder, k, number), as_offset(builder, step, size))
        return builder.gep(start, [offset], inbounds=True)

    return pointer, emit


def pointer_to(builder: ir.IRBuilder, address: ir.Value, pointer: PointerType) -> ir.Value:
    """On a GPU the pointer is known to be to global memory, which has faster loads."""
    generic = pointer.element.as_pointer()
    if not targets_cuda(builder):
        return builder.inttoptr(address, generic)
    in_global = builder.inttoptr(address, pointer.element.as_pointer(GLOBAL_MEMORY))
    return builder.addrspacecast(in_global, generic)


@operation
def pointer_at(like: PointerType, low: Any, high: Any) -> Any:
    """A pointer of the same type as `like`, to the address with these two halves."""

    def emit(builder: ir.IRBuilder, _: ir.Value, *halves: ir.Value) -> ir.Value:
        low_bits, high_bits = (builder.zext(half, INT64) for half in halves)
        return pointer_to(builder, builder.or_(low_bits, builder.shl(high_bits, INT64(32))), like)

    return (like, emit) if low == high == INT else None
