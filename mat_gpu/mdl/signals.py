"""`describe_signal`: constant and linear pieces, and any other `Shape`."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from mat_gpu.mdl.checks import real_array
from mat_gpu.mdl.description import Description, empty_description
from mat_gpu.mdl.growth import grow_shapes
from mat_gpu.mdl.model import Model
from mat_gpu.mdl.noise import middle_and_span, signal_noise
from mat_gpu.mdl.selection import Candidate, raw_sample_bits, select
from mat_gpu.mdl.task import Deadline, Search, Task, amended
from mat_kernels.mdl import signals as kernel
from mat_kernels.mdl.code import PARAMETER_BITS, residual_bits

#: Up to this length every sample is a possible cut at once.
_SHORT, _STRIDE = 2048, 8
#: A step of this many deviations of the noise is a possible cut wherever it falls.
_JUMP = 5.5
#: Noise below this share of the range comes from floating-point arithmetic.
_ROUNDING = 1e-7
#: Values are held within this many precisions, so that their squares stay finite in float32.
_MOST = 1e15


@dataclasses.dataclass(frozen=True)
class Constant(Model):
    """A flat piece of a signal: samples[start:stop] have this `level`."""

    name: ClassVar[str] = "constant"
    start: int
    stop: int
    level: float

    def values(self) -> np.ndarray:
        return np.full(self.stop - self.start, self.level)


@dataclasses.dataclass(frozen=True)
class Linear(Model):
    """A sloping piece of a signal: samples[start:stop] begin at `level` and rise by `slope`."""

    name: ClassVar[str] = "linear"
    start: int
    stop: int
    level: float
    slope: float

    def values(self) -> np.ndarray:
        return self.level + self.slope * np.arange(self.stop - self.start)


SIGNAL_MODELS = {"constant": Constant, "linear": Linear}


class _Signal:
    """The samples in precisions, with the lengths of their codes."""

    def __init__(self, samples: np.ndarray, known: np.ndarray, precision: float | None) -> None:
        self.offset, span = middle_and_span(known)
        self.noise, quantum = signal_noise(known)
        if self.noise <= _ROUNDING * max(span, abs(self.offset) / 1e6):
            self.noise = quantum = 0.0
        # Without noise, the signal is taken to have 256 levels.
        self.precision = (
            precision or max(self.noise, quantum) or span / 256 or abs(self.offset) or 1.0
        )
        self.samples = samples
        self.values = (samples - self.offset) / self.precision
        self.values.clip(-_MOST, _MOST, out=self.values)
        self.raw_bits = raw_sample_bits(span, self.precision)

    def pieces(self, searches: list[Search], free: np.ndarray | None = None) -> np.ndarray:
        """The kernel's rows for the best pieces, within the `free` samples."""
        count = len(self.values)
        allowed, shortest, longest = np.zeros(count, np.uint8), [1.0, 2.0], [float(count)] * 2
        for search in searches:
            kind = list(SIGNAL_MODELS).index(search.model)
            allowed |= (
                1 << kind if search.domain is None else search.mask((count,)) * np.uint8(1 << kind)
            )
            shortest[kind] = max(float(np.ceil(search.min_size)), shortest[kind])
            longest[kind] = min(float(np.floor(search.max_size)), longest[kind])
        if free is not None:
            allowed *= free
        bits = self.raw_bits, 2 * self.raw_bits + PARAMETER_BITS, self.raw_bits
        stride = _STRIDE if count > _SHORT and min(longest) > 4 * _STRIDE else 1
        jump = _JUMP * min(self.noise / self.precision, 1) + 1e-6
        code = kernel.Language(bits, tuple(shortest), tuple(longest), stride, jump)  # type: ignore[arg-type]
        state, cuts = np.zeros(kernel.STATE_SIZE), np.empty(count + 1, bool)
        back = np.empty(count + 1, np.int64)
        found = kernel.find_cuts(self.values, allowed, code, state, cuts, back)
        rows = np.empty((found, len(kernel.COLUMNS)))
        kernel.list_pieces(self.values, allowed, code, back, state, rows)
        return rows[(rows[:, kernel.KIND] != kernel.RAW) & (rows[:, kernel.COUNT] > 0)]

    def models(self, rows: np.ndarray) -> list[Model]:
        levels = (rows[:, kernel.LEVEL] * self.precision + self.offset).tolist()
        slopes = (rows[:, kernel.SLOPE] * self.precision).tolist()
        columns = rows[:, : kernel.LEVEL].astype(np.int64).T.tolist()
        return [
            Linear(start, stop, level, slope) if kind else Constant(start, stop, level)
            for kind, start, stop, level, slope in zip(*columns, levels, slopes, strict=True)
        ]

    def shapes(self, search: Search, deadline: Deadline) -> list[Candidate]:
        count, side = len(self.samples), 4 * search.model.parameters
        grid = np.column_stack([np.arange(count), self.samples, np.ones(count)])[None]
        allowed = (search.mask((count,)) & np.isfinite(self.samples))[None]
        seeds = (np.arange(start, start + side) for start in range(0, count, side))
        tolerance = max(3.5 * self.noise, self.precision)
        bits = PARAMETER_BITS * search.model.parameters
        return [
            Candidate(
                model, region, square / self.precision**2, bits, kernel.length_bits(len(region))
            )
            for model, region, square in grow_shapes(
                search.model, grid, allowed, seeds, tolerance, deadline
            )
            if search.admits(np.ptp(region) + 1)
        ]


