"""Operations for stages, which take one number or lanes alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from mat_kernels.compiler import memory  # noqa: F401 (it defines indexing, and the operators)
from mat_kernels.compiler.lanes import (
    FLOAT32,
    INT,
    INT32,
    INT64,
    IndexRange,
    broadcast,
    call_llvm,
    common_type,
    convert,
    converting,
    llvm_type,
    number_type,
    operation,
    targets_cuda,
    width_of,
)
from mat_kernels.compiler.operators import as_offset

ZERO = np.float32(0)
HALF = np.float32(0.5)
ONE = np.float32(1)
TWO = np.float32(2)


def lanewise(dtype: types.Type, kinds: tuple, emit: Callable[..., ir.Value]) -> Any:
    """The definition of an operation whose operands and result all have one dtype."""
    result = number_type(dtype, width_of(*kinds))
    return result, converting(kinds, result, emit)


@operation
def where(condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, without a branch. The condition is a bool."""
    result = common_type(condition, a, b)

    def emit(builder: ir.IRBuilder, flags: ir.Value, x: ir.Value, y: ir.Value) -> ir.Value:
        return builder.select(flags, convert(builder, x, a, result), convert(builder, y, b, result))

    return result, emit


@operation
def to_float(value: Any) -> Any:
    return lanewise(types.float32, (value,), lambda builder, converted: converted)


@operation
def to_int(value: Any) -> Any:
    """An `INT` of a bool or of Numba's own integers; a float32 is rounded towards 0."""
    return lanewise(types.int32, (value,), lambda builder, converted: converted)


@operation
def to_int64(value: Any) -> Any:
    """Numba's own integer, for the rare product that needs it. An `INT` operand undoes this."""
    return types.int64, lambda builder, narrow: as_offset(builder, narrow, value)


@operation
def quotient(a: Any, b: Any) -> Any:
    """Of two integers that are not negative."""
    return lanewise(types.int32, (a, b), ir.IRBuilder.udiv)


@operation
def wrapping_multiply(a: Any, b: Any) -> Any:
    """The low 32 bits of the product, for hashes."""
    return lanewise(types.int32, (a, b), ir.IRBuilder.mul)


@operation
def sqrt(value: Any) -> Any:
    return lanewise(types.float32, (value,), lambda builder, x: call_llvm(builder, "sqrt", [x]))


@operation
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """Rounded once or twice, as the processor likes; so nothing exact may depend on it."""
    return lanewise(types.float32, (a, b, c), lambda builder, *x: call_llvm(builder, "fmuladd", x))


@operation
def saturate(value: Any) -> Any:
    """Clamp to [0, 1], where NaN gives 0. A GPU does this on the way out of a sum."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        if targets_cuda(builder):
            kind = ir.FunctionType(x.type, [x.type])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.nvvm.saturate.f")
            return builder.call(function, [x])
        zero, one = (broadcast(builder, FLOAT32(limit), width_of(value)) for limit in (0, 1))
        x = builder.select(builder.fcmp_ordered(">", x, zero), x, zero)
        return builder.select(builder.fcmp_ordered("<", x, one), x, one)

    return lanewise(types.float32, (value,), emit)


@operation
def index_range(first: Any, width: types.IntegerLiteral) -> Any:
    """A constant number of indices from `first` on; for a width of 1, the index itself."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    if width.literal_value == 1:
        return INT, lambda builder, value, _: convert(builder, value, first, INT)
    return IndexRange(width.literal_value), lambda builder, at, _: as_offset(builder, at, first)


def _first(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.trunc(value, INT32) if value.type == INT64 else value


@operation
def first(index: Any) -> Any:
    """The first index of a range."""
    return INT, _first


@operation
def indices(index: Any) -> Any:
    """An index as a number: each lane gets its own."""
    count = width_of(index)
    result = number_type(types.int32, count)

    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        firsts = broadcast(builder, _first(builder, value), count)
        return firsts if count == 1 else builder.add(firsts, llvm_type(result)(list(range(count))))

    return result, emit


@operation
def width(index: Any) -> Any:
    """The number of lanes."""
    return INT, lambda builder, _: INT32(width_of(index))


@operation
def least(value: Any) -> Any:
    """The smallest of the lanes' integers."""

    def emit(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
        if width_of(value) == 1:
            return convert(builder, lanes, value, INT)
        return call_llvm(builder, "vector.reduce.smin", [lanes], INT32)

    return INT, emit


@operation
def lane_bits(flags: Any) -> Any:
    """An integer whose bit k is lane k's bool."""

    def emit(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
        return builder.zext(builder.bitcast(lanes, ir.IntType(width_of(flags))), INT32)

    return INT, emit


@operation
def any_lane(flags: Any) -> Any:
    """Whether the bool holds in any lane, for an `if` or a `while`."""

    def emit(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
        bits = builder.bitcast(lanes, ir.IntType(width_of(flags)))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean, emit
