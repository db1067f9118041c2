"""`mat-gpu figure`."""

from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal

import numpy as np

from mat_gpu.cli import inputs
from mat_gpu.cli.options import option, with_settings
from mat_gpu.contours import Contours, figures
from mat_gpu.contours.densities import COUNTED
from mat_gpu.contours.layout import check_positive
from mat_gpu.contours.properties import PROPERTIES
from mat_gpu.contours.saving import notes_on
from mat_gpu.file_search import find_images
from mat_gpu.image_files import read_image
from mat_gpu.plotting import used_part
from mat_gpu.settings import Settings, check_choice


def _photo_of(drawing: Contours, item: Path, photos: list[Path]) -> Path:
    stems = PureWindowsPath(drawing.photo).stem, drawing.name, Path(drawing.name).stem
    for matching in ([p for p in photos if p == item], [p for p in photos if p.stem in stems]):
        if len(matching) > 1:
            raise ValueError(f"its photo could be {matching[0]} or {matching[1]}; name one file")
        if matching:
            return matching[0]
    raise ValueError(f"there is no photo named {drawing.photo or drawing.name} under --over")


@with_settings()
def figure(
    paths: inputs.InputPaths,
    output: inputs.OutputFolder,
    show: Annotated[list[str], option(f"{', '.join(figures.SHOWN)}. May be repeated.")],
    suffix: Annotated[Literal["png", "pdf", "svg"], option("Of the figures.", "--format")] = "png",
    only: inputs.Only = None,
    over: Annotated[Path | None, option("A photo, or a folder of the drawings' photos.")] = None,
    density: Annotated[
        float | None, option("Draw a map smoothed over this many pixels; also of ink, T, Y, ...")
    ] = None,
    cmap: Annotated[str | None, option("A Matplotlib colour map, such as jet.")] = None,
    drawings: inputs.Kind = None,
    overwrite: inputs.Overwrite = False,
    *,
    settings: Settings,
) -> None:
    """Draw a property on the contours, or as a smoothed map, for a paper."""
    from matplotlib.figure import Figure

    with inputs.running(threads=1):  # Matplotlib is not safe on several
        for name in show:
            check_choice("--show", name, (*COUNTED, *PROPERTIES) if density else figures.SHOWN)
        check_positive("--density", 1 if density is None else density)
        figures.colour_map(cmap)
        found = inputs.find(paths, output).only(only)
        ending = f"{'' if density is None else '.density'}.{suffix}"
        targets = {
            item: {name: output / f"{found.name(item)}.{name}{ending}" for name in show}
            for item in found.items
        }
        photos = [] if over is None else find_images([over.resolve(strict=True)], output).images
        every = (target for own in targets.values() for target in own.values())
        inputs.check_targets(every, [*map(found.file, found.items), *photos], overwrite)
        kind = inputs.are_drawings(found, drawings)
        notes = notes_on(settings, drawings=kind, density=density, cmap=cmap)

        def read(item: Path) -> tuple[Contours, np.ndarray | None]:
            drawing = found.contours(item, kind, settings)
            if over is None:
                return drawing, None
            alone = over.is_file() and len(found.items) == 1
            photo = read_image(over if alone else _photo_of(drawing, item.resolve(), photos))
            return drawing, used_part(photo, settings)

        def write(item: Path, made: tuple[Contours, np.ndarray | None]) -> None:
            drawing, photo = made
            for name, target in targets[item].items():
                style: dict = {"cmap": cmap, "axes": figures.new_axes(drawing, Figure())}
                if density is None:
                    drawn = figures.plot_contours(drawing, name, photo, settings=settings, **style)
                else:
                    style["sigma"] = density
                    drawn = figures.plot_density(drawing, name, photo, settings=settings, **style)
                target.parent.mkdir(parents=True, exist_ok=True)
                figures.save_figure(target, drawn, notes)

        done = inputs.for_each(found, read, write)
    inputs.finish(found, len(done), "Drew", output)
