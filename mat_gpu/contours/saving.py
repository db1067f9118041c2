"""Writing vector drawings, and their pictures."""

import dataclasses
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin

from mat_gpu.contours.paths import Paths
from mat_gpu.contours.raster import render
from mat_gpu.contours.svg.writer import svg_bytes
from mat_gpu.contours.vecld import vecld_bytes
from mat_gpu.image_files import PathLike
from mat_gpu.settings import Settings, check_choice
from mat_gpu.whole_files import write_bytes


def notes_on(settings: Settings, **options: Any) -> str:
    """How a result was made, as JSON to keep inside its file."""
    return json.dumps({"settings": dataclasses.asdict(settings), "options": options})


def png_bytes(ink: np.ndarray, light: bool = False, notes: str = "") -> bytes:
    """8-bit grey, which every presentation program shows: black on white, or the reverse."""
    grey = ink * np.uint8(255) if ink.dtype == bool else np.rint(ink * 255).astype(np.uint8)
    file, info = io.BytesIO(), PngImagePlugin.PngInfo()
    if notes:
        info.add_text("Description", notes)
    Image.fromarray(grey if light else ~grey).save(file, "png", compress_level=2, pnginfo=info)
    return file.getvalue()


def save_contours(
    path: PathLike, drawings: Sequence[Paths], width: float = 1, notes: str = ""
) -> None:
    """Write drawings to a vecLD .mat file, or one drawing to an .svg or a .png.

    `notes` is text to keep in the file, such as how the drawings were made.
    """
    suffix = Path(path).suffix.lower()
    check_choice("the file's suffix", suffix, (".svg", ".mat", ".png"))
    drawings = [drawings] if isinstance(drawings, Paths) else drawings
    if not drawings or (len(drawings) > 1 and suffix != ".mat"):
        raise ValueError(f"a {suffix} file cannot hold {len(drawings)} drawings")
    if suffix == ".mat":
        write_bytes(path, vecld_bytes(drawings, notes))
    elif suffix == ".svg":
        write_bytes(path, svg_bytes(drawings[0], width, notes=notes))
    else:
        write_bytes(path, png_bytes(render(drawings[0], width, antialias=True), notes=notes))
