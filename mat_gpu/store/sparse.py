"""Scores in the store's sparse form, and the way there and back on any device."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mat_gpu.arrays import Array, memory_of, to_numpy
from mat_gpu.batches import Output, run_batch, run_on_maps
from mat_gpu.medial.scores import MAPS, MEASURES, ContourScores
from mat_gpu.settings import Settings
from mat_kernels.backends.base import Backend
from mat_kernels.grid import make_grid
from mat_kernels.medial.sparse import MOST_CHANNELS, store_dense, store_sparse, words_in


class Sparse(NamedTuple):
    """One image, on the host."""

    #: int32, (height, words): the ink's bits.
    words: np.ndarray
    #: uint8, (ink pixels, 4).
    codes: np.ndarray
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.words), self.width


def to_sparse(scores: ContourScores) -> list[Sparse]:
    """The images of an (N, H, W) batch. Only the sparse form leaves a GPU."""
    _, height, width = scores.ink.shape
    outputs = [
        Output(np.int32, (height, words_in(width)), is_map=False),
        Output(np.uint8, (height * width, len(MEASURES)), is_map=False),
    ]
    maps = [getattr(scores, name) for name in MAPS]
    words, codes = run_on_maps(store_sparse, maps, outputs, scores.device)
    words = to_numpy(words)
    counts = np.bitwise_count(words.view(np.uint32)).sum(axis=(1, 2), dtype=int)
    codes = to_numpy(codes[:, : counts.max()])
    return [Sparse(w, c[:n].copy(), width) for w, c, n in zip(words, codes, counts, strict=True)]


def stack(images: Sequence[Sparse]) -> tuple[np.ndarray, np.ndarray]:
    """Words and codes with a leading axis, padded to the largest image."""
    rows, across = map(max, zip(*(image.words.shape for image in images), strict=True))
    words = np.zeros((len(images), rows, across), np.int32)
    codes = np.zeros((len(images), max(len(image.codes) for image in images) + 1, 4), np.uint8)
    for k, image in enumerate(images):
        words[k, : len(image.words), : image.words.shape[1]] = image.words
        codes[k, : len(image.codes)] = image.codes
    return words, codes


def expand(
    words: Array,
    codes: Array,
    names: tuple[str, ...],
    size: tuple[int, int],
    windows: Array = None,
    *,
    raw: bool = False,
    device: Any = None,
) -> Array:
    """float32, (N, len(names), *size), of a `stack`, where its arrays are.

    `windows` is int32, (N, 3): the top, left and flip of each image's part, which lies inside it.
    """
    if len(names) > MOST_CHANNELS:
        raise ValueError(f"a store gives up to {MOST_CHANNELS} channels, not {len(names)}")
    count, rows, across = words.shape
    if windows is None:
        windows = memory_of(words).zeros((count, 3), np.int32)

    def job(backend: Backend, *arrays: Array) -> None:
        store_dense(backend, names, raw, (rows, across, codes.shape[1]), *arrays)

    outputs = [Output(np.float32, (len(names),))]
    grid = make_grid(1, *size)
    return run_batch(job, [words, codes, windows], outputs, (count,), grid, device)[0]


def to_scores(
    words: Array, codes: Array, size: tuple[int, int], settings: Settings
) -> ContourScores:
    """The (N, H, W) maps of a `stack`, where its arrays are."""
    maps = expand(words, codes, ("contour", "scored", *MEASURES), size, raw=True)
    scores = {measure: maps[:, k] for k, measure in enumerate(MEASURES, 2)}
    return ContourScores(maps[:, 0] > 0, maps[:, 1] > 0, **scores, settings=settings)
