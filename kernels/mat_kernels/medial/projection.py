"""Carrying scores from the axis to the ink.

Each ink pixel sends a ray out on each of its sides. The ray follows the distance uphill until it
meets the skeleton, and the pixel takes the best score that its rays found.
"""

import functools
import itertools

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.ops import ONE, ZERO, to_int
from mat_kernels.compiler.stage import Buffer, stage
from mat_kernels.grid import Grid, packed, pixel, position
from mat_kernels.masks import list_mask
from mat_kernels.medial.distance import unpack
from mat_kernels.medial.scores import AxisScores
from mat_kernels.neighbours import STEPS, neighbourhood

# What a ray can meet. The margin is all zeros.
_OUTSIDE, _INK, _SKELETON, _OPEN = 0, 1, 2, 4
#: Steps before a ray's aim is first corrected. Later legs grow with the distance.
_FIRST_LEG = 4
_MOST_SIDES = 4


def _normals(code: int) -> list[float]:
    """Angles at which rays leave a pixel with these neighbours, in eighths of a turn."""
    inked = [k for k in range(8) if code >> k & 1]
    if not inked:
        return [0, 2, 4, 6]
    angles: list[float] = []
    for left, right in itertools.pairwise([*inked, inked[0] + 8]):
        if right - left >= 7:  # the end of a stroke has two sides, like the rest of it
            angles += [left + 2, right - 2]
        elif any(k % 2 == 0 for k in range(left + 1, right)):
            angles.append((left + right) / 2)
    return angles


@functools.cache
def normal_table() -> np.ndarray:
    """By neighbourhood: the number of sides, then (dy, dx) for each."""
    table = np.zeros((256, 1 + 2 * _MOST_SIDES), np.int8)
    for code, row in enumerate(table):
        angles = _normals(code)
        row[0] = len(angles)
        for side, angle in enumerate(angles):
            between = STEPS[int(angle) % 8], STEPS[int(angle + 0.5) % 8]
            row[1 + 2 * side : 3 + 2 * side] = np.add(*between)
    return table.ravel()


@stage
def map_terrain(
    image: int,
    y: int,
    x: int,
    grid: Grid,
    ink: Buffer,
    skeleton: Buffer,
    terrain: Buffer,
) -> None:
    i = pixel(grid, image, y, x)
    terrain[i] = _OPEN - (_OPEN - _INK) * ink[i] - (_OPEN - _SKELETON) * skeleton[i]


@stage
def clear_maps(
    image: int,
    y: int,
    x: int,
    grid: Grid,
    scored: Buffer,
    a: Buffer,
    b: Buffer,
    c: Buffer,
    d: Buffer,
) -> None:
    j = packed(grid, image, y, x)
    scored[j], a[j], b[j], c[j], d[j] = 0, ZERO, ZERO, ZERO, ZERO


@stage
def follow_ray(i: int, dy: int, dx: int, stride: int, terrain: Buffer, nearest: Buffer) -> int:
    """The cell at which the ray stops: not open, unless the distance stopped rising there."""
    reached = 0
    while True:
        # Signs become masks by shifting: these choices are too random for a branch predictor.
        down, right = ((dy >> 63) | 1) * stride, (dx >> 63) | 1
        forward = right + ((down - right) & ((abs(dx) - abs(dy)) >> 63))
        sideways = down + right - forward
        long, short = max(abs(dy), abs(dx)), min(abs(dy), abs(dx))
        error = long
        for _ in range(max(long, _FIRST_LEG)):
            ahead = i + forward
            error -= 2 * short
            turns = error >> 63
            error += (2 * long) & turns
            i = ahead + (sideways & turns)
            # Looking at both cells of a diagonal step keeps the ray from slipping through a line.
            if terrain[ahead] & terrain[i] != _OPEN:
                return ahead if terrain[ahead] != _OPEN else i
        dy, dx = unpack(nearest[i])
        if dy * dy + dx * dx <= reached:
            return i
        dy, dx, reached = -dy, -dx, dy * dy + dx * dx


@stage
def gather_scores(
    image: int,
    i: int,
    grid: Grid,
    ink: Buffer,
    terrain: Buffer,
    nearest: Buffer,
    normals: Buffer,
    slots: Buffer,
    values: Buffer,
    scored: Buffer,
    separation: Buffer,
    parallelism: Buffer,
    taper: Buffer,
    mirror: Buffer,
) -> None:
    row = neighbourhood(ink, i, grid.stride) * (1 + 2 * _MOST_SIDES)
    a = b = c = d = ZERO
    met = 0
    for side in range(normals[row]):
        dy, dx = to_int(normals[row + 1 + 2 * side]), to_int(normals[row + 2 + 2 * side])
        end = follow_ray(i, dy, dx, grid.stride, terrain, nearest)
        met |= terrain[end]
        if terrain[end] == _SKELETON:
            slot = 4 * to_int(slots[end])
            a, b = max(a, values[slot]), max(b, values[slot + 1])
            c, d = max(c, values[slot + 2]), max(d, values[slot + 3])
    alone = met == _OUTSIDE and normals[row] > 0
    y, x = position(grid, image, i)
    j = packed(grid, image, y, x)
    scored[j] = (met & _SKELETON) != 0
    separation[j], parallelism[j], taper[j], mirror[j] = ONE if alone else a, b, c, d


def project(
    backend: Backend, ink: Array, skeleton: Array, nearest: Array, scores: AxisScores, *out: Array
) -> None:
    """Fill `out`: which ink is scored, and then a map for each measure."""
    terrain = backend.zero_plane(np.uint8)
    backend.pixels(map_terrain, ink, skeleton, terrain)
    backend.pixels(clear_maps, *out)
    normals = backend.table(normal_table)
    points = list_mask(backend, ink)
    backend.each(gather_scores, points, ink, terrain, nearest, normals, *scores, *out)
