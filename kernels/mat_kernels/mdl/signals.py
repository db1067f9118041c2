"""Dynamic programming over a signal: constant pieces, linear pieces and unexplained samples.

Values are in precisions, and NaN where missing. A long signal is searched twice: with cuts on a
grid and at its jumps, then with every cut near those that won.
"""

from typing import NamedTuple

import numpy as np

from mat_kernels.mdl import beam
from mat_kernels.mdl.beam import BEAM, BEFORE, BITS, CHOICE, NEVER, OWN_ROWS, START, TIE
from mat_kernels.mdl.code import residual_bits
from mat_kernels.mdl.jit import ZERO, inline, kernel, routine
from mat_kernels.mdl.powers import log2

CONSTANT, LINEAR, RAW = range(3)
STATE_SIZE = OWN_ROWS + 6 * BEAM
_N, _T, _Y, _TT, _TY, _YY = range(OWN_ROWS, STATE_SIZE, BEAM)
#: A row of the output; LEVEL is the value at FIRST.
COLUMNS = KIND, FIRST, STOP, LEVEL, SLOPE, COUNT, VARIANCE, PIECE_BITS = range(8)
#: For saying that unexplained samples follow a piece.
GAP_BITS = 8.0
#: Cuts within this many bits of each other tie, and the one of least squared error is taken.
_SAME_BITS = 2.0
_SLIDE = 24
#: Count, mean time, mean value, and the three central sums of products.
Moments = tuple[float, float, float, float, float, float]


class Language(NamedTuple):
    #: For each kind: the bits of its parameters (of a sample, for RAW), and its range of lengths.
    bits: tuple[float, float, float]
    shortest: tuple[float, float]
    longest: tuple[float, float]
    #: The grid's step, and the least jump that is a possible cut off the grid.
    stride: int
    jump: float


@inline
def length_bits(length: float) -> float:
    """For where a piece ends: 8 bits, as in the paper, unless it is longer than they can say."""
    return float(log2(max(length, 256.0)))


@inline
def _joined(a: Moments, b: Moments) -> Moments:
    """Chan's update, which loses no digits however far the signal wanders."""
    share = b[0] / max(a[0] + b[0], 1.0)
    dt, dy, both = b[1] - a[1], b[2] - a[2], a[0] * share
    sums = a[3] + b[3] + dt * dt * both, a[4] + b[4] + dt * dy * both, a[5] + b[5] + dy * dy * both
    return a[0] + b[0], a[1] + dt * share, a[2] + dy * share, sums[0], sums[1], sums[2]


@routine
def _moments(values: np.ndarray, first: int, stop: int) -> Moments:
    own, origin = values[first:stop], 0.0
    for k in range(len(own)):
        if own[k] == own[k]:
            origin = own[k]
            break
    n = t = y = tt = ty = yy = 0.0
    for k in range(len(own)):
        known = own[k] == own[k]
        u, v = float(k) if known else 0.0, own[k] - origin if known else 0.0
        n, t, y, tt, ty, yy = n + known, t + u, y + v, tt + u * u, ty + u * v, yy + v * v
    mt, my = t / max(n, 1.0), y / max(n, 1.0)
    return n, first + mt, origin + my, tt - t * mt, ty - t * my, yy - y * my


@inline
def _squares(m: Moments, linear: bool) -> float:
    return max(m[5] - m[4] * m[4] / (m[3] + 1e-9) if linear else m[5], 0.0)


@inline
def _coded(m: Moments, linear: bool) -> float:
    squares = _squares(m, linear)
    return residual_bits(m[0], squares / max(m[0], 1.0)) + TIE * min(squares, m[0])


@routine
def _search(
    values: np.ndarray,
    allowed: np.ndarray,
    cuts: np.ndarray,
    code: Language,
    state: np.ndarray,
    back: np.ndarray,
) -> None:
    """back[j] becomes 4 * the cut before j + the kind between them."""
    live, before, first, flat_from, slope_from = ZERO, 0.0, ZERO, 0, 0
    steps, kinds, raw, raw_from = 0, 3, 0.0, ZERO
    for j in range(1, len(cuts)):
        kinds &= allowed[j - 1]
        if not cuts[j]:
            continue
        block = _moments(values, first, j)
        flat_from, slope_from = flat_from if kinds & 1 else j, slope_from if kinds & 2 else j
        flat_from = max(flat_from, int(j - code.longest[0]))
        slope_from = max(slope_from, int(j - code.longest[1]))
        best = beam.WORST
        for s in range(beam.admit(state, live, first, before)):
            own = state[_N + s], state[_T + s], state[_Y + s]
            m = _joined((*own, state[_TT + s], state[_TY + s], state[_YY + s]), block)
            state[_N + s], state[_T + s], state[_Y + s] = m[0], m[1], m[2]
            state[_TT + s], state[_TY + s], state[_YY + s] = m[3], m[4], m[5]
            start = state[START + s]
            base = state[BEFORE + s] + length_bits(j - start)
            flat = base + code.bits[CONSTANT] + _coded(m, False) if start >= flat_from else NEVER
            slope = base + code.bits[LINEAR] + _coded(m, True) if start >= slope_from else NEVER
            state[BITS + s] = min(flat, slope)
            flat = flat if j - start >= code.shortest[0] else NEVER
            slope = slope if j - start >= code.shortest[1] else NEVER
            state[CHOICE + s] = -slope if slope < flat else flat
            best = min(best, beam.ranked(min(flat, slope), s))
        s = best & (BEAM - 1)
        if before + GAP_BITS < raw:
            raw, raw_from = before + GAP_BITS, first
        raw += block[0] * code.bits[RAW]
        before, back[j] = raw, 4 * raw_from + RAW
        if abs(state[CHOICE + s]) < before:
            before = abs(state[CHOICE + s])
            back[j] = 4 * int(state[START + s]) + (state[CHOICE + s] < 0)
        live, steps, first, kinds = live + 1, steps + 1, j, 3
        if steps % beam.PRUNE_EVERY == 0:
            live = beam.prune(state, live, before)


