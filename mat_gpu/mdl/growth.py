"""Seed, grow and refit for any `Shape`, on an image or a signal (an image of one row)."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mat_gpu.mdl.task import Deadline

_ROUNDS = 40
_FIT_POINTS = 2000


def _grow(
    shape: Any, grid: np.ndarray, allowed: np.ndarray, region: np.ndarray, tolerance: float
) -> tuple[Any, np.ndarray, float] | None:
    from scipy import ndimage

    flat, grown = grid.reshape(-1, grid.shape[-1]), None
    for _ in range(_ROUNDS):
        model = shape.fit(flat[region[:: len(region) // _FIT_POINTS | 1], :-1])
        if model is None:
            break
        rows, columns = np.divmod(region, allowed.shape[1])
        reach = max(np.ptp(rows), np.ptp(columns)) // 3 + 2
        top, left = max(rows.min() - reach, 0), max(columns.min() - reach, 0)
        box = np.s_[top : rows.max() + reach + 1, left : columns.max() + reach + 1]
        near, own = grid[box][allowed[box]], (rows - top, columns - left)
        squares = np.full(allowed[box].shape, np.inf)
        squares[allowed[box]] = (model.distance(near[:, :-1]) * near[:, -1]) ** 2
        if not squares[own].mean() <= tolerance**2 / 4:
            break
        fitting = squares <= tolerance**2
        # In a signal one stray sample would otherwise stop the growth.
        passable = ndimage.binary_dilation(fitting) if len(allowed) == 1 else fitting
        parts = ndimage.label(passable)[0]
        rows, columns = np.nonzero(np.isin(parts, parts[own]) & fitting)
        before, region = len(region), (rows + top) * allowed.shape[1] + columns + left
        grown = model, region.astype(np.int32), float(squares[rows, columns].mean())
        if len(region) <= before:
            break
    return grown


def grow_shapes(
    shape: Any,
    grid: np.ndarray,
    allowed: np.ndarray,
    seeds: Iterable[np.ndarray],
    tolerance: float,
    deadline: Deadline,
) -> Iterator[tuple[Any, np.ndarray, float]]:
    """A model, its flat indices and their mean square, for each seed that is not yet covered.

    `grid` is (H, W, coordinates + 1), the last being a weight for the distances.
    """
    covered = np.zeros(allowed.size, bool)
    for seed in seeds:
        seed = seed[seed < allowed.size]
        seed = seed[allowed.ravel()[seed]]
        if len(seed) > shape.parameters and covered[seed].mean() <= 0.5:
            if deadline.passed():
                return
            grown = _grow(shape, grid, allowed, seed, tolerance)
            if grown is not None:
                covered[grown[1]] = True
                yield grown
