"""How often an outline winds round each of many points."""

import numpy as np

from mat_kernels.compiler.cache import cpu_kernel


@cpu_kernel
def add_windings(
    edges: np.ndarray, spans: np.ndarray, x: np.ndarray, y: np.ndarray, out: np.ndarray
) -> None:
    """Points are in order of y, and `spans[i]` is the range of those level with edge i."""
    for i in range(len(edges)):
        x1, y1, x2, y2 = edges[i, 0], edges[i, 1], edges[i, 2], edges[i, 3]
        sign, slope = (1 if y2 > y1 else -1), (x2 - x1) / (y2 - y1)
        for k in range(spans[i, 0], spans[i, 1]):
            out[k] += sign * (x[k] < x1 + (y[k] - y1) * slope)
