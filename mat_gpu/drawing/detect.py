"""Judging whether a picture is a line drawing or a photo."""

import numpy as np

from mat_gpu.arrays import Array
from mat_gpu.drawing.ink import each_picture
from mat_gpu.drawing.paper import find_marks
from mat_gpu.drawing.solids import ALWAYS_STROKE
from mat_gpu.inputs import ChannelAxis, check_photos
from mat_gpu.medial.fields import distance_transform
from mat_gpu.settings import DEFAULTS

#: More grain than this is a texture, such as foliage.
_ROUGHEST_PAPER = 0.05


def looks_like_drawing(picture: Array, *, channel_axis: ChannelAxis = "auto") -> bool | None:
    """Whether one picture is mostly plain paper, with narrow or flat marks on one side of it.

    None for a picture of one colour. This is a guess, so let several pictures vote.
    """
    photos = check_photos(picture, channel_axis)
    if photos.leading:
        raise ValueError(f"pass one picture, not a batch of shape {photos.leading}")
    pixels = next(each_picture(photos))
    if (pixels == pixels[0, 0]).all():
        return None
    opposite, marks = sorted(find_marks(pixels), key=lambda side: side.weight)
    if marks.strength == 0 or marks.noise > _ROUGHEST_PAPER:
        return False
    deviation = np.maximum(marks.contrast, opposite.contrast) / marks.strength
    grain = min(3 * marks.noise / marks.strength, 0.2)
    paper = deviation < max(0.15, grain)
    if np.mean(paper | (abs(deviation - 1) < 0.05)) > 0.98 and np.mean(paper) < 0.99:
        return True  # two flat tones: a silhouette, or a dense drawing
    if (
        paper.mean() < 0.65
        or np.quantile(opposite.contrast, 0.998) > (0.25 + grain) * marks.strength
    ):
        return False
    ink = marks.contrast > DEFAULTS.ink_level * marks.strength
    wide = distance_transform(~ink)[ink] > max(ALWAYS_STROKE, min(ink.shape) / 200)
    return bool(wide.mean() < 0.05)
