"""Using a checkpoint: its network, and its predictions on other images."""

from collections.abc import Iterator

import numpy as np
import torch

from mat_gpu.checkpoints import ModelCard, load_checkpoint
from mat_gpu.image_files import PathLike
from mat_gpu.training.data import Feed, ImageSet
from mat_gpu.training.networks import Network, make_network
from mat_gpu.training.precision import computing_in, fast_dtype


def load_network(checkpoint: PathLike) -> tuple[Network, ModelCard]:
    """The network, in evaluation mode, takes channels in [0, 1] and normalises them itself."""
    card, content = load_checkpoint(checkpoint)
    model = make_network(card.model, len(card.classes), "random").model
    model.load_state_dict(content["model"])
    return Network(model, card.mean, card.std).eval(), card


def predict(
    network: Network, images: ImageSet, feed: Feed, batch_size: int, mixed_precision: bool
) -> Iterator[tuple[int, np.ndarray]]:
    """Each readable image's index, and the probability of every class."""
    steps = [range(len(images))[k : k + batch_size] for k in range(0, len(images), batch_size)]
    for step, (batch, _) in zip(steps, images.batches(steps, feed), strict=True):
        with torch.no_grad(), computing_in(fast_dtype(feed.device, mixed_precision), feed.device):
            logits = network(batch)
        rows = zip(step, logits.float().softmax(1).cpu().numpy(), strict=True)
        yield from (row for row in rows if row[0] not in images.failures)
