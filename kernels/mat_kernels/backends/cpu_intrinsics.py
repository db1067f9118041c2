"""Conversions that the CPU loops make before they call a stage."""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic

from mat_kernels.compiler.lanes import Run

#: With NUMBA_BOUNDSCHECK=1, stages get arrays and single indices, so every access is checked.
CHECKED = bool(config.BOUNDSCHECK)


@intrinsic
def as_pointers(typing_context: Any, values: Any) -> Any:
    """The same tuple with a bare pointer in place of each array."""

    def becomes_pointer(kind: Any) -> bool:
        return isinstance(kind, types.Array) and not CHECKED

    result = types.Tuple([types.CPointer(v.dtype) if becomes_pointer(v) else v for v in values])

    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        items = []
        for k, kind in enumerate(values):
            item = builder.extract_value(args[0], k)
            if becomes_pointer(kind):
                item = context.make_array(kind)(context, builder, item).data
            items.append(item)
        return context.make_tuple(builder, result, items)

    return result(values), emit


@intrinsic(prefer_literal=True)
def as_run(typing_context: Any, first: Any, width: Any) -> Any:
    """A run of a constant `width` from `first` on; for width 1, the integer itself."""
    result = Run(width.literal_value) if width.literal_value > 1 else types.int64
    return result(types.int64, width), lambda context, builder, sig, args: args[0]


@intrinsic
def as_bits(typing_context: Any, flags: Any) -> Any:
    """An integer whose bit k is lane k's flag."""

    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        bits = builder.bitcast(args[0], ir.IntType(getattr(flags, "width", 1)))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(flags), emit
