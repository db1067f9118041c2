"""Bit operations that are one instruction on every target, and that Numba does not offer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from mat_kernels.compiler.stage import STAGE_OPTIONS, Function


def _compiled_as(argument: types.Type, emit: Callable) -> Callable[[Function], Function]:
    @intrinsic
    def instruction(typing_context: Any, value: Any) -> Any:
        def widened(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
            return builder.zext(emit(builder, args[0]), ir.IntType(64))

        return types.int64(argument), widened

    def register(function: Function) -> Function:
        @overload(function, jit_options=STAGE_OPTIONS, strict=False)
        def compiled(value: Any) -> Callable:
            return lambda value: instruction(value)

        return function

    return register


@_compiled_as(types.int32, lambda builder, value: builder.cttz(value, ir.IntType(1)(0)))
def lowest_bit(value: int) -> int:
    """The place of the lowest set bit; 32 if there is none."""
    return (int(value) & -int(value)).bit_length() - 1 if value else 32


@_compiled_as(types.int32, lambda builder, value: builder.ctpop(value))
def count_bits(value: int) -> int:
    return (int(value) & 0xFFFFFFFF).bit_count()


@_compiled_as(types.float32, lambda builder, value: builder.bitcast(value, ir.IntType(32)))
def float_bits(value: float) -> int:
    """A float32's bit pattern, which sorts as the number does if that is not negative."""
    return int(np.float32(value).view(np.uint32))
