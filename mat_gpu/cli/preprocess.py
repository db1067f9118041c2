"""`mat-gpu preprocess`."""

import collections
import time
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from mat_gpu.cli.console import announce_kind, fail, say, tracking
from mat_gpu.cli.inputs import Kind, running
from mat_gpu.cli.options import DEVICE_HELP, option, with_settings
from mat_gpu.devices import resolve_device
from mat_gpu.image_files import cause_of
from mat_gpu.settings import STORE_DEFAULTS, Settings
from mat_gpu.store.job import SHARD_SIZE, Job
from mat_gpu.store.layouts import find_source
from mat_gpu.store.plan import Decoder, read_plan
from mat_gpu.store.ranks import current_rank
from mat_gpu.store.shards import Entry
from mat_gpu.store.sources import Source
from mat_gpu.store.splits import Split

_FAILURES_SHOWN = 10


@with_settings(STORE_DEFAULTS)
def preprocess(
    source: Annotated[Path, typer.Argument(help="A folder, a tar archive or a file list.")],
    store: Annotated[Path, typer.Argument(help="A new folder, or the store to go on with.")],
    split: Annotated[Split | None, option("The part of a root that has several.")] = None,
    file_list: Annotated[
        Path | None, option("The images to take: a path a line, and perhaps a label.", "--list")
    ] = None,
    drawings: Kind = None,
    shard_size: Annotated[int, option("Images in a shard.", min=1)] = SHARD_SIZE,
    device: Annotated[str, option(DEVICE_HELP)] = "auto",
    decoder: Annotated[
        Decoder | None, option("For JPEGs on a GPU; by default the faster one, or the store's.")
    ] = None,
    threads: Annotated[int | None, option("By default, this rank's share of the cores.")] = None,
    *,
    settings: Settings,
) -> None:
    """Score a data set into a store. Run it again to resume, or under torchrun or srun to share."""
    rank = current_rank()
    with running(threads):
        device = resolve_device(device, rank.local_number)
        if decoder == "nvjpeg" and (device == "cpu" or drawings):
            fail("--decoder nvjpeg is for photos on a GPU")
        found = find_source(source, split, file_list)
        if rank.number == 0:
            say(found.summary())
        job = Job(
            found,
            store,
            drawings=_guess_drawings(found, store) if drawings is None else drawings,
            settings=settings,
            shard_size=shard_size,
            device=device,
            decoder=decoder,
            rank=rank,
        )
        try:
            _run(job, device)
        except (MemoryError, OSError, RuntimeError) as error:  # torch raises the last
            cause = cause_of(error) if isinstance(error, MemoryError) else error
            fail(f"{cause}. Finished shards are kept; the same command goes on from them")


def _guess_drawings(source: Source, store: Path) -> bool:
    plan = read_plan(store)
    if plan is not None:
        return plan.drawings
    return announce_kind(*source.vote_on_kind())


def _run(job: Job, device: str) -> None:
    name = f"rank {job.rank.number} of {job.rank.total}: " if job.rank.total > 1 else ""
    for damage in job.damage.values():
        say(f"{name}{damage}; making that shard again", "yellow")
    if job.todo:
        needed, free = job.check_disk()
        say(
            f"{name}{len(job.todo)} of {job.plan.shards} shard(s) to do on {device}, decoding with "
            f"{job.plan.decoder}; the store needs about {decimal(needed)} of {decimal(free)} free"
        )
    counts: collections.Counter[str] = collections.Counter()
    started = time.perf_counter()
    with tracking(job.images_to_do, name, live=job.rank.total == 1) as advance:

        def done(entry: Entry) -> None:
            advance(1)
            if isinstance(entry.result, str):
                counts["failed"] += 1
                if counts["failed"] <= _FAILURES_SHOWN:
                    say(f"failed: {entry.path}: {entry.result}", "red")

        store = job.run(done)
    if job.todo:
        seconds = time.perf_counter() - started
        rate = job.images_to_do / seconds
        say(f"{name}{job.images_to_do:,} image(s) in {seconds:.1f} s, {rate:,.0f} images/s")
    if store is None:
        say(f"{name}done; the other ranks have shards to finish")
        return
    say(f"{job.store} is complete, with {len(store):,} of {job.plan.images:,} image(s)")
    if store.failures:
        say(
            f"{len(store.failures):,} failed; mat-gpu inspect lists them with their causes",
            "yellow",
        )
    if store.blank:
        say(f"{store.blank:,} gave no ink", "yellow")
