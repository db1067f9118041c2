"""A frozen network's features of a set of images, cached on disk."""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from mat_gpu.store.files import sha256_of
from mat_gpu.training.data import Feed, ImageSet
from mat_gpu.training.networks import Network
from mat_gpu.training.options import Training
from mat_gpu.training.precision import computing_in, fast_dtype
from mat_gpu.whole_files import replacing

#: Part of every key, so that what another version cached is not taken for ours.
_CACHE_VERSION = 1
#: Images in a cached file, which is the most that an interruption loses.
_PART = 1024
#: 4 GB of features from VGG16.
_MOST_IMAGES = 250_000
_CPU_BATCH, _GPU_BATCH = 16, 128


class Features(NamedTuple):
    values: torch.Tensor
    #: -1 for an image that failed.
    labels: torch.Tensor


def cache_key(*parts: Any) -> str:
    text = json.dumps([_CACHE_VERSION, *parts], default=dataclasses.asdict, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def describe_body(training: Training) -> list:
    """What the frozen layers' output depends on."""
    weights: Any = training.weights
    if weights != "imagenet":
        weights = training.seed if weights == "random" else sha256_of(Path(weights))
    return [training.model, weights, training.mixed_precision]


def extract_features(
    network: Callable[[], Network],
    training: Training,
    images: ImageSet,
    feed: Feed,
    folder: Path,
    advance: Callable[[int], None] = lambda count: None,
) -> Features:
    """`network` is only called if the cache lacks something."""
    if len(images) > _MOST_IMAGES:
        raise ValueError(
            f"a head's features are held in memory, for up to {_MOST_IMAGES:,} images; "
            "use --regime all, or a list of fewer"
        )
    identity = (images.fingerprint, images.settings, images.drawings, feed.view, feed.crop)
    key = cache_key(describe_body(training), *identity)
    folder.mkdir(parents=True, exist_ok=True)
    parts = []
    for start in range(0, len(images), _PART):
        path, span = folder / f"{key}-{start}.npz", range(len(images))[start : start + _PART]
        if path.exists():
            advance(len(span))
        else:
            values, labels = _compute(network(), training, images, span, feed, advance)
            failures = [item for item in images.failures.items() if item[0] in span]
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(
                    file,
                    values=values.numpy(),
                    labels=labels.numpy(),
                    failures=json.dumps(failures),
                )
        with np.load(path) as part:
            parts.append([torch.from_numpy(part[name]) for name in Features._fields])
            images.failures.update(json.loads(part["failures"].item()))
    return Features(*map(torch.cat, zip(*parts, strict=True)))


def _compute(
    network: Network,
    training: Training,
    images: ImageSet,
    span: range,
    feed: Feed,
    advance: Callable[[int], None],
) -> Features:
    size = _CPU_BATCH if feed.device.type == "cpu" else _GPU_BATCH
    indices = [span[k : k + size] for k in range(0, len(span), size)]
    dtype, parts = fast_dtype(feed.device, training.mixed_precision), []
    network.eval()
    with torch.no_grad(), computing_in(dtype, feed.device):
        for batch, labels in images.batches(indices, feed):
            parts.append((network.features(batch).float().cpu(), labels.cpu()))
            advance(len(batch))
    return Features(*map(torch.cat, zip(*parts, strict=True)))
