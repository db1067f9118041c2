"""How a batch of images lies in flat working arrays."""

from typing import NamedTuple

from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import quotient
from mat_kernels.compiler.stage import Index, stage


class Grid(NamedTuple):
    """Each image is a plane of `rows` x `stride` cells: its pixels inside a margin.

    The margin spares stages any test for the border, and rows hold a whole number of runs.
    """

    images: int
    height: int
    width: int
    margin: int
    rows: int
    stride: int
    plane: int


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def make_grid(images: int, height: int, width: int, margin: int = 2, run: int = 1) -> Grid:
    """`run` is the widest run that sweeps the pixels, and so may overshoot the last column."""
    rows = height + 2 * margin
    stride = round_up(round_up(width, run) + 2 * margin, WIDTH)
    return Grid(images, height, width, margin, rows, stride, rows * stride)


@stage
def cell(grid: Grid, image: int, row: int, column: Index) -> Index:
    """Index in a working array, counting rows and columns from the margin's corner."""
    return image * grid.plane + row * grid.stride + column


@stage
def pixel(grid: Grid, image: int, y: int, x: Index) -> Index:
    """Index of a pixel in a working array."""
    return cell(grid, image, y + grid.margin, x + grid.margin)


@stage
def packed(grid: Grid, image: int, y: int, x: int) -> int:
    """Index of a pixel in a caller's (images, height, width) array."""
    return (image * grid.height + y) * grid.width + x


@stage
def position(grid: Grid, image: int, i: int) -> tuple[int, int]:
    """The (y, x) of a working index."""
    inside = i - image * grid.plane
    row = quotient(inside, grid.stride)
    return row - grid.margin, inside - row * grid.stride - grid.margin
