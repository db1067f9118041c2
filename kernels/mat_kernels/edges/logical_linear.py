"""Logical/Linear responses: the filters' sums, combined so that all their tests must hold."""

import functools

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.lanes import FILTER_WIDTH
from mat_kernels.compiler.ops import HALF, ONE, ZERO, where
from mat_kernels.compiler.stage import Buffer, Index, Stage, Value, stage
from mat_kernels.edges.correlate import correlator
from mat_kernels.edges.filter_bank import ORIENTATIONS, Kind
from mat_kernels.grid import Grid, packed, pixel

#: How sharply a test turns from false to true.
RHO = np.float32(32)
#: Which responses a pass keeps: the stronger of either polarity, one polarity, or both apart.
POSITIVE, NEGATIVE, EITHER, APART = 1, 2, 3, 0


@stage
def conjunction(tests: tuple) -> tuple[Value, Value]:
    """AND of the tests, and AND of their negations."""
    truth = min(max(HALF + RHO * tests[0], ZERO), ONE)
    total, held, all_true, all_false = tests[0], tests[0] * truth, truth, ONE - truth
    for test in tests[1:]:
        truth = min(max(HALF + RHO * test, ZERO), ONE)
        total, held = total + test, held + test * truth
        all_true, all_false = all_true * truth, all_false * (ONE - truth)
    return total * (ONE + all_true) - held, -total * all_false - held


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


@functools.cache
def _responder(kind: Kind, orientation: int) -> Stage:
    correlate = correlator(kind, orientation)

    def respond(
        image: int,
        y: int,
        x: Index,
        grid: Grid,
        photo: Buffer,
        keep: int,
        out: Buffer,
        other: Buffer,
    ) -> None:
        """Keep the strongest response in `out` and its direction in `other`, or both APART."""
        i = pixel(grid, image, y, x)
        positive, negative = combine(correlate(photo, i, grid.stride))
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

    # As an attribute of this module, the stage has a name that Numba's cache can key on.
    respond.__name__ = respond.__qualname__ = f"respond_{kind}_{orientation}"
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
    for orientation in range(ORIENTATIONS):
        respond = _responder(kind, orientation)
        backend.pixels(respond, photo, keep, strength, direction, run=FILTER_WIDTH)
    return strength, direction


def store_responses(backend: Backend, photo: Array, kind: Kind, out: Array) -> None:
    """Fill (images, 16, height, width) with the positive part of every response."""
    positive, negative = backend.plane(np.float32), backend.plane(np.float32)
    for orientation in range(ORIENTATIONS):
        respond = _responder(kind, orientation)
        backend.pixels(respond, photo, APART, positive, negative, run=FILTER_WIDTH)
        backend.pixels(write_response, positive, orientation, out)
        backend.pixels(write_response, negative, orientation + ORIENTATIONS, out)
