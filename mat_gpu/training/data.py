"""Labelled images for a network, from a store or from image files that are scored on the device."""

import contextlib
import functools
import hashlib
import itertools
import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from mat_gpu.channel_names import SCORED_CHANNELS
from mat_gpu.cropping import crop_images
from mat_gpu.datasets import ContourDataset, ContourLoader
from mat_gpu.image_files import ImageError, PathLike, cause_of
from mat_gpu.scenes import Scenes
from mat_gpu.settings import Settings
from mat_gpu.store import sparse
from mat_gpu.store.labels import UNLABELLED, classes_agree
from mat_gpu.store.plan import digest_sources
from mat_gpu.store.reader import Store
from mat_gpu.store.sources import Source
from mat_gpu.training.looks import View
from mat_gpu.training.options import Look

#: A batch is scored in parts of about this many pixels, as its images may be large.
_PIXELS_AT_A_TIME = 1 << 24
_FILES_COMPARED = 2000


class Feed(NamedTuple):
    """How batches are made."""

    view: View
    #: The side of the square that the network gets.
    crop: int
    device: torch.device
    workers: int = 0
    augment: bool = False


Batch = tuple[torch.Tensor, torch.Tensor]


class ImageSet(Dataset, ABC):
    location: Path
    settings: Settings
    drawings: bool
    has_photos: bool
    classes: tuple[str, ...]
    targets: np.ndarray
    #: Why an image could not be read, for those met so far.
    failures: dict[int, str]

    def __len__(self) -> int:
        return len(self.targets)

    @abstractmethod
    def __getitem__(self, index: int) -> Any:
        """What a worker prepares: an array, or the cause of a failure."""

    @abstractmethod
    def path(self, index: int) -> str: ...

    @functools.cached_property
    def fingerprint(self) -> str:
        """It changes if the images or their labels do."""
        return hashlib.sha256(self._identity()).hexdigest()

    @abstractmethod
    def _identity(self) -> bytes: ...

    @staticmethod
    @abstractmethod
    def _pack(images: list) -> list[np.ndarray]:
        """Prepared images in a few arrays, as each tensor from a worker holds a file open."""

    @abstractmethod
    def _scenes(self, packed: list[torch.Tensor], shapes: list[tuple], part: slice) -> Scenes:
        """Of a part of the packed images that all have one `_batch_key`."""

    def _batch_key(self, shape: tuple) -> tuple:
        """The size of an image's channels, and whether it is a photo that is yet to be resized."""
        is_photo = len(shape) == 3
        return *(self.settings.resizing(*shape[:2])[0] if is_photo else shape), is_photo

    def _collate(self, items: list) -> dict[str, Any]:
        failures = {k: item for k, item in enumerate(items) if isinstance(item, str)}
        order = [k for k in range(len(items)) if k not in failures]
        order.sort(key=lambda k: self._batch_key(items[k].shape))
        images = [items[k] for k in order]
        packed = [*map(torch.from_numpy, self._pack(images))] if images else []
        return {
            "failures": failures,
            "order": order,
            "shapes": [i.shape for i in images],
            "packed": packed,
        }

    def batches(self, indices: Sequence[Sequence[int]], feed: Feed) -> Iterator[Batch]:
        """Images and labels on the device. A failed image is black and has no label."""
        options: dict[str, Any] = {"num_workers": feed.workers}
        options["pin_memory"] = feed.device.type == "cuda"
        loader = DataLoader(self, batch_sampler=indices, collate_fn=self._collate, **options)
        for batch, loaded in zip(indices, loader, strict=True):
            labels = self.targets[np.asarray(batch)].astype(np.int64)
            for k, cause in loaded["failures"].items():
                self.failures[int(batch[k])], labels[k] = cause, UNLABELLED
            order, shapes = (
                torch.tensor(loaded["order"], dtype=torch.int64),
                [*map(tuple, loaded["shapes"])],
            )
            tensors = (torch.from_numpy(labels), order, *loaded["packed"])
            targets, order, *packed = (t.to(feed.device, non_blocking=True) for t in tensors)
            images = torch.zeros((len(batch), 3, feed.crop, feed.crop), device=feed.device)
            for part in _parts([*map(self._batch_key, shapes)]):
                rendered = feed.view.render(self._scenes(packed, shapes, part))
                images[order[part]] = crop_images(rendered, feed.crop, feed.augment)
            yield images, targets


