"""From pixels to lines and arcs."""

import numpy as np

from mat_gpu import mdl
from mat_gpu.contours.knots import Chains, untie
from mat_gpu.contours.paths import Paths, as_rows, as_xy, offsets_of, run_indices
from mat_gpu.medial.branches import trace_branches

PRECISION = 1.5


def pixel_chains(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(x, y) points, their offsets by chain, and which chains are loops without a junction."""
    rows_columns, offsets, on_junction = trace_branches(ink, thin_first=True)
    width = max(np.count_nonzero(ink) / max(len(rows_columns), 1), 1)
    chains = untie(Chains(rows_columns @ (1j, 1), offsets, on_junction), width)
    first, last = chains.ends.T
    closed = (
        (chains.points[first] == chains.points[last]) & (last > first) & ~chains.on_junction[:, 0]
    )
    kept = np.ones(len(chains.points), bool)
    kept[last[closed]] = False
    chains = chains.keep(kept)
    return as_xy(chains.points), chains.offsets, closed


def trace_paths(ink: np.ndarray, precision: float = PRECISION) -> Paths:
    points, offsets, closed = pixel_chains(ink)
    pieces = mdl.describe_chains(points, offsets, precision, closed)
    start, end, centre = (xy @ (1, 1j) for xy in (pieces.start, pieces.end, pieces.centre))
    chain = np.repeat(np.arange(len(closed)), np.diff(pieces.offsets))
    # An arc is stored by its ends, so a circle, or nearly one, is stored as two halves.
    parts = 1 + (np.abs(pieces.sweep) > np.radians(300))
    opposite = centre + (start - centre) * np.exp(0.5j * pieces.sweep)
    piece, half = run_indices(parts)
    starts = np.where(half == 0, start[piece], opposite[piece])
    ends = np.where(half == parts[piece] - 1, end[piece], opposite[piece])
    dots = points[offsets[:-1][np.diff(offsets) == 1]]
    opens = np.append(np.diff(chain[piece], prepend=-1) > 0, np.ones(len(dots), bool))
    segments = np.concatenate([as_rows(starts, ends), np.hstack([dots, dots])])
    sweeps = np.append(np.degrees(pieces.sweep / parts)[piece], np.zeros(len(dots)))
    return Paths(segments, sweeps, offsets_of(opens), ink.shape)
