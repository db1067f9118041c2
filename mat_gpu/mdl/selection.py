"""Selection: the set of candidates that saves the most bits. It knows no model type."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mat_kernels.mdl import selection as kernel
from mat_kernels.mdl.code import residual_bits, sample_bits

#: Groups of rivals up to this size are solved exactly.
EXACT_LIMIT = 24
#: Bits for each unit of variance, which settles ties.
_TIE = 1e-3
_LEAST_LEVELS = 256


def raw_sample_bits(span: float, precision: float) -> float:
    """For a value stored without a model: 8, or more if its range has over 256 precisions."""
    return math.log2(max(span / precision, _LEAST_LEVELS))


@dataclasses.dataclass(frozen=True, eq=False)
class Candidate:
    """A recovered model, as selection sees it."""

    model: Any
    #: The flat indices of its samples, each once.
    region: np.ndarray
    #: Their mean squared distance from it, in squared precisions.
    variance: float
    parameter_bits: float
    #: For saying which samples it has.
    domain_bits: float = 0.0
    #: The residuals that each sample has.
    dimensions: int = 1

    @property
    def bits(self) -> float:
        residuals = residual_bits(self.dimensions * len(self.region), self.variance)
        return self.parameter_bits + self.domain_bits + residuals

    def saving(self, raw_bits: float) -> float:
        return len(self.region) * raw_bits - self.bits


def overlaps(regions: Sequence[np.ndarray]) -> np.ndarray:
    """A row (i, j, shared samples) for each pair that shares any."""
    samples = np.concatenate(regions, dtype=np.int32)
    if samples.min(initial=0) < 0:
        raise ValueError("a region's indices cannot be negative")
    offsets = np.cumsum([0, *map(len, regions)])
    links, tally = np.empty((len(samples), 2), np.int32), np.zeros((2, len(regions)), np.int32)
    found = 32 * len(regions)
    while True:
        pairs, newest = np.empty((found, 3), np.int64), np.full(samples.max() + 1, -1, np.int32)
        found = kernel.count_overlaps(samples, offsets, newest, links, tally, pairs)
        if found <= len(pairs):
            return pairs[:found]


def maximise(
    gains: np.ndarray, pairs: np.ndarray, costs: np.ndarray, exact_limit: int = EXACT_LIMIT
) -> np.ndarray:
    """The choice, as bools, with the most gain less the costs of the (n, 2) pairs within it."""
    rows, columns = np.concatenate([pairs, pairs[:, ::-1]], dtype=np.int64).T
    order = np.argsort(rows, kind="stable")
    offsets = np.searchsorted(rows[order], np.arange(len(gains) + 1))
    matrix = offsets, columns[order], np.tile(costs, 2).astype(np.float64)[order]
    flags, lists = np.zeros((4, len(gains)), bool), np.empty((2, len(gains)), np.int64)
    kernel.choose(matrix, np.array(gains, np.float64), exact_limit, flags, lists)
    return flags[0]


def select(candidates: Sequence[Candidate], raw_bits: float) -> list[Candidate]:
    """Choose the candidates that together save the most bits.

    The winners come most saving first, where an unexplained sample costs `raw_bits`. Two winners'
    shared samples count once, for the one that codes them more cheaply. The order of the
    candidates does not matter.
    """
    ranked = [(c.saving(raw_bits) - _TIE * min(c.variance, 1), c) for c in candidates]
    ranked = [entry for entry in ranked if entry[0] > 0]
    if not ranked:
        return []
    ranked.sort(key=lambda entry: (-entry[0], entry[1].region[0], entry[1].region[-1]))
    gains, useful = zip(*ranked, strict=True)
    each = np.array([raw_bits - c.dimensions * sample_bits(c.variance) for c in useful])
    pairs = overlaps([c.region for c in useful])
    costs = pairs[:, 2] * each[pairs[:, :2]].min(axis=1)
    return [useful[k] for k in np.flatnonzero(maximise(np.array(gains), pairs[:, :2], costs))]
