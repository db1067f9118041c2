"""Thinning a drawing so that the result hardly depends on which way up it is."""

import numpy as np

from mat_kernels.compiler.bits import bits_from, count_bits
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import sqrt, to_float, to_int
from mat_kernels.compiler.stage import Index, Pointer, stage
from mat_kernels.grid import Grid, position
from mat_kernels.masks import load_mask
from mat_kernels.neighbours import is_enclosed, is_removable, ring_of
from mat_kernels.ordered_thinning import STRONGEST, order_by_keys, thin_in_order, thinning_key
from mat_kernels.program import Buffer, Program
from mat_kernels.thinning import thin

_LEVELS_PER_PIXEL = np.float32(48)
#: The leftmost column of 5 x 5 bits in reading order.
_COLUMN = 0b00001_00001_00001_00001_00001


@stage(lanes=WIDTH)
def find_eligible(w: Index, grid: Grid, ink: Pointer, inner: int, eligible: Pointer) -> None:
    """Ends and links stay what they are. Only the rim and, if `inner`, enclosed pixels can go."""
    ring = ring_of(ink, w, grid)
    eligible[w] = ink[w] & (is_removable(ring) | (is_enclosed(ring) & -inner))


@stage
def rank_by_centroid(i: int, grid: Grid, ink: Pointer, keys: Pointer) -> None:
    """A pixel is the weaker the farther it lies from the centroid of the ink around it."""
    patch = to_int(0)
    for row in range(5):
        patch |= (bits_from(ink, i + (row - 2) * grid.stride - 2) & 31) << (5 * row)
    y = x = to_int(0)
    for k in range(5):
        y += (k - 2) * count_bits(patch & (31 << 5 * k))
        x += (k - 2) * count_bits(patch & (_COLUMN << k))
    count = to_float(count_bits(patch))
    eccentricity = to_int(_LEVELS_PER_PIXEL * sqrt(to_float(y * y + x * x)) / count)
    keys[i] = thinning_key(STRONGEST + eccentricity, *position(grid, i))


def _thin_by_centroid(program: Program, ink: Buffer, inner: bool) -> None:
    eligible = program.mask()
    keys = program.plane(np.uint8)
    program.for_each_word(find_eligible, ink, int(inner), eligible)
    program.for_each_point(rank_by_centroid, eligible, ink, keys)
    thin_in_order(program, ink, eligible, order_by_keys(program, eligible, keys))


def load_thin_ink(program: Program, source: Buffer) -> Buffer:
    """A mask of a caller's ink, one pixel wide.

    Guo-Hall thinning favours two sides. So the outer layer, which is all that a fine drawing has
    to lose, goes by a rule that favours none.
    """
    ink = load_mask(program, source)
    _thin_by_centroid(program, ink, inner=False)
    thin(program, ink)
    # Guo-Hall leaves a few removable pixels, and thinning the result again must change nothing.
    _thin_by_centroid(program, ink, inner=True)
    return ink
