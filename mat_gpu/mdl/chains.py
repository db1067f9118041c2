"""Lines and circular arcs along chains of points."""

import dataclasses
from typing import Any, ClassVar

import numpy as np

from mat_gpu.mdl.checks import point_list, positive
from mat_gpu.mdl.description import Description
from mat_gpu.mdl.model import Model
from mat_gpu.threads import run_threaded
from mat_kernels.mdl import chains as kernel
from mat_kernels.mdl.chain_search import LINE_BITS, STATE_SIZE

Point = tuple[float, float]
#: Points for one kernel call. A drawing is one call; a whole data set is shared among threads.
_CHUNK = 1 << 16
#: The chain may span this many precisions before its fourth moments lose too many digits.
_MOST_SPAN = 1e12


@dataclasses.dataclass(frozen=True)
class Line(Model):
    """A straight piece of a chain, over the points `first` to `last`, both included.

    On a closed chain of n points `last` may pass the end: take indices modulo n.
    """

    name: ClassVar[str] = "line"
    first: int
    last: int
    start: Point
    end: Point


@dataclasses.dataclass(frozen=True)
class Arc(Model):
    """A circular piece of a chain, with the same first four fields as a `Line`."""

    name: ClassVar[str] = "arc"
    first: int
    last: int
    start: Point
    end: Point
    centre: Point
    radius: float
    #: In radians, positive from the first axis toward the second; 2 pi for a whole circle.
    sweep: float


@dataclasses.dataclass(frozen=True, eq=False)
class ChainPieces:
    """The pieces of many chains, a row each, with the fields of `Arc`.

    A line has a sweep of 0, and NaN for its centre and radius.
    """

    #: Chain k has the rows from offsets[k] up to offsets[k + 1].
    offsets: np.ndarray
    #: Counted from the start of the piece's own chain.
    first: np.ndarray
    last: np.ndarray
    start: np.ndarray
    end: np.ndarray
    centre: np.ndarray
    radius: np.ndarray
    sweep: np.ndarray
    bits: np.ndarray
    #: Of the distances of its inner points.
    rms: np.ndarray

    def models(self, chain: int) -> tuple[Line | Arc, ...]:
        rows = slice(self.offsets[chain], self.offsets[chain + 1])
        fields = (getattr(self, field.name)[rows].tolist() for field in dataclasses.fields(Arc))
        return tuple(
            Arc(first, last, tuple(start), tuple(end), tuple(centre), radius, sweep)
            if sweep
            else Line(first, last, tuple(start), tuple(end))
            for first, last, start, end, centre, radius, sweep in zip(*fields, strict=True)
        )


def _checked_offsets(offsets: Any, count: int) -> np.ndarray:
    offsets = np.asarray(offsets)
    if not (
        offsets.ndim == 1
        and offsets.dtype.kind in "iu"
        and len(offsets)
        and (offsets[0], offsets[-1]) == (0, count)
        and (offsets[1:] >= offsets[:-1]).all()
    ):
        raise ValueError(f"offsets must be whole numbers that rise from 0 to {count}, the points")
    return offsets.astype(np.int64)


def describe_chains(
    points: Any, offsets: Any, precision: float = 1.5, closed: Any = False, *, arcs: bool = True
) -> ChainPieces:
    """`describe_chain` for many chains: chain k is points[offsets[k] : offsets[k + 1]].

    `closed` is one flag, or one for each chain. A chain of fewer than two points has no pieces.
    """
    points, precision = point_list(points, 2), positive("precision", precision)
    if not np.abs(points).max(initial=0) <= _MOST_SPAN * precision:
        raise ValueError(f"a chain's points must be finite, and within {_MOST_SPAN:g} precisions")
    offsets = _checked_offsets(offsets, len(points))
    count = len(offsets) - 1
    if np.shape(closed) not in ((), (count,)):
        raise ValueError(f"closed must be one flag or {count}, not of shape {np.shape(closed)}")
    closed = np.full(count, closed, bool)
    bounds = [0, *(np.flatnonzero(np.diff(offsets[:-1] // _CHUNK)) + 1), count]
    parts = [np.empty(0)] * (len(bounds) - 1)

    def describe(part: int) -> None:
        low, high = bounds[part : part + 2]
        own = offsets[low : high + 1]
        room = np.diff(own).max(initial=0) + 2
        work = np.zeros(STATE_SIZE), np.empty((room, 2)), np.empty(room)
        work += np.empty(room, np.int64), np.empty((room, 3))  # type: ignore[assignment]
        rows = np.empty((own[-1] - own[0], len(kernel.COLUMNS)))
        flags = closed[low:high]
        used = kernel.describe_chains(points, own, flags, precision, bool(arcs), work, rows)
        rows[:used, kernel.CHAIN] += low
        parts[part] = rows[:used].copy()

    run_threaded(describe, range(len(parts)))
    rows = np.concatenate(parts)
    chain, first, last = rows[:, : kernel.X0].astype(np.int64).T
    start, end, centre = (
        points[offsets[chain]] + precision * rows[:, column : column + 2]
        for column in (kernel.X0, kernel.X1, kernel.CX)
    )
    piece_offsets = np.searchsorted(chain, np.arange(count + 1))
    # To the last digit, so that chains which met at a junction still do.
    is_open = ~closed & (np.diff(piece_offsets) > 0)
    end[piece_offsets[1:][is_open] - 1] = points[offsets[1:][is_open] - 1]
    radius = np.hypot(*(start - centre).T)
    sweep, bits, rms = rows[:, kernel.SWEEP], rows[:, kernel.BITS], precision * rows[:, kernel.RMS]
    return ChainPieces(piece_offsets, first, last, start, end, centre, radius, sweep, bits, rms)


def describe_chain(
    points: Any, precision: float = 1.5, closed: bool = False, *, arcs: bool = True
) -> Description:
    """The shortest description of an (n, 2) chain by `Line`s and `Arc`s, in order along it.

    Each piece starts where the one before ends, an open chain keeps its own ends, and no point is
    farther than `precision` from its piece. The default suits chains of pixels.

    >>> corner = [(x, 0) for x in range(40)] + [(40, y) for y in range(40)]
    >>> [(piece.name, piece.first, piece.last) for piece in describe_chain(corner).models]
    [('line', 0, 40), ('line', 40, 79)]
    """
    points = point_list(points, 2)
    pieces = describe_chains(points, [0, len(points)], precision, closed, arcs=arcs)
    labels = np.full(len(points), -1, np.int32)
    for k, (first, last) in enumerate(zip(pieces.first, pieces.last, strict=True)):
        labels[np.arange(first, last + (not closed)) % len(points)] = k
    opening = LINE_BITS if len(points) == 1 or (len(points) and not closed) else 0
    bits, raw_bits = opening + float(pieces.bits.sum()), LINE_BITS * len(points)
    return Description(pieces.models(0), labels, bits, raw_bits, pieces.bits, pieces.rms, precision)
