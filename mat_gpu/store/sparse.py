"""Scores in the store's sparse form, and the way there and back on any device."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mat_gpu.arrays import Array, dtype_name, memory_of, to_numpy
from mat_gpu.batches import run_batch, run_on_maps
from mat_gpu.medial.scores import MAPS, MEASURES, ContourScores, kernel_maps
from mat_gpu.settings import Settings
from mat_kernels.grid import make_grid, round_up
from mat_kernels.medial.expansion import store_dense
from mat_kernels.medial.sparse import store_sparse

_CODES_STEP = 2048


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
    words, counts, codes = run_on_maps(store_sparse, kernel_maps(scores, MAPS), scores.device)
    counts = to_numpy(counts).ravel().tolist()
    used = to_numpy(codes[:, : max(counts)])
    if memory_of(codes).name == "cpu":  # a view would keep the room for every pixel
        used = used.copy()
    used = used.view(np.uint8).reshape(len(counts), -1, len(MEASURES))
    width = scores.ink.shape[-1]
    images = zip(to_numpy(words), used, counts, strict=True)
    return [Sparse(bits, own[:count], width) for bits, own, count in images]


def stack(images: Sequence[Sparse]) -> tuple[np.ndarray, np.ndarray]:
    """Words and codes with a leading axis, padded to the largest image."""
    rows, across = map(max, zip(*(image.words.shape for image in images), strict=True))
    words = np.zeros((len(images), rows, across), np.int32)
    # Kernels are prepared for each shape, so the room takes few different values.
    room = round_up(max(len(image.codes) for image in images) + 1, _CODES_STEP)
    codes = np.zeros((len(images), room, len(MEASURES)), np.uint8)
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
    count = len(words)
    if windows is None:
        windows = np.zeros((count, 3), np.int32)
    arrays = [words, codes, windows]
    found = [(dtype_name(array), *array.shape) for array in arrays]
    wanted = [("int32", count, *words.shape[-2:]), ("uint8", count, codes.shape[1], 4)]
    if found != [*wanted, ("int32", count, 3)]:
        raise ValueError(f"these are not the words, codes and windows of one batch: {found}")
    options = (tuple(names), raw)
    return run_batch(store_dense, arrays, (count,), make_grid(*size), device, options)[0]


def to_scores(
    words: Array, codes: Array, size: tuple[int, int], settings: Settings
) -> ContourScores:
    """The (N, H, W) maps of a `stack`, where its arrays are."""
    maps = expand(words, codes, ("contour", "scored", *MEASURES), size, raw=True)
    scores = {measure: maps[:, k] for k, measure in enumerate(MEASURES, 2)}
    return ContourScores(maps[:, 0] > 0, maps[:, 1] > 0, **scores, settings=settings)
