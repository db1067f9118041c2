"""torchvision v2 transforms from photos or drawings to contour channels."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from PIL import Image, ImageOps

from mat_gpu.extras import needing

with needing("torch"):
    import torch
    from torch.utils._pytree import tree_flatten, tree_unflatten
    from torchvision import tv_tensors
    from torchvision.transforms import v2

from mat_gpu.channel_names import check_channels
from mat_gpu.checkpoints import load_checkpoint
from mat_gpu.cropping import crop_images
from mat_gpu.drawing.ink import as_ink
from mat_gpu.image_files import PathLike, as_photo, pixels_of
from mat_gpu.medial.scores import DEFAULT_CHANNELS, MEASURES
from mat_gpu.scenes import Scenes
from mat_gpu.settings import DEFAULTS, STORE_DEFAULTS, Settings, check_choice
from mat_gpu.store.plan import require_plan

_IMAGES = (Image.Image, tv_tensors.Image, tv_tensors.Video)


@dataclasses.dataclass(frozen=True)
class _Recipe:
    """What a transform computes. It crosses into the operator as JSON."""

    settings: Settings
    drawings: bool
    channels: tuple[str, ...]
    #: The measure, the fraction, and 0 for the top part or 1 for the bottom.
    split: tuple[str, float, int] | None = None


@functools.cache
def _parse(recipe: str) -> _Recipe:
    fields = json.loads(recipe)
    return _Recipe(**fields | {"settings": Settings(**fields["settings"])})


# An operator is opaque to torch.compile, which so needs no graph break, and to autocast.
@torch.library.custom_op("mat_gpu::contours", mutates_args=())
def _contours(images: torch.Tensor, recipe: str) -> torch.Tensor:
    settings, drawings, channels, split = vars(_parse(recipe)).values()
    batch = images.reshape(-1, *images.shape[-3:])
    scenes = Scenes(
        as_ink(batch, settings=settings, channel_axis=-3) if drawings else batch, settings
    )
    if split is None:
        result = scenes.channels(channels)
    else:
        part = scenes.scores.split(*split[:2])[split[2]]
        result = torch.stack([part] * len(channels), dim=1).float()
    return result.reshape(*images.shape[:-3], *result.shape[1:])


@_contours.register_fake
def _contours_shape(images: torch.Tensor, recipe: str) -> torch.Tensor:
    parsed, size = _parse(recipe), tuple(images.shape[-2:])
    if parsed.settings.size is not None:
        size = parsed.settings.resizing(*map(int, size))[0]
    return images.new_empty((*images.shape[:-3], len(parsed.channels), *size), dtype=torch.float32)


def _is_plain_image(value: Any) -> bool:
    is_plain = isinstance(value, torch.Tensor | np.ndarray)
    return is_plain and not isinstance(value, tv_tensors.TVTensor) and value.ndim >= 2


class _ImageTransform(v2.Transform):
    """Changes a sample's images: its PIL images, Images and Videos, or else one plain array."""

    def forward(self, *inputs: Any) -> Any:
        parts, layout = tree_flatten(inputs if len(inputs) > 1 else inputs[0])
        chosen = [k for k, part in enumerate(parts) if isinstance(part, _IMAGES)]
        if not chosen:
            # Labels may be tensors too, and come first, but an image has more axes.
            plain = [k for k, part in enumerate(parts) if _is_plain_image(part)]
            most = max([0] + [parts[k].ndim for k in plain])
            chosen = [k for k in plain if parts[k].ndim == most][:1]
        if not chosen:
            raise TypeError(f"{type(self).__name__} found no image in its input")
        annotated = any(
            isinstance(p, tv_tensors.TVTensor) and not isinstance(p, _IMAGES) for p in parts
        )
        for k in chosen:
            result = self.transform(self._as_tensor(parts[k], upright=not annotated), {})
            if isinstance(parts[k], _IMAGES):
                is_video = isinstance(parts[k], tv_tensors.Video)
                result = (tv_tensors.Video if is_video else tv_tensors.Image)(result)
            parts[k] = result
        return tree_unflatten(parts, layout)

    def _as_tensor(self, image: Any, upright: bool) -> torch.Tensor:
        if isinstance(image, Image.Image):
            image = self._pixels(ImageOps.exif_transpose(image) if upright else image)
        if isinstance(image, np.ndarray):
            return torch.from_numpy(np.moveaxis(np.atleast_3d(image), -1, -3).copy())
        if isinstance(image, tv_tensors.TVTensor):
            image = image.as_subclass(torch.Tensor)
        return image[None] if image.ndim == 2 else image

    def _pixels(self, image: Image.Image) -> np.ndarray:
        return as_photo(pixels_of(image))


