"""The only ways in which indices of one step may write to the same place.

Each returns the old int32 value. On the CPU they compile to plain loads and stores, so a stage
that uses them is never shared among threads (see `cpu_team`).
"""

import operator
import threading
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from mat_kernels.compiler.stage import STAGE_OPTIONS, Buffer, stage

_simulator_lock = threading.Lock()


def _targets_cuda(builder: ir.IRBuilder) -> bool:
    return builder.module.triple.startswith("nvptx")


@intrinsic
def _on_cuda(typing_context: Any) -> Any:
    return types.boolean(), lambda context, builder, *_: ir.IntType(1)(_targets_cuda(builder))


def _concurrent() -> bool:
    """Whether other threads work on the same image; in plain Python, the simulator's do."""
    return True


@overload(_concurrent, jit_options=STAGE_OPTIONS)
def _compiled_concurrent() -> Callable:
    return lambda: _on_cuda()


def _atomic(instruction: str, combine: Callable[[int, int], int]) -> Callable[..., int]:
    def update(buffer: Buffer, index: int, value: int) -> int:
        with _simulator_lock:
            old = int(buffer[index])
            buffer[index] = combine(old, int(value))
        return old

    @intrinsic
    def read_modify_write(typing_context: Any, buffer: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
            if not _targets_cuda(builder):
                return ir.IntType(32)(0)
            address = builder.gep(args[0], [args[1]])
            return builder.atomic_rmw(instruction, address, args[2], "monotonic")

        return types.int32(buffer, types.int64, types.int32), emit

    @overload(update, jit_options=STAGE_OPTIONS, strict=False)
    def compiled(*args: Any) -> Callable:
        def implementation(buffer: Buffer, index: int, value: int) -> int:
            if _on_cuda():
                return read_modify_write(buffer, index, value)
            old = buffer[index]
            buffer[index] = combine(old, value)
            return old

        return implementation

    return update


atomic_add = _atomic("add", operator.add)
atomic_min = _atomic("min", min)
atomic_max = _atomic("max", max)

#: A list being filled: its storage, where it starts, and the array and place of its length.
Queue = tuple[Buffer, int, Buffer, int]


@stage
def push(queue: Queue, item: int, wanted: bool) -> None:
    """If wanted, append to a list whose order no result may depend on."""
    items, start, lengths, which = queue
    # Alone with its list, a thread may write past the end, which beats a mispredicted branch.
    if wanted or not _concurrent():
        items[start + atomic_add(lengths, which, wanted)] = item
