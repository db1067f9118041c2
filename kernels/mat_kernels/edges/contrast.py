"""From a grey image to the padded plane that the filters read, with weak contrast raised."""

import numpy as np

from mat_kernels.compiler.atomics import atomic_add
from mat_kernels.compiler.block import block_scan, block_size, block_sum
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import (
    HALF,
    ONE,
    ZERO,
    first,
    indices,
    saturate,
    to_float,
    to_int,
    where,
    width,
)
from mat_kernels.compiler.stage import Index, Pointer, stage
from mat_kernels.grid import Grid, packed, pixel
from mat_kernels.program import Buffer, Program

#: Four bins to an 8-bit level, with one centred on each level; and room for them in whole blocks.
_TOP_BIN = np.float32(4 * 255)
_BINS = 1024
#: The gain brings the range from the 1st to the 99th percentile up to this, if it can.
_WANTED_RANGE = np.float32(0.6)
_MAX_GAIN = np.float32(4)


@stage(atomics=True)
def count_level(y: int, x: int, grid: Grid, grey: Pointer, histogram: Pointer) -> None:
    level = saturate(grey[packed(grid, y, x)])
    atomic_add(histogram, to_int(level * _TOP_BIN + HALF), 1)


@stage
def find_gain(
    lane: Index, _: int, grid: Grid, histogram: Pointer, low: int, high: int, gain: Pointer
) -> None:
    """The range counts the bins up to which lie more than `low` pixels, and at most `high`."""
    earlier = bins_inside = to_int(0)
    for start in range(0, _BINS, block_size(lane)):
        count = histogram[start + lane]
        before, total = block_scan(lane, count)
        seen = earlier + before + count
        bins_inside += block_sum(lane, (low < seen) & (seen <= high))
        earlier += total
    if first(lane) == 0:
        gain[0] = min(_WANTED_RANGE * _TOP_BIN / to_float(max(bins_inside, 1)), _MAX_GAIN)


@stage(lanes=WIDTH)
def pad_grey(
    row: int, column: Index, grid: Grid, grey: Pointer, gain: Pointer, replicate: int, out: Pointer
) -> None:
    y = row - grid.margin
    x = column - grid.margin
    inner_y = min(max(y, 0), grid.height - 1)
    inner_x = min(max(indices(x), 0), grid.width - 1)
    if width(x) > 1 and 0 <= first(x) <= grid.width - width(x):
        value = grey[packed(grid, inner_y, x)]  # the same as below, but no gather
    else:
        value = grey[packed(grid, inner_y, inner_x)]
    kept = ((y == inner_y) & (indices(x) == inner_x)) | (replicate != 0)
    out[pixel(grid, y, x)] = where(kept, value * max(gain[0], ONE), ZERO)


def grey_plane(program: Program, grey: Buffer, raise_contrast: bool, replicate: bool) -> Buffer:
    """The plane's margin repeats the border or, without `replicate`, is black."""
    grid = program.grid
    gain = program.zeros(1, np.float32)
    if raise_contrast:
        histogram = program.zeros(_BINS, np.int32)
        percentiles = (grey.size // 100, 99 * grey.size // 100)
        program.for_each_pixel(count_level, grey, histogram)
        program.for_each_block(find_gain, 1, histogram, *percentiles, gain)
    padded = program.plane(np.float32)
    rows = grid.height + 2 * grid.margin
    program.for_each_cell(pad_grey, rows, grid.stride, grey, gain, int(replicate), padded)
    return padded
