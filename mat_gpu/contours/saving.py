"""Writing vector drawings, and their pictures."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from mat_gpu.contours.paths import Paths
from mat_gpu.contours.raster import render
from mat_gpu.contours.svg.writer import svg_bytes
from mat_gpu.contours.vecld import vecld_bytes
from mat_gpu.image_files import PathLike
from mat_gpu.result_files import replacing
from mat_gpu.settings import check_choice


def write_bytes(path: PathLike, data: bytes) -> None:
    with replacing(Path(path)) as scratch:
        scratch.write_bytes(data)


def png_bytes(ink: np.ndarray, light: bool = False) -> bytes:
    """8-bit grey, which every presentation program shows: black on white, or the reverse."""
    grey = ink * np.uint8(255) if ink.dtype == bool else np.rint(ink * 255).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(grey if light else ~grey).save(file, "png", compress_level=2)
    return file.getvalue()


def save_contours(path: PathLike, drawings: Sequence[Paths], width: float = 1) -> None:
    """Write drawings to a vecLD .mat file, or one drawing to an .svg or a .png."""
    suffix = Path(path).suffix.lower()
    check_choice("the file's suffix", suffix, (".svg", ".mat", ".png"))
    drawings = [drawings] if isinstance(drawings, Paths) else drawings
    if not drawings or (len(drawings) > 1 and suffix != ".mat"):
        raise ValueError(f"a {suffix} file cannot hold {len(drawings)} drawings")
    if suffix == ".mat":
        write_bytes(path, vecld_bytes(drawings))
    elif suffix == ".svg":
        write_bytes(path, svg_bytes(drawings[0], width))
    else:
        write_bytes(path, png_bytes(render(drawings[0], width, antialias=True)))
