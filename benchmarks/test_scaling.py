"""Threads, image sizes and awkward images."""

import numpy as np
import pytest
import skimage.data

import mat_gpu as mg


def tiled(image, side):
    repeats = -(-side // len(image))
    return np.ascontiguousarray(np.tile(image, (repeats, repeats))[:side, :side])


def photo(side):
    return tiled(skimage.data.astronaut()[::2, ::2, 1], side)


INK = {
    "drawing": lambda side: tiled(mg.line_drawing(photo(256)), side),
    "one dot": lambda side: np.pad([[True]], (side // 3, side - side // 3 - 1)),
    "noise": lambda side: np.random.default_rng(0).random((side, side)) < 0.1,
    "all ink": lambda side: np.ones((side, side), bool),
}


@pytest.mark.parametrize("threads", [2, 1])
@pytest.mark.parametrize("name", ["contour_scores", "line_drawing"])
def test_two_threads(clock, shared, name, threads):
    batch = np.stack([*map(mg.read_image, sorted(shared.glob("data/scenes8/test/*/*.jpg"))[::4])])
    if name == "contour_scores":
        batch = mg.line_drawing(batch)
    mg.set_threads(threads)
    contender = "ours" if threads == 2 else "one thread"
    clock(
        f"{name}, batch, two threads",
        contender,
        lambda: getattr(mg, name)(batch),
        len(batch),
        rounds=11,
    )


@pytest.mark.parametrize("side", [256, 1024, 4096])
@pytest.mark.parametrize("kind", INK)
def test_scores_by_size(clock, kind, side):
    ink = INK[kind](side)
    case = f"contour_scores, {kind}, {side}x{side}"
    clock(case, "ours", lambda: mg.contour_scores(ink), ink.size, "pixel", rounds=3)


@pytest.mark.parametrize("side", [256, 1024, 4096])
def test_line_drawing_by_size(clock, side):
    grey = photo(side)
    case = f"line_drawing, tiled photo, {side}x{side}"
    clock(case, "ours", lambda: mg.line_drawing(grey), grey.size, "pixel", rounds=3)
