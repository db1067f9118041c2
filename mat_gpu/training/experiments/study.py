"""Training and testing a network in each condition, over folds or trials."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from mat_gpu.training import team
from mat_gpu.training.data import Feed, ImageSet, check_agreement
from mat_gpu.training.epochs import Result, Supply, evaluate
from mat_gpu.training.experiments.notebook import Notebook
from mat_gpu.training.features import Features, cache_key, describe_body, extract_features
from mat_gpu.training.heads import fit_layers, fit_linear, supply_of
from mat_gpu.training.looks import View
from mat_gpu.training.networks import Network, make_network
from mat_gpu.training.options import Head, Training
from mat_gpu.training.precision import fast_dtype
from mat_gpu.training.run import BEST, LAST, Part, Run, Tracking, check_labelled, untracked
from mat_gpu.training.trained import load_network

#: In the all-layers regime, one in this many training images steers the rate and picks the epoch.
_HELD_BACK = 10


class Trial(NamedTuple):
    seed: int
    fold: int
    train: Part
    test: Part


def assign_folds(targets: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each image's fold. Every class is dealt out evenly, in a random order."""
    order = np.lexsort((np.random.default_rng(seed).random(len(targets)), targets))
    return np.argsort(order) % folds


@dataclasses.dataclass(frozen=True)
class Study:
    """With `test`, trials on the given split; without, cross-validation on `data`."""

    data: ImageSet
    test: ImageSet | None
    training: Training
    head: Head
    folds: int
    seeds: int
    device: torch.device
    workers: int
    cache: Path
    tracking: Tracking = untracked

    def __post_init__(self) -> None:
        check_labelled(self.data)
        if self.test is not None:
            check_labelled(self.test)
            check_agreement(self.data, self.test, str(self.data.location))
        elif len(self.data) < self.folds:
            raise ValueError(f"{len(self.data)} images are too few for {self.folds} folds")
        if team.size() > 1 and self.training.regime == "head":
            raise ValueError("heads are trained by one process; run this without torchrun")

    def setup(self) -> dict:
        """What results depend on, besides the condition and the seed."""
        sets = {"data": self.data, "test": self.test}
        setup = {name: images and images.fingerprint[:16] for name, images in sets.items()}
        setup |= dataclasses.asdict(self.data.settings) | dataclasses.asdict(self.training)
        more = {"body": cache_key(describe_body(self.training)), "drawings": self.data.drawings}
        return setup | more | {"head": self.head, "folds": self.folds}

    def trials(self) -> Iterator[Trial]:
        for seed in range(self.training.seed, self.training.seed + self.seeds):
            if self.test is not None:
                yield Trial(seed, 0, Part.whole(self.data), Part.whole(self.test))
                continue
            folds = assign_folds(self.data.targets, self.folds, seed)
            for k in range(self.folds):
                parts = (Part(self.data, np.flatnonzero(m)) for m in (folds != k, folds == k))
                yield Trial(seed, k, *parts)

    @functools.cached_property
    def _network(self) -> Network:
        torch.manual_seed(self.training.seed)
        network = make_network(self.training.model, len(self.data.classes), self.training.weights)
        network.to(self.device).check_input(self.training.crop)
        return network

    def _feed(self, view: View) -> Feed:
        return Feed(view, self.training.crop, self.device, self.workers)

    def features(self, images: ImageSet, view: View) -> Features:
        with self.tracking(len(images), "features: ") as advance:
            network = lambda: self._network  # noqa: E731 (loaded only if the cache lacks something)
            return extract_features(
                network, self.training, images, self._feed(view), self.cache, advance
            )

    def _supply(self, part: Part, view: View) -> Supply:
        if self.training.regime == "all":
            return part.supply(self._feed(view))
        return supply_of(self.features(part.images, view), part.indices, self.device)

    def _fit(self, trial: Trial, view: View) -> nn.Module:
        training = dataclasses.replace(self.training, seed=trial.seed)
        indices = trial.train.indices
        is_held = assign_folds(self.data.targets[indices], _HELD_BACK, trial.seed) == 0
        kept, held = Part(self.data, indices[~is_held]), Part(self.data, indices[is_held])
        if training.regime == "head" and self.head == "linear":
            # It has no seed, so trials on one split would be the same without a draw of images.
            part = trial.train if self.test is None else kept
            return fit_linear(self._supply(part, view), len(self.data.classes))
        if training.regime == "head":
            return fit_layers(self._network, self._supply(trial.train, view), training)
        folder = self.cache / cache_key(
            self.setup(), view, trial.seed, trial.fold, indices.tolist()
        )
        best = folder.with_suffix(".pt")
        if not best.exists():
            Run(kept, held, folder, self._feed(view), training).fit(tracking=self.tracking)
            if team.rank() == 0:  # the optimiser's state takes twice the room of the weights
                (folder / BEST).replace(best)
                (folder / LAST).unlink()
            team.wait()
        return load_network(best)[0].to(self.device)

    def accuracies(
        self, trial: Trial, trained_on: View, tested_on: Sequence[View]
    ) -> Iterator[Result]:
        module = self._fit(trial, trained_on)
        dtype = fast_dtype(
            self.device, self.training.regime == "all" and self.training.mixed_precision
        )
        for view in tested_on:
            yield evaluate(module, self._supply(trial.test, view), self.training.batch_size, dtype)

    def run(self, notebook: Notebook, trained_on: View, tested_on: dict[str, View]) -> None:
        """Measure what the notebook lacks of these conditions, which share their training."""
        for trial in self.trials():
            keys = {f"{name} {trial.seed} {trial.fold}": view for name, view in tested_on.items()}
            missing = {key: view for key, view in keys.items() if key not in notebook.measurements}
            if missing:
                results = self.accuracies(trial, trained_on, list(missing.values()))
                found = {key: [r.top1, r.top5] for key, r in zip(missing, results, strict=True)}
                if team.rank() == 0:
                    notebook.note(found)
