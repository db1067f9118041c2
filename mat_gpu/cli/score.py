"""`mat-gpu score`."""

import time
import warnings
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image

from mat_gpu import summary_table
from mat_gpu.arrays import HOST
from mat_gpu.cli.console import announcing_compilation, fail, progress_bar, say
from mat_gpu.cli.options import option, with_settings
from mat_gpu.devices import DeviceError, choose_worker
from mat_gpu.file_search import Search, find_images
from mat_gpu.score_files import Outcome, ScoreJob, vote_on_kind
from mat_gpu.settings import Settings
from mat_gpu.threads import set_threads

#: Up to this many inputs get figures unasked.
FEW = 8


@with_settings()
def score(
    output: Annotated[Path, option("Folder for the results.", "--output", "-o")],
    inputs: Annotated[
        list[Path] | None, typer.Argument(help="Image files and folders.", metavar="INPUT")
    ] = None,
    sample: Annotated[bool, option("Score a built-in photo instead.", "--sample")] = False,
    drawings: Annotated[
        bool | None, option("What the inputs are; guessed if not given.", "--drawings/--photos")
    ] = None,
    figures: Annotated[
        bool | None, option(f"By default, for up to {FEW} images.", "--figures/--no-figures")
    ] = None,
    device: Annotated[str, option("cpu, cuda or cuda:N.")] = "cpu",
    threads: Annotated[int | None, option("By default, every core.")] = None,
    overwrite: Annotated[
        bool, option("Replace results that came from other files.", "--overwrite")
    ] = False,
    *,
    settings: Settings,
) -> None:
    """Score the contours of photos or drawings: an .npz for each image, and a summary.csv."""
    if bool(inputs) == sample:
        fail("name image files or folders, or pass --sample")
    # Our own size limit is checked next, and a title in another script is no cause for alarm.
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
    warnings.filterwarnings("ignore", "Glyph .* missing from")
    try:
        set_threads(threads)
        choose_worker(HOST, device)
        found = _find(inputs or [_sample_photo()], output)
        with announcing_compilation():
            drawings = _guess_drawings(found.images) if drawings is None else drawings
            figures = len(found.images) <= FEW if figures is None else figures
            job = ScoreJob(found.root, output, drawings, figures, settings, device)
            if not overwrite:
                _refuse_to_overwrite(job, found.images)
            failures = _run(job, found.images)
    except (DeviceError, OSError, ValueError) as error:
        fail(error)
    raise typer.Exit(1 if failures else 0)


def _sample_photo() -> Path:
    from skimage import data

    return Path(data.data_dir) / "astronaut.png"


def _find(inputs: list[Path], output: Path) -> Search:
    if not any(path.exists() for path in inputs):
        fail(f"{inputs[0]} does not exist")
    found = find_images(inputs, skip=output)
    if found.others:
        say(f"Passing over {len(found.others)} non-image file(s), such as {found.others[0]}")
    if not found.images:
        fail(f"no images in {', '.join(map(str, inputs))}")
    return found


def _guess_drawings(images: list[Path]) -> bool:
    for_drawings, for_photos = vote_on_kind(images)
    # A drawing taken for a photo gets double lines; a photo taken for a drawing may get none.
    drawings = len(for_drawings) > len(for_photos)
    kind, other = ("drawings", "photos") if drawings else ("photos", "drawings")
    say(f"Treating the inputs as {kind}; pass --{other} if that is wrong.")
    dissent = for_photos if drawings else for_drawings
    if dissent:
        judged = len(for_drawings) + len(for_photos)
        say(f"Of {judged} files judged, {len(dissent)} looked like {other}: {dissent[0]}", "yellow")
    return drawings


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
