"""Values along the fragments of a thin drawing: the stretches between its junctions and ends."""

import numpy as np

from mat_gpu.medial.branches import Branches


def smooth_along(values: np.ndarray, fragments: Branches, sigma: float) -> np.ndarray:
    """A Gaussian mean within each fragment, of one value (or row) for each of their points."""
    from scipy.ndimage import gaussian_filter1d

    lengths = np.diff(fragments.offsets)
    gap = int(4 * sigma + 1)  # as far as the filter reaches, so that fragments do not mix
    places = np.arange(len(values)) + gap * np.repeat(np.arange(len(lengths)), lengths)

    def blurred(items: np.ndarray) -> np.ndarray:
        row = np.zeros((len(items) + gap * len(lengths), *items.shape[1:]), items.dtype)
        row[places] = items
        return gaussian_filter1d(row, sigma, axis=0, mode="constant")[places]

    return blurred(values.astype(float)) / blurred(np.ones(values.shape))


def painted(values: np.ndarray, fragments: Branches, shape: tuple[int, ...]) -> np.ndarray:
    """A float32 map of the points' values. A junction gets the mean of its fragments'."""
    cells = np.ravel_multi_index(tuple(fragments.points.T), shape)
    totals, counts = (np.bincount(cells, w, shape[0] * shape[1]) for w in (values, None))
    return (totals / np.maximum(counts, 1)).astype(np.float32).reshape(shape)
