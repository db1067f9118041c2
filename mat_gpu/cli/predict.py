"""`mat-gpu predict`."""

import csv
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from mat_gpu.channel_names import check_channels
from mat_gpu.cli import network_inputs as shared
from mat_gpu.cli.options import option
from mat_gpu.store.layouts import find_source, loose_files
from mat_gpu.text import as_cell, printable

if TYPE_CHECKING:
    from mat_gpu.checkpoints import ModelCard
    from mat_gpu.training.data import ImageSet


def predict(
    checkpoint: Annotated[Path, typer.Argument(help="A .pt file, or a run's folder.")],
    inputs: Annotated[
        list[Path], typer.Argument(help="Image files and folders, or a store.", metavar="INPUT")
    ],
    top: Annotated[int, option("Classes to give for each image.", min=1)] = 5,
    drawings: Annotated[
        bool | None, option("By default, what it was trained on.", "--drawings/--photos")
    ] = None,
    batch_size: Annotated[int, option("Images at a time.", min=1)] = 32,
    device: shared.Device = "auto",
    workers: shared.Workers = None,
) -> None:
    """Print the likeliest classes of each image as CSV. Images are prepared as in training."""
    with shared.on_device(device) as chosen:
        from mat_gpu.training import trained
        from mat_gpu.training.data import Feed
        from mat_gpu.training.looks import View

        network, card = trained.load_network(checkpoint)
        images = _open(inputs, card, card.drawings if drawings is None else drawings)
        check_channels(card.channels, images.has_photos)
        feed = Feed(View(card.channels), card.crop, chosen, shared.count_workers(workers, chosen))
        table = csv.writer(sys.stdout, lineterminator="\n")
        table.writerow(["image", "rank", "class", "probability"])
        rows = trained.predict(network.to(chosen), images, feed, batch_size, card.mixed_precision)
        for index, probabilities in rows:
            for rank, k in enumerate(np.argsort(-probabilities, kind="stable")[:top], 1):
                path, name = (as_cell(printable(t)) for t in (images.path(index), card.classes[k]))
                table.writerow([path, rank, name, f"{probabilities[k]:.5f}"])
        shared.report_failures(images)
    raise typer.Exit(1 if images.failures else 0)


def _open(inputs: list[Path], card: "ModelCard", drawings: bool) -> "ImageSet":
    from mat_gpu.training.data import FileImages, StoredImages

    if len(inputs) > 1 or not shared.is_store(inputs[0]):
        is_collection = len(inputs) == 1 and inputs[0].suffix in (".tar", ".txt")
        source = find_source(inputs[0]) if is_collection else loose_files(inputs)
        return FileImages(source, card.settings, drawings)
    stored = StoredImages(inputs[0])
    if differences := card.settings.differences(stored.settings):
        raise ValueError(f"{inputs[0]} disagrees with the checkpoint: {'; '.join(differences)}")
    return stored
