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
from mat_gpu.store.layouts import AmbiguousSplit, find_source
from mat_gpu.store.plan import read_plan
from mat_gpu.store.ranks import current_rank
from mat_gpu.store.sources import Source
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


def find_split(path: Path, wanted: tuple[str, ...]) -> Source:
    """Of a root with several splits, the first of those wanted."""
    try:
        return find_source(path)
    except AmbiguousSplit as error:
        split = next((split for split in wanted if split in error.splits), None)
        if split is None:
            raise
        return find_source(path, split)  # type: ignore[arg-type]


def open_images(
    path: Path,
    splits: tuple[str, ...],
    settings: Settings,
    drawings: bool | None,
    defaults: Settings | None = None,
) -> "ImageSet":
    """A store has its own settings, so options that differ from `defaults` must agree with it."""
    from mat_gpu.training.data import FileImages, StoredImages

    if path.is_dir() and read_plan(path) is not None:
        stored = StoredImages(path)
        asked = {k: v for k, v in vars(settings).items() if v != getattr(defaults or settings, k)}
        if differences := stored.settings.differences(stored.settings.replace(**asked)):
            raise ValueError(f"the store {path} has its settings: {'; '.join(differences)}")
        return stored
    source = find_split(path, splits)
    say_once(source.summary())
    if drawings is None:
        drawings = announce_kind(*source.vote_on_kind())
    return FileImages(source, settings, drawings)


def report_failures(*sets: "ImageSet | None") -> None:
    for images in filter(None, sets):
        for index, cause in sorted(images.failures.items())[:10]:
            say(f"failed: {images.path(index)}: {cause}", "red")
        if images.failures:
            say(f"{len(images.failures):,} image(s) of {images.location} were left out", "yellow")
