"""Where vector drawings come from: files, and ink."""

import dataclasses
import re
from pathlib import Path
from typing import Any

from mat_gpu.arrays import Array, to_numpy
from mat_gpu.contours.model import Contours
from mat_gpu.contours.paths import Paths
from mat_gpu.contours.tracing import PRECISION, trace_paths
from mat_gpu.contours.vecld import read_vecld
from mat_gpu.image_files import ImageError, PathLike
from mat_gpu.inputs import check_mask

_LONGEST_NAME = 50


def is_vector_file(path: PathLike) -> bool:
    """Whether a path has the suffix of a vector drawing: .svg, .svgz or .mat."""
    return Path(path).suffix.lower() in (".svg", ".svgz", ".mat")


def _with_distinct_names(drawings: list[Paths], fallback: str) -> list[Paths]:
    """Names come from the file's content, and become parts of paths on any system."""
    taken, named = set(), []
    for k, drawing in enumerate(drawings, 1):
        name = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]', "_", drawing.name).strip(". ")[:_LONGEST_NAME]
        name = name or (f"{fallback}_{k}" if len(drawings) > 1 else fallback)
        while name.casefold() in taken:
            name += f"_{k}"
        taken.add(name.casefold())
        named.append(dataclasses.replace(drawing, name=name))
    return named


def read_contours(path: PathLike) -> list[Contours]:
    """The drawings in an SVG file (one) or a vecLD .mat file (any number), in the file's order.

    Each has a `name` that is distinct within the file and safe as a file name. A file that cannot
    be read raises `ImageError`, which names the cause.
    """
    file = Path(path)
    if not is_vector_file(file):
        raise ImageError(path, "not an .svg or .mat file; for pixels, use trace(read_drawing(...))")
    try:
        if file.suffix.lower() == ".mat":
            drawings = _with_distinct_names(read_vecld(file), file.stem)
        else:
            from mat_gpu.contours.svg.reader import read_svg

            drawings = [read_svg(file)]
    except ValueError as error:
        raise ImageError(path, str(error)) from error
    return [Contours.from_paths(drawing) for drawing in drawings]


def trace(ink: Array, precision: float = PRECISION) -> Any:
    """Describe a drawing by lines and circular arcs: `Contours`, or nested lists for a batch.

    The ink is thinned, and cut into chains at its junctions. Each chain gets the pieces that
    describe it in the fewest bits, and stays within `precision` pixels of them. A larger precision
    gives a coarser description.

    >>> import mat_gpu as mg, numpy as np
    >>> ink = np.zeros((50, 50), bool)
    >>> ink[10, 5:45] = ink[10:40, 25] = True
    >>> len(mg.trace(ink)), mg.trace(ink).junctions.types.tolist()
    (3, ['T'])
    """
    ink = to_numpy(check_mask(ink))
    if ink.ndim > 2:
        return [trace(image, precision) for image in ink]
    return Contours.from_paths(trace_paths(ink, precision))
