import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import mat_gpu as mg
from tests import shapes, slow
from tests.strategies import masks


@pytest.fixture(scope="module")
def scores():
    return mg.contour_scores(np.stack([shapes.scribble(seed) for seed in range(3)]))


def test_channels_come_in_the_order_asked(scores):
    channels = scores.channels("mirror", "contour", "mirror", "taper")
    assert channels.shape == (3, 4, 96, 120) and channels.dtype == np.float32
    np.testing.assert_array_equal(channels[:, 1], scores.ink)
    np.testing.assert_array_equal(channels[:, 0], scores.channels()[:, 2])
    assert ((channels > 0) == scores.ink[:, None]).all()


@pytest.mark.parametrize("measure", mg.MEASURES)
def test_each_curve_rises_from_the_floor_to_one(measure):
    ramp = np.linspace(0, 1, 1001, dtype=np.float32)[None]
    ink = np.ones_like(ramp, bool)
    [[curve]] = mg.ContourScores(ink, ink, ramp, ramp, ramp, ramp).channels(measure)
    assert (np.diff(curve) > 0).all() and curve[[0, -1]] == pytest.approx([0.1, 1])


@given(masks(), st.sampled_from(mg.MEASURES), st.floats(0, 1))
def test_a_split_is_exact_and_ranked(ink, measure, fraction):
    scores = mg.contour_scores(ink)
    top, bottom = scores.split(measure, fraction)
    assert not (top & bottom).any() and ((top | bottom) == scores.ink).all()
    unscored = scores.ink & ~scores.scored
    assert abs(top.sum() - fraction * scores.ink.sum()) <= 0.5001
    assert abs((top & unscored).sum() - fraction * unscored.sum()) <= 0.5001
    values = getattr(scores, measure)
    assert values[top & scores.scored].min(initial=1) >= values[bottom & scores.scored].max(
        initial=0
    )


def test_ties_go_in_strokes_from_all_over_the_image():
    ink = np.zeros((256, 256), bool)
    ink[4::8] = True
    top, _ = mg.contour_scores(ink).split("mirror")
    assert top.sum() / ndimage.label(top, slow.EIGHT)[1] >= 12
    quarters = top.reshape(2, 128, 2, 128).sum(axis=(1, 3)) / top.sum()
    assert abs(quarters - 0.25).max() < 0.06


def test_each_image_of_a_batch_is_split_on_its_own(scores):
    np.testing.assert_array_equal(scores.split("taper")[0][2], scores[2].split("taper")[0])


def test_summary_covers_the_scored_ink(scores):
    scored = scores.scored.copy()
    scored[0, :40] = scored[1] = False
    summary = dataclasses.replace(scores, scored=scored).summary()
    np.testing.assert_array_equal(summary["ink_pixels"], scores.ink.sum(axis=(1, 2)))
    np.testing.assert_array_equal(summary["scored_pixels"], scored.sum(axis=(1, 2)))
    assert summary["taper_mean"][0] == pytest.approx(scores.taper[0][scored[0]].mean())
    assert summary["mirror_std"][2] == pytest.approx(scores.mirror[2][scored[2]].std())
    assert summary["mirror_mean"][1] == 0
    assert scores[2].summary()["mirror_std"] == summary["mirror_std"][2]


def test_unknown_names_list_the_choices(scores):
    for call in (scores.channels, scores.split, scores.on_axis):
        with pytest.raises(ValueError, match="'parallelism'"):
            call("ribbon")
    with pytest.raises(ValueError, match="from 0 to 1"):
        scores.split("mirror", 50)
