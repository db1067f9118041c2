"""Where straight pieces cross or nearly meet."""

import numpy as np

from mat_kernels.compiler.cache import cpu_kernel


@cpu_kernel
def find_crossings(
    pieces: np.ndarray,
    boxes: np.ndarray,
    slack: np.ndarray,
    pairs: np.ndarray,
    places: np.ndarray,
) -> int:
    """Count the pairs whose lines cross, and store as many as fit.

    A piece runs from 0 to 1, and reaches `slack` beyond either end. `boxes` (left, top, right,
    bottom) hold the pieces so extended, and are in order of their left sides. `places` gets the
    crossing's position along each piece of the pair.
    """
    count = 0
    for i in range(len(pieces)):
        ax, ay = pieces[i, 2] - pieces[i, 0], pieces[i, 3] - pieces[i, 1]
        for j in range(i + 1, len(pieces)):
            if boxes[j, 0] > boxes[i, 2]:
                break
            if (boxes[j, 1] > boxes[i, 3]) | (boxes[j, 3] < boxes[i, 1]):
                continue
            bx, by = pieces[j, 2] - pieces[j, 0], pieces[j, 3] - pieces[j, 1]
            cross = ax * by - ay * bx
            if cross * cross <= 1e-12 * (ax * ax + ay * ay) * (bx * bx + by * by):
                continue
            x, y = pieces[j, 0] - pieces[i, 0], pieces[j, 1] - pieces[i, 1]
            s, t = (x * by - y * bx) / cross, (x * ay - y * ax) / cross
            if -slack[i] <= s <= 1 + slack[i] and -slack[j] <= t <= 1 + slack[j]:
                if count < len(pairs):
                    pairs[count, 0], pairs[count, 1] = i, j
                    places[count, 0], places[count, 1] = s, t
                count += 1
    return count
