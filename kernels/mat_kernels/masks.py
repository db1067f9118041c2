"""Moving masks and planes between a caller's arrays and the working forms."""

from mat_kernels.compiler.bits import is_set
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.grid import Grid, pixel, read_pixel, write_pixel
from mat_kernels.program import Buffer, Program


@stage(lanes=2 * WIDTH)
def is_inked(y: int, x: Index, grid: Grid, source: Pointer) -> Value:
    return read_pixel(grid, source, y, x) != 0


@stage(lanes=2 * WIDTH)
def write_mask(y: int, x: Index, grid: Grid, mask: Pointer, out: Pointer) -> None:
    write_pixel(grid, out, y, x, is_set(mask, pixel(grid, y, x)))


@stage(lanes=WIDTH)
def write_plane(y: int, x: Index, grid: Grid, plane: Pointer, out: Pointer) -> None:
    write_pixel(grid, out, y, x, plane[pixel(grid, y, x)])


def load_mask(program: Program, source: Buffer) -> Buffer:
    """A caller's bool image as a mask."""
    return program.mark(is_inked, source)


def store_mask(program: Program, mask: Buffer) -> Buffer:
    """A mask as a bool image."""
    out = program.image(bool)
    program.for_each_pixel(write_mask, mask, out)
    return out


def store_plane(program: Program, plane: Buffer) -> Buffer:
    """A plane without its margin."""
    out = program.image(plane.dtype)
    program.for_each_pixel(write_plane, plane, out)
    return out
