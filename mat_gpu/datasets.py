"""A store as a torch Dataset, and a loader that expands its batches on the GPU."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mat_gpu.extras import needing

with needing("torch"):
    import torch
    from torch.utils.data import DataLoader, Dataset, Subset

from mat_gpu.channel_names import SCORED_CHANNELS, check_channels
from mat_gpu.cropping import choose_windows
from mat_gpu.image_files import PathLike
from mat_gpu.medial.scores import DEFAULT_CHANNELS
from mat_gpu.scenes import Scenes
from mat_gpu.store import sparse
from mat_gpu.store.reader import Store
from mat_gpu.store.sparse import Sparse


class ContourDataset(Dataset):
    """A store as a Dataset of float32 channels in [0, 1], of shape (C, H, W), and int labels.

    `channels` are "contour", measures, or the controls "shuffled" and "curvature". Images that
    failed are left out, and the label is -1 if the source had none. `.store` gives the settings,
    paths and raw scores.
    """

    def __init__(
        self,
        store: PathLike | Store,
        channels: Sequence[str] = DEFAULT_CHANNELS,
        transform: Callable | None = None,
        target_transform: Callable | None = None,
    ) -> None:
        self.channels = check_channels(channels, has_photos=False)
        self.store = store if isinstance(store, Store) else Store(store)
        self.transform, self.target_transform = transform, target_transform
        self.classes = self.store.classes
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}

    @functools.cached_property
    def targets(self) -> list[int]:
        return self.store.targets.tolist()

    def __len__(self) -> int:
        return len(self.store)

    def __repr__(self) -> str:
        return f"ContourDataset({self.store}, channels={self.channels})"

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        image, label = self.store.sparse(index)
        arrays = sparse.stack([image])
        if set(self.channels) <= set(SCORED_CHANNELS):
            tensor = torch.from_numpy(sparse.expand(*arrays, self.channels, image.shape)[0])
        else:
            words, codes = map(torch.from_numpy, arrays)
            scores = sparse.to_scores(words, codes, image.shape, self.store.settings)
            tensor = Scenes(scores, scores.settings).channels(self.channels)[0]
        return (
            tensor if self.transform is None else self.transform(tensor),
            label if self.target_transform is None else self.target_transform(label),
        )


@dataclasses.dataclass
class _SparseImages(Dataset):
    store: Store
    target_transform: Callable | None
    classes: list[str]

    def __len__(self) -> int:
        return len(self.store)

    def __getitem__(self, index: int) -> tuple[Sparse, Any]:
        image, label = self.store.sparse(index)
        return image, label if self.target_transform is None else self.target_transform(label)


def _collate(samples: Sequence[tuple[Sparse, Any]]) -> tuple[Any, ...]:
    images, labels = zip(*samples, strict=True)
    words, codes = map(torch.from_numpy, sparse.stack(images))
    sizes = np.array([image.shape for image in images])
    return words, codes, torch.utils.data.default_collate(list(labels)), sizes


class ContourLoader(DataLoader):
    """A DataLoader of `(images, labels)` on `device`, to which only the sparse form travels.

    `crop` is the side of a central square or, with `augment`, of a random one for each image, which
    is also flipped half the time. `transform`, such as `Normalize`, takes the whole batch. Other
    keywords go to DataLoader.
    """

    def __init__(
        self,
        dataset: ContourDataset | Subset,
        batch_size: int = 1,
        *,
        device: Any = "cpu",
        crop: int | None = None,
        augment: bool = False,
        transform: Callable | None = None,
        **options: Any,
    ) -> None:
        subsets = []
        while isinstance(dataset, Subset):
            subsets.append(dataset.indices)
            dataset = dataset.dataset
        if dataset.transform is not None:
            raise ValueError("give the transform to ContourLoader, and none to its dataset")
        if not set(dataset.channels) <= set(SCORED_CHANNELS):
            raise ValueError("control channels are made on the host; use a plain DataLoader")
        if crop is not None and crop < 1:
            raise ValueError(f"crop must be 1 or more, not {crop}")
        self.channels, self.device = dataset.channels, torch.device(device)
        self.crop, self.augment, self.transform = crop, augment, transform
        options.setdefault("pin_memory", self.device.type == "cuda")
        images: Dataset = _SparseImages(dataset.store, dataset.target_transform, dataset.classes)
        for indices in reversed(subsets):
            images = Subset(images, indices)
        super().__init__(images, batch_size, collate_fn=_collate, **options)

    def __iter__(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        for words, codes, labels, shapes in super().__iter__():
            sizes = [(height, width) for height, width in shapes.tolist()]
            if self.crop is None and len(set(sizes)) > 1:
                raise ValueError("this store's images differ in shape, so a batch needs crop=")
            size = sizes[0] if self.crop is None else (self.crop, self.crop)
            parts = (words, codes, choose_windows(sizes, size, self.augment), labels)
            words, codes, windows, labels = (p.to(self.device, non_blocking=True) for p in parts)
            images = sparse.expand(words, codes, self.channels, size, windows)
            yield images if self.transform is None else self.transform(images), labels
