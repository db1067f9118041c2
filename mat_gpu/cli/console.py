"""Messages and progress, on standard error."""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

import typer
from rich import progress
from rich.console import Console

from mat_gpu.text import printable

_LOG_SECONDS = 15
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: object, style: str | None = None) -> None:
    console.print(printable(message), style=style)


def fail(message: object) -> NoReturn:
    say(f"error: {message}", "red")
    raise typer.Exit(2)


def progress_bar() -> progress.Progress:
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    return progress.Progress(*columns, console=console)


@contextlib.contextmanager
def tracking(total: int, prefix: str = "", live: bool = True) -> Iterator[Callable[[int], None]]:
    """What to call with each count of finished images. A log gets a line now and then."""
    live = live and console.is_terminal
    columns = (progress.BarColumn(), progress.TextColumn("{task.description}"))
    bar = progress.Progress(*columns, console=console, transient=True, disable=not live)
    task = bar.add_task("", total=total)
    started = shown = time.monotonic()
    count = 0

    def advance(images: int) -> None:
        nonlocal count, shown
        count, now = count + images, time.monotonic()
        if count and now - shown > (0.2 if live else _LOG_SECONDS):
            shown, rate = now, count / (now - started)
            left = datetime.timedelta(seconds=round((total - count) / rate))
            text = f"{prefix}{count:,} of {total:,} images, {rate:,.1f} images/s, {left} left"
            bar.update(task, completed=count, description=text)
            if not live:
                say(text)

    with bar if live else contextlib.nullcontext():
        yield advance


def announce_kind(for_drawings: Sequence[object], for_photos: Sequence[object]) -> bool:
    """Whether a vote of files says that the inputs are drawings."""
    # A drawing taken for a photo gets double lines; a photo taken for a drawing may get none.
    drawings = len(for_drawings) > len(for_photos)
    kind, other = ("drawings", "photos") if drawings else ("photos", "drawings")
    say(f"Treating the inputs as {kind}; pass --{other} if that is wrong.")
    dissent = for_photos if drawings else for_drawings
    if dissent:
        judged = len(for_drawings) + len(for_photos)
        say(f"Of {judged} files judged, {len(dissent)} looked like {other}: {dissent[0]}", "yellow")
    return drawings
