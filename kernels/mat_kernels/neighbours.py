"""A pixel's eight neighbours as one byte, and what that byte says about topology.

Bit k is the neighbour k * 45 degrees anticlockwise from east, as seen on screen.
"""

from mat_kernels.compiler.ops import to_int
from mat_kernels.compiler.stage import Buffer, Index, Value, stage

#: (dy, dx) of each neighbour.
STEPS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
SIDES, CORNERS = 0b01010101, 0b10101010
# The same steps at two bits each, because a table would live in slow memory on a GPU.
_ROWS = sum((dy + 1) << 2 * k for k, (dy, _) in enumerate(STEPS))
_COLUMNS = sum((dx + 1) << 2 * k for k, (_, dx) in enumerate(STEPS))


@stage
def step(k: int) -> tuple[int, int]:
    """(dy, dx) of neighbour k."""
    return ((_ROWS >> 2 * k) & 3) - 1, ((_COLUMNS >> 2 * k) & 3) - 1


@stage
def offset(k: int, stride: int) -> int:
    dy, dx = step(k)
    return dy * stride + dx


@stage
def neighbourhood(mask: Buffer, i: Index, stride: int) -> Value:
    """The byte for cell i of a mask of zeros and ones."""
    code = to_int(mask[i + 1])
    for k in range(1, 8):
        code |= to_int(mask[i + offset(k, stride)]) << k
    return code


@stage
def rotated(code: Value, places: int) -> Value:
    """Bit k of the result is bit k + places of the code."""
    return ((code >> places) | (code << ((8 - places) & 7))) & 255


@stage
def without_lowest(code: Value) -> Value:
    return code & (code - 1)


@stage
def is_simple(code: Value) -> Value:
    """Whether deleting the pixel keeps every piece (8-connected) and every hole."""
    crossings = (code ^ 255) & (rotated(code, 1) | rotated(code, 2)) & SIDES
    return (crossings != 0) & (without_lowest(crossings) == 0)


@stage
def is_end(code: Value) -> Value:
    """One neighbour, or none."""
    return without_lowest(code) == 0


@stage
def is_junction(code: Value) -> Value:
    """Three neighbours or more."""
    return without_lowest(without_lowest(code)) != 0
