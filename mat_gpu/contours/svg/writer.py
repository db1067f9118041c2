"""Contours as an SVG file: a path for each, of lines and true arcs."""

from html import escape

import numpy as np

from mat_gpu.contours.paths import Paths
from mat_gpu.contours.raster import check_width
from mat_gpu.text import printable

FORMAT_VERSION = 1
#: Flatter arcs have radii too long for viewers to draw.
_LEAST_SWEEP = 1e-3


def _commands(drawing: Paths) -> list[str]:
    sweeps = np.where(np.abs(drawing.sweeps) < _LEAST_SWEEP, 0, drawing.sweeps)
    radii = drawing.lengths / np.radians(np.maximum(np.abs(sweeps), _LEAST_SWEEP))
    # A half circle's centre is very sensitive to its radius, hence the many digits.
    columns = (drawing.segments + 0.5).tolist(), sweeps.tolist(), radii.tolist(), drawing.opens
    return [
        (f"M{x1:.12g},{y1:.12g} " if opens else "")
        + (f"A{r:.12g},{r:.12g} 0 {abs(sweep) > 180:d} {sweep > 0:d} " if sweep else "L")
        + f"{x2:.12g},{y2:.12g}"
        for (x1, y1, x2, y2), sweep, r, opens in zip(*columns, strict=True)
    ]


def svg_bytes(
    drawing: Paths, width: float = 1, round_ends: bool = True, light: bool = False, notes: str = ""
) -> bytes:
    """Black lines on white or, if `light`, the reverse."""
    check_width(width)
    commands, (rows, columns) = _commands(drawing), drawing.shape
    ink, paper = ("#fff", "#000") if light else ("#000", "#fff")
    photo = f' data-photo="{escape(printable(drawing.photo))}"' if drawing.photo else ""
    paths = zip(drawing.offsets[:-1], drawing.offsets[1:], drawing.closed, strict=True)
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{columns}" height="{rows}" '
        f'viewBox="0 0 {columns} {rows}" data-mat-gpu-version="{FORMAT_VERSION}"{photo} '
        f'data-zoom="{drawing.zoom:.12g}">',
        f"<title>{escape(printable(drawing.name))}</title>",
        *([f"<desc>{escape(printable(notes), quote=False)}</desc>"] if notes else []),
        f'<rect width="{columns}" height="{rows}" fill="{paper}"/>',
        f'<g fill="none" stroke="{ink}" stroke-width="{width:g}" stroke-linejoin="round" '
        f'stroke-linecap="{"round" if round_ends else "butt"}">',
        *(f'<path d="{" ".join(commands[a:b])}{" Z" * int(closed)}"/>' for a, b, closed in paths),
        "</g>\n</svg>\n",
    ]
    return "\n".join(lines).encode()
