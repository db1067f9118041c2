"""The `mat-gpu` program."""

import typer

from mat_gpu.cli.benchmark import benchmark
from mat_gpu.cli.describe import describe
from mat_gpu.cli.doctor import doctor
from mat_gpu.cli.evaluate import evaluate
from mat_gpu.cli.experiment import classify
from mat_gpu.cli.experiment_edges import edges
from mat_gpu.cli.figure import figure
from mat_gpu.cli.inspect import inspect
from mat_gpu.cli.measure import measure
from mat_gpu.cli.predict import predict
from mat_gpu.cli.preprocess import preprocess
from mat_gpu.cli.score import score
from mat_gpu.cli.split import split
from mat_gpu.cli.trace import trace
from mat_gpu.cli.train import train

app = typer.Typer(
    help="Line drawings, medial axes and contour scores.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(score)
app.command()(preprocess)
app.command()(inspect)
app.command()(train)
app.command()(evaluate)
app.command()(predict)
app.command()(trace)
app.command()(split)
app.command()(measure)
app.command()(figure)
app.command()(describe)
app.command()(benchmark)
app.command()(doctor)

experiment = typer.Typer(help="Rerun the scene paper's experiments.", no_args_is_help=True)
experiment.command("channels", help="Accuracy with each choice of channels (Tables 1 and 2).")(
    classify
)
experiment.command("splits", help="Accuracy on the halves of drawings (Fig. 8).")(classify)
experiment.command()(edges)
app.add_typer(experiment, name="experiment")


def main() -> None:
    app(prog_name="mat-gpu")