@routine
def _settle(
    values: np.ndarray,
    allowed: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    code: Language,
    tails: np.ndarray,
) -> None:
    """Slide the cut between two pieces to the place of least squared error, if its bits tie."""
    first, cut, stop = int(left[FIRST]), int(left[STOP]), int(right[STOP])
    one, other = int(left[KIND]), int(right[KIND])
    least = max(first + code.shortest[one], stop - code.longest[other], cut - _SLIDE)
    most = min(stop - code.shortest[other], first + code.longest[one], cut + _SLIDE)
    low = high = cut
    while low > least and allowed[low - 1] >> other & 1:
        low -= 1
    while high < most and allowed[high] >> one & 1:
        high += 1
    m = _moments(values, high, stop)
    for k in range(high, low - 1, -1):
        tails[k - low] = _squares(m, other == LINEAR)
        if values[k - 1] == values[k - 1]:
            m = _joined(m, (1.0, k - 1.0, values[k - 1], 0.0, 0.0, 0.0))
    m = _moments(values, first, low)
    best, squares = cut, np.inf
    for k in range(low, high + 1):
        here = (_squares(m, one == LINEAR) + tails[k - low]) * (1 - 1e-9 * (k == cut))
        if here < squares or (here == squares and k == cut):
            best, squares = k, here
        if values[k] == values[k]:
            m = _joined(m, (1.0, float(k), values[k], 0.0, 0.0, 0.0))
    loss = 0.0
    for k, sign in ((best, 1), (cut, -1)):
        if best != cut:
            loss += sign * _coded(_moments(values, first, k), one == LINEAR)
            loss += sign * _coded(_moments(values, k, stop), other == LINEAR)
    if loss <= _SAME_BITS:
        left[STOP] = right[FIRST] = best


@kernel
def find_cuts(
    values: np.ndarray,
    allowed: np.ndarray,
    code: Language,
    state: np.ndarray,
    cuts: np.ndarray,
    back: np.ndarray,
) -> int:
    """Fill `back` and count the pieces. Bit k of `allowed` says if kind k may take a sample."""
    n, pieces = len(values), 0
    for j in range(1, n):
        cuts[j] = (abs(values[j] - values[j - 1]) > code.jump) | (allowed[j] != allowed[j - 1])
    for j in range(0, n, code.stride):
        cuts[j] = True
    for _ in range(2 if code.stride > 1 else 1):
        cuts[n] = True
        _search(values, allowed, cuts, code, state, back)
        for j in range(n):
            cuts[j] = False
        j, pieces = n, 0
        while j > 0:
            j, pieces = back[j] >> 2, pieces + 1
            for k in range(max(j - code.stride // 2, 0), min(j + code.stride // 2 + 1, n)):
                cuts[k] = True
    return pieces


@kernel
def list_pieces(
    values: np.ndarray,
    allowed: np.ndarray,
    code: Language,
    back: np.ndarray,
    state: np.ndarray,
    rows: np.ndarray,
) -> None:
    j = len(values)
    for k in range(len(rows) - 1, -1, -1):
        rows[k, KIND], rows[k, FIRST], rows[k, STOP] = back[j] & 3, back[j] >> 2, j
        j = back[j] >> 2
    for k in range(len(rows)):
        row, kind = rows[k], int(rows[k, KIND])
        if k + 1 < len(rows) and RAW not in (kind, int(rows[k + 1, KIND])):
            _settle(values, allowed, row, rows[k + 1], code, state)
        m = _moments(values, int(row[FIRST]), int(row[STOP]))
        row[SLOPE] = m[4] / (m[3] + 1e-9) if kind == LINEAR else 0.0
        row[LEVEL], row[COUNT] = m[2] + row[SLOPE] * (row[FIRST] - m[1]), m[0]
        row[VARIANCE] = _squares(m, kind == LINEAR) / max(m[0], 1.0)
        row[PIECE_BITS] = (
            code.bits[kind]
            + length_bits(row[STOP] - row[FIRST])
            + residual_bits(m[0], row[VARIANCE])
        )
