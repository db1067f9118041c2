"""The `mat-gpu` program."""

import typer

from mat_gpu.cli.doctor import doctor
from mat_gpu.cli.figure import figure
from mat_gpu.cli.inspect import inspect
from mat_gpu.cli.measure import measure
from mat_gpu.cli.preprocess import preprocess
from mat_gpu.cli.score import score
from mat_gpu.cli.split import split
from mat_gpu.cli.trace import trace

app = typer.Typer(
    help="Line drawings, medial axes and contour scores.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(score)
app.command()(preprocess)
app.command()(inspect)
app.command()(trace)
app.command()(split)
app.command()(measure)
app.command()(figure)
app.command()(doctor)


def main() -> None:
    app(prog_name="mat-gpu")
