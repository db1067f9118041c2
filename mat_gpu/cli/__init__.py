"""The `mat-gpu` program."""

import typer

from mat_gpu.cli.describe import describe
from mat_gpu.cli.doctor import doctor
from mat_gpu.cli.score import score

app = typer.Typer(
    help="Line drawings, medial axes and contour scores.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(score)
app.command()(describe)
app.command()(doctor)


def main() -> None:
    app(prog_name="mat-gpu")