def _parts(keys: list[tuple]) -> Iterator[slice]:
    """Runs of one key, short enough to be scored together."""
    start = 0
    for key, alike in itertools.groupby(keys):
        stop, step = start + len(list(alike)), max(_PIXELS_AT_A_TIME // math.prod(key[:2]), 1)
        yield from (slice(k, min(k + step, stop)) for k in range(start, stop, step))
        start = stop


class StoredImages(ImageSet):
    def __init__(self, path: PathLike) -> None:
        self.store = Store(path)
        self.location, self.settings = self.store.folder, self.store.settings
        self.drawings, self.has_photos = self.store.plan.drawings, False
        self.classes, self.targets, self.failures = self.store.plan.classes, self.store.targets, {}

    def __getitem__(self, index: int) -> sparse.Sparse:
        return self.store.sparse(index)[0]

    def path(self, index: int) -> str:
        return self.store.path(index)

    def _identity(self) -> bytes:
        return "".join(shard["sha256"] for shard in self.store.shards).encode()

    @staticmethod
    def _pack(images: list) -> list[np.ndarray]:
        return list(sparse.stack(images))

    def _scenes(self, packed: list[torch.Tensor], shapes: list[tuple], part: slice) -> Scenes:
        words, codes = (array[part] for array in packed)
        scores = sparse.to_scores(words, codes, shapes[part.start], self.settings)
        return Scenes(scores, self.settings)

    def batches(self, indices: Sequence[Sequence[int]], feed: Feed) -> Iterator[Batch]:
        view = feed.view
        if view.half or view.look != Look() or not set(view.channels) <= set(SCORED_CHANNELS):
            return super().batches(indices, feed)
        options: dict[str, Any] = {"batch_sampler": indices, "num_workers": feed.workers}
        dataset = ContourDataset(self.store, view.channels)
        return iter(
            ContourLoader(
                dataset, device=feed.device, crop=feed.crop, augment=feed.augment, **options
            )
        )


class FileImages(ImageSet):
    """Workers decode; the drawing and scoring happen on the device."""

    def __init__(self, source: Source, settings: Settings, drawings: bool) -> None:
        self.source, self.settings = source, settings
        self.location = source.folder or source.archives[0]
        self.drawings, self.has_photos = drawings, not drawings
        self.classes, self.targets, self.failures = *source.labels, {}

    def __getitem__(self, index: int) -> np.ndarray | str:
        try:
            return self.source.decode(index, self.source.read(index), self.settings, self.drawings)
        except ValueError as error:
            return cause_of(error)

    def path(self, index: int) -> str:
        return self.source.path(index)

    def _identity(self) -> bytes:
        """Every size, and some contents. Times are left out, as copying changes them."""
        sizes = np.fromiter((self.source.stamp(k)[0] for k in range(len(self))), np.int64)
        crc = 0
        for index in self.source.sample(_FILES_COMPARED):
            with contextlib.suppress(ImageError):
                crc = zlib.crc32(self.source.read(index), crc)
        listing = digest_sources(self.source.paths, self.source.labels.targets)
        return f"{listing} {crc}".encode() + sizes.tobytes()

    @staticmethod
    def _pack(images: list) -> list[np.ndarray]:
        return [np.concatenate([image.reshape(-1).view(np.uint8) for image in images])]

    def _scenes(self, packed: list[torch.Tensor], shapes: list[tuple], part: slice) -> Scenes:
        sizes = [*map(math.prod, shapes)]
        pixels = packed[0][sum(sizes[: part.start]) : sum(sizes[: part.stop])]
        if len(set(shapes[part])) == 1:  # unlike a list, this does not wait for the device
            batch = pixels.reshape(-1, *shapes[part.start])
            images = batch.bool() if batch.ndim == 3 else batch.permute(0, 3, 1, 2)
            return Scenes(images, self.settings)
        photos = zip(pixels.split(sizes[part]), shapes[part], strict=True)
        return Scenes([flat.view(shape).permute(2, 0, 1) for flat, shape in photos], self.settings)


def check_agreement(train: Any, other: ImageSet, name: str) -> None:
    """`train` is an image set or a model's card."""
    differences = train.settings.differences(other.settings)
    if train.drawings != other.drawings:
        differences.append("one has drawings and the other photos")
    if other.classes and not classes_agree(train.classes, other.classes):
        changed = sorted(set(train.classes) ^ set(other.classes))[:3] or ["their order"]
        differences.append(f"the classes differ in {', '.join(changed)}")
    if differences:
        raise ValueError(f"{other.location} disagrees with {name}: {'; '.join(differences)}")
