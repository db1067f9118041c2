"""`mat-gpu experiment channels` and `splits`: the classification experiments."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mat_gpu.channel_names import needs_photos, three_channels
from mat_gpu.cli import network_inputs as shared
from mat_gpu.cli.inputs import Kind
from mat_gpu.cli.network_inputs import say_once
from mat_gpu.cli.options import given_settings, option, with_settings
from mat_gpu.medial.scores import MEASURES
from mat_gpu.settings import Settings, check_choice
from mat_gpu.store.layouts import find_split
from mat_gpu.store.splits import Split
from mat_gpu.training.experiments import conditions as named
from mat_gpu.training.experiments.notebook import RESULTS, Notebook
from mat_gpu.training.experiments.recipes import HEAD_EPOCHS, PHOTO_SIZE, default_look
from mat_gpu.training.options import Curve, Head, Look, Paper, Regime, Training, default_batch_size

if TYPE_CHECKING:
    from mat_gpu.training.data import ImageSet
    from mat_gpu.training.looks import View

_PAPER, _TRIALS = Training(), 5
#: Places365's test split has no labels.
_TEST_SPLITS: tuple[Split, ...] = ("test", "val")


@with_settings()
def classify(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help="A store, or images as preprocess takes them.")],
    output: Annotated[Path, option("Folder for the results; it resumes.", "--output", "-o")] = Path(
        "experiment"
    ),
    test: Annotated[Path | None, option("Test images, unless DATA has its own split.")] = None,
    measures: Annotated[str, option("The measures to use, with commas.")] = ",".join(MEASURES),
    conditions: Annotated[str | None, option("Only these conditions, with commas.")] = None,
    folds: Annotated[int, option("Of cross-validation, without a split.", min=2)] = 5,
    seeds: Annotated[
        int | None, option("Repeats: 1 of cross-validation, or 5 on a split.", min=1)
    ] = None,
    cache: Annotated[Path | None, option("Folder for features; by default in the output.")] = None,
    drawings: Kind = None,
    device: shared.Device = "auto",
    workers: shared.Workers = None,
    model: shared.Model = _PAPER.model,
    weights: shared.Weights = _PAPER.weights,
    regime: Annotated[Regime, option("What is trained.", panel="Network")] = "head",
    head: Annotated[Head, option("The paper's is two-layer.", panel="Network")] = "linear",
    epochs: Annotated[int | None, option("Of SGD.", panel="Network")] = None,
    batch_size: Annotated[int | None, option("Of SGD.", panel="Network")] = None,
    learning_rate: Annotated[float, option("Of SGD.", panel="Network")] = _PAPER.learning_rate,
    mixed_precision: shared.MixedPrecision = True,
    input_size: Annotated[
        int, option("The side of the network's input.", panel="Look")
    ] = _PAPER.crop,
    line_width: Annotated[float | None, option("In the network's pixels.", panel="Look")] = None,
    paper: Annotated[Paper | None, option("Behind the lines.", panel="Look")] = None,
    curve: Annotated[Curve | None, option("From score to brightness.", panel="Look")] = None,
    smoothing: Annotated[float | None, option("Of scores along contours.", panel="Look")] = None,
    *,
    settings: Settings,
) -> None:
    with shared.on_device(device) as chosen:
        from mat_gpu.training import team
        from mat_gpu.training.experiments.accuracy_report import write_report
        from mat_gpu.training.experiments.study import Study

        is_splits = context.info_name == "splits"
        listing = named.split_conditions if is_splits else named.channel_conditions
        names = _split(conditions) if conditions else listing(_split(measures))
        for name in names:
            if is_splits:
                check_choice("a condition", name, tuple(listing()))
            else:
                three_channels(name)
        training = Training(
            model=model,
            weights=weights,
            regime=regime,
            epochs=(_PAPER.epochs if regime == "all" else HEAD_EPOCHS)
            if epochs is None
            else epochs,
            batch_size=default_batch_size(chosen.type, regime)
            if batch_size is None
            else batch_size,
            learning_rate=learning_rate,
            crop=input_size,
            mixed_precision=mixed_precision,
        )
        images, held_out = _open(
            data, test, {k: getattr(settings, k) for k in given_settings(context)}, drawings
        )
        look = default_look(training, images.settings)
        given: dict[str, Any] = {
            "line_width": line_width,
            "paper": paper,
            "curve": curve,
            "smoothing": smoothing,
        }
        look = dataclasses.replace(look, **{k: v for k, v in given.items() if v is not None})
        repeats = seeds or (1 if held_out is None else _TRIALS)
        machine = (chosen, shared.count_workers(workers, chosen), cache or output / "cache")
        study = Study(
            images, held_out, training, head, folds, repeats, *machine, shared.tracking_once
        )
        notebook = Notebook(output, {"experiment": context.info_name} | study.setup() | vars(look))
        team.wait()
        say_once(
            f"{repeats} trial(s) on the given split"
            if held_out
            else f"{folds} folds, {repeats} time(s)"
        )
        has_photos = images.has_photos and (held_out or images).has_photos
        for trained_on, tested_on in _plan(names, look, is_splits, has_photos):
            study.run(notebook, trained_on, tested_on)
            if team.rank() == 0:
                summaries = write_report(notebook, listing(), len(images.classes))
                for s in (s for s in summaries if s.condition in tested_on):
                    print(
                        f"{s.condition:34} {s.mean:6.2f} +- {s.std:5.2f}   top-5 {s.top5:6.2f}",
                        flush=True,
                    )
        shared.report_failures(images, held_out)
        if not notebook.measurements and team.rank() == 0:
            raise ValueError("no condition could be run")
        say_once(f"Top-1 accuracies, in percent, are in {output / RESULTS}")


def _split(names: str) -> list[str]:
    return list(dict.fromkeys(name.replace(" ", "") for name in names.split(",") if name.strip()))


def _open(
    data: Path, test: Path | None, given: dict[str, Any], drawings: bool | None
) -> tuple["ImageSet", "ImageSet | None"]:
    shared.check_store(data, given, drawings)
    if test is None and not shared.is_store(data):
        test = data if find_split(data, ("train",)) and find_split(data, _TEST_SPLITS) else None
    images = shared.open_images(data, ("train",), Settings(**given), drawings)
    if images.has_photos:  # their drawings depend on their size
        images.settings = Settings(**PHOTO_SIZE | given)
    if test is None:
        return images, None
    held_out = shared.open_images(test, _TEST_SPLITS, images.settings, images.drawings)
    shared.note_if_same(images, held_out)
    return images, held_out


def _plan(
    names: list[str], look: Look, is_splits: bool, has_photos: bool
) -> Iterator[tuple["View", dict[str, "View"]]]:
    """What each network is trained on, and the conditions in which it is tested."""
    from mat_gpu.training.looks import View

    if is_splits:
        halves: dict[str, Any] = {name: tuple(name.split("-")) for name in names}
        halves = {name: None if name == named.INTACT else half for name, half in halves.items()}
        yield View(look=look), {name: View(look=look, half=half) for name, half in halves.items()}
        return
    for name in names:
        view = View(three_channels(name), look)
        if needs_photos(view.channels) and not has_photos:
            say_once(f"Skipping {name}: it needs photos, which drawings and stores do not hold")
        else:
            yield view, {name: view}
