"""Lists of a mask's set cells, which a block makes for itself a tile at a time."""

import numpy as np

from mat_kernels.compiler.block import THREADS, block_array, list_bits
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.stage import Index, Pointer, stage
from mat_kernels.grid import WORD, Grid

#: Cells in a tile: a word for each thread of a GPU's block.
TILE = THREADS * WORD
_ROOM = TILE + WIDTH


def count_tiles(grid: Grid) -> int:
    return -(-grid.height * grid.stride // TILE)


@stage
def new_list(lane: Index) -> Pointer:
    return block_array(lane, _ROOM, np.uint16)


@stage
def compact(lane: Index, grid: Grid, mask: Pointer, tile: int, points: Pointer) -> tuple[int, int]:
    """List a tile's set cells, counted from its first. Returns that cell, and their number."""
    start = grid.origin + tile * TILE
    cells = min(grid.height * grid.stride - tile * TILE, TILE)
    return start, list_bits(lane, layer(mask, start >> 5, 1), cells >> 5, points)
