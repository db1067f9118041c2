"""Scoring a list of images of any sizes, in as few batches as their results allow."""

import collections
from collections.abc import Iterator, Sequence
from typing import Any

from mat_gpu.arrays import Array, Memory, concatenate, stack
from mat_gpu.drawing.photo import draw_list
from mat_gpu.inputs import Photos, check_photos
from mat_gpu.medial.scores import ContourScores, contour_scores
from mat_gpu.settings import Settings


def score_mixed(
    images: Sequence[Array], settings: Settings, device: Any, home: Memory
) -> Iterator[tuple[list[int], ContourScores]]:
    """Score photos, which have an axis of channels, and (H, W) ink that has its final size.

    Images whose results have one size make one batch, whatever their own sizes are. For each batch
    this gives the images' places in the list, and their scores in the memory `home`.
    """
    photos: dict[int, Photos] = {}
    by_size = collections.defaultdict(list)
    for k, image in enumerate(images):
        if image.ndim == 2:
            by_size[tuple(image.shape)].append(k)
        else:
            photos[k] = check_photos(image, "auto")
            by_size[settings.resizing(*photos[k].layout[:2])[0]].append(k)
    for members in by_size.values():
        drawn = [k for k in members if k in photos]
        given = [k for k in members if k not in photos]
        inks = []
        if drawn:
            inks.append(draw_list([photos[k] for k in drawn], settings, device, home))
        if given:
            inks.append(home.adopt(stack([images[k] for k in given])))
        with home.current():
            ink = concatenate(inks)
        yield drawn + given, contour_scores(ink, settings=settings, device=device)
