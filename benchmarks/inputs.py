"""Square images of any side, from scikit-image's samples and generated strokes."""

import functools

import numpy as np
import skimage.data
from PIL import Image, ImageDraw

import mat_gpu as mg


def tiled(image, side):
    """Mirrored tiles, so that the seams add no edges."""
    spare = [(0, max(side - length, 0)) for length in image.shape[:2]]
    whole = np.pad(image, spare + [(0, 0)] * (image.ndim - 2), mode="symmetric")
    top, left = ((length - side) // 2 for length in whole.shape[:2])
    return np.ascontiguousarray(whole[top : top + side, left : left + side])


@functools.cache
def photo(side):
    return tiled(skimage.data.rocket() if side > 256 else skimage.data.coffee(), side)


def sketch(side, strokes=20, seed=0):
    """The same number of wavy strokes at any size, so that the spaces grow with it."""
    random, paper = np.random.default_rng(side + seed), Image.new("1", (side, side))
    for _ in range(strokes):
        heading = random.uniform(0, 7) + random.normal(0, 0.15, 40).cumsum()
        steps = np.stack([np.cos(heading), np.sin(heading)], axis=1) * side / 100
        points = random.uniform(0, side, 2) + steps.cumsum(axis=0)
        ImageDraw.Draw(paper).line(points.ravel().tolist(), 1)
    return np.array(paper).astype(bool)


_INK = {
    "sketch": sketch,
    "scene": lambda side: mg.line_drawing(photo(side)),
    "texture": lambda side: tiled(mg.line_drawing(skimage.data.gravel()), side),
    "one dot": lambda side: np.pad([[True]], (side // 3, side - side // 3 - 1)),
    "diagonal": lambda side: np.eye(side, dtype=bool),
    "circle": lambda side: abs(np.hypot(*np.indices((side, side)) - side / 2) - side / 2.1) < 0.6,
    "noise": lambda side: np.random.default_rng(0).random((side, side)) < 0.3,
    "all ink": lambda side: np.ones((side, side), bool),
}
USUAL, AWKWARD = list(_INK)[:3], list(_INK)[3:]


@functools.cache
def ink(kind, side):
    return _INK[kind](side)


def picture(kind, side):
    """A sketch as a program saves it or, as a "scan", blurred, on grainy and unevenly lit paper."""
    from scipy.ndimage import gaussian_filter

    lines = ink("sketch", side).astype(np.float32)
    if kind == "clean":
        return (255 - 255 * lines).astype(np.uint8)
    paper = np.linspace(200, 240, side) + np.random.default_rng(0).normal(0, 2, lines.shape)
    grey = paper * (1 - np.minimum(2 * gaussian_filter(lines, 0.8), 0.9))
    return (grey[..., None] * (1, 0.98, 0.9)).astype(np.uint8)
