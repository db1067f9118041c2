"""Drawing straight pieces on a raster."""

import math

import numpy as np

from mat_kernels.compiler.cache import cpu_kernel

#: Settles pixels exactly on a stroke's edge, so that a level line of width 2 covers two rows.
_NUDGE_X, _NUDGE_Y = 1.0e-6, 1.7e-6


@cpu_kernel
def draw_hairlines(pieces: np.ndarray, out: np.ndarray) -> None:
    """One pixel for each step along the longer axis: Bresenham's line, for ends off the grid too.

    The pixels follow the exact line, so a piece cut in two covers what the whole does.
    """
    height, width = out.shape
    for i in range(len(pieces)):
        u1, v1, u2, v2 = pieces[i, 0], pieces[i, 1], pieces[i, 2], pieces[i, 3]
        first_u, first_v = math.floor(u1 + 0.5), math.floor(v1 + 0.5)
        last_u, last_v = math.floor(u2 + 0.5), math.floor(v2 + 0.5)
        steep = abs(last_v - first_v) > abs(last_u - first_u)
        if steep:
            u1, v1, u2, v2 = v1, u1, v2, u2
            first_u, first_v, last_u, last_v = first_v, first_u, last_v, last_u
        along, across = (height, width) if steep else (width, height)
        run = u2 - u1 if u2 != u1 else 1.0
        rise = math.copysign(min(abs(v2 - v1), abs(run)), v2 - v1)
        half = 0.5 + math.copysign(1e-9, rise)  # a tie goes towards the end, as in MATLAB
        for u in range(max(min(first_u, last_u), 0), min(max(first_u, last_u) + 1, along)):
            v = math.floor(v1 + (u - u1) * rise / run + half)
            # Stay within reach of both end pixels, which leaves no gap at a joint.
            done, left = abs(u - first_u), abs(u - last_u)
            v = min(max(v, first_v - done, last_v - left), first_v + done, last_v + left)
            if 0 <= v < across:
                out[(u, v) if steep else (v, u)] = 1


@cpu_kernel
def draw_strokes(pieces: np.ndarray, radius: float, smooth: bool, out: np.ndarray) -> None:
    """Strokes with round ends: 1 within `radius` or, if `smooth`, the share of a pixel covered."""
    height, width = out.shape
    reach = radius + 0.5 if smooth else radius
    for i in range(len(pieces)):
        x1, y1 = pieces[i, 0] + _NUDGE_X, pieces[i, 1] + _NUDGE_Y
        dx, dy = pieces[i, 2] - pieces[i, 0], pieces[i, 3] - pieces[i, 1]
        inverse = 1 / max(dx * dx + dy * dy, 1e-18)
        top, bottom = math.ceil(y1 + min(dy, 0) - reach), math.floor(y1 + max(dy, 0) + reach)
        for y in range(max(top, 0), min(bottom + 1, height)):
            low, high = 0.0, dx
            if dy != 0:  # only the part of the piece within reach of this row matters
                low = dx * min(max((y - reach - y1) / dy, 0), 1)
                high = dx * min(max((y + reach - y1) / dy, 0), 1)
            left = math.ceil(x1 + min(low, high) - reach)
            right = math.floor(x1 + max(low, high) + reach)
            for x in range(max(left, 0), min(right + 1, width)):
                t = min(max(((x - x1) * dx + (y - y1) * dy) * inverse, 0), 1)
                squared = (x - x1 - t * dx) ** 2 + (y - y1 - t * dy) ** 2
                if squared < reach * reach:
                    cover = min(reach - math.sqrt(squared), 2 * radius, 1) if smooth else 1.0
                    out[y, x] = max(out[y, x], cover)
