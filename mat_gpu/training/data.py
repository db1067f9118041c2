"""Labelled images for a network, from a store or from image files that are scored on the device."""

import functools
import hashlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from mat_gpu.channel_names import SCORED_CHANNELS
from mat_gpu.cropping import crop_images
from mat_gpu.datasets import ContourDataset, ContourLoader
from mat_gpu.image_files import PathLike, cause_of
from mat_gpu.scenes import Scenes
from mat_gpu.settings import Settings
from mat_gpu.store import sparse
from mat_gpu.store.labels import UNLABELLED
from mat_gpu.store.plan import digest_sources
from mat_gpu.store.reader import Store
from mat_gpu.store.sources import Source
from mat_gpu.training.looks import View
from mat_gpu.training.options import Look

#: A batch is scored in parts of about this many pixels, as its images may be large.
_PIXELS_AT_A_TIME = 1 << 24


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
    #: A digest of the images' paths and labels.
    listing: str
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

    @abstractmethod
    def _scenes(self, images: list, device: torch.device) -> Scenes:
        """Of prepared images of one shape."""

    def batches(self, indices: Sequence[Sequence[int]], feed: Feed) -> Iterator[Batch]:
        """Images and labels on the device. A failed image is black and has no label."""
        loader = DataLoader(self, batch_sampler=indices, num_workers=feed.workers, collate_fn=list)
        for batch, items in zip(indices, loader, strict=True):
            labels = self.targets[np.asarray(batch)].astype(np.int64)
            images = torch.zeros((len(batch), 3, feed.crop, feed.crop), device=feed.device)
            alike = defaultdict(list)
            for k, item in enumerate(items):
                if isinstance(item, str):
                    self.failures[int(batch[k])], labels[k] = item, UNLABELLED
                else:
                    alike[item.shape].append(k)
            for shape, places in alike.items():
                step = max(_PIXELS_AT_A_TIME // (shape[0] * shape[1]), 1)
                for part in (places[k : k + step] for k in range(0, len(places), step)):
                    scenes = self._scenes([items[k] for k in part], feed.device)
                    images[part] = crop_images(feed.view.render(scenes), feed.crop, feed.augment)
            yield images, torch.from_numpy(labels).to(feed.device, non_blocking=True)


class StoredImages(ImageSet):
    def __init__(self, path: PathLike) -> None:
        self.store = Store(path)
        self.location, self.settings = self.store.folder, self.store.settings
        self.drawings, self.has_photos = self.store.plan.drawings, False
        self.classes, self.targets, self.failures = self.store.plan.classes, self.store.targets, {}
        self.listing = self.store.plan.sources_sha256

    def __getitem__(self, index: int) -> sparse.Sparse:
        return self.store.sparse(index)[0]

    def path(self, index: int) -> str:
        return self.store.path(index)

    def _identity(self) -> bytes:
        return "".join(shard["sha256"] for shard in self.store.shards).encode()

    def _scenes(self, images: list, device: torch.device) -> Scenes:
        words, codes = (torch.from_numpy(array).to(device) for array in sparse.stack(images))
        return Scenes(sparse.to_scores(words, codes, images[0].shape, self.settings), self.settings)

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
        self.listing = digest_sources(source.paths, source.labels.targets)

    def __getitem__(self, index: int) -> torch.Tensor | str:
        try:
            content = self.source.read(index)
            return torch.from_numpy(
                self.source.decode(index, content, self.settings, self.drawings)
            )
        except ValueError as error:
            return cause_of(error)

    def path(self, index: int) -> str:
        return self.source.path(index)

    def _identity(self) -> bytes:
        stamps = np.fromiter(map(self.source.stamp, range(len(self))), np.dtype((np.int64, 2)))
        return self.listing.encode() + stamps.tobytes()

    def _scenes(self, images: list, device: torch.device) -> Scenes:
        batch = torch.stack(images).to(device, non_blocking=True)
        return Scenes(batch if batch.ndim == 3 else batch.permute(0, 3, 1, 2), self.settings)


def check_agreement(train: Any, other: ImageSet, name: str) -> None:
    """`train` is an image set or a model's card."""
    differences = train.settings.differences(other.settings)
    if train.drawings != other.drawings:
        differences.append("one has drawings and the other photos")
    if other.classes and train.classes != other.classes:
        changed = sorted(set(train.classes) ^ set(other.classes))[:3] or ["their order"]
        differences.append(f"the classes differ in {', '.join(changed)}")
    if differences:
        raise ValueError(f"{other.location} disagrees with {name}: {'; '.join(differences)}")
