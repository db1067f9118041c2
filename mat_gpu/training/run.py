"""A training run in its folder: checkpoints, metrics and TensorBoard's events."""

import contextlib
import csv
import dataclasses
import functools
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from mat_gpu.checkpoints import ModelCard, load_checkpoint, save_checkpoint
from mat_gpu.training import team
from mat_gpu.training.data import Feed, ImageSet, check_agreement
from mat_gpu.training.epochs import Advance, Learner, Supply, evaluate
from mat_gpu.training.features import extract_features
from mat_gpu.training.heads import supply_of
from mat_gpu.training.networks import Network, make_network
from mat_gpu.training.options import Training
from mat_gpu.whole_files import writing_csv

LAST, BEST, METRICS = "last.pt", "best.pt", "metrics.csv"
#: An epoch of the head is quicker than writing the whole network, so it is saved this often.
_HEAD_SECONDS = 60
#: Given a number of images and a title, it gives what to call with each count of finished ones.
Tracking = Callable[[int, str], AbstractContextManager[Advance]]


def untracked(images: int, title: str) -> AbstractContextManager[Advance]:
    return contextlib.nullcontext(lambda count: None)


@dataclasses.dataclass(frozen=True)
class Part:
    """Some of a set's images."""

    images: ImageSet
    indices: np.ndarray

    @classmethod
    def whole(cls, images: ImageSet) -> "Part":
        return cls(images, np.arange(len(images)))

    def supply(self, feed: Feed) -> Supply:
        return Supply(self.indices, functools.partial(self.images.batches, feed=feed))


def check_labelled(images: ImageSet) -> None:
    if len(images.classes) < 2:
        raise ValueError(
            f"{images.location} has {len(images.classes)} class(es); it needs a folder for each of "
            "two or more, or a list with labels"
        )


