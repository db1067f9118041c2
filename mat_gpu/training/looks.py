"""A condition's input to the network: its channels, or a half of the ink, drawn in a `Look`."""

import dataclasses
import functools

import numpy as np
import torch
from torch.nn import functional

from mat_gpu import controls
from mat_gpu.channel_names import COLOURS
from mat_gpu.contours.ranking import quantiles
from mat_gpu.medial.branches import trace_branches
from mat_gpu.medial.fragments import painted, smooth_along
from mat_gpu.medial.scores import MEASURES
from mat_gpu.scenes import Scenes, on_host
from mat_gpu.training.options import PARTS, Look


@dataclasses.dataclass(frozen=True)
class View:
    """What the network sees of an image."""

    channels: tuple[str, ...] = ("contour",) * 3
    look: Look = Look()  # noqa: RUF009 (frozen)
    #: A measure and one of `PARTS`: then only that half of the ink is drawn.
    half: tuple[str, str] | None = None

    def __post_init__(self) -> None:
        # Leaving out what has no effect lets equal inputs share their cached features.
        look = self.look
        if set(self.channels).isdisjoint((*MEASURES, "shuffled")):
            look = dataclasses.replace(look, curve="fixed", smoothing=0)
        if set(self.channels) <= set(COLOURS):
            look = Look(input_size=look.input_size)
        object.__setattr__(self, "look", look)

    def render(self, scenes: Scenes) -> torch.Tensor:
        """float32 in [0, 1], (N, 3, H, W)."""
        look = self.look
        if self.half is not None:
            images = torch.stack([_half(scenes, *self.half)] * 3, dim=1).float()
        elif look.curve == "fixed" and not look.smoothing:
            images = scenes.channels(self.channels)
        else:
            images = torch.stack([_restyled(scenes, name, look) for name in self.channels], dim=1)
        size = images.shape[-2:] if look.input_size is None else (look.input_size,) * 2
        images = _thickened(
            images, [look.line_width * n / s for n, s in zip(images.shape[-2:], size, strict=True)]
        )
        if images.shape[-2:] != size:
            images = functional.interpolate(images, size, mode="bilinear", antialias=True)
        return 1 - images if look.paper == "white" else images


def _half(scenes: Scenes, measure: str, part: str) -> torch.Tensor:
    scores = scenes.scores
    if part == "random":
        return on_host(controls.random_half, scores.ink, scores.scored, getattr(scores, measure))
    return scores.split(measure)[PARTS.index(part)]


def _ranks(ink: np.ndarray, scores: np.ndarray) -> np.ndarray:
    ranks = np.zeros_like(scores)
    ranks[ink] = quantiles(scores[ink], np.ones(ink.sum()))
    return ranks


def _smoothed(ink: np.ndarray, values: np.ndarray, sigma: float) -> np.ndarray:
    if not ink.any():
        return values
    fragments = trace_branches(ink)
    along = smooth_along(values[tuple(fragments.points.T)], fragments, sigma)
    return painted(along, fragments, ink.shape)


def _restyled(scenes: Scenes, name: str, look: Look) -> torch.Tensor:
    if name == "shuffled":
        return on_host(controls.shuffled, scenes.ink, _restyled(scenes, "separation", look))
    if name not in MEASURES:
        return scenes.channels([name])[:, 0]
    if look.curve == "fixed":
        channel = scenes.channels([name])[:, 0]
    else:
        raw = getattr(scenes.scores, name)
        channel = scenes.on_ink(raw if look.curve == "raw" else on_host(_ranks, scenes.ink, raw))
    if look.smoothing:
        return on_host(functools.partial(_smoothed, sigma=look.smoothing), scenes.ink, channel)
    return channel


def _thickened(images: torch.Tensor, widths: list[float]) -> torch.Tensor:
    for axis, width in zip((-2, -1), map(round, widths), strict=True):
        if width > 1:
            ends = ((width - 1) // 2, width // 2)
            padded = functional.pad(images, ends if axis == -1 else (0, 0, *ends))
            shifts = (padded.narrow(axis, k, images.shape[axis]) for k in range(width))
            images = functools.reduce(torch.maximum, shifts)
    return images
