"""Correlation with a group of orientations' folded filters, with the sums kept in registers.

For one pixel, as on a GPU, the code is a straight line with the weights as constants. For a run of
pixels it is short loops over tables, since a straight line outgrows a CPU's instruction cache.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from mat_kernels.compiler.lanes import FLOAT32, INT32, Lanes, Run, broadcast, vector_address
from mat_kernels.compiler.stage import STAGE_OPTIONS, Buffer, Index
from mat_kernels.edges.filter_bank import RADIUS, Kind, filters
from mat_kernels.edges.folding import GROUPS, TAPS, Folded, fold, tiers

_FUSED = ("contract",)
_INT64 = ir.IntType(64)
#: Sums that a CPU's registers hold at once; see `FILTER_WIDTH`.
_MOST_SUMS = 10


def _looped_row(builder: ir.IRBuilder, table: np.ndarray) -> Iterator[list[ir.Value]]:
    """Yields once, inside a loop over the rows of an int32 table."""
    module, columns = builder.module, table.shape[1]
    values = ir.Constant.literal_array([*map(INT32, table.ravel().tolist())])
    stored = cgutils.global_constant(builder, module.get_unique_name("taps"), values)
    with cgutils.for_range_slice(builder, *map(_INT64, (0, table.size, columns))) as (start, _):
        row = builder.gep(stored, [_INT64(0), start])
        yield [builder.load(builder.gep(row, [_INT64(k)])) for k in range(columns)]
        body = builder.block
    # Unrolled, the loops get interleaved and their sums spill.
    hints = ir.MDValue(module, [], name=str(len(module.metadata)))  # they must list themselves
    hints.operands = (hints, module.add_metadata(["llvm.loop.unroll.disable"]))
    body.terminator.set_metadata("llvm.loop", hints)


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
        if self.width and len(keys) > _MOST_SUMS:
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
                yield from ((used, row) for row in _looped_row(self.builder, table))
            else:
                yield used, [INT32(value) for value in table[0].tolist()]

    def _pixel(self, view: np.ndarray, *tap: ir.Value) -> ir.Value:
        builder = self.builder
        y, x = (builder.sext(value, _INT64) for value in tap)
        y, x = (
            builder.add(builder.mul(y, _INT64(a)), builder.mul(x, _INT64(b)))
            for a, b in view.tolist()
        )
        offset = builder.add(builder.mul(y, self.stride), x)
        return builder.load(vector_address(builder, self.centre, offset, self.number), align=4)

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


def _as_tuples(context: Any, builder: ir.IRBuilder, kind: Any, values: Any) -> ir.Value:
    if not isinstance(values, list):
        return values
    items = [_as_tuples(context, builder, kind.dtype, value) for value in values]
    return context.make_tuple(builder, kind, items)


def correlator(kind: Kind, group: tuple[int, ...]) -> Callable:
    """A function of (photo, i, stride) for stages: the sums by (orientation, segment, profile)."""

    def bank() -> np.ndarray:
        return np.stack([filters(kind, orientation) for orientation in group])

    def correlate(photo: Buffer, i: Index, stride: int) -> Any:
        starts = range(i - RADIUS * stride - RADIUS, i + RADIUS * stride, stride)
        patch = np.array([photo[start : start + 2 * RADIUS + 1] for start in starts])
        return np.tensordot(bank(), patch)

    @intrinsic
    def folded(typing_context: Any, photo: Any, i: Any, stride: Any) -> Any:
        weights = bank()
        result = number = Lanes(types.float32, i.width) if isinstance(i, Run) else types.float32
        for length in weights.shape[2::-1]:
            result = types.UniTuple(result, length)

        def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
            data, index, row_step = args
            if isinstance(photo, types.Array):
                data = context.make_array(photo)(context, builder, data).data
            centre = builder.gep(data, [index])
            patch = _Patch(builder, centre, row_step, getattr(number, "vector", FLOAT32))
            return _as_tuples(context, builder, result, _emit_sums(patch, weights, GROUPS[group]))

        return result(photo, i, types.int64), emit

    @overload(correlate, jit_options=STAGE_OPTIONS, strict=False, inline="always")
    def compiled(photo: Any, i: Any, stride: Any) -> Callable:
        return lambda photo, i, stride: folded(photo, i, stride)

    return correlate
