"""`mat-gpu score`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from mat_gpu import summary_table
from mat_gpu.arrays import HOST
from mat_gpu.cli import inputs
from mat_gpu.cli.console import fail, progress_bar, say
from mat_gpu.cli.options import option, with_settings
from mat_gpu.devices import choose_worker
from mat_gpu.score_files import Outcome, ScoreJob
from mat_gpu.settings import Settings

#: Up to this many inputs get figures unasked.
FEW = 8


@with_settings()
def score(
    output: inputs.OutputFolder,
    paths: Annotated[
        list[Path] | None, typer.Argument(help=inputs.INPUT_HELP, metavar="INPUT")
    ] = None,
    sample: Annotated[bool, option("Score a built-in photo instead.", "--sample")] = False,
    drawings: inputs.Kind = None,
    figures: Annotated[
        bool | None, option(f"By default, for up to {FEW} images.", "--figures/--no-figures")
    ] = None,
    device: Annotated[str, option("cpu, cuda or cuda:N.")] = "cpu",
    threads: inputs.Threads = None,
    overwrite: Annotated[
        bool, option("Replace results that came from other files.", "--overwrite")
    ] = False,
    *,
    settings: Settings,
) -> None:
    """Score the contours of photos or drawings: an .npz for each image, and a summary.csv."""
    if bool(paths) == sample:
        fail("name image files or folders, or pass --sample")
    with inputs.running(threads):
        choose_worker(HOST, device)
        found = inputs.find(paths or [_sample_photo()], output)
        figures = len(found.items) <= FEW if figures is None else figures
        job = ScoreJob(
            found, output, inputs.are_drawings(found, drawings), figures, settings, device
        )
        if not overwrite:
            _refuse_to_overwrite(job, found.items)
        failures = _run(job, found.items)
    raise typer.Exit(1 if failures else 0)


def _sample_photo() -> Path:
    from skimage import data

    return Path(data.data_dir) / "astronaut.png"


def _refuse_to_overwrite(job: ScoreJob, images: list[Path]) -> None:
    conflict = next(job.conflicts(images), None)
    if summary_table.is_foreign(job.output):
        conflict = job.output / summary_table.NAME
    if conflict is not None:
        fail(
            f"{conflict} was not made from these inputs; choose another folder or pass --overwrite"
        )


def _run(job: ScoreJob, images: list[Path]) -> list[Path]:
    failures, blanks = [], []
    job.output.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()
    with progress_bar() as bar:
        task = bar.add_task("", total=len(images))

        def done(outcome: Outcome) -> None:
            if outcome.failure is not None:
                failures.append(outcome.image)
                say(f"failed: {outcome.image}: {outcome.failure}", "red")
            elif outcome.blank:
                blanks.append(outcome.image)
            bar.advance(task)

        job.run(images, done)
    summary_table.write_summary(job.output, stale=[job.target(image) for image in failures])
    if blanks:
        say(f"{len(blanks)} image(s) gave no ink, such as {min(blanks)}", "yellow")
    seconds, scored = time.perf_counter() - started, len(images) - len(failures)
    made = "results and figures" if job.figures else "results (add --figures for pictures)"
    say(f"Scored {scored} of {len(images)} image(s) in {seconds:.1f} s; {made} are in {job.output}")
    return failures
