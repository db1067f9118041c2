"""A batch of images, and any channel of it that a network may be given."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from mat_gpu import controls
from mat_gpu.channel_names import COLOURS, SCORED_CHANNELS
from mat_gpu.drawing.batcher import grey_images
from mat_gpu.drawing.photo import line_drawing
from mat_gpu.medial.scores import ContourScores, contour_scores
from mat_gpu.settings import Settings
from mat_kernels.medial.channels import FLOOR


def on_host(work: Callable[..., np.ndarray], *maps: torch.Tensor) -> torch.Tensor:
    """`work` on each image of some (N, H, W) tensors."""
    results = [work(*images) for images in zip(*(m.cpu().numpy() for m in maps), strict=True)]
    return torch.from_numpy(np.stack(results)).to(maps[0].device) if results else maps[0].float()


def _colour_plane(photos: Any, colour: int) -> Any:
    if isinstance(photos, list):
        return [_colour_plane(photo, colour) for photo in photos]
    return photos.narrow(-3, colour if photos.shape[-3] >= 3 else 0, 1)


class Scenes:
    """It computes only what is asked for.

    `images` are (N, C, H, W) photos, a list of (C, H, W) photos that the settings bring to one
    size, (N, H, W) ink, or scores.
    """

    def __init__(self, images: Any, settings: Settings) -> None:
        self.images, self.settings = images, settings

    @functools.cached_property
    def scores(self) -> ContourScores:
        if isinstance(self.images, ContourScores):
            return self.images
        ink = self.images
        if isinstance(ink, list) or ink.ndim == 4:
            ink = line_drawing(ink, settings=self.settings, channel_axis=-3)
        return contour_scores(ink, settings=self.settings)

    @property
    def ink(self) -> torch.Tensor:
        return self.scores.ink

    def channels(self, names: Sequence[str]) -> torch.Tensor:
        """float32 in [0, 1], (N, len(names), H, W)."""
        if set(names) <= set(SCORED_CHANNELS):
            return self.scores.channels(*names)
        made = {name: self._channel(name) for name in set(names)}
        return torch.stack([made[name] for name in names], dim=1)

    def on_ink(self, values: torch.Tensor) -> torch.Tensor:
        """Values in [0, 1] as a channel, which keeps all the ink visible."""
        return self.ink * (float(FLOOR) + float(1 - FLOOR) * values.clamp(0, 1))

    def _grey(self, photos: Any) -> torch.Tensor:
        return grey_images(photos, self.settings.replace(raise_contrast=False), channel_axis=-3)

    def _channel(self, name: str) -> torch.Tensor:
        if name in SCORED_CHANNELS:
            return self.scores.channels(name)[:, 0]
        if name == "shuffled":
            return on_host(controls.shuffled, self.ink, self._channel("separation"))
        if name == "curvature":
            return self.on_ink(on_host(controls.curvature, self.ink))
        if name in COLOURS:
            return self._grey(_colour_plane(self.images, COLOURS.index(name))).clamp(0, 1)
        grey = self._grey(self.images)
        return self.on_ink(grey if name == "intensity" else on_host(controls.gradient, grey))
