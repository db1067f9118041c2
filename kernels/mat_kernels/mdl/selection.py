"""Maximising m'Qm over choices m of candidates (eq. 6 of the paper, with overlap terms).

Q is a diagonal of gains and a sparse, symmetric matrix of costs, -2 Q[i, j], which are never
negative. `gain[i]` is kept as what candidate i adds to the others that are chosen.
"""

import numpy as np

from mat_kernels.mdl.jit import ZERO, inline, kernel, routine

#: Compressed rows: offsets, columns, costs.
Costs = tuple[np.ndarray, np.ndarray, np.ndarray]
_GAIN = 1e-6
_PASSES, _NEARBY = 6, 96


@kernel
def count_overlaps(
    samples: np.ndarray,
    offsets: np.ndarray,
    newest: np.ndarray,
    links: np.ndarray,
    tally: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Write (i, j, shared samples) for j < i while there is room, and give the number of pairs.

    `newest` starts at -1 and `tally` at 0. Each sample gets a linked list of its regions.
    """
    found = 0
    for i in range(len(offsets) - 1):
        met = 0
        for k in range(offsets[i], offsets[i + 1]):
            link = newest[samples[k]]
            links[k, 0], links[k, 1], newest[samples[k]] = link, i, k
            while link >= 0:
                link, j = links[link, 0], links[link, 1]
                if tally[0, j] == 0:
                    tally[1, met], met = j, met + 1
                tally[0, j] += 1
        for k in range(met):
            j = tally[1, k]
            if found < len(pairs):
                pairs[found, 0], pairs[found, 1], pairs[found, 2] = i, j, tally[0, j]
            tally[0, j], found = 0, found + 1
    return found


@routine
def _flip(i: int, costs: Costs, gain: np.ndarray, chosen: np.ndarray) -> float:
    sign = -1.0 if chosen[i] else 1.0
    chosen[i] = not chosen[i]
    for k in range(costs[0][i], costs[0][i + 1]):
        gain[costs[1][k]] -= sign * costs[2][k]
    return sign * gain[i]


@routine
def _climb(
    group: np.ndarray, held: int, costs: Costs, gain: np.ndarray, chosen: np.ndarray
) -> float:
    """Flip whichever gains most, apart from `held`, until none does."""
    total = 0.0
    while True:
        best, most = held, _GAIN
        for k in range(len(group)):
            i = group[k]
            change = -gain[i] if chosen[i] else gain[i]
            if change > most and i != held:
                best, most = i, change
        if best == held:
            return total
        total += _flip(best, costs, gain, chosen)


@inline
def _restore(
    group: np.ndarray, saved: np.ndarray, costs: Costs, gain: np.ndarray, chosen: np.ndarray
) -> None:
    for k in range(len(group)):
        if chosen[group[k]] != saved[k]:
            _flip(group[k], costs, gain, chosen)


@inline
def _nearby(held: int, costs: Costs, listed: np.ndarray, near: np.ndarray) -> int:
    """List a candidate, its rivals, theirs, and so on: whole rows, until there are `_NEARBY`."""
    near[0], listed[held], size, visited = held, True, 1, 0
    while visited < size < _NEARBY:
        i, visited = near[visited], visited + 1
        for k in range(costs[0][i], costs[0][i + 1]):
            if not listed[costs[1][k]]:
                near[size], listed[costs[1][k]], size = costs[1][k], True, size + 1
    for k in range(size):
        listed[near[k]] = False
    return size


@routine
def _improve(
    group: np.ndarray, costs: Costs, gain: np.ndarray, flags: np.ndarray, room: np.ndarray
) -> None:
    """Greedy; then ban each winner and impose each loser in turn, keeping what helps."""
    chosen, saved, gained = flags[0], flags[2], True
    for _ in range(_PASSES):
        _climb(group, ZERO - 1, costs, gain, chosen)
        if not gained:
            return
        gained = False
        for held in group:
            near = room[: _nearby(held, costs, flags[3], room)]
            for k in range(len(near)):
                saved[k] = chosen[near[k]]
            if _flip(held, costs, gain, chosen) + _climb(near, held, costs, gain, chosen) > _GAIN:
                gained = True
            else:
                _restore(near, saved, costs, gain, chosen)


@routine
def _enumerate(
    group: np.ndarray, costs: Costs, gain: np.ndarray, chosen: np.ndarray, saved: np.ndarray
) -> None:
    """Branch and bound: gains only fall as more are chosen, so their sum bounds a branch."""
    total, best, depth = 0.0, -1.0, 0
    while depth >= 0:
        bound = total
        for k in range(depth, len(group)):
            bound += max(gain[group[k]], 0.0)
        if bound > best + _GAIN:
            if depth < len(group):
                if gain[group[depth]] > 0:
                    total += _flip(group[depth], costs, gain, chosen)
                depth += 1
                continue
            best = total
            for k in range(len(group)):
                saved[k] = chosen[group[k]]
        depth -= 1
        while depth >= 0 and not chosen[group[depth]]:
            depth -= 1
        if depth >= 0:
            total += _flip(group[depth], costs, gain, chosen)
            depth += 1
    _restore(group, saved, costs, gain, chosen)


@kernel
def choose(
    costs: Costs,
    gain: np.ndarray,
    exact_limit: int,
    flags: np.ndarray,
    lists: np.ndarray,
) -> None:
    """Set flags[0] to the choice. `flags` has four rows and starts out False; `lists` has two."""
    chosen, done, saved, group = flags[0], flags[1], flags[2], lists[0]
    offsets, columns, values = costs
    # Settle those that lose whatever else is chosen, or win whatever else is chosen.
    settling = True
    while settling:
        settling = False
        for i in range(len(gain)):
            if not done[i]:
                worst = gain[i]
                for k in range(offsets[i], offsets[i + 1]):
                    worst -= 0.0 if done[columns[k]] else values[k]
                if worst > 0:
                    _flip(i, costs, gain, chosen)
                if worst > 0 or gain[i] <= 0:
                    done[i] = settling = True
    for root in range(len(gain)):
        if done[root]:
            continue
        group[0], done[root], size, visited = root, True, 1, 0
        while visited < size:
            i, visited = group[visited], visited + 1
            for k in range(offsets[i], offsets[i + 1]):
                if not done[columns[k]]:
                    group[size], done[columns[k]], size = columns[k], True, size + 1
        if size <= exact_limit:
            _enumerate(group[:size], costs, gain, chosen, saved)
        else:
            _improve(group[:size], costs, gain, flags, lists[1])
