"""Logical/Linear responses: the filters' sums, combined so that all their tests must hold."""

import functools

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.lanes import FILTER_WIDTH
from mat_kernels.compiler.ops import HALF, ONE, ZERO, multiply_add, where
from mat_kernels.compiler.stage import Buffer, Index, Stage, Value, stage
from mat_kernels.edges.correlate import correlator
from mat_kernels.edges.filter_bank import ORIENTATIONS, Kind
from mat_kernels.edges.folding import GROUPS
from mat_kernels.grid import Grid, packed, pixel

#: How sharply a test turns from false to true.
RHO = np.float32(32)
#: Which responses a pass keeps: the stronger of either polarity, one polarity, or both apart.
POSITIVE, NEGATIVE, EITHER, APART = 1, 2, 3, 0


@stage
def truth_of(test: Value) -> Value:
    return min(max(multiply_add(test, RHO, HALF), ZERO), ONE)


@stage
def conjunction(tests: tuple) -> tuple[Value, Value]:
    """AND of the tests, and AND of their negations."""
    truth = truth_of(tests[0])
    total, held, all_true, all_false = tests[0], tests[0] * truth, truth, ONE - truth
    for test in tests[1:]:
        truth = truth_of(test)
        total, held = total + test, multiply_add(test, truth, held)
        all_true, all_false = all_true * truth, all_false * (ONE - truth)
    return multiply_add(total, ONE + all_true, -held), multiply_add(-total, all_false, -held)


@stage
def continuity(first: Value, second: Value, third: Value, last: Value) -> Value:
    """AND(AND(inner segments), OR(outer segments))."""
    return conjunction((conjunction((second, third))[0], -conjunction((first, last))[1]))[0]


@stage
def combine(sums: tuple) -> tuple[Value, Value]:
    """The responses of both polarities."""
    a, b = conjunction(sums[0]), conjunction(sums[1])
    c, d = conjunction(sums[2]), conjunction(sums[3])
    return continuity(a[0], b[0], c[0], d[0]), continuity(a[1], b[1], c[1], d[1])


@stage
def record(sums: tuple, orientation: int, i: Index, keep: int, out: Buffer, other: Buffer) -> None:
    """Keep the strongest response in `out` and its direction in `other`, or both APART."""
    positive, negative = combine(sums)
    if keep == APART:
        out[i], other[i] = positive, negative
        return
    best, direction = out[i], other[i]
    if keep & POSITIVE:
        direction = where(positive > best, np.float32(orientation), direction)
        best = max(positive, best)
    if keep & NEGATIVE:
        direction = where(negative > best, np.float32(orientation + ORIENTATIONS), direction)
        best = max(negative, best)
    out[i], other[i] = best, direction


@functools.cache
def _responder(kind: Kind, group: tuple[int, ...]) -> Stage:
    correlate = correlator(kind, group)
    first, last = group[0], group[-1]

    def respond(
        image: int,
        y: int,
        x: Index,
        grid: Grid,
        photo: Buffer,
        keep: int,
        first_out: Buffer,
        first_other: Buffer,
        last_out: Buffer,
        last_other: Buffer,
    ) -> None:
        i = pixel(grid, image, y, x)
        sums = correlate(photo, i, grid.stride)
        record(sums[0], first, i, keep, first_out, first_other)
        if last != first:
            record(sums[-1], last, i, keep, last_out, last_other)

    # As an attribute of this module, the stage has a name that Numba's cache can key on.
    respond.__name__ = respond.__qualname__ = f"respond_{kind}_{first}"
    globals()[respond.__name__] = respond
    return stage(respond)


@stage
def write_response(
    image: int, y: int, x: int, grid: Grid, response: Buffer, direction: int, out: Buffer
) -> None:
    j = packed(grid, 2 * ORIENTATIONS * image + direction, y, x)
    out[j] = max(response[pixel(grid, image, y, x)], ZERO)


def strongest_response(
    backend: Backend, photo: Array, kind: Kind, keep: int
) -> tuple[Array, Array]:
    """Planes of the largest positive response and of its direction, 0 to 15."""
    strength, direction = backend.zero_plane(np.float32), backend.zero_plane(np.float32)
    planes = (strength, direction) * 2  # a group's orientations compete in the same planes
    for group in GROUPS:
        backend.pixels(_responder(kind, group), photo, keep, *planes, run=FILTER_WIDTH)
    return strength, direction


def store_responses(backend: Backend, photo: Array, kind: Kind, out: Array) -> None:
    """Fill (images, 16, height, width) with the positive part of every response."""
    planes = [backend.plane(np.float32) for _ in range(4)]
    for group in GROUPS:
        backend.pixels(_responder(kind, group), photo, APART, *planes, run=FILTER_WIDTH)
        directions = [k + polarity for k in group for polarity in (0, ORIENTATIONS)]
        for plane, direction in zip(planes, directions, strict=False):
            backend.pixels(write_response, plane, direction, out)
