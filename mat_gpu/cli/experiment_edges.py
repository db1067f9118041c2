"""`mat-gpu experiment edges`."""

from pathlib import Path
from typing import Annotated

import typer

from mat_gpu.cli.console import say, tracking
from mat_gpu.cli.inputs import Threads, running
from mat_gpu.cli.options import option
from mat_gpu.settings import Settings, check_choice
from mat_gpu.text import printable
from mat_gpu.training.experiments import edges as experiment
from mat_gpu.training.experiments.edges import Detector
from mat_gpu.training.experiments.notebook import RESULTS


def edges(
    data: Annotated[Path, typer.Argument(help="A folder with images/ and groundTruth/.")],
    output: Annotated[Path, option("Folder for the results; it resumes.", "--output", "-o")] = Path(
        "experiment"
    ),
    conditions: Annotated[str | None, option("Only these detectors, with commas.")] = None,
    edge_model: Annotated[Path | None, option("OpenCV's model file for structured_forest.")] = None,
    maps: Annotated[
        list[Path] | None, option("A folder of a detector's edge maps, named as the photos are.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Precision and recall of each detector against human drawings (the paper's Fig. 3D)."""
    with running(threads):
        detectors = _choose(conditions, edge_model, maps or [])
        train, test = experiment.find_pairs(data)
        notebook = experiment.open_notebook(output, [*train, *test])
        for detector in detectors:
            images = len(detector.scales) * len(train) + len(test)
            with tracking(images, f"{printable(detector.name)}: ") as advance:
                found = experiment.evaluate_detector(notebook, detector, train, test, advance)
            print(
                f"{printable(found.condition):20} F {found.mean:.3f} +- {found.std:.3f} at "
                f"scale {found.scale:g} and {found.threshold:.2f} x the default thresholds; "
                f"the curve's best is {found.best:.3f}",
                flush=True,
            )
            experiment.write_report(notebook)
    say(f"F on the {len(test)} test images is in {output / RESULTS}")


def _choose(conditions: str | None, edge_model: Path | None, maps: list[Path]) -> list[Detector]:
    forest = Settings(
        method="structured_forest", edge_model=None if edge_model is None else str(edge_model)
    )
    methods = (Settings(), Settings(method="canny"), forest)
    known: dict[str, Detector] = {
        settings.method: Detector(settings.method, settings) for settings in methods
    }
    for folder in maps:
        name = folder.resolve().name
        if name in known:
            raise ValueError(f"two detectors are named {name}; rename the folder {folder}")
        known[name] = Detector(name, maps=folder)
    if conditions is None and edge_model is None:
        say("Skipping structured_forest: it needs --edge-model")
        del known["structured_forest"]
    names = [name.strip() for name in conditions.split(",")] if conditions else list(known)
    for name in names:
        check_choice("a condition", name, tuple(known))
    return [known[name] for name in names]
