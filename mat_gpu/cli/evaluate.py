"""`mat-gpu evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mat_gpu.channel_names import check_channels
from mat_gpu.cli import network_inputs as shared
from mat_gpu.cli.options import option


def evaluate(
    checkpoint: Annotated[Path, typer.Argument(help="A .pt file, or a run's folder.")],
    data: Annotated[Path, typer.Argument(help="A store, or labelled images.")],
    batch_size: Annotated[int, option("Images at a time.", min=1)] = 32,
    device: shared.Device = "auto",
    workers: shared.Workers = None,
) -> None:
    """Print a checkpoint's loss, top-1 and top-5 accuracy (in percent) as JSON."""
    with shared.on_device(device) as chosen:
        from mat_gpu.training import epochs, team
        from mat_gpu.training.data import Feed, check_agreement
        from mat_gpu.training.looks import View
        from mat_gpu.training.precision import fast_dtype
        from mat_gpu.training.run import Part, check_labelled
        from mat_gpu.training.trained import load_network

        network, card = load_network(checkpoint)
        images = shared.open_images(data, ("val", "test"), card.settings, card.drawings)
        check_labelled(images)
        check_agreement(card, images, str(checkpoint))
        check_channels(card.channels, images.has_photos)
        feed = Feed(View(card.channels), card.crop, chosen, shared.count_workers(workers, chosen))
        supply, dtype = Part.whole(images).supply(feed), fast_dtype(chosen, card.mixed_precision)
        with shared.tracking_once(len(images), "") as advance:
            result = epochs.evaluate(network.to(chosen), supply, batch_size, dtype, advance)
        shared.report_failures(images)
        if team.rank() == 0:
            print(json.dumps(result._asdict()))
