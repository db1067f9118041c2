"""What the commands that take photos and drawings share: finding them, and working through them."""

import contextlib
import os
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image

from mat_gpu.cli.console import announce_kind, fail, progress_bar, say
from mat_gpu.cli.options import option
from mat_gpu.devices import DeviceError
from mat_gpu.drawing.detect import vote_on_kind
from mat_gpu.drawing_files import Inputs, find_inputs
from mat_gpu.image_files import cause_of, read_pixels
from mat_gpu.store.ranks import current_rank
from mat_gpu.threads import get_threads, run_threaded, set_threads
from mat_gpu.whole_files import ends_the_run

INPUT_HELP = "Images, SVG and vecLD .mat files, and folders of them."
InputPaths = Annotated[list[Path], typer.Argument(help=INPUT_HELP, metavar="INPUT")]
OutputFolder = Annotated[Path, option("Folder for the results.", "--output", "-o")]
Kind = Annotated[
    bool | None, option("What images are; guessed if not given.", "--drawings/--photos")
]
Threads = Annotated[int | None, option("By default, every core.")]
Overwrite = Annotated[bool, option("Replace files that exist.", "--overwrite")]
LineWidth = Annotated[float, option("Of the lines, in pixels.")]
Aperture = Annotated[bool, option("Keep only the central circle.", "--aperture")]
Radius = Annotated[float | None, option("Of the aperture, in pixels; by default the largest.")]
Only = Annotated[list[str] | None, option("Just the drawing of this name. May be repeated.")]
Seed = Annotated[int, option("Of everything random.", min=0)]


@contextlib.contextmanager
def running(threads: int | None = None) -> Iterator[None]:
    """A fault that is not one input's own ends the command with its cause."""
    # Our own size limit is checked next, and a title in another script is no cause for alarm.
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
    warnings.filterwarnings("ignore", "Glyph .* missing from")
    try:
        # Ranks on one machine share its cores.
        cores = max(get_threads() // current_rank().local_total, 1)
        set_threads(cores if threads is None else threads)
        yield
    except (DeviceError, ModuleNotFoundError, OSError, ValueError) as error:
        fail(error)


def find(paths: list[Path], output: Path) -> Inputs:
    if not any(path.exists() for path in paths):
        fail(f"{paths[0]} does not exist")
    found = find_inputs(paths, skip=output)
    if found.others:
        say(f"Passing over {len(found.others)} non-image file(s), such as {found.others[0]}")
    if not found.items:
        fail(f"no images in {', '.join(map(str, paths))}")
    return found


def are_drawings(found: Inputs, given: bool | None) -> bool:
    """What the files of pixels are. Vector files are always drawings."""
    images = [item for item in found.items if not found.is_vector(item)]
    if given is not None or not images:
        return given is not False
    return announce_kind(*vote_on_kind(images, read_pixels))


def check_targets(targets: Iterable[Path], sources: Iterable[Path], overwrite: bool) -> None:
    """Stop before anything is written, if anything would be lost."""
    seen, inputs = set(), {source.resolve() for source in sources}
    for target in targets:
        if target in seen:
            fail(f"two results would both be {target}; rename an input")
        seen.add(target)
        if os.path.lexists(target):
            if target.resolve() in inputs:
                fail(f"{target} is an input; choose another place for the results")
            if not overwrite:
                fail(f"{target} exists; choose another place or pass --overwrite")


def own_seed(seed: int, name: str) -> int:
    """Drawings differ in their random numbers, whatever other inputs come with them."""
    return seed << 32 | zlib.crc32(name.encode(errors="replace"))


def for_each(found: Inputs, read: Callable, write: Callable | None = None) -> dict:
    """`write(item, read(item))` for each item, on threads. Those that fail are named, and left out.

    An output that cannot be written ends the run.
    """
    results: dict = {}
    with progress_bar() as bar:
        task = bar.add_task("", total=len(found.items))

        def work(item: Path) -> None:
            writing = False
            try:
                made, writing = read(item), True
                results[item] = made if write is None else write(item, made)
            except (MemoryError, OSError, ValueError) as error:
                if writing and ends_the_run(error):
                    raise
                say(f"failed: {item}: {cause_of(error)}", "red")
            bar.advance(task)

        run_threaded(work, found.items)
    return {item: results[item] for item in found.items if item in results}


def finish(found: Inputs, done: int, verb: str, output: Path) -> None:
    say(f"{verb} {done} of {len(found.items)} drawing(s)" + f"; see {output}" * bool(done))
    raise typer.Exit(0 if done == len(found.items) else 1)
