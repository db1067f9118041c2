"""Logical/Linear responses: the filters' sums, combined so that all their tests must hold."""

import functools

import numpy as np

from mat_kernels.compiler.lanes import FILTER_WIDTH, WIDTH
from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.ops import HALF, ONE, ZERO, multiply_add, saturate, where
from mat_kernels.compiler.stage import Index, Pointer, Stage, Value, stage
from mat_kernels.edges.correlate import correlator
from mat_kernels.edges.filter_bank import ORIENTATIONS, Kind
from mat_kernels.edges.folding import GROUPS
from mat_kernels.grid import Grid, pixel, write_pixel
from mat_kernels.program import Buffer, Program

#: How sharply a test turns from false to true.
RHO = np.float32(32)
#: Which responses a pass keeps: the stronger of either polarity, one polarity, or both apart.
POSITIVE, NEGATIVE, EITHER, APART = 1, 2, 3, 0


@stage
def truth_of(test: Value) -> Value:
    return saturate(multiply_add(test, RHO, HALF))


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
def record(
    sums: tuple, orientation: int, i: Index, keep: int, out: Pointer, other: Pointer
) -> None:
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
        y: int,
        x: Index,
        grid: Grid,
        photo: Pointer,
        keep: int,
        first_out: Pointer,
        first_other: Pointer,
        last_out: Pointer,
        last_other: Pointer,
    ) -> None:
        i = pixel(grid, y, x)
        sums = correlate(photo, i, grid.stride)
        record(sums[0], first, i, keep, first_out, first_other)
        if last != first:
            record(sums[-1], last, i, keep, last_out, last_other)

    respond.__name__ = respond.__qualname__ = f"respond_{kind}_{first}"
    return stage(respond, lanes=FILTER_WIDTH, heavy=True)


@stage(lanes=WIDTH)
def write_response(
    y: int, x: Index, grid: Grid, response: Pointer, direction: int, out: Pointer
) -> None:
    out = layer(out, direction, grid.height * grid.width)
    write_pixel(grid, out, y, x, max(response[pixel(grid, y, x)], ZERO))


def strongest_response(
    program: Program, photo: Buffer, kind: Kind, keep: int
) -> tuple[Buffer, Buffer]:
    """Planes of the largest positive response and of its direction, 0 to 15."""
    strength = program.zeros(program.grid.cells, np.float32)
    direction = program.zeros(program.grid.cells, np.float32)
    planes = (strength, direction) * 2  # a group's orientations compete in the same planes
    for group in GROUPS:
        program.for_each_pixel(_responder(kind, group), photo, keep, *planes)
    return strength, direction


def store_responses(program: Program, photo: Buffer, kind: Kind) -> Buffer:
    """(16, height, width): the positive part of every response."""
    out = program.image(np.float32, 2 * ORIENTATIONS)
    planes = [program.plane(np.float32) for _ in range(4)]
    for group in GROUPS:
        program.for_each_pixel(_responder(kind, group), photo, APART, *planes)
        directions = [k + polarity for k in group for polarity in (0, ORIENTATIONS)]
        for plane, direction in zip(planes, directions, strict=False):
            program.for_each_pixel(write_response, plane, direction, out)
    return out
