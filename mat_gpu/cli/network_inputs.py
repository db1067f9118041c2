"""What `train`, `evaluate`, `predict` and `experiment` share: their data, and their failures."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mat_gpu.cli.console import announce_kind, fail, say, tracking
from mat_gpu.cli.inputs import running
from mat_gpu.cli.options import DEVICE_HELP, option
from mat_gpu.extras import needing
from mat_gpu.settings import Settings
from mat_gpu.store.layouts import find_source, find_split
from mat_gpu.store.plan import read_plan, require_plan
from mat_gpu.store.ranks import current_rank
from mat_gpu.store.splits import Split
from mat_gpu.threads import get_threads

if TYPE_CHECKING:
    from mat_gpu.training.data import ImageSet

Device = Annotated[str, option(DEVICE_HELP)]
Workers = Annotated[
    int | None, option("Processes that read images; by default some for a GPU.", min=0)
]
Model = Annotated[str, option("Any name that timm knows.", panel="Network")]
Weights = Annotated[str, option("imagenet, random, or a file.", panel="Network")]
MixedPrecision = Annotated[bool, option("Where the hardware is fast at it.", panel="Network")]
_MOST_WORKERS = 8


def say_once(message: object, style: str | None = None) -> None:
    if current_rank().number == 0:
        say(message, style)


def tracking_once(total: int, title: str) -> Any:
    if current_rank().number > 0:
        return contextlib.nullcontext(lambda count: None)
    return tracking(total, title)


@contextlib.contextmanager
def on_device(name: str) -> Iterator[Any]:
    """The torch device, with this rank in its team, and errors turned into messages."""
    with running():
        with needing("torch"):
            import tensorboard  # noqa: F401
            import timm  # noqa: F401
            import torch
        from mat_gpu.training import team

        device = team.choose_device(name)
        try:
            with team.joined(device):
                yield device
        except (MemoryError, torch.OutOfMemoryError):
            fail("out of memory; lower --batch-size")


def count_workers(asked: int | None, device: Any) -> int:
    """A CPU is kept busy by the network alone."""
    if asked is not None:
        return asked
    return 0 if device.type == "cpu" else min(get_threads() - 1, _MOST_WORKERS)


def is_store(path: Path) -> bool:
    return path.is_dir() and read_plan(path) is not None


def open_images(
    path: Path, splits: tuple[Split, ...], settings: Settings, drawings: bool | None
) -> "ImageSet":
    """A store as it is; or image files in these settings, of the first of the splits there is."""
    from mat_gpu.training.data import FileImages, StoredImages

    if is_store(path):
        return StoredImages(path)
    source = find_split(path, splits) or find_source(path)
    say_once(source.summary())
    if drawings is None:
        drawings = announce_kind(*source.vote_on_kind())
    return FileImages(source, settings, drawings)


def check_store(path: Path, given: dict[str, Any], drawings: bool | None) -> None:
    """A store's settings are fixed, so options that ask for others are errors."""
    if is_store(path):
        plan = require_plan(path)
        differences = plan.settings.differences(plan.settings.replace(**given))
        if drawings not in (None, plan.drawings):
            differences.append(f"it holds {'drawings' if plan.drawings else 'photos'}")
        if differences:
            raise ValueError(f"the store {path} has its settings: {'; '.join(differences)}")


def note_if_same(train: "ImageSet", held_out: "ImageSet") -> None:
    if train.fingerprint == held_out.fingerprint:
        say_once("These are the training images, so their accuracy is not held out.", "yellow")


def report_failures(*sets: "ImageSet | None") -> None:
    for images in filter(None, sets):
        for index, cause in sorted(images.failures.items())[:10]:
            say(f"failed: {images.path(index)}: {cause}", "red")
        if images.failures:
            say(f"{len(images.failures):,} image(s) of {images.location} were left out", "yellow")
