"""What a range image says for and against a solid: points on it, and rays that went through it."""

from typing import NamedTuple

import numpy as np

from mat_gpu.mdl.scene import Scene, scattered
from mat_gpu.mdl.superquadric import measure
from mat_kernels.mdl import solid as kernel

#: A surface may lean this far past edge-on and still own a point.
_FACING = 0.25
#: What a ray through the solid takes from the score, in points: one with a reading, one without.
_SEEN_THROUGH, _BLANK = 8.0, 8.0


class Verdict(NamedTuple):
    solid: np.ndarray
    #: About the number of points on the solid, less the rays against it.
    score: float
    #: Indices into the rays: on the solid, through it to a reading, through it to none.
    on: np.ndarray
    through: np.ndarray
    blank: np.ndarray
    #: Of the points on it, in squared tolerances.
    variance: float


class Rays:
    """Some pixels' rays. Those with readings in `pool` may be explained by a solid."""

    def __init__(
        self, scene: Scene, pixels: np.ndarray, pool: np.ndarray, tolerance: float, coarse: bool
    ) -> None:
        rows = scene.cloud.take(pixels, axis=0)
        self.pixels, self.tolerance, self.pool = pixels, tolerance, pool[pixels]
        self.rays = np.concatenate([rows[:, :3].T, scene.directions(rows[:, :3]).T]).copy()
        self.known = rows[:, 3] > 0
        self.weights = np.where(self.known, rows[:, 3], 1)
        # A coarse solid is so far from its points that some lie nearest to its back.
        self._facing = np.inf if coarse else _FACING
        self._free = np.where(self.known, 0, np.inf)
        self._scale = (self.weights / tolerance).astype(np.float32)
        self._near = np.empty((7, len(pixels)))
        self._which, self._out = np.empty(len(pixels), np.int64), np.empty((2, len(pixels)), "f4")

    def _probe(self, solid: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
        """The rays near the solid, and their least distances from it, in tolerances."""
        arrays = self._near, self._which, self._out
        count = kernel.probe(solid, self.rays, self._free, margin, *arrays)
        which = self._which[:count]
        return which, self._out[0, :count] * self._scale[which]

    def _offsets(self, solid: np.ndarray) -> np.ndarray:
        """In tolerances; infinite for a point that cannot be the solid's."""
        distances, facing = measure(solid, self.rays)
        return np.where(
            self.pool & (facing < self._facing), np.abs(distances) * self._scale, np.inf
        )

    def judge(self, solid: np.ndarray) -> Verdict:
        offsets = self._offsets(solid)
        on = np.flatnonzero(offsets <= 1)
        squares = float(offsets[on] @ offsets[on])
        which, depths = self._probe(solid, 0.0)
        known = self.known[which]
        through, blank = which[known & (depths < -1)], which[~known & (depths < -0.5)]
        score = len(on) - 2 * squares - _SEEN_THROUGH * len(through) - _BLANK * len(blank)
        return Verdict(solid, score, on, through, blank, squares / max(len(on), 1))

    def constraints(
        self, solid: np.ndarray, reach: float, most: int
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """Points within `reach` tolerances, then empty places near or in the solid; their weights;
        and the number of the latter."""
        offsets = self._offsets(solid)
        on = np.flatnonzero(offsets <= reach)
        which, depths = self._probe(solid, 2 * self.tolerance)
        empty = np.flatnonzero((depths < 2) & (offsets[which] > 1))
        # A ray that ends on another surface just here is no evidence of empty space.
        ends = np.abs(self._near[:3, empty] - self.rays[:3, which[empty]]).max(axis=0)
        empty = empty[~self.known[which[empty]] | (ends * self._scale[which[empty]] > 1)]
        share = min(most / max(len(on), 1), 1)
        on = on[scattered(len(on), most)]
        empty = empty[scattered(len(empty), min(int(share * len(empty)), 2 * most))]
        points = np.concatenate([self.rays[:3, on], self._near[:3, empty]], axis=1).T
        return points, self.weights[np.concatenate([on, which[empty]])], len(empty)
