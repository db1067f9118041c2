"""Operations that take one number or lanes alike.

Each is a plain function, which is what CUDA, the simulator and scalar CPU code run, plus the
vector instruction that does the same for lanes.
"""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, overload, type_callable

from mat_kernels.compiler.lanes import (
    INT32,
    Lanes,
    Run,
    broadcast,
    call_llvm,
    common_lanes,
    convert,
    integer_lanes,
)
from mat_kernels.compiler.stage import STAGE_OPTIONS, Function, Index, Value, stage

ZERO, HALF, ONE, TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)


def _with_lanes(result: Callable, emit: Callable) -> Callable[[Function], Function]:
    """Compile the decorated function for scalars, and `emit` for lanes or runs."""

    def has_lanes(args: Any) -> bool:
        return any(isinstance(arg, Lanes | Run) for arg in args)

    def register(function: Function) -> Function:
        @overload(function, jit_options=STAGE_OPTIONS, strict=False)
        def scalar(*args: Any) -> Callable | None:
            return None if has_lanes(args) else function

        @functools.wraps(function)
        def typer(*args: Any) -> Any:
            return result(*args) if has_lanes(args) else None

        type_callable(function)(lambda context: typer)
        others = [types.Any] * (len(inspect.signature(function).parameters) - 1)
        lower_builtin(function, Lanes, *others)(emit)
        lower_builtin(function, Run, *others)(emit)
        return function

    return register


def _emit_where(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    a, b = (convert(context, builder, args[k], sig.args[k], sig.return_type) for k in (1, 2))
    return builder.select(args[0], a, b)


def _emit_conversion(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    return convert(context, builder, args[0], sig.args[0], sig.return_type)


def _emit_indices(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    lanes = sig.return_type
    first = broadcast(builder, builder.trunc(args[0], INT32), lanes.width)
    return builder.add(first, ir.Constant(lanes.vector, list(range(lanes.width))))


def _emit_least(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    return builder.sext(call_llvm(builder, "vector.reduce.smin", args, INT32), ir.IntType(64))


def _emit_multiply_add(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    operands = zip(args, sig.args, strict=True)
    lanes = [convert(context, builder, *operand, sig.return_type) for operand in operands]
    return call_llvm(builder, "fmuladd", lanes)


def _floats(like: Any) -> Lanes:
    return Lanes(types.float32, like.width)


@_with_lanes(common_lanes, _emit_where)
def where(condition: Value, a: Value, b: Value) -> Value:
    return a if condition else b


@_with_lanes(integer_lanes, _emit_conversion)
def narrow(value: Value) -> Value:
    """An integer that fits 32 bits, as lanes always do. A GPU is far slower with 64."""
    return np.int32(value)


@_with_lanes(_floats, _emit_conversion)
def to_float(value: Value) -> Value:
    """An integer must fit 32 bits."""
    if isinstance(value, np.int64):
        return np.float32(narrow(value))
    return np.float32(value)


@_with_lanes(integer_lanes, _emit_conversion)
def to_int(value: Value) -> Value:
    """Truncate, or widen: the simulator would otherwise compute in an array's narrow type."""
    if isinstance(value, np.float32):
        return np.int64(narrow(value))
    return np.int64(value)


@stage
def quotient(a: int, b: int) -> int:
    """Of two 32-bit integers that are not negative. A GPU divides 64 bits by a long routine."""
    return to_int(np.uint32(a) // np.uint32(b))


@_with_lanes(_floats, lambda context, builder, sig, args: call_llvm(builder, "sqrt", args))
def sqrt(value: Value) -> Value:
    return np.float32(math.sqrt(value))


@_with_lanes(common_lanes, _emit_multiply_add)
def multiply_add(a: Value, b: Value, c: Value) -> Value:
    """Rounded once or twice, as the processor likes; so nothing exact may depend on it."""
    return a * b + c


@_with_lanes(integer_lanes, _emit_indices)
def indices(index: Index) -> Value:
    """The index as a number: each lane gets its own."""
    return index


@_with_lanes(lambda run: types.int64, lambda context, builder, sig, args: args[0])
def first(index: Index) -> int:
    return index


@_with_lanes(
    lambda run: types.int64, lambda context, builder, sig, args: ir.IntType(64)(sig.args[0].width)
)
def width(index: Index) -> int:
    return 1


@_with_lanes(lambda lanes: types.int64, _emit_least)
def least(value: Value) -> int:
    """The smallest of the lanes' integers."""
    return value
