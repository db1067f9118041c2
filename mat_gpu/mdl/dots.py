"""Dots, and evenly spaced rows of dots (Fig. 2a of the paper)."""

import dataclasses
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from mat_gpu.mdl.checks import point_list, positive
from mat_gpu.mdl.description import Description
from mat_gpu.mdl.model import Model
from mat_gpu.mdl.selection import Candidate, raw_sample_bits, select

_NEIGHBOURS = 6
_COUNT_BITS = 8.0
#: The default precision, as a share of the usual gap between a dot and its nearest neighbour.
_PRECISION = 0.2


@dataclasses.dataclass(frozen=True)
class Dot(Model):
    """A single dot, which belongs to no row."""

    name: ClassVar[str] = "dot"
    position: tuple[float, float]


@dataclasses.dataclass(frozen=True)
class Row(Model):
    """A row of `count` dots, evenly spaced from `start` to `end`."""

    name: ClassVar[str] = "row"
    start: tuple[float, float]
    end: tuple[float, float]
    count: int

    def dots(self) -> np.ndarray:
        return np.linspace(self.start, self.end, self.count)


def _grow_rows(points: np.ndarray, tree: Any, tolerance: float) -> Iterator[np.ndarray]:
    """Each dot and each neighbour seed a row; all rows take their next dot together."""
    gaps, beside = tree.query(points, range(2, min(_NEIGHBOURS + 1, len(points)) + 1))
    members = np.column_stack([np.arange(len(points)).repeat(beside.shape[1]), beside.ravel()])
    members = members[gaps.ravel() > 2 * tolerance]
    # A seed in the middle of a row would only find a part of it again.
    before = 2 * points[members[:, 0]] - points[members[:, 1]]
    members = members[tree.query(before)[0] > tolerance / 2]
    total, moment = points[members].sum(axis=1), points[members[:, 1]]
    while len(members):
        n = members.shape[1]
        step = (moment - (n - 1) / 2 * total) / (n * (n * n - 1) / 12)
        miss, nearest = tree.query(total / n + (n + 1) / 2 * step)
        # A short row foretells its next dot less well.
        goes_on = (
            (miss <= tolerance * (1 + 2 / n)) & (nearest != members[:, -1]) & (n < len(points))
        )
        if n > 2:
            yield from members[~goes_on]
        members = np.column_stack([members, nearest])[goes_on]
        added = points[members[:, -1]]
        total, moment = total[goes_on] + added, moment[goes_on] + n * added


def _row(points: np.ndarray, members: np.ndarray, precision: float, bits: float) -> Candidate:
    own, places = points[members], np.linspace(-1, 1, len(members))
    middle, half = own.mean(axis=0), places @ (own - own[0]) / (places @ places)
    row = Row(tuple((middle - half).tolist()), tuple((middle + half).tolist()), len(members))
    variance = float(np.mean(((row.dots() - own) / precision) ** 2))
    count_bits = max(_COUNT_BITS, np.log2(len(members)))
    return Candidate(row, np.unique(members), variance, bits + count_bits, dimensions=2)


def describe_dots(points: Any, precision: float | None = None) -> Description:
    """The shortest description of (n, 2) points by `Row`s and then single `Dot`s.

    Points that are not finite are missing. By default the precision is a fifth of the usual gap.

    >>> describe_dots([(0, 0), (10, 5), (20, 10), (90, 0)], precision=1).counts()
    {'dot': 1, 'row': 1}
    """
    from scipy.spatial import KDTree

    given = point_list(points, 2)
    known = np.flatnonzero(np.isfinite(given).all(axis=1))
    points = given[known]
    tree = KDTree(points)
    if precision is None:
        gaps = tree.query(points, [2])[0]
        gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
        precision = _PRECISION * float(np.median(gaps)) if len(gaps) else 1.0
    precision = positive("precision", precision)
    dot_bits = 2 * raw_sample_bits(np.ptp(points, axis=0).max() if len(points) else 0, precision)
    # The order of the models need not be stored. Without this, chance would make rows in a crowd.
    unordered = float(np.clip(np.log2(max(len(points), 1) / 8), 0, dot_bits - 2))
    ends_bits, dot_bits = 2 * dot_bits - unordered, dot_bits - unordered
    rows = _grow_rows(points, tree, precision / 2) if len(points) > 2 else iter(())
    winners = select([_row(points, members, precision, ends_bits) for members in rows], dot_bits)
    labels = np.full(len(given), -1, np.int32)
    for label, winner in reversed(list(enumerate(winners))):
        labels[known[winner.region]] = label
    single = known[labels[known] < 0]
    labels[single] = len(winners) + np.arange(len(single))
    bits = np.array([winner.bits for winner in winners] + [dot_bits] * len(single))
    variances = np.array([2 * winner.variance for winner in winners] + [0.0] * len(single))
    models = *(w.model for w in winners), *(Dot((x, y)) for x, y in given[single].tolist())
    raw_bits, rms = dot_bits * len(points), np.sqrt(variances) * precision
    return Description(models, labels, float(bits.sum()), raw_bits, bits, rms, precision)
