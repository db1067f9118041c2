import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mat_gpu import mdl
from mat_gpu.mdl.selection import maximise, overlaps


def problem(seed, count):
    """Random intervals, and the saving of every subset of them, from the definition."""
    rng = np.random.default_rng(seed)
    candidates = [
        mdl.Candidate(k, np.arange(start, start + rng.integers(3, 40)), rng.uniform(0, 2), 40)
        for k, start in enumerate(rng.integers(0, 80, count))
    ]
    each = [8 - max(0, np.log2(np.sqrt(c.variance * 2 * np.pi * np.e))) for c in candidates]
    q = np.zeros((count, count))
    for (i, a), (j, b) in itertools.product(enumerate(candidates), repeat=2):
        q[i, j] = -len(set(a.region) & set(b.region)) * min(each[i], each[j]) / 2
        if i == j:
            q[i, i] = len(a.region) * each[i] - 40 - 8 * (each[i] < 8)
    choices = np.arange(2**count)[:, None] >> np.arange(count) & 1
    return candidates, q, ((choices @ q) * choices).sum(axis=1).max()


@given(st.integers(0, 10**6), st.integers(1, 12))
def test_selection_equals_exhaustive_enumeration(seed, count):
    candidates, q, best = problem(seed, count)
    chosen = [winner.model for winner in mdl.select(candidates, 8)]
    assert q[np.ix_(chosen, chosen)].sum() == pytest.approx(best, abs=0.02)


def test_the_search_for_large_groups_is_nearly_always_exact():
    shares = []
    for seed in range(200):
        _, q, best = problem(seed, 13)
        pairs = np.argwhere(np.triu(q, 1))
        chosen = maximise(q.diagonal(), pairs, -2 * q[tuple(pairs.T)], exact_limit=0)
        shares.append(chosen @ q @ chosen / best)
    assert min(shares) > 0.95 and np.mean(np.array(shares) > 1 - 1e-9) > 0.95


def test_many_small_models_can_beat_the_one_that_greed_takes_first():
    pieces = [mdl.Candidate(k, np.arange(4 * k, 4 * k + 4), 0, 16) for k in range(16)]
    level = mdl.Candidate("level", np.arange(64), 9, 16)
    assert mdl.select([level, *pieces], 8) == pieces
    gains = np.array([c.saving(8) for c in [level, *pieces]])
    pairs = np.c_[np.zeros(16, int), np.arange(1, 17)]
    chosen = maximise(gains, pairs, np.full(16, 4 * (8 - 3.632)), exact_limit=0)
    assert chosen.tolist() == [False] + [True] * 16


def test_overlaps_equal_set_intersections():
    rng = np.random.default_rng(0)
    regions = [rng.choice(60, rng.integers(1, 30), replace=False) for _ in range(120)]
    shared = {(i, j): len({*regions[i]} & {*regions[j]}) for i in range(120) for j in range(i)}
    found = {(i, j): count for i, j, count in overlaps(regions).tolist()}
    assert found == {pair: count for pair, count in shared.items() if count}


def test_nothing_is_selected_that_saves_nothing():
    assert mdl.select([], 8) == mdl.select([mdl.Candidate(None, np.arange(2), 0, 16)], 8) == []
