"""Saving products by the symmetry of the filters.

Mirrored, one filter of a group is another. So both follow from the even and the odd part of the
first, on half a patch; with two mirrors, four filters follow from four parts on a quarter. That
saves over half of the bank's products, and approximates nothing.

Bit m of a *view* says whether mirror m is applied, and bit m of a *parity* whether a part is odd
in it.
"""

from typing import NamedTuple

import numpy as np

from mat_kernels.edges.filter_bank import RADIUS

#: Orientations that are worked out together, and the (dy, dx) of a line that mirrors the group.
GROUPS = {(0,): (0, 1), (1, 3): (1, 1), (2,): (1, 1), (4,): (1, 0), (5, 7): (1, -1), (6,): (1, -1)}
#: (dy, dx) of each of a filter's weights.
TAPS = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1].reshape(2, -1)
_NEGLIGIBLE = 1e-7


class Folded(NamedTuple):
    """A part's weight at a tap multiplies the signed sum of the pixels at that tap's views."""

    #: For each view, the matrix that mirrors a tap.
    views: list[np.ndarray]
    #: Weights by (parity, filter), for the parts that are needed and not zero.
    parts: dict[tuple[int, int], np.ndarray]
    #: Each filter is `sign` times a `view` of the filter `origin`: (origin, view, sign).
    origins: list[tuple[int, int, int]]


def fold(weights: np.ndarray, normals: list[tuple[int, int]]) -> Folded:
    """Fold (filters, taps) in mirrors that are at right angles to the given directions."""
    views = [np.eye(2, dtype=int)]
    for normal in normals:
        mirror = views[0] - 2 * np.outer(normal, normal) // np.dot(normal, normal)
        views += [mirror @ view for view in views]
    places = np.array([(2 * RADIUS + 1, 1) @ (view @ TAPS + RADIUS) for view in views])
    mirrored = weights.astype(float)[:, places]
    origins = [
        next(
            (origin, view, sign)
            for origin, view in np.ndindex(mirrored.shape[:2])
            for sign in (1, -1)
            if np.abs(sign * mirrored[origin, view] - own).max() < _NEGLIGIBLE
        )
        for own in weights
    ]
    # One tap stands for all its views. On a mirror's line some of them are the same pixel.
    share = (places[0] == places.min(axis=0)) / (places == places[0]).sum(axis=0) / len(views)
    parts = {}
    for parity in range(len(views)):
        signs = [(-1) ** (parity & view).bit_count() for view in range(len(views))]
        for origin in sorted({origin for origin, _, _ in origins}):
            part = signs @ mirrored[origin] * share
            if np.abs(part).max() > _NEGLIGIBLE:
                parts[parity, origin] = (part * (np.abs(part) > _NEGLIGIBLE)).astype(np.float32)
    return Folded(views, parts, origins)


def tiers(weights: np.ndarray) -> list[np.ndarray]:
    """The used taps of (parts, taps) as two masks: a rim, where some parts are 0, and the rest."""
    zero = weights == 0
    used = ~zero.all(axis=0)
    rims = [(used & zero[idle].all(axis=0), idle.sum()) for idle in zero.T[used]]
    rim, _ = max(rims, key=lambda candidate: candidate[0].sum() * candidate[1])
    return [taps for taps in (rim, used & ~rim) if taps.any()]
