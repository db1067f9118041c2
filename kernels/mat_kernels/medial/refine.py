"""Moving skeleton pixels onto the true axis, halfway between the ink on their two sides."""

import numpy as np

from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import HALF, ONE, ZERO, to_float, to_int, where
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.grid import Grid, position
from mat_kernels.medial.distance import unpack
from mat_kernels.neighbours import offset, step

# Shifts are multiples of 1/256, so positions stay exact in float32 however large the image.
_STEPS_PER_PIXEL = np.float32(256)
_STEP = np.float32(1 / 256)


@stage
def quantised(shift: Value) -> Value:
    return to_float(to_int(shift * _STEPS_PER_PIXEL + where(shift > ZERO, HALF, -HALF))) * _STEP


@stage(lanes=WIDTH)
def refine_point(
    slot: Index,
    grid: Grid,
    nearest: Pointer,
    cells: Pointer,
    ys: Pointer,
    xs: Pointer,
    squared_radii: Pointer,
    openings: Pointer,
) -> None:
    """Find the position, the squared radius and the opening: the object angle's squared sine."""
    # Spare lanes hold junk, which must still be a cell with neighbours.
    i = min(max(cells[slot], grid.origin), grid.origin + grid.height * grid.stride)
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
    y, x = position(grid, i)
    ys[slot] = to_float(y) + quantised(shift_y)
    xs[slot] = to_float(x) + quantised(shift_x)
    spoke_y, spoke_x = to_float(ay) - shift_y, to_float(ax) - shift_x
    radius_squared = max(spoke_y * spoke_y + spoke_x * spoke_x, ONE)
    squared_radii[slot] = radius_squared
    openings[slot] = min(chord * HALF * HALF / radius_squared, ONE)
