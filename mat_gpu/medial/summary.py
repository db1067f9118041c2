"""Per-image statistics of contour scores."""

import numpy as np

from mat_gpu.arrays import Array, memory_of, to_numpy


def summarise(ink: Array, scored: Array, maps: dict[str, Array]) -> dict[str, Array]:
    """Only the scored pixels' values go to the host, where they are summed in float64."""
    leading, home = tuple(ink.shape[:-2]), memory_of(ink)
    counts = to_numpy(scored.sum((-2, -1))).ravel()
    image = np.repeat(np.arange(len(counts)), counts)
    table = {"ink_pixels": to_numpy(ink.sum((-2, -1))), "scored_pixels": counts}

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(image, values, len(counts)) / np.maximum(counts, 1)

    for measure, scores in maps.items():
        values = to_numpy(scores[scored])
        means = mean(values)
        table[f"{measure}_mean"] = means.astype(np.float32)
        table[f"{measure}_std"] = np.sqrt(mean((values - means[image]) ** 2)).astype(np.float32)
    # Indexing by () turns NumPy's 0-d arrays into scalars.
    return {key: home.adopt(np.ravel(column)).reshape(leading)[()] for key, column in table.items()}