def _with_shapes(
    signal: _Signal, rows: np.ndarray, shapes: list[Candidate]
) -> tuple[list[Candidate], np.ndarray]:
    """The shapes that win against the pieces, each with the samples nearest to it; and the rest."""
    pieces = []
    for row in rows:
        region = np.arange(row[kernel.FIRST], row[kernel.STOP], dtype=np.int32)
        region, variance = region[np.isfinite(signal.samples[region])], row[kernel.VARIANCE]
        fixed = row[kernel.PIECE_BITS] - residual_bits(len(region), variance)
        pieces.append(Candidate(None, region, variance, fixed))
    winners = select(shapes + pieces, signal.raw_bits)
    free, kept = np.ones(len(signal.samples), bool), []
    for winner in winners:
        region = np.arange(winner.region[0], winner.region[-1] + 1)
        region = region[free[region] & np.isfinite(signal.samples[region])]
        if not len(region) or not free[region[0] : region[-1]].all():
            continue
        if winner.model is not None and len(region) > winner.model.parameters:
            distances = winner.model.distance(np.column_stack([region, signal.samples[region]]))
            variance = float(np.mean(np.square(distances / signal.precision)))
            kept.append(dataclasses.replace(winner, region=region, variance=variance))
            free[region[0] : region[-1] + 1] = False
    return kept, free


def describe_signal(
    samples: Any,
    precision: float | None = None,
    *,
    models: Sequence[Any] | None = None,
    budget: float | None = None,
    task: Task | None = None,
) -> Description:
    """The shortest description of evenly spaced samples by pieces, in order.

    NaN and infinite samples are missing, and a piece may span them. By default the precision is
    the estimated noise. `models`, `precision` and `budget` are as in `Task`.

    >>> describe_signal([2.0] * 30 + [9.0] * 20).models
    (Constant(start=0, stop=30, level=2.0), Constant(start=30, stop=50, level=9.0))
    """
    task = amended(task, models=models, precision=precision, budget=budget)
    deadline, searches = Deadline(task.budget), task.searches(SIGNAL_MODELS, tuple(SIGNAL_MODELS))
    built_in = [search for search in searches if isinstance(search.model, str)]
    if len({search.model for search in built_in}) < len(built_in):
        raise ValueError("name each type of piece once; a domain may be any mask")
    samples = real_array("samples", samples)
    if samples.ndim == 0 or samples.size not in (0, max(samples.shape)):
        raise ValueError(f"samples must have shape (n,), not {samples.shape}")
    samples = known = samples.ravel()
    finite = np.isfinite(samples)
    if not finite.all():
        samples, known = np.where(finite, samples, np.nan), samples[finite]
    if not len(known):
        return empty_description(samples.shape, task.precision)

    signal = _Signal(samples, known, task.precision)
    winners: list[Candidate] = []
    rows = signal.pieces(built_in)
    shapes = [c for s in searches if s not in built_in for c in signal.shapes(s, deadline)]
    if shapes:
        winners, free = _with_shapes(signal, rows, shapes)
        rows = signal.pieces(built_in, free)
    found = signal.models(rows)
    table = rows[:, [kernel.FIRST, kernel.STOP, kernel.COUNT, kernel.VARIANCE, kernel.PIECE_BITS]]
    for w in winners:
        k = int(np.searchsorted(table[:, 0], w.region[0]))
        row = w.region[0], w.region[-1] + 1, len(w.region), w.variance, w.bits
        table = np.insert(table, k, row, axis=0)
        found.insert(k, w.model)
    _, _, counts, variances, bits = table.T
    # Runs alternate between the gap before a piece and the piece.
    runs = np.full(2 * len(found) + 1, -1, np.int32)
    runs[1::2] = np.arange(len(found))
    bounds = np.concatenate([[0], table[:, :2].ravel(), [len(samples)]]).astype(np.int64)
    labels = runs.repeat(bounds[1:] - bounds[:-1])
    gaps = bounds[3::2] - bounds[2::2]
    if len(known) < len(samples):
        labels[~finite] = -1
        gaps = np.diff(np.concatenate([[0], finite.cumsum()])[bounds[2:]])[::2]
    unexplained = (len(known) - counts.sum()) * signal.raw_bits
    return Description(
        models=tuple(found),
        labels=labels,
        bits=float(bits.sum() + unexplained + kernel.GAP_BITS * np.count_nonzero(gaps)),
        raw_bits=len(known) * signal.raw_bits,
        model_bits=bits,
        rms=np.sqrt(variances) * signal.precision,
        precision=signal.precision,
        noise=signal.noise,
        complete=not deadline.missed,
    )
