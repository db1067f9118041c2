"""Moving skeleton pixels onto the true axis, halfway between the ink on their two sides."""

import numpy as np

from mat_kernels.compiler.ops import HALF, ONE, to_float, to_int, where
from mat_kernels.compiler.stage import Buffer, Index, Value, stage
from mat_kernels.grid import Grid
from mat_kernels.medial.distance import unpack
from mat_kernels.neighbours import offset, step

# Shifts are multiples of 1/256, so positions stay exact in float32 however long the chain.
_STEPS_A_PIXEL, _STEP = np.float32(256), np.float32(1 / 256)


@stage
def quantised(shift: Value) -> Value:
    return to_float(to_int(shift * _STEPS_A_PIXEL + where(shift > 0, HALF, -HALF))) * _STEP


@stage
def refine_point(
    image: int,
    slot: Index,
    grid: Grid,
    nearest: Buffer,
    cells: Buffer,
    ys: Buffer,
    xs: Buffer,
    squared_radii: Buffer,
    openings: Buffer,
) -> None:
    """Find the squared radius, and the opening: the squared sine of the object angle."""
    # Spare lanes hold junk, which must still be a cell with neighbours.
    i = min(max(to_int(cells[slot]), grid.stride), grid.images * grid.plane - grid.stride - 1)
    ay, ax = unpack(nearest[i])
    # The ink on the other side is the neighbours' nearest ink that lies farthest from our own.
    by, bx, chord_squared = ay, ax, ay * 0
    for k in range(0, 8, 2):
        dy, dx = step(k)
        ny, nx = unpack(nearest[i + offset(k, grid.stride)])
        ny, nx = ny + dy, nx + dx
        squared = (ny - ay) * (ny - ay) + (nx - ax) * (nx - ax)
        farther = squared > chord_squared
        by, bx = where(farther, ny, by), where(farther, nx, bx)
        chord_squared = max(squared, chord_squared)
    chord = to_float(max(chord_squared, 1))
    across = to_float(by * by + bx * bx - ay * ay - ax * ax) * HALF / chord
    shift_y, shift_x = across * to_float(by - ay), across * to_float(bx - ax)
    ys[slot] += quantised(shift_y)
    xs[slot] += quantised(shift_x)
    spoke_y, spoke_x = to_float(ay) - shift_y, to_float(ax) - shift_x
    radius_squared = max(spoke_y * spoke_y + spoke_x * spoke_x, ONE)
    squared_radii[slot] = radius_squared
    openings[slot] = min(chord * HALF * HALF / radius_squared, ONE)
