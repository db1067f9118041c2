"""Scores as channels for a network: bright ink on black.

Raw scores crowd at 1, so each measure has a fixed, increasing curve that spreads it:

    channel = FLOOR + (1 - FLOOR) / (1 + (odds(middle) / odds(score)) ** steepness)

with odds(s) = s / (1 - s). The floor keeps all ink visible, also in 8 bits.
"""

import numpy as np

from mat_kernels.backends.base import Array, Backend
from mat_kernels.compiler.ops import ONE, ZERO
from mat_kernels.compiler.stage import Buffer, Value, stage
from mat_kernels.grid import Grid, packed, position
from mat_kernels.masks import list_mask, load_mask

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
def spread(score: float, curve: tuple[float, float]) -> Value:
    """The curve, from 0 to 1."""
    odds, steepness = curve
    if score <= ZERO:
        return ZERO
    shortfall = odds * max(ONE - score, ZERO) / score
    return ONE / (ONE + shortfall**steepness)


@stage
def clear_channels(image: int, row: int, x: int, grid: Grid, channels: int, out: Buffer) -> None:
    out[packed(grid, image * channels, row, x)] = ZERO


@stage
def write_contour_channel(
    image: int, i: int, grid: Grid, channel: int, channels: int, out: Buffer
) -> None:
    out[packed(grid, image * channels + channel, *position(grid, image, i))] = ONE


@stage
def write_score_channel(
    image: int,
    i: int,
    grid: Grid,
    scores: Buffer,
    curve: tuple[float, float],
    channel: int,
    channels: int,
    out: Buffer,
) -> None:
    y, x = position(grid, image, i)
    value = FLOOR + (ONE - FLOOR) * spread(scores[packed(grid, image, y, x)], curve)
    out[packed(grid, image * channels + channel, y, x)] = value


def store_channels(
    backend: Backend, names: tuple[str, ...], ink: Array, maps: dict[str, Array], out: Array
) -> None:
    """Fill (images, channels, height, width). A name is "contour", or a measure in `maps`."""
    grid, points = backend.grid, list_mask(backend, load_mask(backend, ink))
    backend.sweep(clear_channels, len(names) * grid.height, grid.width, len(names), out)
    for channel, name in enumerate(names):
        place = (channel, len(names), out)
        if name == "contour":
            backend.each(write_contour_channel, points, *place)
        else:
            backend.each(write_score_channel, points, maps[name], curve_of(name), *place)