class Run:
    """Making it takes up the folder's last checkpoint, if it has one that fits."""

    def __init__(
        self, train: Part, val: Part, folder: Path, feed: Feed, training: Training
    ) -> None:
        for part in (train, val):
            check_labelled(part.images)
        check_agreement(train.images, val.images, str(train.images.location))
        self.train, self.val, self.folder = train, val, folder
        self.feed, self.training = feed, training
        self.data = {"train": train.images.fingerprint, "val": val.images.fingerprint}
        self.history: list[dict[str, float]] = []
        saved = self._saved()
        torch.manual_seed(training.seed)
        weights = "random" if saved else training.weights
        network = make_network(training.model, len(train.images.classes), weights)
        if saved:
            network = Network(network.model, saved[0].mean, saved[0].std)
            network.model.load_state_dict(saved[1]["model"])
        self.network, self.card = network.to(feed.device), self._card(network)
        network.check_input(feed.crop, as_head=training.regime == "head")
        self.trained = network if training.regime == "all" else network.head()
        self.learner = Learner(self.trained, training)
        # torch's patience counts the epochs that it lets pass, and acts on the next.
        self.schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(
            self.learner.optimizer, "max", patience=training.patience - 1, threshold=0
        )
        if saved:
            self.history = saved[1]["history"]
            for name, part in self._stateful().items():
                if saved[1][name]:  # a scaler that was not in use has no state
                    part.load_state_dict(saved[1][name])
        self._best: dict[str, torch.Tensor] | None = None

    def _stateful(self) -> dict[str, Any]:
        learner = self.learner
        return {"optimizer": learner.optimizer, "scaler": learner.scaler, "schedule": self.schedule}

    def _card(self, normalised: Network | ModelCard) -> ModelCard:
        images, feed = self.train.images, self.feed
        task = (self.training.model, images.classes, feed.view.channels)
        preprocessing = (images.settings, images.drawings, feed.crop)
        return ModelCard(
            *task, *preprocessing, normalised.mean, normalised.std, self.training.mixed_precision
        )

    def _saved(self) -> tuple[ModelCard, dict[str, Any]] | None:
        if not (self.folder / LAST).exists():
            taken = [name for name in (BEST, METRICS) if (self.folder / name).exists()]
            if taken:
                raise ValueError(f"{self.folder} holds {taken[0]} but no {LAST}; name a new folder")
            return None
        card, content = load_checkpoint(self.folder / LAST, mmap=False)
        if not content["history"]:
            return None
        was = content["training"] | {"channels": card.channels, "drawings": card.drawings}
        now = dataclasses.asdict(self.training) | dataclasses.asdict(self._card(card))
        changed = [name for name in was if was[name] != now[name] and name != "epochs"]
        differences = [f"{name} was {was[name]} and is now {now[name]}" for name in changed]
        differences += card.settings.differences(self.train.images.settings)
        differences += [
            f"the {k} images differ" for k in self.data if content["data"][k] != self.data[k]
        ]
        if differences:
            raise ValueError(
                f"{self.folder} holds another run: {'; '.join(differences)}. Name a new folder"
            )
        return card, content

    def _supplies(self, tracking: Tracking) -> tuple[Supply, Supply]:
        if self.training.regime == "all":
            return self.train.supply(self.feed._replace(augment=True)), self.val.supply(self.feed)
        if team.size() > 1:
            raise ValueError("the head is trained by one process; run it without torchrun")
        supplies = []
        for part in (self.train, self.val):
            with tracking(len(part.images), "features: ") as advance:
                features = extract_features(
                    lambda: self.network,
                    self.training,
                    part.images,
                    self.feed,
                    self.folder / "features",
                    advance,
                )
            supplies.append(supply_of(features, part.indices, self.feed.device))
        return supplies[0], supplies[1]

    def fit(
        self, report: Callable[[dict], None] = lambda row: None, tracking: Tracking = untracked
    ) -> None:
        """Train for the remaining epochs. The first rank reports each one's row of metrics."""
        train, val = self._supplies(tracking)
        team.wait()  # every rank has read the folder before the first writes to it
        with contextlib.ExitStack() as stack:
            if team.rank() == 0:
                from torch.utils.tensorboard import SummaryWriter

                self.folder.mkdir(parents=True, exist_ok=True)
                for leftover in self.folder.glob(".*.part"):
                    leftover.unlink()
                board = SummaryWriter(str(self.folder), purge_step=len(self.history) + 1)
                stack.enter_context(board)
                if not self.history:  # marks the folder's other files as ours to replace
                    self._write(LAST, [], {})
            saved_at = time.monotonic()
            while len(self.history) < self.training.epochs:
                row = self._epoch(train, val, tracking)
                if team.rank() > 0:
                    continue
                for name in row.keys() - {"epoch"}:
                    board.add_scalar(name, row[name], row["epoch"])
                board.flush()
                is_due = (
                    self.training.regime == "all" or time.monotonic() - saved_at > _HEAD_SECONDS
                )
                if is_due or len(self.history) == self.training.epochs:
                    self._save()
                    saved_at = time.monotonic()
                elif row is self.best:
                    self._best = _copy_of(self.trained)
                report(row)

    @property
    def best(self) -> dict[str, float]:
        """The first epoch with the highest validation top-1."""
        return max(self.history, key=lambda row: row["val_top1"])

    def _epoch(self, train: Supply, val: Supply, tracking: Tracking) -> dict[str, float]:
        number, started = len(self.history) + 1, time.perf_counter()
        row = {"epoch": number, "learning_rate": self.learner.optimizer.param_groups[0]["lr"]}
        with tracking(len(train.indices), f"epoch {number}: ") as advance:
            learnt = self.learner.epoch(train, number, advance)
        speed = learnt.images / (time.perf_counter() - started)
        tested = evaluate(self.trained, val, self.training.batch_size, self.learner.dtype)
        for prefix, result in (("train", learnt), ("val", tested)):
            row |= {f"{prefix}_{name}": value for name, value in result._asdict().items()}
        self.schedule.step(tested.top1)
        self.history.append(row | {"images_per_second": speed})
        return self.history[-1]

    def _write(self, name: str, history: list, more: dict[str, Any]) -> None:
        content = {"model": self.network.model.state_dict(), "history": history, "data": self.data}
        content["training"] = dataclasses.asdict(self.training)
        save_checkpoint(self.folder / name, self.card, content | more)

    def _save(self) -> None:
        """last.pt comes last: if this is cut short, the same epochs run again."""
        if self.best is self.history[-1]:
            self._write(BEST, self.history, {})
        elif self._best is not None:
            latest = _copy_of(self.trained)
            self.trained.load_state_dict(self._best)
            self._write(BEST, self.history[: int(self.best["epoch"])], {})
            self.trained.load_state_dict(latest)
        self._best = None
        with writing_csv(self.folder / METRICS) as file:
            table = csv.DictWriter(file, self.history[0])
            table.writeheader()
            table.writerows(self.history)
        states = {name: part.state_dict() for name, part in self._stateful().items()}
        self._write(LAST, self.history, states)


def _copy_of(module: nn.Module) -> dict[str, torch.Tensor]:
    return {name: tensor.clone() for name, tensor in module.state_dict().items()}
