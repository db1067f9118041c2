"""Messages and progress, on standard error."""

import contextlib
from collections.abc import Iterator
from typing import Any, NoReturn

import typer
from numba.core import event
from rich import progress
from rich.console import Console

from mat_gpu.text import printable

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: object, style: str | None = None) -> None:
    console.print(printable(message), style=style)


def fail(message: object) -> NoReturn:
    say(f"error: {message}", "red")
    raise typer.Exit(2)


def progress_bar() -> progress.Progress:
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    return progress.Progress(*columns, console=console)


class _FirstCompilation(event.Listener):
    announced = False

    def on_start(self, _: Any) -> None:
        if not self.announced:
            self.announced = True
            say("Compiling kernels; later runs start at once.", "dim")

    def on_end(self, _: Any) -> None:
        pass


@contextlib.contextmanager
def announcing_compilation() -> Iterator[None]:
    with event.install_listener("numba:compile", _FirstCompilation()):
        yield
