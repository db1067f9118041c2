"""Choose how to draw the network's input on inner folds, and test that choice on outer ones.

    python benchmarks/choose_recipe.py DRAWINGS CACHE

The contours alone get the same candidates as the contours with scores.
"""

import sys
from pathlib import Path

import numpy as np

from mat_gpu.settings import Settings
from mat_gpu.store.layouts import find_source
from mat_gpu.training import team
from mat_gpu.training.data import FileImages
from mat_gpu.training.epochs import evaluate
from mat_gpu.training.experiments.study import Study, assign_folds
from mat_gpu.training.heads import fit_linear, supply_of
from mat_gpu.training.looks import View
from mat_gpu.training.options import Look, Training

SMALL, FULL = Settings(size=224, aspect="stretch"), Settings()
CANDIDATES = [
    (SMALL, Look(input_size=224)),
    (SMALL, Look(input_size=224, paper="white")),
    *((FULL, Look(input_size=224, line_width=width)) for width in (0.5, 1, 2)),
    *((FULL, Look(input_size=224, line_width=width, paper="white")) for width in (0.5, 1)),
    *((FULL, Look(input_size=224, line_width=0.5, curve=curve)) for curve in ("raw", "rank")),
    (FULL, Look(input_size=224, line_width=0.5, smoothing=20)),
    (FULL, Look(input_size=320, line_width=1)),
    (FULL, Look(input_size=320, line_width=0.5, curve="raw")),
]
CONDITIONS = [("contour",) * 3, ("contour", "separation", "mirror")]
SEEDS, OUTER, INNER = 4, 5, 4

source, device = find_source(sys.argv[1]), team.choose_device("auto")
classes, targets = source.labels


def accuracy(features, train, test):
    head = fit_linear(supply_of(features, train, device), len(classes))
    return evaluate(head, supply_of(features, test, device), 256, features.values.dtype).top1


def inner_and_outer(features):
    """For each outer fold: the accuracy within its training part, and on the fold itself."""
    for seed in range(SEEDS):
        outer = assign_folds(targets, OUTER, seed)
        for fold in range(OUTER):
            train, test = np.flatnonzero(outer != fold), np.flatnonzero(outer == fold)
            inner = assign_folds(targets[train], INNER, seed)
            within = [
                accuracy(features, train[inner != k], train[inner == k]) for k in range(INNER)
            ]
            yield np.mean(within), accuracy(features, train, test)


nested = []
for channels in CONDITIONS:
    results = {}
    for settings, look in CANDIDATES:
        view, images = View(channels, look), FileImages(source, settings, drawings=True)
        if (settings, view) not in results:
            training, cache = Training(crop=look.input_size, regime="head"), Path(sys.argv[2])
            study = Study(images, None, training, "linear", OUTER, SEEDS, device, 0, cache)
            found = results[settings, view] = np.array(
                [*inner_and_outer(study.features(images, view))]
            )
            print(f"inner {found[:, 0].mean():.1f}  size={settings.size} {view}", flush=True)
    inner, outer = np.array([*results.values()]).transpose(2, 1, 0)
    nested.append(outer[np.arange(len(outer)), inner.argmax(axis=1)])
    print(f"{'+'.join(channels)}: {nested[-1].mean():.1f} +- {nested[-1].std(ddof=1):.1f}")
gain = nested[1] - nested[0]
print(f"gain from scores: {gain.mean():+.1f} +- {gain.std(ddof=1):.1f} over folds")
