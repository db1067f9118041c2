"""Bit operations, and masks that hold a cell in a bit: cell i is bit i & 31 of the word i >> 5."""

from typing import Any

from llvmlite import ir
from numba import types

from mat_kernels.compiler.lanes import (
    BOOL,
    INT,
    INT32,
    INT64,
    IndexRange,
    PointerType,
    broadcast,
    call_llvm,
    llvm_type,
    number_type,
    operation,
    targets_cuda,
    width_of,
)
from mat_kernels.compiler.memory import GLOBAL_MEMORY, gather
from mat_kernels.compiler.ops import lanewise


@operation
def lowest_bit(value: Any) -> Any:
    """The place of the lowest set bit. There must be one."""
    return lanewise(types.int32, (value,), lambda b, x: call_llvm(b, "cttz", [x, BOOL(1)]))


@operation
def without_lowest(value: Any) -> Any:
    """The same bits but the lowest."""

    def emit(builder: ir.IRBuilder, bits: ir.Value) -> ir.Value:
        return builder.and_(bits, builder.add(bits, builder.not_(bits.type(None))))

    return lanewise(types.int32, (value,), emit)


@operation
def count_bits(value: Any) -> Any:
    return lanewise(types.int32, (value,), lambda builder, x: call_llvm(builder, "ctpop", [x]))


@operation
def funnel_shift(high: Any, low: Any, places: Any) -> Any:
    """The 32 bits that start `places & 31` into the low word, and run on into the high one."""
    return lanewise(types.int32, (high, low, places), lambda b, *x: call_llvm(b, "fshr", x))


def _reinterpret(dtype: types.Type, value: types.Type) -> Any:
    result = number_type(dtype, width_of(value))
    return result, lambda builder, bits: builder.bitcast(bits, llvm_type(result))


@operation
def float_bits(value: Any) -> Any:
    """A float32's bit pattern, as an integer."""
    return _reinterpret(types.int32, value)


@operation
def from_bits(value: Any) -> Any:
    """The float32 with an integer's bit pattern."""
    return _reinterpret(types.float32, value)


def _bytes_at(builder: ir.IRBuilder, mask: ir.Value, cell: ir.Value, kind: ir.Type) -> ir.Value:
    """The address of the byte that holds a cell, for a CPU that stores words lowest byte first."""
    start = builder.bitcast(mask, ir.IntType(8).as_pointer())
    return builder.bitcast(builder.gep(start, [builder.lshr(cell, INT64(3))]), kind.as_pointer())


def _word_and_place(builder: ir.IRBuilder, mask: ir.Value, cell: ir.Value) -> tuple[Any, Any]:
    word = builder.gep(mask, [builder.ashr(cell, INT32(5))], inbounds=True)
    return word, builder.and_(cell, INT32(31))


@operation
def bits_from(mask: PointerType, cell: Any) -> Any:
    """At least 25 cells of a mask from this one on, lowest bit first. Lanes gather."""
    result = number_type(types.int32, width_of(cell))

    def emit(builder: ir.IRBuilder, start: ir.Value, at: ir.Value) -> ir.Value:
        if targets_cuda(builder):  # it loads only whole words
            word, _ = _word_and_place(builder, start, at)
            low, high = builder.load(word), builder.load(builder.gep(word, [INT32(1)]))
            # NVVM spells LLVM's funnel shift out in seven instructions, unless by a constant.
            kind = ir.FunctionType(INT32, [INT32] * 3)
            shift = ir.InlineAsm(kind, "shf.r.wrap.b32 $0, $1, $2, $3;", "=r,r,r,r")
            return builder.call(shift, [low, high, at])
        three, seven = (broadcast(builder, INT32(n), width_of(cell)) for n in (3, 7))
        if width_of(cell) == 1:
            bits = builder.load(_bytes_at(builder, start, builder.zext(at, INT64), INT32), align=1)
        else:
            octets = builder.bitcast(start, ir.IntType(8).as_pointer())
            bits = gather(builder, octets, builder.lshr(at, three), INT32)
        return builder.lshr(bits, builder.and_(at, seven))

    return (result, emit) if cell == result else None


@operation
def is_set(mask: PointerType, index: Any) -> Any:
    """A cell's bit as a bool, for one index or a range."""
    result = number_type(types.boolean, width_of(index))

    def of_one(builder: ir.IRBuilder, start: ir.Value, cell: ir.Value) -> ir.Value:
        word, place = _word_and_place(builder, start, cell)
        return builder.trunc(builder.lshr(builder.load(word), place), BOOL)

    def of_range(builder: ir.IRBuilder, start: ir.Value, cell: ir.Value) -> ir.Value:
        bits = builder.load(_bytes_at(builder, start, cell, INT64), align=1)
        bits = builder.lshr(bits, builder.and_(cell, INT64(7)))
        return builder.bitcast(builder.trunc(bits, ir.IntType(index.width)), llvm_type(result))

    if isinstance(index, IndexRange):
        return result, of_range
    return (result, of_one) if index == INT else None


@operation
def set_bit(mask: PointerType, index: Any, flag: Any) -> Any:
    """Give a stage's own cell its bool, in a mask that was empty.

    Other cells share the word. GPU threads therefore set bits atomically, and CPU threads are
    never given parts of one word.
    """

    def of_one(builder: ir.IRBuilder, start: ir.Value, cell: ir.Value, value: ir.Value) -> None:
        word, place = _word_and_place(builder, start, cell)
        if targets_cuda(builder):
            # `red` returns nothing, and so also tells this from `atomics` in a kernel's PTX.
            word = builder.addrspacecast(word, INT32.as_pointer(GLOBAL_MEMORY))
            kind = ir.FunctionType(ir.VoidType(), [word.type, INT32])
            reduce = ir.InlineAsm(kind, "red.global.or.b32 [$0], $1;", "l,r", side_effect=True)
            with builder.if_then(value):
                builder.call(reduce, [word, builder.shl(INT32(1), place)])
        else:
            bit = builder.shl(builder.zext(value, INT32), place)
            builder.store(builder.or_(builder.load(word), bit), word)

    def of_range(builder: ir.IRBuilder, start: ir.Value, cell: ir.Value, value: ir.Value) -> None:
        bits = builder.bitcast(value, ir.IntType(index.width))
        builder.store(bits, _bytes_at(builder, start, cell, bits.type), align=1)

    if flag != number_type(types.boolean, width_of(index)):
        return None
    return types.void, of_range if isinstance(index, IndexRange) else of_one
