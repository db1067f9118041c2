import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import mat_gpu as mg
from mat_gpu import controls


@pytest.fixture(scope="module")
def scores():
    return mg.contour_scores(mg.line_drawing(skimage.data.astronaut()))


def test_shuffling_stretches_each_fragments_values_over_another():
    ink, values = np.zeros((40, 60), bool), np.zeros((40, 60))
    for k in range(8):
        ink[5 * k, : 10 + 6 * k], values[5 * k, : 10 + 6 * k] = (
            True,
            np.linspace(k, k + 0.5, 10 + 6 * k),
        )
    shuffled = controls.shuffled(ink, values)
    donors = shuffled[::5, 0]
    assert sorted(donors) == list(range(8)) != list(donors)
    for k, donor in enumerate(donors):
        assert np.allclose(shuffled[5 * k][ink[5 * k]], np.linspace(donor, donor + 0.5, 10 + 6 * k))


def test_shuffled_scores_cover_the_ink_and_say_nothing(scores):
    channel = scores.channels("separation")[0]
    shuffled = controls.shuffled(scores.ink, channel)
    assert np.array_equal(shuffled > 0, scores.ink)
    assert abs(np.corrcoef(shuffled[scores.ink], channel[scores.ink])[0, 1]) < 0.15


def test_curvature():
    for radius in (10, 20):
        ring = mg.contour_scores(mg.outline(np.hypot(*np.ogrid[-30:31, -30:31]) < radius + 0.5)).ink
        assert controls.curvature(ring)[ring].mean() == pytest.approx(
            1 / (1 + 0.05 * radius), abs=0.1
        )
    assert controls.curvature(np.eye(30, dtype=bool)).max() < 1e-6


def test_a_random_half_has_like_fragments_elsewhere(scores):
    top = scores.split("separation")[0]
    half = controls.random_half(scores.ink, scores.scored, scores.separation)
    assert not (half & ~scores.ink).any() and abs(int(half.sum()) - int(top.sum())) <= 1
    pieces = [ndimage.label(part, np.ones((3, 3)))[1] for part in (half, top)]
    assert 0.7 < pieces[0] / pieces[1] < 1.7 and (half & top).sum() < 0.65 * top.sum()


def test_blank_drawings_and_dots():
    for ink in (np.zeros((5, 5), bool), np.pad([[True]], 2)):
        for result in (
            controls.shuffled(ink, ink * 0.5),
            controls.curvature(ink),
            controls.random_half(ink, ink, ink * 1.0),
        ):
            assert result.shape == (5, 5) and not result[~ink].any() and np.isfinite(result).all()
