"""A batch of images, and any channel of it that a network may be given."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import torch

from mat_gpu import controls
from mat_gpu.channel_names import COLOURS, SCORED_CHANNELS
from mat_gpu.drawing.grey import grey_images
from mat_gpu.drawing.photo import line_drawing
from mat_gpu.medial.scores import ContourScores, contour_scores
from mat_gpu.settings import Settings
from mat_kernels.medial.channels import FLOOR


def on_host(work: Callable[..., np.ndarray], *maps: torch.Tensor) -> torch.Tensor:
    """`work` on each image of some (N, H, W) tensors."""
    results = [work(*images) for images in zip(*(m.cpu().numpy() for m in maps), strict=True)]
    return torch.from_numpy(np.stack(results)).to(maps[0].device) if results else maps[0].float()


class Scenes:
    """Made of (N, C, H, W) photos, (N, H, W) ink, or scores. It computes only what is asked for."""

    def __init__(self, images: torch.Tensor | ContourScores, settings: Settings) -> None:
        self.images, self.settings = images, settings

    @functools.cached_property
    def scores(self) -> ContourScores:
        if isinstance(self.images, ContourScores):
            return self.images
        ink = self.images
        if ink.ndim == 4:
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

    def _grey(self, photos: torch.Tensor) -> torch.Tensor:
        return grey_images(photos, self.settings.replace(raise_contrast=False), channel_axis=-3)

    def _channel(self, name: str) -> torch.Tensor:
        if name in SCORED_CHANNELS:
            return self.scores.channels(name)[:, 0]
        if name == "shuffled":
            return on_host(controls.shuffled, self.ink, self._channel("separation"))
        if name == "curvature":
            return self.on_ink(on_host(controls.curvature, self.ink))
        photos: torch.Tensor = self.images
        if name in COLOURS:
            k = COLOURS.index(name) if photos.shape[1] >= 3 else 0
            return self._grey(photos[:, k : k + 1]).clamp(0, 1)
        grey = self._grey(photos)
        return self.on_ink(grey if name == "intensity" else on_host(controls.gradient, grey))
