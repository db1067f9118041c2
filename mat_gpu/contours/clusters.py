"""Neighbours among points, which are complex numbers."""

import numpy as np

from mat_gpu.contours.paths import as_xy


def connect(pairs: np.ndarray, count: int) -> np.ndarray:
    """Labels from 0 for `count` things, alike where the (n, 2) pairs join them."""
    from scipy import sparse

    links = sparse.coo_array((np.ones(len(pairs), bool), pairs.T), (count, count))
    return sparse.csgraph.connected_components(links, directed=False)[1]


def cluster(points: np.ndarray, reach: float) -> np.ndarray:
    """Labels from 0. Points are alike if steps of at most `reach` lead from one to the other."""
    from scipy import spatial

    # Many points in one place would make a pair of each two.
    grid = 8 if len(points) < 50_000 else 2
    distinct, copy_of = np.unique(np.round(points * grid) / grid, return_inverse=True)
    pairs = spatial.cKDTree(as_xy(distinct)).query_pairs(reach, output_type="ndarray")
    return connect(pairs, len(distinct))[copy_of]


def cluster_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    sums = np.bincount(labels, points.real) + 1j * np.bincount(labels, points.imag)
    return sums / np.bincount(labels)


def nearest(points: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the distance to the nearest of `among`, and its index."""
    from scipy import spatial

    tree = spatial.cKDTree(as_xy(among), balanced_tree=False, compact_nodes=False)
    return tree.query(as_xy(points))
