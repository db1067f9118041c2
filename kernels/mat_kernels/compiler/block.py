"""Stages whose lanes work together, and wait for each other.

`Program.for_each_block` calls a stage with `lane` for its index. On CUDA that is a thread's number
in a block of `THREADS`; on the CPU the whole block is one `IndexRange` of vector lanes. So a loop
over `range(0, count, block_size(lane))` that works on `start + lane` covers `count` items on both.

Every lane must make each call below, with the same arguments apart from its own values. Each back
end has its own form of those that are only declared here.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import overload

from mat_kernels.compiler.lanes import (
    INT,
    INT32,
    INT64,
    IndexRange,
    PointerType,
    operation,
    targets_cuda,
)
from mat_kernels.compiler.ops import indices, where
from mat_kernels.compiler.stage import STAGE_OPTIONS, Function, Index, Pointer, Value, stage

THREADS = 256
_SHARED_MEMORY = 3


@operation
def block_size(lane: Any) -> Any:
    size = lane.width if isinstance(lane, IndexRange) else THREADS
    return INT, lambda builder, _: INT32(size)


@operation
def by_device(lane: Any, on_cpu: types.IntegerLiteral, on_cuda: types.IntegerLiteral) -> Any:
    """One of two constants, such as sizes for a `block_array`."""
    chosen = on_cpu if isinstance(lane, IndexRange) else on_cuda
    if not isinstance(chosen, types.IntegerLiteral):
        return None
    return chosen, lambda builder, *_: INT64(chosen.literal_value)


@operation
def block_array(lane: Any, size: types.IntegerLiteral, dtype: types.NumberClass) -> Any:
    """An uninitialised array of a constant size, in a GPU's shared memory or on a CPU's stack."""
    pointer = PointerType(dtype.dtype)

    def emit(builder: ir.IRBuilder, *_: ir.Value) -> ir.Value:
        kind = ir.ArrayType(pointer.element, size.literal_value)
        if targets_cuda(builder):
            name = builder.module.get_unique_name("block_array")
            array = ir.GlobalVariable(builder.module, kind, name, _SHARED_MEMORY)
            array.linkage = "internal"
            array.initializer = kind(ir.Undefined)
            array.align = 16
            array = builder.addrspacecast(array, kind.as_pointer())
        else:
            with builder.goto_entry_block():
                array = builder.alloca(kind)
            array.align = 64
        return builder.bitcast(array, pointer.element.as_pointer())

    return (pointer, emit) if isinstance(size, types.IntegerLiteral) else None


def barrier(lane: Index) -> None:
    """Wait until every lane has come this far. What they wrote before can be read afterwards."""
    raise NotImplementedError("only stages can call this")


def block_scan(lane: Index, value: Value) -> tuple[Value, int]:
    """The sum of an integer over the lanes before this one, and over all. It is a barrier too."""
    raise NotImplementedError("only stages can call this")


def block_any(lane: Index, flag: Value) -> bool:
    """Whether a bool holds in any lane. It is a barrier too."""
    raise NotImplementedError("only stages can call this")


def append(lane: Index, lists: tuple, count: int, values: tuple, wanted: Value) -> int:
    """Add the wanted lanes' values to the ends of as many lists, and return their new length.

    What lanes read before the call is safe from it, and a barrier must come before the new items
    are read. The CPU may write junk into `WIDTH` places from the old end on.
    """
    raise NotImplementedError("only stages can call this")


def list_bits(lane: Index, words: Pointer, count: int, places: Pointer) -> int:
    """List the set bits of up to `THREADS` words, and return their number. It is a barrier too.

    The CPU reads on to a multiple of four words, and may write junk into eight more places.
    """
    raise NotImplementedError("only stages can call this")


def implements(declared: Callable, lane_type: type) -> Callable[[Function], Function]:
    """Make the decorated function a declared one's form for this type of `lane`."""

    def register(function: Function) -> Function:
        @overload(declared, jit_options=STAGE_OPTIONS, strict=False)
        def choose(*args: types.Type) -> Callable | None:
            return function if isinstance(args[0], lane_type) else None

        return function

    return register


@stage
def item(items: Pointer, start: int, k: Index, count: int) -> Value:
    """Item k of the `count` from `start` on. Spare lanes repeat the first, and so do no harm."""
    return where(indices(k) < count, items[start + k], items[start])


@stage
def block_sum(lane: Index, value: Value) -> int:
    return block_scan(lane, value)[1]
