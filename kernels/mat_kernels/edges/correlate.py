"""Correlation with a group of orientations' folded filters, with the sums kept in registers.

For one pixel, as on a GPU, the code is a straight line with the weights as constants. For a run of
pixels it is short loops over tables, since a straight line outgrows a CPU's instruction cache.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from mat_kernels.compiler.lanes import (
    FLOAT32,
    INT32,
    INT64,
    PointerType,
    broadcast,
    llvm_type,
    number_type,
    operation,
    width_of,
)
from mat_kernels.compiler.operators import as_offset
from mat_kernels.edges.filter_bank import Kind, filters
from mat_kernels.edges.folding import GROUPS, TAPS, Folded, fold, tiers

_FUSED = ("contract",)
#: Sums that a CPU's registers hold at once; see `FILTER_WIDTH`.
_MAX_SUMS = 10


def _forbid_unrolling(module: ir.Module, back_edge: ir.Instruction) -> None:
    hints = ir.MDValue(module, [], name=str(len(module.metadata)))
    # LLVM wants a loop's hints to start with themselves, which keeps them apart from other loops'.
    hints.operands = (hints, module.add_metadata(["llvm.loop.unroll.disable"]))
    back_edge.set_metadata("llvm.loop", hints)


@contextlib.contextmanager
def _loop_over_rows(builder: ir.IRBuilder, table: np.ndarray) -> Iterator[list[ir.Value]]:
    """What is emitted inside runs for each row of an int32 table, and gets that row's values."""
    columns = table.shape[1]
    values = ir.Constant.literal_array([*map(INT32, table.ravel().tolist())])
    stored = cgutils.global_constant(builder, builder.module.get_unique_name("taps"), values)
    with cgutils.for_range_slice(builder, *map(INT64, (0, table.size, columns))) as (start, _):
        row = builder.gep(stored, [INT64(0), start])
        yield [builder.load(builder.gep(row, [INT64(k)])) for k in range(columns)]
        body = builder.block
    # Unrolled, the loops get interleaved and their sums spill.
    _forbid_unrolling(builder.module, body.terminator)


class _Patch:
    """Emits sums over the patch around `centre`, as `number`s: floats, or vectors of them."""

    def __init__(
        self, builder: ir.IRBuilder, centre: ir.Value, stride: ir.Value, number: ir.Type
    ) -> None:
        self.builder, self.centre, self.stride, self.number = builder, centre, stride, number
        self.width = getattr(number, "count", 0)

    def sums(self, folded: Folded) -> list[ir.Value]:
        """One for each filter."""
        keys = sorted(folded.parts, key=lambda key: key[0] & 1)
        if self.width and len(keys) > _MAX_SUMS:
            half = len(keys) // 2  # the parts that are even in the first mirror, then the odd ones
            parts = self._accumulate(folded, keys[:half]) | self._accumulate(folded, keys[half:])
        else:
            parts = self._accumulate(folded, keys)
        sums = []
        for origin, view, sign in folded.origins:
            own_parts = [parts.get((parity, origin)) for parity in range(len(folded.views))]
            total = self._signed_sum(own_parts, view)
            sums.append(total if sign > 0 else self._negated(total))
        return sums

    def _accumulate(self, folded: Folded, keys: list[tuple[int, int]]) -> dict:
        builder, weights = self.builder, np.array([folded.parts[key] for key in keys])
        totals = [cgutils.alloca_once_value(builder, self.number(None)) for _ in keys]
        for used, (y, x, *row) in self._taps(weights):
            pixels = [self._pixel(view, y, x) for view in folded.views]
            for k, bits in zip(used, row, strict=True):
                weight = builder.bitcast(bits, FLOAT32)
                weight = broadcast(builder, weight, self.width) if self.width else weight
                term = builder.fmul(self._signed_sum(pixels, keys[k][0]), weight, flags=_FUSED)
                builder.store(builder.fadd(builder.load(totals[k]), term, flags=_FUSED), totals[k])
        return dict(zip(keys, map(builder.load, totals), strict=True))

    def _taps(self, weights: np.ndarray) -> Iterator[tuple[np.ndarray, list[ir.Value]]]:
        """Which parts a tap adds to; and its dy, its dx and the bits of their weights."""
        alone = np.eye(TAPS.shape[1], dtype=bool)[weights.any(axis=0)]
        for taps in tiers(weights) if self.width else alone:
            used = np.flatnonzero(weights[:, taps].any(axis=1))
            table = np.concatenate([TAPS, weights[used].view(np.int32)])[:, taps].T
            if self.width:
                with _loop_over_rows(self.builder, table) as row:
                    yield used, row
            else:
                yield used, [INT32(value) for value in table[0].tolist()]

    def _pixel(self, view: np.ndarray, *tap: ir.Value) -> ir.Value:
        builder = self.builder
        y, x = (builder.sext(value, INT64) for value in tap)
        y, x = (
            builder.add(builder.mul(y, INT64(a)), builder.mul(x, INT64(b)))
            for a, b in view.tolist()
        )
        offset = builder.add(builder.mul(y, self.stride), x)
        address = builder.bitcast(builder.gep(self.centre, [offset]), self.number.as_pointer())
        return builder.load(address, align=4)

    def _negated(self, value: ir.Value) -> ir.Value:
        return self.builder.fsub(self.number(-0.0), value)  # NVVM has no fneg

    def _signed_sum(self, values: Sequence[Any], signs: int) -> Any:
        """Value k is negated for each bit that k shares with `signs`. None stands for 0.

        Summing in pairs gives different `signs` terms in common, which the compiler shares.
        """
        half = len(values) // 2
        if not half:
            return values[0]
        low, high = self._signed_sum(values[:half], signs), self._signed_sum(values[half:], signs)
        if high is None:
            return low
        high = self._negated(high) if signs & half else high
        return high if low is None else self.builder.fadd(low, high)


def _emit_sums(patch: _Patch, weights: np.ndarray, axis: tuple[int, int]) -> list:
    """By (orientation, segment, profile)."""
    along, across = axis, (axis[1], -axis[0])
    sums = np.empty(weights.shape[:3], object)
    # The outer segments hardly share a tap, so folding one onto the other would save nothing.
    for segments, normals in ([0], [across]), ([3], [across]), ([1, 2], [along, across]):
        folded = fold(weights[:, segments].reshape(-1, TAPS.shape[1]), normals)
        found = np.fromiter(patch.sums(folded), object)
        sums[:, segments] = found.reshape(len(weights), len(segments), -1)
    return sums.tolist()


def _as_tuples(builder: ir.IRBuilder, values: Any) -> ir.Value:
    if not isinstance(values, list):
        return values
    return cgutils.pack_array(builder, [_as_tuples(builder, value) for value in values])


def correlator(kind: Kind, group: tuple[int, ...]) -> Callable:
    """A function of (photo, i, stride) for stages: the sums by (orientation, segment, profile)."""

    def bank() -> np.ndarray:
        return np.stack([filters(kind, orientation) for orientation in group])

    @operation
    def correlate(photo: PointerType, i: Any, stride: Any) -> Any:
        weights = bank()
        result = number = number_type(types.float32, width_of(i))
        for length in weights.shape[2::-1]:
            result = types.UniTuple(result, length)

        def emit(builder: ir.IRBuilder, start: ir.Value, at: ir.Value, step: ir.Value) -> ir.Value:
            centre = builder.gep(start, [as_offset(builder, at, i)])
            patch = _Patch(builder, centre, as_offset(builder, step, stride), llvm_type(number))
            return _as_tuples(builder, _emit_sums(patch, weights, GROUPS[group]))

        return result, emit

    return correlate
