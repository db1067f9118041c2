"""Correlation with one orientation's filters, compiled to straight-line code.

With the weights as constants, zeros cost nothing, each pixel is loaded once for all the filters
that use it, and the sums stay in registers, on the CPU and the GPU alike.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from mat_kernels.compiler.lanes import FLOAT32, Lanes, Run, vector_address
from mat_kernels.compiler.stage import STAGE_OPTIONS, Buffer, Index
from mat_kernels.edges.filter_bank import RADIUS, Kind, filters

_FUSED = ("contract",)
#: Mirrored through its centre, profile j of one segment is this sign times this profile of the
#: opposite segment.
_MIRRORED = {"edge": (-1, (0, 2, 1, 4, 3)), "line": (1, (1, 0, 3, 2))}


class _Sums:
    """Running weighted sums, one for each filter of a stack."""

    def __init__(self, builder: ir.IRBuilder, weights: np.ndarray) -> None:
        self.builder, self.weights = builder, weights
        self.totals: list[Any] = [None] * len(weights)

    def add(self, tap: tuple[int, int], value: ir.Value) -> None:
        for j, weight in enumerate(self.weights[:, tap[0], tap[1]].tolist()):
            if weight:
                term = self.builder.fmul(value, ir.Constant(value.type, weight), flags=_FUSED)
                total = self.totals[j]
                self.totals[j] = self.builder.fadd(total, term, flags=_FUSED) if total else term


def _taps(weights: np.ndarray) -> list[tuple[int, int]]:
    return [(y, x) for y, x in np.argwhere(weights.any(axis=0)).tolist()]


def _emit_direct(builder: ir.IRBuilder, load: Callable, weights: np.ndarray) -> list[ir.Value]:
    sums = _Sums(builder, weights)
    for tap in _taps(weights):
        sums.add(tap, load(*tap))
    return sums.totals


def _emit_folded(
    builder: ir.IRBuilder, load: Callable, weights: np.ndarray, kind: Kind
) -> tuple[list[ir.Value], list[ir.Value]]:
    """A segment and its mirror image, from even and odd parts: 40% fewer products."""
    mirrored = weights[:, ::-1, ::-1]
    even, odd = _Sums(builder, (weights + mirrored) / 2), _Sums(builder, (weights - mirrored) / 2)
    for y, x in _taps(np.abs(weights) + np.abs(mirrored)):
        if (y, x) == (RADIUS, RADIUS):
            even.add((y, x), load(y, x))
        elif (y, x) < (RADIUS, RADIUS):
            here, opposite = load(y, x), load(2 * RADIUS - y, 2 * RADIUS - x)
            even.add((y, x), builder.fadd(here, opposite))
            odd.add((y, x), builder.fsub(here, opposite))
    sign, partners = _MIRRORED[kind]
    parts = list(zip(even.totals, odd.totals, strict=True))
    return [builder.fadd(*part) for part in parts], [
        builder.fsub(*parts[j][::sign]) for j in partners
    ]


def correlator(kind: Kind, orientation: int) -> Callable:
    """A function of (photo, i, stride) for stages, giving the sums by (segment, profile)."""

    def correlate(photo: Buffer, i: Index, stride: int) -> Any:
        starts = range(i - RADIUS * stride - RADIUS, i + RADIUS * stride, stride)
        patch = np.array([photo[start : start + 2 * RADIUS + 1] for start in starts])
        return tuple(map(tuple, np.tensordot(filters(kind, orientation), patch)))

    @intrinsic
    def unrolled(typing_context: Any, photo: Any, i: Any, stride: Any) -> Any:
        weights = filters(kind, orientation)
        number = Lanes(types.float32, i.width) if isinstance(i, Run) else types.float32
        result = types.UniTuple(types.UniTuple(number, weights.shape[1]), 4)

        def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
            data, centre, row_step = args
            if isinstance(photo, types.Array):
                data = context.make_array(photo)(context, builder, data).data
            loaded = getattr(number, "vector", FLOAT32)

            def load(y: int, x: int) -> ir.Value:
                row = builder.add(centre, builder.mul(row_step, centre.type(y - RADIUS)))
                start = builder.gep(data, [row])
                address = vector_address(builder, start, centre.type(x - RADIUS), loaded)
                return builder.load(address, align=4)

            inner = _emit_folded(builder, load, weights[1], kind)
            first, last = (_emit_direct(builder, load, weights[segment]) for segment in (0, 3))
            rows = [context.make_tuple(builder, result.dtype, row) for row in (first, *inner, last)]
            return context.make_tuple(builder, result, rows)

        return result(photo, i, types.int64), emit

    @overload(correlate, jit_options=STAGE_OPTIONS, strict=False, inline="always")
    def compiled(photo: Any, i: Any, stride: Any) -> Callable:
        return lambda photo, i, stride: unrolled(photo, i, stride)

    return correlate
