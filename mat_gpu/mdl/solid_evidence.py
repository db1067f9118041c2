"""What a range image says for and against a solid: points on it, and rays that went through it."""

from typing import NamedTuple

import numpy as np

from mat_gpu.mdl.scene import Scene, scattered
from mat_kernels.mdl import solid_rays as kernel

#: A surface may lean this far past edge-on and still own a point.
_FACING = 0.25
#: What a ray through the solid takes from the score, in points.
_AGAINST = 8.0


class Verdict(NamedTuple):
    solid: np.ndarray
    #: About the number of points on the solid, less the rays against it.
    score: float
    #: The numbers of those, and each ray's state.
    on: int
    against: int
    states: np.ndarray
    #: Of the points on it, in squared tolerances.
    variance: float


class Rays:
    """Some pixels' rays. Those with readings in `pool` may be explained by a solid."""

    def __init__(
        self, scene: Scene, pixels: np.ndarray, pool: np.ndarray, tolerance: float, coarse: bool
    ) -> None:
        rows, count = scene.cloud.take(pixels, axis=0), len(pixels)
        rays = np.concatenate([rows[:, :3].T, scene.directions(rows[:, :3]).T]).copy()
        self.pixels, self.tolerance, self.points = pixels, tolerance, rays[:3].T
        known = rows[:, 3] > 0
        self._weights = np.where(known, rows[:, 3], 1)
        # A coarse solid is so far from its points that some lie nearest to its back.
        facing = np.inf if coarse else _FACING
        self._bundle = kernel.Bundle(rays, known, pool[pixels], self._weights / tolerance, facing)
        self._found = kernel.Findings(
            offsets=np.empty(count),
            which=np.empty(count, np.int64),
            near=np.empty((kernel.NEAR_ROWS, count)),
            out=np.empty((2, count), np.float32),
        )

    def judge(self, solid: np.ndarray) -> Verdict:
        states = np.empty(len(self.pixels), np.uint8)
        _, on, against, squares = kernel.probe(solid, self._bundle, 0.0, self._found, states)
        score = on - 2 * squares - _AGAINST * against
        return Verdict(solid, score, on, against, states, squares / max(on, 1))

    def constraints(
        self, solid: np.ndarray, reach: float, most: int
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """Points within `reach` tolerances, then empty places near or in the solid; their weights;
        and the number of the latter."""
        bundle, found, states = self._bundle, self._found, np.empty(len(self.pixels), np.uint8)
        count = kernel.probe(solid, bundle, 2.0 * self.tolerance, found, states)[0]
        which, places = found.which[:count], found.near[:3, :count].T
        scale = bundle.scale[which]
        # A ray that ends on another surface just here is no evidence of empty space.
        goes_on = ~bundle.known[which] | (np.abs(places - self.points[which]).max(1) * scale > 1)
        empty = np.flatnonzero((found.out[0, :count] * scale < 2) & goes_on)
        on = np.flatnonzero(found.offsets <= reach)
        share = min(most / max(len(on), 1), 1)
        on = on[scattered(len(on), most)]
        empty = empty[scattered(len(empty), min(int(share * len(empty)), 2 * most))]
        weights = self._weights[np.concatenate([on, which[empty]])]
        return np.concatenate([self.points[on], places[empty]]), weights, len(empty)
