"""Putting the parts of a drawing in order, by their scores or at random."""

import bisect
import itertools
from collections.abc import Callable

import numpy as np

from mat_gpu.contours.paths import offsets_of, run_indices

#: A random control exchanges patterns among this many contours, of lengths within this ratio.
_GROUP, _ALIKE = 8, 1.4
_MOST_ROUNDS = 16


def quantiles(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of the weight that lies below each value, with half of its equals'. NaN stays."""
    known, shares = ~np.isnan(values), np.full(len(values), np.nan)
    level = np.unique(values[known], return_inverse=True)[1]
    totals = np.bincount(level, weights[known])
    shares[known] = ((np.cumsum(totals) - totals / 2) / totals.sum())[level]
    return shares


def standings(scores: np.ndarray, weights: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """From 0 for the best to 1 for the worst. Parts without a score are spread evenly."""
    places = np.empty(len(scores))
    for group in (np.flatnonzero(np.isnan(scores)), np.flatnonzero(~np.isnan(scores))):
        order = group[np.lexsort((ties[group], -scores[group]))]
        places[order] = (np.cumsum(weights[order]) - weights[order] / 2) / weights[order].sum()
    return places


def fill(
    order: np.ndarray, sizes: np.ndarray, excess: Callable[[np.ndarray], float], slack: float
) -> np.ndarray:
    """A mask of the first items of the order, amended to bring its `excess` within `slack` of 0.

    `sizes` estimate what each item adds. Of those that fit, the nearest to the cut change sides.
    """

    def first(count: int) -> np.ndarray:
        return np.isin(np.arange(len(sizes)), order[:count])

    def amend(off: float, cut: int) -> tuple[float, np.ndarray]:
        chosen = first(cut)
        untried = order[np.argsort(np.abs(np.arange(len(order)) + 0.5 - cut), kind="stable")]
        for _ in range(_MOST_ROUNDS):
            heavy = untried[chosen[untried] == (off > 0)]
            fitting = heavy[sizes[heavy] <= abs(off) + slack]
            moved = fitting[np.cumsum(sizes[fitting]) <= abs(off) + slack]
            moved = moved if len(moved) else heavy[sizes[heavy] < 2 * abs(off)][:1]
            if abs(off) <= slack or not len(moved):
                break
            trial, untried = chosen.copy(), untried[~np.isin(untried, moved)]
            trial[moved] ^= True
            if abs(now := excess(trial)) < abs(off):
                chosen, off = trial, now
        return abs(off), chosen

    cut = bisect.bisect(range(len(order)), 0.0, key=lambda count: excess(first(count)))
    sides = sorted(((excess(first(k)), k) for k in (max(cut - 1, 0), cut)), key=lambda s: abs(s[0]))
    best = amend(*sides[0])
    return (best if best[0] <= slack else min(best, amend(*sides[1]), key=lambda r: r[0]))[1]


def _groups_by_length(lengths: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    order = np.lexsort((rng.random(len(lengths)), lengths))
    bounds = [0]
    while bounds[-1] < len(order):
        ahead = lengths[order[bounds[-1] :][:_GROUP]]
        bounds.append(bounds[-1] + int(np.count_nonzero(ahead <= _ALIKE * ahead[0])))
    return [order[start:stop] for start, stop in itertools.pairwise(bounds)]


def exchanged(
    places: np.ndarray,
    contour: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
    slide: bool = False,
) -> np.ndarray:
    """Each contour takes the pattern of standings of another of about its length.

    Any cut then leaves fragments as long as the real ones, on both sides, but in other places.
    With `slide`, patterns also move along their contours, so that ends do not stay ends.
    """
    offsets = offsets_of(np.diff(contour, prepend=-1) > 0)
    counts, donors = np.diff(offsets), np.arange(len(offsets) - 1)
    for group in _groups_by_length(np.add.reduceat(weights, offsets[:-1]), rng):
        ring = rng.permutation(group)
        donors[ring] = np.roll(ring, 1)
    own, k = run_indices(counts)
    along = (k + 0.5) / counts[own]
    along = np.where(rng.random(len(counts))[own] < 0.5, along, 1 - along)
    along = (along + slide * rng.random(len(counts))[own]) % 1
    taken = places[offsets[donors[own]] + (along * counts[donors[own]]).astype(int)]
    # Contours that have no like are laid end to end, and their patterns slide along that.
    alone = np.flatnonzero(donors[own] == own)
    if len(alone) > 1:
        taken[alone] = np.roll(taken[alone], rng.integers(len(alone) // 4, len(alone) * 3 // 4) + 1)
    return taken
