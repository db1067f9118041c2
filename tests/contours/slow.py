"""Obvious versions, and the measures of agreement that the benchmarks share with the tests."""

import numpy as np
from scipy.io import loadmat
from scipy.spatial import cKDTree
from skimage.measure import approximate_polygon

import mat_gpu as mg
from mat_gpu.contours.tracing import pixel_chains


def distance_to_lines(points, lines):
    """From each (x, y) to the nearest of the (x1, y1, x2, y2)."""
    start, step = lines[:, :2], lines[:, 2:] - lines[:, :2]
    offset = points[:, None] - start
    along = ((offset * step).sum(-1) / np.maximum((step * step).sum(-1), 1e-30)).clip(0, 1)
    return np.linalg.norm(offset - along[..., None] * step, axis=-1).min(axis=1)


def distance_map(lines, shape):
    points = np.argwhere(np.ones(shape))[:, ::-1]
    return distance_to_lines(points, np.array(lines, float)).reshape(shape)


def stored_features(shared):
    """Our reading of each mountain drawing, with the toolbox's own record of it."""
    path = shared / "data/artist_scenes/vecLD_with_features/mountains_vecLD.mat"
    return list(zip(mg.read_contours(path), loadmat(path)["vecLD"].ravel(), strict=True))


def junction_agreement(pairs):
    """Precision and recall at 3 px, one to one, and the share of matches that have one type."""
    ours = theirs = matched = alike = 0
    for drawing, record in pairs:
        found, stored = drawing.junctions, record["junctions"].ravel()
        ours, theirs, free = ours + len(found), theirs + len(stored), np.ones(len(found), bool)
        for junction in stored:
            gaps = np.hypot(*(found.positions + 1 - junction["position"].astype(float)).T)
            gaps[~free] = np.inf
            if gaps.min(initial=np.inf) <= 3:
                free[gaps.argmin()] = False
                matched += 1
                alike += found.types[gaps.argmin()].lower() == junction["type"][0].lower()
    return matched / ours, matched / theirs, alike / matched


def chains_of(ink):
    points, offsets, closed = pixel_chains(ink)
    chains = np.split(points, offsets[1:-1])
    return [np.vstack([c, c[:1]]) if loop else c for c, loop in zip(chains, closed, strict=True)]


def polygons(chains, tolerance, shape):
    return mg.Contours.from_polylines([approximate_polygon(c, tolerance) for c in chains], shape)


def parameters(drawing):
    """Two for each contour's start and each segment's end, and one more for an arc."""
    return 2 * len(drawing) + 2 * len(drawing.segments) + np.count_nonzero(drawing.sweeps)


def errors(chains, drawing):
    """The distance of each point of the chains from the drawing."""
    flat = drawing.flattened()
    spans = flat.divide(flat.lengths * 16)
    ends = [flat.points(spans.segment, spans.low), flat.ends]
    xy = np.concatenate(ends).view(float).reshape(-1, 2)
    return cKDTree(xy, balanced_tree=False).query(np.concatenate(chains))[0]
