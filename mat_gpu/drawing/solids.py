"""Outlines of filled shapes, which thinning would collapse to a point."""

import numpy as np

from mat_gpu.arrays import Array, memory_of
from mat_gpu.drawing.paper import Marks
from mat_gpu.inputs import check_mask
from mat_gpu.medial.fields import distance_transform

#: Ink is solid where it is this many times deeper than the strokes are.
_SOLID_RATIO = 3
#: Ink no deeper than this, in pixels, is always a stroke.
ALWAYS_STROKE = 4
#: A line on a fill stands out by at least this share of the ink's contrast.
_FAINTEST_ON_FILL = 0.2


def outline(silhouette: Array) -> Array:
    """The pixels of a filled bool mask that have an empty pixel above, below or beside them.

    The image's border is not a boundary.
    """
    mask = check_mask(silhouette, "a silhouette")
    with memory_of(mask).current():
        inner = mask | mask
        inner[..., 1:, :] &= mask[..., :-1, :]
        inner[..., :-1, :] &= mask[..., 1:, :]
        inner[..., 1:] &= mask[..., :-1]
        inner[..., :-1] &= mask[..., 1:]
        return mask & ~inner


def _may_be_solid(ink: np.ndarray) -> bool:
    """Whether any 3 x 3 pixels are all ink, as those around any pixel deeper than a stroke are."""
    if min(ink.shape) < 3:
        return True  # no square fits, yet ink can be deep along the image
    rows = ink[2:] & ink[1:-1] & ink[:-2]
    return bool((rows[:, 2:] & rows[:, 1:-1] & rows[:, :-2]).any())


def hollow_solids(ink: np.ndarray, marks: Marks, level: float) -> np.ndarray:
    """One drawing, with regions far wider than its strokes turned into their outlines.

    Lines that are drawn over such a region stay: `level` is applied again, from the fill up.
    """
    if not _may_be_solid(ink):
        return ink
    depth = distance_transform(~ink)
    if depth.max() <= ALWAYS_STROKE:
        return ink
    from scipy import ndimage  # slow to import, and few drawings get this far

    # Depth is half a width. Where most of the ink is deeper than any pen's, it has no strokes.
    widest_pen = max(6, min(ink.shape) / 50)
    crests = depth[ink & (depth >= ndimage.maximum_filter(depth, 3))]
    pen = crests[crests <= widest_pen]
    stroke = float(np.median(pen)) if 2 * pen.size >= crests.size else 1.0
    core = depth > min(max(_SOLID_RATIO * stroke, ALWAYS_STROKE), widest_pen)
    # A rim as deep as the strokes keeps the hollow from running on into them.
    interiors, count = ndimage.label(depth > (stroke + 1 if stroke > 1.5 else 1), np.ones((3, 3)))
    solid = np.zeros(count + 1, bool)
    solid[interiors[core]] = True
    solid[0] = False
    fill = ndimage.grey_opening(marks.contrast, 2 * int(widest_pen) + 1)
    least = max(_FAINTEST_ON_FILL * marks.strength, 8 * marks.noise)
    lines = marks.contrast - fill > np.maximum(level * (marks.strength - fill), least)
    # Towards a shape's corners the opening falls to the paper, which says nothing of lines.
    lines &= fill > level * marks.strength
    return ink & (lines | ~solid[interiors])
