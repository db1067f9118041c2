"""From pixels to lines and arcs."""

import numpy as np

from mat_gpu import mdl
from mat_gpu.contours.clusters import cluster, cluster_means
from mat_gpu.contours.paths import Paths, as_rows, offsets_of, run_indices
from mat_gpu.medial.branches import trace_branches

PRECISION = 1.5
#: Touching junction pixels are one junction if all lie this near their centre.
_KNOT_RADIUS = 1.5


def pixel_chains(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(x, y) points, their offsets by chain, and which chains are loops without a junction."""
    rows_columns, offsets, on_junction = trace_branches(ink, thin_first=True)
    points = rows_columns[:, 1] + 1j * rows_columns[:, 0]
    first, last = offsets[:-1], offsets[1:] - 1
    closed = (points[first] == points[last]) & (last > first) & ~on_junction[:, 0]
    # Thinning leaves a small knot where lines cross. Its chains meet at its centre instead.
    ends = np.stack([first, last], axis=1)[on_junction]
    knot = cluster(points[ends], 1.5)
    centres = cluster_means(points[ends], knot)[knot]
    is_small = (np.bincount(knot, np.abs(points[ends] - centres) > _KNOT_RADIUS) == 0)[knot]
    points[ends[is_small]] = centres[is_small]
    sizes = np.diff(offsets)
    inside_knot = on_junction.all(axis=1) & (sizes <= 3) & (points[first] == points[last])
    kept = np.repeat(~inside_knot, sizes)
    kept[last[closed]] = False
    offsets = np.concatenate([[0], np.cumsum((sizes - closed)[~inside_knot])])
    return points[kept].view(float).reshape(-1, 2), offsets, closed[~inside_knot]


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
