"""The tables and the plot of a classification experiment."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mat_gpu.training.experiments.notebook import RESULTS, Notebook

_COLOURS = {"-top": "#1b7837", "-bottom": "#762a83", "-random": "#999999", "photos": "#999999"}


class Summary(NamedTuple):
    """Top-1 accuracy in percent over all folds and seeds, and the mean of top-5."""

    condition: str
    mean: float
    std: float
    top5: float
    runs: list[float]


def summarise(notebook: Notebook, order: Sequence[str] = ()) -> list[Summary]:
    runs = defaultdict(list)
    for key, accuracies in notebook.measurements.items():
        runs[key.rsplit(" ", 2)[0]].append(accuracies)
    summaries = []
    for name in [*(name for name in order if name in runs), *(n for n in runs if n not in order)]:
        top1, top5 = np.array(runs[name]).T
        std = float(top1.std(ddof=1)) if len(top1) > 1 else 0.0
        summaries.append(Summary(name, float(top1.mean()), std, float(top5.mean()), top1.tolist()))
    return summaries


def write_report(notebook: Notebook, order: Sequence[str], classes: int) -> list[Summary]:
    """Of every condition in the notebook, so that runs of parts add up."""
    summaries = summarise(notebook, order)
    notebook.write_table(RESULTS, ("condition", "mean", "std"), (s[:3] for s in summaries))
    rows = ((*key.rsplit(" ", 2), *found) for key, found in notebook.measurements.items())
    notebook.write_table("runs.csv", ("condition", "seed", "fold", "top1", "top5"), rows)
    notebook.write_plot(_plot(summaries, chance=100 / classes))
    return summaries


def _plot(summaries: list[Summary], chance: float) -> Any:
    from matplotlib.figure import Figure

    figure = Figure((7.5, 1.1 + 0.28 * len(summaries)), layout="constrained")
    axes = figure.add_subplot()
    for row, (name, mean, std, _, runs) in enumerate(summaries):
        colour = next((c for ending, c in _COLOURS.items() if name.endswith(ending)), "#2166ac")
        axes.plot(runs, [row] * len(runs), "|", color=colour, alpha=0.35)
        axes.errorbar(mean, row, xerr=std, fmt="o", color=colour)
    if chance > min(min(s.runs) for s in summaries) - 25:
        axes.axvline(chance, color="black", linestyle="--", linewidth=0.8, label="chance")
        axes.legend(frameon=False)
    axes.set_yticks(range(len(summaries)), [s.condition for s in summaries])
    axes.set_ylim(len(summaries) - 0.5, -0.5)
    axes.set_xlabel("top-1 accuracy (%): mean, standard deviation and each run")
    axes.grid(axis="x", alpha=0.3)
    return figure
