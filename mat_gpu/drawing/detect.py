"""Judging whether a picture is a line drawing or a photo."""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np

from mat_gpu.arrays import Array
from mat_gpu.drawing.ink import each_picture
from mat_gpu.drawing.paper import find_marks
from mat_gpu.drawing.solids import ALWAYS_STROKE
from mat_gpu.image_files import ImageError
from mat_gpu.inputs import ChannelAxis, check_photos
from mat_gpu.medial.fields import distance_transform
from mat_gpu.settings import DEFAULTS
from mat_gpu.threads import Item, run_threaded

#: More grain than this is a texture, such as foliage.
_ROUGHEST_PAPER = 0.05
VOTERS, _VOTER_PIXELS = 15, 1500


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


def vote_on_kind(
    images: Sequence[Item], read: Callable[[Item], np.ndarray]
) -> tuple[list[Item], list[Item]]:
    """Of some evenly spread images, those that look like drawings and those like photos."""
    chosen = np.linspace(0, len(images) - 1, min(len(images), VOTERS), dtype=int)
    votes: dict[Item, bool | None] = {images[k]: None for k in chosen}

    def vote(image: Item) -> None:
        with contextlib.suppress(ImageError, OSError):  # reported when the file's turn comes
            pixels = read(image)
            step = -(-min(pixels.shape[:2]) // _VOTER_PIXELS)
            votes[image] = looks_like_drawing(pixels[::step, ::step], channel_axis=-1)

    run_threaded(vote, list(votes))
    return [p for p in votes if votes[p] is True], [p for p in votes if votes[p] is False]
