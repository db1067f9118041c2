"""Undoing what thinning does to junctions.

Where lines cross it leaves a knot of junction pixels, or two forks and a link between them, and it
dents the bar of a T. Each becomes one point again, at which the chains end.
"""

from typing import NamedTuple

import numpy as np

from mat_gpu.contours.clusters import cluster, cluster_means, connect
from mat_gpu.contours.paths import run_indices

#: Touching junction pixels are one junction if all lie this near their centre.
_KNOT_RADIUS = 1.5
#: An arm's direction is taken over this many points, beyond those that thinning has bent.
_ARM_POINTS = 8


class Chains(NamedTuple):
    #: Complex: x + iy.
    points: np.ndarray
    offsets: np.ndarray
    #: (chains, 2): whether each starts, and ends, at a junction.
    on_junction: np.ndarray

    @property
    def ends(self) -> np.ndarray:
        return np.stack([self.offsets[:-1], self.offsets[1:] - 1], axis=1)

    def keep(self, kept: np.ndarray) -> "Chains":
        """Only the marked points, and the chains that still have some."""
        offsets = np.append(0, np.cumsum(kept))[self.offsets]
        return Chains(self.points[kept], np.unique(offsets), self.on_junction[np.diff(offsets) > 0])


def _meeting_points(
    node: np.ndarray, anchors: np.ndarray, directions: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """For each node, the point closest to its arms' lines; parallel ones leave it `near`."""
    normal = 1j * directions
    across = ((anchors - near[node]) * normal.conj()).real * normal

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(node, values.real, len(near)) + 1j * np.bincount(
            node, values.imag, len(near)
        )

    # The normal equations, in complex form: a z + b conj(z) = c.
    a, b, c = total(np.abs(normal) ** 2).real / 2 + 0.02, total(normal**2) / 2, total(across)
    return near + (a * c - b * c.conj()) / (a * a - np.abs(b) ** 2)


def _join_aimed_arms(chains: Chains, width: float, longest_link: float) -> Chains:
    """Junctions that short links join are one, if all the other arms aim at one point."""
    points, sizes, ends = chains.points.copy(), np.diff(chains.offsets), chains.ends
    is_link = chains.on_junction.all(axis=1) & (sizes <= longest_link)
    chain, side = np.nonzero(chains.on_junction)
    spots, spot = np.unique(points[ends[chain, side]], return_inverse=True)
    node = connect(spot[is_link[chain]].reshape(-1, 2), len(spots))[spot]
    near = cluster_means(spots[spot], node)

    arm = ~is_link[chain]
    tip, inwards, room = ends[chain, side][arm], 1 - 2 * side[arm], sizes[chain[arm]] - 1
    bent = np.minimum(round(width), room // 3)
    close, far = (points[tip + inwards * k] for k in (bent, np.minimum(bent + _ARM_POINTS, room)))
    directions = (far - close) / np.maximum(np.abs(far - close), 1e-9)
    centres = _meeting_points(node[arm], (close + far) / 2, directions, near)
    misses = np.abs(((centres[node[arm]] - close) * directions.conj()).imag) > 0.9 + width / 5
    strays = np.abs(spots[spot] - centres[node]) > 1.5 * width + 1.5
    count = len(near)
    sound = np.bincount(node[arm], misses, count) + np.bincount(node, strays, count) == 0
    sound &= (np.bincount(node[arm], minlength=count) >= 3) & (np.abs(centres - near) < width + 0.5)

    moves = sound[node[arm]]
    points[tip[moves]] = centres[node[arm]][moves]
    kept = ~np.repeat(np.bincount(chain, sound[node] & ~arm, len(sizes)) > 0, sizes)
    which, k = run_indices(np.maximum(bent - 1, 0) * moves)
    kept[tip[which] + inwards[which] * (k + 1)] = False
    return chains._replace(points=points).keep(kept)


def _join_touching(chains: Chains) -> Chains:
    points, ends, sizes = chains.points.copy(), chains.ends, np.diff(chains.offsets)
    tips = ends[chains.on_junction]
    knot = cluster(points[tips], 1.5)
    centres = cluster_means(points[tips], knot)[knot]
    is_small = (np.bincount(knot, np.abs(points[tips] - centres) > _KNOT_RADIUS) == 0)[knot]
    points[tips[is_small]] = centres[is_small]
    inside = chains.on_junction.all(axis=1) & (sizes <= 3) & np.equal(*points[ends].T)
    return chains._replace(points=points).keep(np.repeat(~inside, sizes))


def untie(chains: Chains, width: float) -> Chains:
    """`width` is that of the strokes before thinning."""
    chains = _join_touching(_join_aimed_arms(chains, width, 3 * width + 3))
    # Junctions that are close together but distinct still have their dents.
    return _join_aimed_arms(chains, width, 0)
