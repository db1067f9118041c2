"""Growing a patch from a seed: add neighbours within the tolerance, refit, and go on."""

import math
from typing import Any, NamedTuple

import numpy as np

from mat_kernels.mdl.jit import ZERO, inline, kernel, routine
from mat_kernels.mdl.patch import (
    BIQUADRIC,
    LENGTH,
    PLANE,
    WINDOW_NORMAL,
    dot,
    fit,
    held,
    offset,
    squared_distance,
)

#: The mark of a pixel that is missing or outside the domain.
BARRED = 2**31 - 1
_FIT_PIXELS = 384
#: The squared cosine of the widest angle between a patch and a cell that it runs through.
_AGREEMENT = math.cos(math.radians(35)) ** 2
_ROUNDS = 12


class Field(NamedTuple):
    """The image, for one model type and one tolerance."""

    cloud: np.ndarray
    width: int
    kind: int
    tolerance: float
    #: Square cells of this side, each with a plane; the normal is 0 where that is unreliable.
    side: int
    cell_of: np.ndarray
    cells: np.ndarray
    #: A plane of this many pixels also goes on behind what hides it.
    background: int
    #: 1 for rays from the origin, 0 for rays down the z axis.
    central: float
    #: The longest step between neighbours on one surface; from the origin, at a distance of 1.
    jump: float


class Work(NamedTuple):
    #: For each pixel: the stamp of the last patch that tried it, and its steps across the grain.
    marks: np.ndarray
    strays: np.ndarray
    #: Members from the front; pixels tried in vain from the back.
    queue: np.ndarray
    #: For each cell, its pixels that some patch has taken.
    covered: np.ndarray
    #: The present fit, and the one before.
    patches: np.ndarray
    system: np.ndarray


@inline
def _strays(patch: tuple[Any, ...], f: Field, i: int, so_far: int) -> int:
    """Steps through cells that face another way, or more than `side` if the pixel is too far off.

    A patch must not run along the line where it cuts another surface.
    """
    height, p, q = offset(patch, f.kind >= BIQUADRIC, f.cloud, i)
    steepness = 1 + p * p + q * q
    if height * height > f.tolerance**2 * steepness:
        return f.side + 1
    cell, axes = f.cell_of[i], patch[1]
    x, y, z = f.cells[cell, WINDOW_NORMAL], f.cells[cell, 4], f.cells[cell, 5]
    cosine = dot(axes[2], x, y, z)
    if f.kind >= BIQUADRIC:
        cosine -= p * dot(axes[0], x, y, z) + q * dot(axes[1], x, y, z)
    if cosine == 0:
        return so_far
    return 0 if cosine * cosine >= _AGREEMENT * steepness else so_far + 1


@inline
def _jumps(f: Field, i: int, j: int) -> bool:
    x, y, z = f.cloud[i, 0], f.cloud[i, 1], f.cloud[i, 2]
    step = (x - f.cloud[j, 0]) ** 2 + (y - f.cloud[j, 1]) ** 2 + (z - f.cloud[j, 2]) ** 2
    longest = f.jump**2 * (x * x + y * y + z * z if f.central else 1.0)
    return step > longest and step * f.cloud[i, 3] ** 2 > 16 * f.tolerance**2


@routine
def _flood(f: Field, w: Work, stamp: int, ends: tuple[int, int, int], most: int) -> tuple[int, ...]:
    """Spread from the unvisited members until there are `most`."""
    visited, count, refused = ends
    patch, run = held(w.patches[0]), 1 + int(math.sqrt(count)) // 4
    while visited < count < most:
        source, visited = w.queue[visited], visited + 1
        for step, reach in ((1, run), (-1, run), (f.width, 1), (-f.width, 1)):
            # Runs along a row keep the queue in the order of memory.
            i, strays = source + step, ZERO + w.strays[source]
            while reach and w.marks[i] < stamp and not _jumps(f, i, i - step):
                strays = _strays(patch, f, i, strays)
                w.marks[i], w.strays[i] = stamp, strays
                if strays > f.side:
                    refused -= 1
                    w.queue[refused] = i
                    break
                w.queue[count] = i
                count, reach, i = count + 1, reach - 1, i + step
    return visited, count, refused


@routine
def _seed(f: Field, w: Work, corner: int, stamp: int, count: int, refused: int) -> int:
    for y in range(f.side):
        for x in range(f.side):
            i = corner + y * f.width + x
            if i < len(w.marks) and w.marks[i] < stamp and count < refused:
                w.marks[i], w.strays[i], w.queue[count], count = stamp, 0, i, count + 1
    return count


