"""The only ways in which the indices of one launch may share a place in memory.

Each takes (pointer, index, value), and returns the old int32. On the CPU they are plain loads and
stores, so a stage that uses one declares `@stage(atomics=True)`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from mat_kernels.compiler.lanes import INT, PointerType, convert, operation, targets_cuda
from mat_kernels.compiler.memory import address_of


def _atomic(instruction: str, combine: Callable[..., ir.Value]) -> Any:
    @operation
    def update(pointer: PointerType, index: Any, kind: Any) -> Any:
        def emit(builder: ir.IRBuilder, start: ir.Value, at: ir.Value, value: ir.Value) -> ir.Value:
            address = address_of(builder, start, at, index)
            value = convert(builder, value, kind, INT)
            if targets_cuda(builder):
                return builder.atomic_rmw(instruction, address, value, "monotonic")
            old = builder.load(address)
            builder.store(combine(builder, old, value), address)
            return old

        return INT, emit

    return update


def _extreme(symbol: str) -> Callable[..., ir.Value]:
    return lambda builder, a, b: builder.select(builder.icmp_signed(symbol, a, b), a, b)


atomic_add = _atomic("add", ir.IRBuilder.add)
atomic_and = _atomic("and", ir.IRBuilder.and_)
atomic_or = _atomic("or", ir.IRBuilder.or_)
atomic_min = _atomic("min", _extreme("<"))
atomic_max = _atomic("max", _extreme(">"))
