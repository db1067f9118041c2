"""Comparing a drawing with people's, pixel for pixel, as the Berkeley benchmark does."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mat_gpu.contours.mat_file import load_variables
from mat_gpu.contours.sources import is_vector_file, read_contours
from mat_gpu.drawing.edge_maps import finish_mask
from mat_gpu.drawing.ink import read_drawing
from mat_gpu.settings import Settings

#: Pixels may pair up across this share of the image's diagonal.
TOLERANCE = 0.0075
#: The solver needs whole costs: distances go in tenths of a pixel, and no match costs far more.
_TENTHS, _UNMATCHED = 10, 100


def thinned(ink: np.ndarray) -> np.ndarray:
    return finish_mask(ink, Settings(min_pixels=1))


def read_truth(path: Path) -> list[np.ndarray]:
    """Each person's boundaries in a BSDS500 file, or the one drawing in any other."""
    if path.suffix.lower() == ".mat" and "groundTruth" in (variables := load_variables(path)):
        return [np.asarray(cell["Boundaries"].item()) > 0 for cell in variables["groundTruth"].flat]
    return [thinned(read_contours(path)[0].ink() if is_vector_file(path) else read_drawing(path))]


def match(found: np.ndarray, true: np.ndarray, reach: float) -> np.ndarray:
    """Which of the (n, 2) `found` points get a `true` one to themselves, at the least distance."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching
    from scipy.spatial import KDTree

    pairs = KDTree(true).sparse_distance_matrix(KDTree(found), reach, output_type="ndarray")
    if not len(pairs):
        return np.zeros(0, int)
    (rows, row), (columns, column) = (np.unique(pairs[k], return_inverse=True) for k in "ij")
    # Each true point has a column of its own to fall back on, so a full matching exists.
    own = np.arange(len(rows))
    costs = np.rint(_TENTHS * np.append(pairs["v"], np.full(len(own), _UNMATCHED * reach))) + 1
    places = (
        np.append(row, own).astype(np.int32),
        np.append(column, len(columns) + own).astype(np.int32),
    )
    taken = min_weight_full_bipartite_matching(csr_array((costs, places)))[1]
    return columns[taken[taken < len(columns)]]


def count_matches(ink: np.ndarray, truths: Sequence[np.ndarray]) -> list[int]:
    """The ink that matches anyone's, all the ink, the people's matched pixels, and all theirs."""
    found, reach = np.argwhere(ink), TOLERANCE * np.hypot(*ink.shape)
    matches = [match(found, np.argwhere(truth), reach) for truth in truths]
    right = len(np.unique(np.concatenate(matches)))
    return [right, len(found), sum(map(len, matches)), sum(int(truth.sum()) for truth in truths)]


def precision_recall_f(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of `count_matches`, summed over images, along the last axis."""
    precision, recall = (counts[..., k] / np.maximum(counts[..., k + 1], 1) for k in (0, 2))
    return precision, recall, 2 * precision * recall / np.maximum(precision + recall, 1e-12)
