"""What can be measured along contours, first of all at each step of a pixel or less."""

from collections.abc import Sequence

import numpy as np

from mat_gpu.contours.junctions import Junctions
from mat_gpu.contours.paths import Paths
from mat_gpu.medial.scores import MEASURES, ContourScores

#: What `Contours.values` can measure along a drawing.
PROPERTIES = (
    *("orientation", "length", "curvature", *MEASURES),
    *("horizontal", "cardinal", "junction_distance"),
)
#: Thinning moves ink by up to two pixels from its contour. Nearest first.
_NEARBY = sorted(np.ndindex(5, 5), key=lambda at: (at[0] - 2) ** 2 + (at[1] - 2) ** 2)


def orientations(drawing: Paths) -> np.ndarray:
    return np.angle(drawing.ends - drawing.starts, deg=True) % 360


def curvatures(drawing: Paths) -> np.ndarray:
    """Each corner's turn is shared between its two segments, so their order does not matter."""
    curvature = np.zeros(len(drawing.segments))
    real = np.flatnonzero(drawing.lengths > 0)
    contour, sweeps = drawing.contour_of[real], drawing.sweeps[real]
    first = np.diff(contour, prepend=-1) > 0
    last, following = np.roll(first, -1), np.arange(1, len(real) + 1)
    following[last] = np.flatnonzero(first)
    chords = orientations(drawing)[real]
    corner = np.abs(((chords - sweeps / 2)[following] - (chords + sweeps / 2) + 180) % 360 - 180)
    corner[last & ~drawing.closed[contour]] = 0
    turn = np.abs(sweeps) + corner / 2
    turn[following] += corner / 2
    curvature[real] = turn / drawing.lengths[real]
    return curvature


def step_orientations(drawing: Paths) -> np.ndarray:
    """The tangent, from 0 up to 180."""
    segment = drawing.steps.segment
    return (
        orientations(drawing)[segment] + drawing.sweeps[segment] * (drawing.steps.middle - 0.5)
    ) % 180


def nearest_pixels(points: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, ...]:
    """The nearest row and column on the page, and whether they are within a pixel."""
    y, x = (np.floor(part + 0.5).astype(int) for part in (points.imag, points.real))
    rows, columns = y.clip(0, shape[0] - 1), x.clip(0, shape[1] - 1)
    return rows, columns, (np.abs(rows - y) <= 1) & (np.abs(columns - x) <= 1)


def step_values(drawing: Paths, maps: Sequence[np.ndarray], ink: np.ndarray) -> np.ndarray:
    """(maps, steps): the maps' values at the nearest pixel of `ink`, or NaN if none is near."""
    rows, columns, near = nearest_pixels(drawing.step_points, drawing.shape)
    padded, stride = np.pad(ink, 2).ravel(), drawing.shape[1] + 4
    cells, waiting = rows * stride + columns, np.flatnonzero(near)
    for dy, dx in _NEARBY:
        hit = padded[cells[waiting] + (dy * stride + dx)]
        rows[waiting[hit]] += dy - 2
        columns[waiting[hit]] += dx - 2
        waiting = waiting[~hit]
    near[waiting] = False
    return np.where(near, np.array([values[rows, columns] for values in maps], float), np.nan)


def step_scores(drawing: Paths, scores: ContourScores) -> dict[str, np.ndarray]:
    maps = [scores.scored, *(getattr(scores, measure) for measure in MEASURES)]
    scored, *values = step_values(drawing, maps, scores.ink)
    return dict(zip(MEASURES, np.where(scored == 1, values, np.nan), strict=True))


def _around_steps(drawing: Paths, junctions: Junctions) -> tuple[np.ndarray, np.ndarray]:
    """(2, steps), back and forth along the contour: how far a junction is, and how far the end."""
    whole, contour = drawing.contour_lengths, drawing.contour_of[drawing.steps.segment]
    along = np.cumsum(drawing.step_lengths) - drawing.step_lengths / 2
    along -= (np.cumsum(whole) - whole)[contour]
    # All contours lie on one line, too far apart to see each other. A loop has three turns.
    longest = whole.max(initial=0) + 1
    marks = junctions.contours * 4 * longest + junctions.places
    turn = (whole * drawing.closed)[junctions.contours]
    marks = np.sort(np.concatenate([[-np.inf, np.inf], marks - turn, marks, marks + turn]))
    on_line = along + contour * 4 * longest
    after = np.searchsorted(marks, on_line)
    distances = np.array([on_line - marks[after - 1], marks[after] - on_line])
    distances[distances > longest] = np.nan
    return distances, np.array([along, whole[contour] - along])


def step_junction_distances(drawing: Paths, junctions: Junctions) -> np.ndarray:
    """Along each contour; NaN on one that has no junction."""
    return np.fmin(*_around_steps(drawing, junctions)[0])


def step_middleness(drawing: Paths, junctions: Junctions) -> np.ndarray:
    """From 0 at a junction to 1 halfway to the next, or at a free end.

    A contour without junctions has 0 at its ends and 1 in its middle, so that it is shared out too.
    """
    distances, ends = _around_steps(drawing, junctions)
    found = ~np.isnan(distances)
    stretch = np.where(found, distances, ends).sum(axis=0) + 1e-9
    free = 2 * ends.min(axis=0) / stretch
    return np.where(found.any(axis=0), np.fmin(*distances) * found.sum(axis=0) / stretch, free)


def weighted_means(
    values: np.ndarray, weights: np.ndarray, group: np.ndarray, count: int, axial: bool = False
) -> np.ndarray:
    """NaN is left out, and is the mean of nothing. `axial` values are degrees modulo 180."""
    if axial:
        parts = (f(np.radians(2 * values)) for f in (np.sin, np.cos))
        sine, cosine = (weighted_means(part, weights, group, count) for part in parts)
        return half_angle(sine, cosine)
    known = ~np.isnan(values)
    totals = np.bincount(group, np.where(known, weights, 0), count)
    sums = np.bincount(group, np.where(known, weights * values, 0), count)
    return sums / np.where(totals > 0, totals, np.nan)


def half_angle(sine: np.ndarray, cosine: np.ndarray) -> np.ndarray:
    """From 0 up to 180 degrees; NaN where directions cancel, as round a circle."""
    angle = np.round(np.degrees(np.arctan2(sine, cosine)) / 2, 9) % 180
    return np.where(np.hypot(sine, cosine) > 1e-9, angle, np.nan)
