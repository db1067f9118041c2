"""Many chains in one call, each cut into lines and arcs that stay within one precision of it."""

import math

import numpy as np

from mat_kernels.mdl.chain_curves import best_curve, joint, sweep_through, worst_point
from mat_kernels.mdl.chain_search import ARC_BITS, LINE_BITS, cut
from mat_kernels.mdl.jit import ZERO, inline, kernel

#: A row of the output. Positions are in precisions, from the chain's first point.
COLUMNS = CHAIN, FIRST, LAST, X0, Y0, X1, Y1, CX, CY, SWEEP, BITS, RMS = range(12)
#: A flatter arc is a line: its centre would be lost in rounding.
_LEAST_SWEEP = 1e-6


@inline
def _load(points: np.ndarray, turn: int, count: int, precision: float, xy: np.ndarray) -> None:
    for k in range(count):
        source = k + turn if k + turn < len(points) else k + turn - len(points)
        for axis in range(2):
            xy[k, axis] = (points[source, axis] - points[0, axis]) / precision


@inline
def _lowest(points: np.ndarray) -> int:
    """A start for a loop that does not depend on where its list begins."""
    best = 0
    for k in range(len(points)):
        x, least = points[k, 0], points[best, 0]
        if x < least or (x == least and points[k, 1] < points[best, 1]):
            best = k
    return best


@inline
def _middle_cut(back: np.ndarray, last: int) -> int:
    best, j = 0, last
    while j > 0:
        if abs(2 * j - last) < abs(2 * best - last):
            best = j
        j = back[j] >> 1
    return best


@inline
def _whole_circle(xy: np.ndarray, last: int, row: np.ndarray) -> bool:
    a, b, c, spread, mx, my = best_curve(xy, ZERO, last - 1, last > 0)
    cx, cy = mx - b / (2 * a), my - c / (2 * a)
    radius = math.sqrt(spread + (cx - mx) ** 2 + (cy - my) ** 2)
    area = squares = 0.0
    for k in range(last):
        x, y = xy[k, 0] - cx, xy[k, 1] - cy
        area += 0.5 * (x * (xy[k + 1, 1] - cy) - y * (xy[k + 1, 0] - cx))
        square = (math.sqrt(x * x + y * y) - radius) ** 2
        squares += square
        if not square <= 1:
            return False
    row[RMS] = math.sqrt(squares / last)
    x, y = xy[0, 0] - cx, xy[0, 1] - cy
    scale = radius / math.sqrt(x * x + y * y)
    row[X0] = row[X1] = cx + x * scale
    row[Y0] = row[Y1] = cy + y * scale
    row[CX], row[CY], row[SWEEP] = cx, cy, math.copysign(2 * math.pi, area)
    return abs(area) > 0.5 * math.pi * radius * radius and math.isfinite(scale)


@kernel
def describe_chains(
    points: np.ndarray,
    offsets: np.ndarray,
    closed: np.ndarray,
    precision: float,
    arcs: bool,
    work: tuple[np.ndarray, ...],
    rows: np.ndarray,
) -> int:
    """Fill `rows` with pieces, in order, and give their number."""
    state, xy, total, back, ends = work
    used = 0
    for chain in range(len(closed)):
        own = points[offsets[chain] : offsets[chain + 1]]
        if len(own) < 2:
            continue
        last = len(own) - 1 + closed[chain]
        turn = _lowest(own) if closed[chain] else 0
        _load(own, turn, last + 1, precision, xy)
        if closed[chain]:
            # The cut opposite an arbitrary start is a true one, so the loop is opened there.
            cut(xy, ZERO, last, arcs, state, total, back)
            turn = (turn + _middle_cut(back, last)) % len(own)
            _load(own, turn, last + 1, precision, xy)
        # A stack of the cuts ahead: index, kind of the piece before (-1: not searched), its bits.
        ends[0, 0], ends[0, 1], depth = last, -1, 1
        first, start = ZERO, (xy[0, 0], xy[0, 1])
        while depth:
            j, kind = int(ends[depth - 1, 0]), ends[depth - 1, 1]
            if kind < 0:
                cut(xy, first, j, arcs, state, total, back)
                total[first] = 0.0
                depth -= 1
                while j > first:
                    i = back[j] >> 1
                    ends[depth, 0], ends[depth, 1] = j, back[j] & 1
                    ends[depth, 2] = total[j] - total[i]
                    j, depth = i, depth + 1
                continue
            row, end = rows[used], (xy[j, 0], xy[j, 1])
            whole = closed[chain] and kind > 0 and j - first == last
            if not (whole and _whole_circle(xy, last, row)):
                if depth > 1 and ends[depth - 2, 1] >= 0:
                    bent = kind > 0, ends[depth - 2, 1] > 0
                    j, end = joint(xy, first, j, int(ends[depth - 2, 0]), bent)
                sweep = sweep_through(xy, first, j, start, end) if kind > 0 else 0.0
                if abs(sweep) < _LEAST_SWEEP or start == end:
                    sweep = 0.0
                worst, distance, row[RMS] = worst_point(xy, first, j, start, end, sweep)
                if distance > 1:
                    # Moments cannot see one stray point. Cut there, and search both sides again.
                    ends[depth - 1, 1] = ends[depth, 1] = -1
                    ends[depth, 0] = worst
                    depth += 1
                    continue
                row[X0], row[Y0], row[X1], row[Y1], row[SWEEP] = *start, *end, sweep
                lean = 0.5 / math.tan(sweep / 2) if sweep else np.nan
                row[CX] = (start[0] + end[0]) / 2 - lean * (end[1] - start[1])
                row[CY] = (start[1] + end[1]) / 2 + lean * (end[0] - start[0])
            row[CHAIN], row[FIRST] = chain, (first + turn) % len(own)
            row[LAST] = row[FIRST] + j - first
            row[BITS] = ends[depth - 1, 2] - (kind > 0 and not row[SWEEP]) * (ARC_BITS - LINE_BITS)
            first, start, depth, used = j, end, depth - 1, used + 1
    return used
