"""Per-image statistics of contour scores."""

import math

import numpy as np

from mat_gpu.arrays import Array, is_tensor, memory_of, to_numpy


def _places(mask: Array) -> Array:
    return mask.reshape(-1).nonzero()[:, 0] if is_tensor(mask) else mask.ravel().nonzero()[0]


def summarise(ink: Array, scored: Array, maps: dict[str, Array]) -> dict[str, Array]:
    """Only the scored pixels' values go to the host, where they are summed in float64."""
    leading, home = tuple(ink.shape[:-2]), memory_of(ink)
    images, pixels = math.prod(leading), math.prod(ink.shape[-2:])
    places = _places(scored)
    borders = np.arange(images + 1) * pixels
    starts = np.searchsorted(to_numpy(places), borders)
    counts = np.diff(starts)
    inked = np.diff(np.searchsorted(to_numpy(_places(ink)), borders))
    table = {"ink_pixels": inked, "scored_pixels": counts}

    def mean(values: np.ndarray) -> np.ndarray:
        sums = np.zeros(images)
        sums[counts > 0] = np.add.reduceat(values, starts[:-1][counts > 0])
        return sums / np.maximum(counts, 1)

    for measure, scores in maps.items():
        values = to_numpy(scores.reshape(-1)[places]).astype(np.float64)
        means = mean(values)
        table[f"{measure}_mean"] = means.astype(np.float32)
        values -= means.repeat(counts)
        table[f"{measure}_std"] = np.sqrt(mean(np.square(values, out=values))).astype(np.float32)
    # Indexing by () turns NumPy's 0-d arrays into scalars.
    return {key: home.adopt(column).reshape(leading)[()] for key, column in table.items()}
