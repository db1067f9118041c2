"""`mat-gpu train`."""

from pathlib import Path
from typing import Annotated

import typer

from mat_gpu.channel_names import check_channels, three_channels
from mat_gpu.cli import network_inputs as shared
from mat_gpu.cli.inputs import Kind
from mat_gpu.cli.network_inputs import say_once
from mat_gpu.cli.options import given_settings, option, with_settings
from mat_gpu.medial.scores import DEFAULT_CHANNELS
from mat_gpu.settings import STORE_DEFAULTS, Settings
from mat_gpu.training.options import Regime, Training, default_batch_size

_PAPER = Training()


@with_settings(STORE_DEFAULTS)
def train(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help="A store, or images as preprocess takes them.")],
    val: Annotated[Path, option("The same, for validation.")],
    output: Annotated[Path, option("Folder for the run; the same one resumes.", "--output", "-o")],
    channels: Annotated[
        str, option("Three of contour, the measures and the controls; or photos.")
    ] = "+".join(DEFAULT_CHANNELS),
    drawings: Kind = None,
    device: shared.Device = "auto",
    workers: shared.Workers = None,
    model: shared.Model = _PAPER.model,
    weights: shared.Weights = _PAPER.weights,
    regime: Annotated[
        Regime, option("Every layer, or the last two on cached features.", panel="Network")
    ] = _PAPER.regime,
    crop: Annotated[int, option("The side of the network's input.", panel="Network")] = _PAPER.crop,
    mixed_precision: shared.MixedPrecision = True,
    epochs: Annotated[int, option("Raise it to train on.", panel="SGD")] = _PAPER.epochs,
    batch_size: Annotated[
        int | None, option("Over all ranks; 256, or 32 on a CPU or for the head.", panel="SGD")
    ] = None,
    learning_rate: Annotated[
        float, option("At the start.", "--learning-rate", "--lr", panel="SGD")
    ] = _PAPER.learning_rate,
    momentum: Annotated[float, option("", panel="SGD")] = _PAPER.momentum,
    weight_decay: Annotated[float, option("", panel="SGD")] = _PAPER.weight_decay,
    patience: Annotated[
        int, option("Epochs without gain before the rate falls to a tenth.", panel="SGD")
    ] = _PAPER.patience,
    seed: Annotated[int, option("", panel="SGD", min=0)] = _PAPER.seed,
    *,
    settings: Settings,
) -> None:
    """Train VGG16, or another network, on contour channels. Under torchrun it uses DDP."""
    with shared.on_device(device) as chosen:
        from mat_gpu.training.data import Feed
        from mat_gpu.training.looks import View
        from mat_gpu.training.run import BEST, Part, Run

        names = three_channels(channels)
        training = Training(
            model=model,
            weights=weights,
            regime=regime,
            epochs=epochs,
            batch_size=default_batch_size(chosen.type, regime)
            if batch_size is None
            else batch_size,
            learning_rate=learning_rate,
            momentum=momentum,
            weight_decay=weight_decay,
            patience=patience,
            crop=crop,
            mixed_precision=mixed_precision,
            seed=seed,
        )
        shared.check_store(data, given_settings(context), drawings)
        images = shared.open_images(data, ("train",), settings, drawings)
        held_out = shared.open_images(val, ("val", "test"), images.settings, images.drawings)
        shared.note_if_same(images, held_out)
        check_channels(names, has_photos=images.has_photos and held_out.has_photos)
        feed = Feed(View(names), crop, chosen, shared.count_workers(workers, chosen))
        run = Run(Part.whole(images), Part.whole(held_out), output, feed, training)
        resuming = f", from epoch {len(run.history) + 1}" if run.history else ""
        if len(run.history) < epochs:
            say_once(f"Training {model} on {'+'.join(names)} with {chosen}{resuming}")
        run.fit(_report, shared.tracking_once)
        shared.report_failures(images, held_out)
        say_once(f"The best epoch is {run.best['epoch']}, {_accuracy(run.best)}: {output / BEST}")


def _accuracy(row: dict) -> str:
    return f"validation top-1 {row['val_top1']:.2f}%, top-5 {row['val_top5']:.2f}%"


def _report(row: dict) -> None:
    speed = f"{row['images_per_second']:,.1f} images/s"
    say_once(f"epoch {row['epoch']}: loss {row['train_loss']:.4f}, {_accuracy(row)}, {speed}")
