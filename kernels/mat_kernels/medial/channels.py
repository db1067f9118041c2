"""Scores as channels for a network: bright ink on black.

Raw scores crowd at 1, so each measure has a fixed, increasing curve that spreads it:

    channel = FLOOR + (1 - FLOOR) / (1 + (odds(middle) / odds(score)) ** steepness)

with odds(s) = s / (1 - s). The floor keeps all ink visible, also in 8 bits.
"""

import numpy as np

from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.ops import ONE, ZERO, any_lane, to_float, where
from mat_kernels.compiler.powers import power
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.grid import Grid, read_pixel, write_pixel
from mat_kernels.program import Buffer, Program

FLOOR = np.float32(0.1)
#: (middle, steepness) of each measure's curve.
CURVES = {
    "separation": (0.85, 1.5),
    "parallelism": (0.997, 0.5),
    "taper": (0.9995, 0.5),
    "mirror": (0.95, 0.8),
}


def curve_of(measure: str) -> tuple[np.float32, np.float32]:
    """The odds of its middle, and its steepness."""
    middle, steepness = CURVES[measure]
    return np.float32(middle / (1 - middle)), np.float32(steepness)


@stage
def spread(score: Value, curve: tuple[float, float]) -> Value:
    """The curve, from 0 to 1."""
    odds, steepness = curve
    shortfall = odds * max(ONE - score, ZERO) / score
    return where(score > ZERO, ONE / (ONE + power(shortfall, steepness)), ZERO)


@stage(lanes=WIDTH)
def write_contour_channel(
    y: int, x: Index, grid: Grid, ink: Pointer, channel: int, out: Pointer
) -> None:
    out = layer(out, channel, grid.height * grid.width)
    write_pixel(grid, out, y, x, read_pixel(grid, ink, y, x) != 0)


@stage(lanes=WIDTH)
def write_score_channel(
    y: int,
    x: Index,
    grid: Grid,
    ink: Pointer,
    scores: Pointer,
    curve: tuple[float, float],
    channel: int,
    out: Pointer,
) -> None:
    inked = read_pixel(grid, ink, y, x) != 0
    value = to_float(inked)
    if any_lane(inked):
        score = read_pixel(grid, scores, y, x)
        value = where(inked, FLOOR + (ONE - FLOOR) * spread(score, curve), ZERO)
    write_pixel(grid, layer(out, channel, grid.height * grid.width), y, x, value)


def store_channels(
    program: Program, names: tuple[str, ...], ink: Buffer, maps: dict[str, Buffer]
) -> Buffer:
    """(channels, height, width). A name is "contour", or a measure in `maps`."""
    out = program.image(np.float32, len(names))
    for channel, name in enumerate(names):
        if name == "contour":
            program.for_each_pixel(write_contour_channel, ink, channel, out)
        else:
            curve = curve_of(name)
            program.for_each_pixel(write_score_channel, ink, maps[name], curve, channel, out)
    return out