class _ContourTransform(_ImageTransform):
    def __init__(self, recipe: _Recipe) -> None:
        super().__init__()
        self.settings, self.drawings = recipe.settings, recipe.drawings
        self._parsed, self._recipe = recipe, json.dumps(dataclasses.asdict(recipe))

    @classmethod
    def from_store(cls, store: PathLike, *args: Any, **options: Any) -> Self:
        """The transform with a store's settings. Other arguments go to the class."""
        plan = require_plan(store)
        return cls(*args, **{"settings": plan.settings, "drawings": plan.drawings, **options})

    def _pixels(self, image: Image.Image) -> np.ndarray:
        return pixels_of(image) if self._parsed.drawings else super()._pixels(image)

    def transform(self, inpt: torch.Tensor, params: dict[str, Any]) -> torch.Tensor:
        return _contours(inpt.detach(), self._recipe)

    def extra_repr(self) -> str:
        recipe = self._parsed
        what = f"channels={recipe.channels}" if recipe.split is None else f"split={recipe.split}"
        return f"{what} drawings={recipe.drawings} {recipe.settings.changes()}".strip()


class ContourChannels(_ContourTransform):
    """Turn photos into float32 channels in [0, 1], of shape (..., len(channels), H, W).

    It takes PIL images, (..., C, H, W) tensors on any device, and samples that hold them; labels,
    masks and boxes pass unchanged. With `drawings`, the images already are line drawings. Other
    keywords, such as `size=256`, change fields of `settings`.

    >>> import skimage.data
    >>> ContourChannels(size=256, aspect="crop")(skimage.data.coffee()).shape
    torch.Size([3, 256, 256])
    """

    def __init__(
        self,
        channels: Sequence[str] = DEFAULT_CHANNELS,
        *,
        drawings: bool = False,
        settings: Settings = DEFAULTS,
        **changes: Any,
    ) -> None:
        self.channels = check_channels(channels, has_photos=not drawings)
        super().__init__(_Recipe(settings.replace(**changes), drawings, self.channels))

    @classmethod
    def from_checkpoint(cls, checkpoint: PathLike) -> Self:
        """The channels and settings that a network was trained on."""
        card = load_checkpoint(checkpoint)[0]
        return cls(card.channels, drawings=card.drawings, settings=card.settings)


class LineDrawing(_ContourTransform):
    """Turn photos into line drawings: 1 on a line, in `copies` equal channels.

    Its inputs and other arguments are those of `ContourChannels`.
    """

    def __init__(
        self,
        copies: int = 3,
        *,
        drawings: bool = False,
        settings: Settings = DEFAULTS,
        **changes: Any,
    ) -> None:
        channels = check_channels(("contour",) * copies)
        super().__init__(_Recipe(settings.replace(**changes), drawings, channels))


class ContourSplit(_ContourTransform):
    """Turn photos into the `fraction` of their ink that scores highest, or into the rest.

    Its inputs, output and other arguments are those of `LineDrawing`.
    """

    def __init__(
        self,
        measure: str,
        part: Literal["top", "bottom"] = "top",
        fraction: float = 0.5,
        copies: int = 3,
        *,
        drawings: bool = False,
        settings: Settings = DEFAULTS,
        **changes: Any,
    ) -> None:
        check_choice("measure", measure, MEASURES)
        check_choice("part", part, ("top", "bottom"))
        if not 0 <= fraction <= 1:
            raise ValueError(f"fraction must be from 0 to 1, not {fraction!r}")
        channels = check_channels(("contour",) * copies)
        split = (measure, float(fraction), int(part == "bottom"))
        super().__init__(_Recipe(settings.replace(**changes), drawings, channels, split))


class Crop(_ImageTransform):
    """Crop the central square or, with `augment`, a random one that is flipped half the time.

    Unlike torchvision's crops and flips, it draws anew for each image of a batch.
    """

    def __init__(self, size: int = 224, augment: bool = False) -> None:
        super().__init__()
        self.size, self.augment = size, augment

    def transform(self, inpt: torch.Tensor, params: dict[str, Any]) -> torch.Tensor:
        return crop_images(inpt, self.size, self.augment)


def _preset(channels: Sequence[str], crop: Crop, options: dict[str, Any]) -> v2.Compose:
    options.setdefault("settings", STORE_DEFAULTS)
    return v2.Compose([ContourChannels(channels, **options), crop])


def train_preset(
    channels: Sequence[str] = DEFAULT_CHANNELS, crop: int = 224, **options: Any
) -> v2.Compose:
    """The transform for training: score at 256 x 256, as a store does, then crop and flip.

    Scores depend on scale, so nothing is resized afterwards. `options` go to `ContourChannels`.
    """
    return _preset(channels, Crop(crop, augment=True), options)


def eval_preset(
    channels: Sequence[str] = DEFAULT_CHANNELS, crop: int = 224, **options: Any
) -> v2.Compose:
    """The transform for evaluation: `train_preset` with the central crop and no flip."""
    return _preset(channels, Crop(crop), options)
