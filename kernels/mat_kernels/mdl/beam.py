"""The live starts of a dynamic programme along a sequence, C(j) = min C(i) + bits(i..j).

The state has a row for each field and a slot for each start, so one vectorised pass tries them all.
"""

import numpy as np

from mat_kernels.mdl.jit import inline, routine

#: The most starts alive at once; a power of two.
BEAM = 128
#: The rows that every search has: where a start is, the bits up to it, the bits up to the present
#: through it, and those of the piece that may really end here, negative for the second type.
START, BEFORE, BITS, CHOICE, OWN_ROWS = range(0, 5 * BEAM, BEAM)
NEVER = 1e15
WORST = 2**63 - 1
#: Bits for each unit of squared error, which settles ties.
TIE = 1e-4
PRUNE_EVERY = 8
#: A start this many bits behind the best has lost for good.
_HOPELESS = 64.0
#: The newest starts have had no time to show their worth.
_YOUNG = 32


@inline
def admit(state: np.ndarray, live: int, start: int, before: float) -> int:
    """Put a start in slot `live`, and give the slots to visit: whole vectors, for speed."""
    for field in range(OWN_ROWS, len(state), BEAM):
        state[field + live] = 0.0
    padded = (live + 8) & -8
    for s in range(live, padded):
        state[START + s], state[BEFORE + s] = start, before if s == live else NEVER
    return padded


@inline
def ranked(bits: float, slot: int) -> int:
    """Positive floats order as their bit patterns do, and an integer minimum vectorises."""
    return np.float64(bits).view(np.int64) & -BEAM | slot  # type: ignore[return-value]


@routine
def prune(state: np.ndarray, live: int, best: float) -> int:
    """Drop hopeless starts and, if the beam is full, the worse of each two older neighbours."""
    if live > BEAM - PRUNE_EVERY:
        for s in range(BITS + 1, BITS + live - _YOUNG, 2):
            state[s + (state[s] <= state[s + 1])] = np.inf
    kept = 0
    for s in range(live):
        if state[BITS + s] - best <= _HOPELESS:
            if kept < s:
                for field in range(0, len(state), BEAM):
                    state[field + kept] = state[field + s]
            kept += 1
    return kept
