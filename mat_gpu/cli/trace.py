"""`mat-gpu trace`."""

from pathlib import Path
from typing import Annotated, Literal

from mat_gpu.cli import inputs
from mat_gpu.cli.console import say
from mat_gpu.cli.options import option, with_settings
from mat_gpu.contours import Contours, save_contours
from mat_gpu.contours.layout import check_finite, check_positive
from mat_gpu.contours.raster import check_width
from mat_gpu.contours.saving import notes_on
from mat_gpu.contours.tracing import PRECISION
from mat_gpu.settings import Settings


@with_settings(panels=("Size", "Photos", "Drawings"))
def trace(
    paths: inputs.InputPaths,
    output: inputs.OutputFolder,
    suffix: Annotated[Literal["svg", "mat", "png"], option("Of the results.", "--format")] = "svg",
    precision: Annotated[float, option("How far lines may stray, in pixels.")] = PRECISION,
    width: inputs.LineWidth = 1,
    shift: Annotated[bool, option("Move each contour to a random place.", "--shift")] = False,
    rotate: Annotated[float, option("Turn by this many degrees clockwise.")] = 0,
    aperture: inputs.Aperture = False,
    radius: inputs.Radius = None,
    seed: inputs.Seed = 0,
    drawings: inputs.Kind = None,
    threads: inputs.Threads = None,
    overwrite: inputs.Overwrite = False,
    *,
    settings: Settings,
) -> None:
    """Describe drawings or photos by lines and arcs, or convert vector drawings."""
    with inputs.running(threads):
        check_positive("--precision", precision)
        check_positive("--radius", 1 if radius is None else radius)
        check_finite("--rotate", rotate)
        check_width(width)
        found = inputs.find(paths, output)
        targets = {item: output / f"{found.name(item)}.{suffix}" for item in found.items}
        inputs.check_targets(targets.values(), map(found.file, found.items), overwrite)
        kind = inputs.are_drawings(found, drawings)
        moves = {"shift": shift, "seed": seed, "rotate": rotate, "aperture": radius or aperture}
        notes = notes_on(settings, drawings=kind, precision=precision, width=width, **moves)

        def read(item: Path) -> Contours:
            drawing = found.contours(item, kind, settings, precision)
            drawing = drawing.shifted(inputs.own_seed(seed, drawing.name)) if shift else drawing
            drawing = drawing.rotated(rotate) if rotate else drawing
            return drawing.within_aperture(radius) if aperture or radius else drawing

        def write(item: Path, drawing: Contours) -> int:
            targets[item].parent.mkdir(parents=True, exist_ok=True)
            save_contours(targets[item], [drawing], width, notes)
            return len(drawing)

        counts = inputs.for_each(found, read, write)
    blanks = [item for item, count in counts.items() if not count]
    if blanks:
        say(f"{len(blanks)} drawing(s) have no contours, such as {blanks[0]}", "yellow")
    inputs.finish(found, len(counts), "Wrote", output)
