import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

import mat_gpu as mg
from mat_gpu.store import sparse
from tests import shapes

NAMES = ("contour", *mg.MEASURES)


def assert_survives(ink):
    scores = mg.contour_scores(ink)
    arrays = sparse.stack(sparse.to_sparse(scores))
    restored = sparse.to_scores(*arrays, ink.shape[1:], scores.settings)
    assert np.array_equal(restored.ink, scores.ink) and np.array_equal(
        restored.scored, scores.scored
    )
    channels = scores.channels(*NAMES)
    assert np.abs(sparse.expand(*arrays, NAMES, ink.shape[1:]) - channels).max() <= 0.91 / 255
    # By way of raw scores they round once more: next to 1, a float32's step is that of a code.
    assert np.abs(restored.channels(*NAMES) - channels).max() <= 1.5 / 255
    for measure in mg.MEASURES:
        moved = (restored.split(measure)[0] != scores.split(measure)[0]).sum(axis=(1, 2))
        assert (moved <= 0.01 * scores.ink.sum(axis=(1, 2))).all(), measure


@given(st.integers(1, 40), st.integers(1, 100), st.integers(0, 999))
def test_noise_of_any_size_survives(height, width, seed):
    density = np.array([0, 0.02, 0.15, 1])[:, None, None]
    assert_survives(np.random.default_rng(seed).random((4, height, width)) < density)


def test_photos_and_drawings_full_of_ties_survive():
    assert_survives(mg.line_drawing(skimage.data.coffee(), size=256)[None])
    bars = np.zeros((200, 200), bool)
    bars[::20] = True
    assert_survives(np.stack([bars, shapes.ring(40, 60, size=201)[:200, :200]]))


def test_windows_are_slices_and_flips():
    scores = mg.contour_scores(np.random.default_rng(0).random((3, 30, 70)) < 0.1)
    arrays = sparse.stack(sparse.to_sparse(scores))
    whole = sparse.expand(*arrays, NAMES, (30, 70))
    windows = np.array([[0, 0, 0], [10, 33, 1], [3, 37, 0]], np.int32)
    for image, part, (top, left, flip) in zip(
        whole, sparse.expand(*arrays, NAMES, (20, 33), windows), windows, strict=True
    ):
        assert np.array_equal(
            part, image[:, top : top + 20, left : left + 33][..., :: 1 - 2 * flip]
        )


@pytest.mark.parametrize("pattern", ["scenes8/test/*/*.jpg", "artist_scenes/png/*/*.png"])
def test_real_images_survive(shared, pattern):
    paths = sorted(shared.glob(f"data/{pattern}"))[::20]
    if "png" in pattern:
        assert_survives(np.stack([mg.read_drawing(p, size=256, aspect="crop") for p in paths]))
    else:
        assert_survives(mg.line_drawing(np.stack([*map(mg.read_image, paths)])))


def test_a_size_may_be_numpy_integers():
    arrays = sparse.stack(sparse.to_sparse(mg.contour_scores(np.eye(53, dtype=bool)[None])))
    assert sparse.expand(*arrays, ("contour",), np.int32([47, 43])).sum() == 43
