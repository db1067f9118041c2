"""One pass over some images, to learn from them or to be tested on them."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from mat_gpu.store.labels import UNLABELLED
from mat_gpu.training import team
from mat_gpu.training.data import Batch
from mat_gpu.training.options import Training
from mat_gpu.training.precision import computing_in, fast_dtype

Advance = Callable[[int], None]


class Supply(NamedTuple):
    """Some images' indices, and what turns lists of them into batches."""

    indices: np.ndarray
    batches: Callable[[Sequence[np.ndarray]], Iterable[Batch]]


class Result(NamedTuple):
    loss: float
    #: In percent.
    top1: float
    top5: float
    images: int


def tally(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Sums in the order of `Result`. They stay on the device, so that nothing waits for it."""
    loss = nn.functional.cross_entropy(
        logits.float(), labels, ignore_index=UNLABELLED, reduction="sum"
    )
    hits = logits.topk(min(5, logits.shape[1])).indices == labels[:, None]
    return torch.stack([loss, hits[:, 0].sum(), hits.sum(), (labels != UNLABELLED).sum()])


def result_of(sums: torch.Tensor) -> Result:
    loss, top1, top5, images = team.total(sums.double())
    if not images:
        raise ValueError("no labelled image could be read")
    return Result(loss / images, 100 * top1 / images, 100 * top5 / images, round(images))


def evaluate(
    module: nn.Module,
    supply: Supply,
    batch_size: int,
    dtype: torch.dtype,
    advance: Advance = lambda images: None,
) -> Result:
    """Each image counts once, however many ranks share them."""
    device = next(module.parameters()).device
    mine, step = supply.indices[team.rank() :: team.size()], -(-batch_size // team.size())
    sums = torch.zeros(4, dtype=torch.float64, device=device)
    team.copy_buffers_of_first(module.eval())
    with torch.no_grad(), computing_in(dtype, device):
        for images, labels in supply.batches(
            [mine[k : k + step] for k in range(0, len(mine), step)]
        ):
            sums += tally(module(images), labels)
            advance(len(labels) * team.size())
    return result_of(sums)


class Learner:
    """SGD on a module. An epoch depends on the state, the seed and its own number alone."""

    def __init__(self, module: nn.Module, training: Training) -> None:
        self.module, self.training = module, training
        self.device = next(module.parameters()).device
        self.dtype = fast_dtype(self.device, training.mixed_precision)
        self.optimizer = torch.optim.SGD(
            module.parameters(),
            training.learning_rate,
            training.momentum,
            weight_decay=training.weight_decay,
            fused=True,
        )
        if training.momentum:  # the fused step leaves these unset if float16 overflows at first
            for parameter in module.parameters():
                self.optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=self.dtype == torch.float16)
        self._shared = team.shared(module)

    def epoch(self, supply: Supply, number: int, advance: Advance = lambda images: None) -> Result:
        generator = np.random.default_rng([self.training.seed, number])
        order = generator.permutation(supply.indices)
        # Even batches give every rank the same number of steps, and repeat or drop no image.
        steps = np.array_split(order, -(-len(order) // self.training.batch_size))
        if len(steps[-1]) < team.size():
            raise ValueError(f"a batch of {len(steps[-1])} cannot be shared by {team.size()} ranks")
        torch.manual_seed(int(generator.integers(1 << 62)) + team.rank())
        batches = supply.batches([step[team.rank() :: team.size()] for step in steps])
        sums = torch.zeros(4, dtype=torch.float64, device=self.device)
        self._shared.train()
        for step, (images, labels) in zip(steps, batches, strict=True):
            with computing_in(self.dtype, self.device):
                counts = tally(self._shared(images), labels)
            self.optimizer.zero_grad()
            self.scaler.scale(counts[0] * (team.size() / len(step))).backward()
            self.scaler.step(self.optimizer)
            self.scaler.update()
            sums += counts.detach()
            advance(len(step))
        result = result_of(sums)
        if not np.isfinite(result.loss):
            raise ValueError(f"the loss became {result.loss}; try a lower --learning-rate")
        return result
