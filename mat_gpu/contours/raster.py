"""Contours as pixels."""

import numpy as np

from mat_gpu.contours.layout import check_positive
from mat_gpu.contours.paths import Paths
from mat_kernels.contours.strokes import draw_hairlines, draw_strokes

_MAX_WIDTH = 256


def check_width(width: float) -> None:
    check_positive("the line width", width, _MAX_WIDTH)


def render(drawing: Paths, width: float = 1, antialias: bool = False) -> np.ndarray:
    """Bool ink or, with `antialias`, the share of each pixel that ink covers, as float32."""
    check_width(width)
    pieces = drawing.flattened().segments
    if width <= 1 and not antialias:
        ink = np.zeros(drawing.shape, np.uint8)
        draw_hairlines(pieces, ink)
        return ink.view(bool)
    cover = np.zeros(drawing.shape, np.float32)
    draw_strokes(pieces, width / 2, bool(antialias), cover)
    return cover if antialias else cover > 0
