"""Passes over a whole range image: making its cloud, and sharing its pixels among the winners."""

import numpy as np

from mat_kernels.mdl.jit import inline, kernel
from mat_kernels.mdl.powers import F, exp2, log2

#: For a step of a patch's outline.
EDGE_BITS = 2.0
MISSING, UNEXPLAINED = -2, -1


@kernel
def unproject(depth: np.ndarray, across: np.ndarray, down: np.ndarray, cloud: np.ndarray) -> None:
    """Fill the (H + 2, W + 2, 4) cloud's interior. A missing pixel keeps its ray, at depth 1."""
    for y in range(depth.shape[0]):
        row = cloud[y + 1, 1:]
        for x in range(depth.shape[1]):
            known = (depth[y, x] > 0) & (depth[y, x] < np.inf)
            z = depth[y, x] if known else 1.0
            row[x, 0], row[x, 1], row[x, 2], row[x, 3] = across[x] * z, down[y] * z, z, known


@kernel
def weigh(cloud: np.ndarray, reference: float, growth: float) -> None:
    """Noise grows as this power of the distance from the sensor, and is 1 at `reference`."""
    for i in range(len(cloud)):
        square = (cloud[i, 0] ** 2 + cloud[i, 1] ** 2 + cloud[i, 2] ** 2) / reference**2
        cloud[i, 3] *= exp2(F(-growth / 2) * log2(square))


@kernel
def claim(
    label: int,
    pixels: np.ndarray,
    squares: np.ndarray,
    margin: float,
    labels: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Keep each pixel's two nearest claimants, and their squared distances, in two rows each.

    A later claimant must be nearer by `margin`, or two surfaces that coincide would be speckled.
    """
    for k in range(len(pixels)):
        i, square = pixels[k], squares[k]
        if labels[0, i] < 0:
            labels[0, i], costs[0, i] = label, square
        elif square + margin < costs[0, i]:
            labels[1, i], costs[1, i] = labels[0, i], costs[0, i]
            labels[0, i], costs[0, i] = label, square
        elif labels[1, i] < 0 or square < costs[1, i]:
            labels[1, i], costs[1, i] = label, square


@inline
def _around(labels: np.ndarray, i: int, width: int, label: int) -> int:
    sides = (labels[i - 1] == label) + (labels[i + 1] == label)
    return sides + (labels[i - width] == label) + (labels[i + width] == label)


@kernel
def settle(
    labels: np.ndarray, costs: np.ndarray, width: int, bits: float, totals: np.ndarray
) -> None:
    """Give a shared pixel to its other claimant if that saves more outline than it adds error.

    A unit of cost is worth `bits`. `totals` gets each label's pixels, summed cost and outline.
    """
    first, second = labels[0], labels[1]
    for turn in range(2):
        for k in range(width, len(first) - width):
            i = len(first) - 1 - k if turn else k
            if second[i] >= 0:
                saved = _around(first, i, width, second[i]) - _around(first, i, width, first[i])
                if saved * EDGE_BITS > bits * (costs[1, i] - costs[0, i]):
                    first[i], second[i] = second[i], first[i]
                    costs[0, i], costs[1, i] = costs[1, i], costs[0, i]
    i = width
    while i < len(first):
        label, start, cost, tops = first[i], i, 0.0, 0
        if label < 0:
            i += 1
            continue
        while first[i] == label:
            cost, tops, i = cost + costs[0, i], tops + (first[i - width] != label), i + 1
        totals[label, 0] += i - start
        totals[label, 1] += cost
        totals[label, 2] += 2 * (tops + 1)
