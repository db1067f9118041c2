"""A pixel's eight neighbours, and what they say about topology, for 32 pixels at a time.

Neighbour k lies k * 45 degrees anticlockwise from east, as seen on screen. A `Ring` has a word for
each k, whose bits are that neighbour of each pixel in one word of a mask.
"""

from mat_kernels.compiler.bits import bits_from, funnel_shift
from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.grid import Grid

#: (dy, dx) of each neighbour.
STEPS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
# The same steps at two bits each, because a table would live in slow memory on a GPU.
_ROWS = sum((dy + 1) << 2 * k for k, (dy, _) in enumerate(STEPS))
_COLUMNS = sum((dx + 1) << 2 * k for k, (_, dx) in enumerate(STEPS))
#: Bits of a `window`: its middle, and those in its left and right columns.
CENTRE, LEFT, RIGHT = 0o020, 0o111, 0o444

Ring = tuple[Value, Value, Value, Value, Value, Value, Value, Value]


@stage
def step(k: int) -> tuple[int, int]:
    """(dy, dx) of neighbour k."""
    return ((_ROWS >> 2 * k) & 3) - 1, ((_COLUMNS >> 2 * k) & 3) - 1


@stage
def offset(k: int, stride: int) -> int:
    dy, dx = step(k)
    return dy * stride + dx


@stage
def neighbour(mask: Pointer, w: Index, grid: Grid, k: int) -> Value:
    """Neighbour k of each pixel in word w."""
    dy, dx = step(k)
    row = w + dy * (grid.stride >> 5)
    if dx > 0:
        return funnel_shift(mask[row + 1], mask[row], 1)
    if dx < 0:
        return funnel_shift(mask[row], mask[row - 1], 31)
    return mask[row]


@stage
def ring_of(mask: Pointer, w: Index, grid: Grid) -> Ring:
    return (
        neighbour(mask, w, grid, 0),
        neighbour(mask, w, grid, 1),
        neighbour(mask, w, grid, 2),
        neighbour(mask, w, grid, 3),
        neighbour(mask, w, grid, 4),
        neighbour(mask, w, grid, 5),
        neighbour(mask, w, grid, 6),
        neighbour(mask, w, grid, 7),
    )


@stage
def window(mask: Pointer, i: Value, grid: Grid) -> Value:
    """The 3 x 3 cells around one, as nine bits in reading order."""
    row = grid.stride >> 5
    above = bits_from(layer(mask, -1, row), i - 1) & 7
    below = bits_from(layer(mask, 1, row), i - 1) & 7
    return above | (bits_from(mask, i - 1) & 7) << 3 | below << 6


@stage
def window_step(place: int) -> tuple[int, int]:
    """(dy, dx) of a bit of a `window`."""
    row = (place * 11) >> 5  # a third
    return row - 1, place - 3 * row - 1


@stage
def two_of(a: Value, b: Value, c: Value, d: Value) -> Value:
    """At least two."""
    return (a & b) | (c & d) | ((a | b) & (c | d))


@stage
def count_neighbours(ring: Ring) -> tuple[Value, Value]:
    """Which pixels have at least two, and so are no ends; and at least three, as junctions do."""
    one = ring[0] | ring[1]
    two = ring[0] & ring[1]
    three = two & 0
    for bits in ring[2:]:
        three |= two & bits
        two |= one & bits
        one |= bits
    return two, three


@stage
def is_simple(ring: Ring) -> Value:
    """Whether deleting the pixel keeps every piece (8-connected) and every hole."""
    a = ~ring[0] & (ring[1] | ring[2])
    b = ~ring[2] & (ring[3] | ring[4])
    c = ~ring[4] & (ring[5] | ring[6])
    d = ~ring[6] & (ring[7] | ring[0])
    return (a | b | c | d) & ~two_of(a, b, c, d)


@stage
def is_removable(ring: Ring) -> Value:
    """Simple, and not the end of a line."""
    return is_simple(ring) & count_neighbours(ring)[0]


@stage
def is_enclosed(ring: Ring) -> Value:
    return ring[0] & ring[2] & ring[4] & ring[6]