@routine
def _hidden_part(f: Field, w: Work, corner: int) -> bool:
    """Whether a cell lies in the plane, with nothing seen behind the plane on the way to it."""
    patch, middle = held(w.patches[0]), corner + f.side // 2 * (f.width + 1)
    cell = f.cell_of[corner]
    origin, normal = patch[0], patch[1][2]
    if dot(normal, f.cells[cell, 3], f.cells[cell, 4], f.cells[cell, 5]) ** 2 < 0.9:
        return False
    if middle >= len(w.marks) or w.marks[middle] == BARRED:
        return False
    if abs(offset(patch, False, f.cloud, middle)[0]) > f.tolerance / 2:
        return False
    away = math.copysign(1.0, dot(normal, *origin) if f.central else -normal[2])
    y0, x0 = divmod(middle, f.width)
    y1, x1 = divmod(w.queue[0], f.width)
    steps = max(abs(y1 - y0), abs(x1 - x0), 1)
    behind = 0
    for k in range(steps):
        i = (y0 + (y1 - y0) * k // steps) * f.width + x0 + (x1 - x0) * k // steps
        behind += away * offset(patch, False, f.cloud, i)[0] > 2 * f.tolerance
    return behind < 3


@inline
def _grow(f: Field, w: Work, corners: np.ndarray, stamp: int, count: int) -> int:
    visited, refused, sound, rounds, bridged = ZERO, len(w.queue), 0, 0, f.kind != PLANE
    while rounds < _ROUNDS:
        # A biquadric starts as a plane: on one cell its curvature would be noise.
        young = f.kind >= BIQUADRIC and count < 3 * f.side**2 and rounds == 0
        kind = PLANE if young else f.kind
        squares = fit(f.cloud, w.queue[:count], ZERO + _FIT_PIXELS, kind, w.patches[0], w.system)
        if squares > f.tolerance**2 / 4:
            for k in range(LENGTH):
                w.patches[0, k] = w.patches[1, k]
            return sound
        for k in range(LENGTH):
            w.patches[1, k] = w.patches[0, k]
        sound = count
        if visited == count:
            patch, waiting = held(w.patches[0]), len(w.queue)
            for k in range(len(w.queue) - 1, refused - 1, -1):
                i = w.queue[k]
                if _strays(patch, f, i, f.side) < f.side and count < refused:
                    w.strays[i], w.queue[count], count = 0, i, count + 1
                else:
                    waiting -= 1
                    w.queue[waiting] = i
            refused, rounds = waiting, rounds + 1
            if not bridged and count >= f.background:
                bridged = True
                for corner in corners:
                    if w.marks[corner] < stamp and _hidden_part(f, w, corner):
                        count = _seed(f, w, corner, stamp, count, refused)
            if count == sound:
                break
        visited, count, refused = _flood(f, w, stamp, (visited, count, refused), 2 * count)
    return count


@kernel
def grow_next(
    f: Field, w: Work, corners: np.ndarray, cursor: int, stamp: int, given: int
) -> tuple[int, int, float, int]:
    """Grow the `given` pixels in the queue or else the next seed that no patch has covered.

    Gives the next cursor and the members' number (they lead the queue), mean square and boundary
    edges. Stamps must rise by 2 from call to call.
    """
    count = given
    for k in range(given):
        w.marks[w.queue[k]], w.strays[w.queue[k]] = stamp, 0
    while count == 0 and cursor < len(corners):
        if 2 * w.covered[f.cell_of[corners[cursor]]] <= f.side**2:
            count = _seed(f, w, corners[cursor], stamp, ZERO, len(w.queue))
        cursor += 1
    count = _grow(f, w, corners, stamp, count) if count else 0
    patch, kept, squares, edges = held(w.patches[0]), 0, 0.0, 0
    for k in range(count):
        i = w.queue[k]
        square = squared_distance(patch, f.kind >= BIQUADRIC, f.cloud, i)
        if square <= f.tolerance**2:
            w.queue[kept], w.marks[i], kept, squares = i, stamp + 1, kept + 1, squares + square
            w.covered[f.cell_of[i]] += 1
    for k in range(kept):
        i = w.queue[k]
        edges += 2 * ((w.marks[i - 1] != stamp + 1) + (w.marks[i - f.width] != stamp + 1))
    return cursor, kept, squares / max(kept, 1), edges
