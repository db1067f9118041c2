"""Classifiers on cached features."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import nn

from mat_gpu.store.labels import UNLABELLED
from mat_gpu.training.data import Batch
from mat_gpu.training.epochs import Learner, Supply
from mat_gpu.training.features import Features
from mat_gpu.training.networks import Network
from mat_gpu.training.options import Training

#: Half the squared weights count as much as one image's loss.
_PENALTY = 1.0


def supply_of(features: Features, indices: np.ndarray, device: torch.device) -> Supply:
    def batches(steps: Sequence[np.ndarray]) -> Iterator[Batch]:
        return ((features.values[k].to(device), features.labels[k].to(device)) for k in steps)

    return Supply(indices[features.labels.numpy()[indices] != UNLABELLED], batches)


def fit_layers(network: Network, supply: Supply, training: Training) -> nn.Module:
    """The paper's head: a copy of the network's last layers, after a fixed number of epochs."""
    head = copy.deepcopy(network.head())
    torch.manual_seed(training.seed)
    [*(m for m in head.modules() if hasattr(m, "reset_parameters"))][-1].reset_parameters()
    learner = Learner(head, training)
    for epoch in range(training.epochs):
        learner.epoch(supply, epoch)
    return head


def fit_linear(supply: Supply, classes: int) -> nn.Module:
    """Logistic regression on standardised features. It is convex, so it takes no seed."""
    [(values, labels)] = supply.batches([supply.indices])
    mean, gain = values.mean(0), 1 / (values.std(0, correction=0) + 0.01 * values.std())
    values = (values - mean) * gain.nan_to_num_(posinf=0)
    head = nn.Linear(values.shape[1], classes, device=values.device)
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    optimizer = torch.optim.LBFGS(
        head.parameters(), max_iter=200, history_size=10, line_search_fn="strong_wolfe"
    )

    def objective() -> torch.Tensor:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(head(values), labels, reduction="sum")
        loss = (loss + _PENALTY / 2 * head.weight.square().sum()) / len(labels)
        loss.backward()
        return loss

    optimizer.step(objective)
    with torch.no_grad():
        head.weight *= gain
        head.bias -= head.weight @ mean
    return head
