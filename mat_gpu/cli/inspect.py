"""`mat-gpu inspect`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.filesize import decimal

from mat_gpu.cli.console import say, tracking
from mat_gpu.cli.inputs import running
from mat_gpu.cli.options import option
from mat_gpu.store.contact_sheet import contact_sheet
from mat_gpu.store.files import StoreError
from mat_gpu.store.plan import FORMAT_VERSION
from mat_gpu.store.reader import Store
from mat_gpu.store.trees import SHEET_SUFFIX
from mat_gpu.text import printable
from mat_gpu.threads import get_threads, map_ahead
from mat_gpu.whole_files import replacing

_FEW = 20


def inspect(
    store: Annotated[Path, typer.Argument(help="A folder that preprocess made.")],
    sheet: Annotated[
        Path | None, option("Where the contact sheet goes; by default STORE.sheet.png, here.")
    ] = None,
    checksums: Annotated[bool, option("Read every shard, and verify it.")] = True,
    everything: Annotated[bool, option("List every class and failed file.", "--all")] = False,
) -> None:
    """Describe and verify a store. The exit status is 1 if it is unfinished or damaged."""
    with running():
        try:
            opened = Store(store)
            _describe(opened, None if everything else _FEW)
            if checksums:
                _verify(opened)
            figure = contact_sheet(opened)
        except StoreError as error:
            say(f"error: {error}", "red")
            raise typer.Exit(1) from None
        sheet = sheet or Path(f"{opened.folder.resolve().name}{SHEET_SUFFIX}")
        with replacing(sheet) as scratch:
            figure.savefig(scratch, format=sheet.suffix[1:] or "png", dpi=100)
        print(f"contact sheet: {printable(sheet)}")


def _verify(store: Store) -> None:
    damage = []
    with tracking(len(store)) as advance:
        checks = map_ahead(store.check_shard, range(len(store.shards)), get_threads())
        for shard, found in zip(store.shards, checks, strict=True):
            damage += [found] if found else []
            advance(shard["rows"])
    if damage:
        raise StoreError(f"{'; '.join(damage)}; run mat-gpu preprocess again to repair the store")
    print("checksums: all correct")


def _describe(store: Store, most: int | None) -> None:
    def listing(lines: list[str]) -> None:
        for line in lines[:most]:
            print(f"  {printable(line)}")
        if most is not None and len(lines) > most:
            print(f"  and {len(lines) - most:,} more; --all lists them")

    size = sum(shard["bytes"] for shard in store.shards)
    kind = "drawings" if store.plan.drawings else "photos"
    print(f"images: {len(store):,} {kind}, of which {store.blank:,} gave no ink")
    print(f"shards: {len(store.shards):,}, {decimal(size)}, format version {FORMAT_VERSION}")
    print(f"decoder: {store.plan.decoder}")
    settings = dataclasses.asdict(store.settings).items()
    print("settings:", printable(" ".join(f"{name}={value}" for name, value in settings)))
    counts = np.bincount(store.targets[store.targets >= 0], minlength=len(store.classes))
    print(f"classes: {len(store.classes)}, of which {np.sum(counts == 0)} have no image")
    listing([f"{k:4} {store.classes[k]}: {counts[k]:,}" for k in np.flatnonzero(counts)])
    print(f"failed: {len(store.failures):,}")
    listing([f"{failure.path}: {failure.cause}" for failure in store.failures])
