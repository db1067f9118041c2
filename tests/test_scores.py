"""The exact values of Fig. 5 in Rezanejad et al. (2023), and how scores reach the ink."""

import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage

import mat_gpu as mg
from tests import shapes
from tests.strategies import masks

ANGLES = range(180)


def on_axis(ink, regions):
    """For each image, the median of each measure over the axis points in its region."""
    scores = mg.contour_scores(np.array(ink))
    chosen = scores.axis.skeleton & np.array(regions)
    assert chosen.any(axis=(1, 2)).all()
    maps = [scores.on_axis(measure) for measure in mg.MEASURES]
    return np.array([[np.median(m[k][chosen[k]]) for k in range(len(ink))] for m in maps])


def near_centre(size, along, across):
    frames = (shapes.coordinates(size, degrees) for degrees in ANGLES)
    return [(abs(u) <= along) & (abs(v) <= across) for u, v in frames]


@pytest.mark.parametrize("gap", [16, 17, 30, 31, 80, 81])
def test_parallel_lines(gap):
    ink = [shapes.corridor(gap, degrees) for degrees in ANGLES]
    separation, parallelism, taper, mirror = on_axis(ink, near_centre(241, 80, 3))
    assert abs(separation - (1 - 2 / gap)).max() <= 0.01
    assert parallelism.min() >= 0.995 and taper.min() >= 0.99 and mirror.min() >= 0.97


def test_wedge():
    rise = 170 * np.tan(np.radians(20))
    ink = [shapes.segments(241, d, [(-85, 0), (85, rise)], [(-85, 0), (85, -rise)]) for d in ANGLES]
    _, parallelism, taper, mirror = on_axis(ink, near_centre(241, 70, 3))
    assert abs(parallelism - 0.946).max() <= 0.01 and taper.min() >= 0.98 and mirror.min() >= 0.95
    assert (np.diff(mg.contour_scores(ink[0]).on_axis("separation")[120, 50:200:5]) > 0).all()


@pytest.mark.parametrize("radius", [25, 50, 100])
@pytest.mark.parametrize("width", [20, 21])
def test_ring(radius, width):
    band = abs(np.hypot(*shapes.coordinates(241, 0)) - radius) < 3
    [separation], [parallelism], [taper], [mirror] = on_axis([shapes.ring(radius, width)], [band])
    assert separation == pytest.approx(0.9, abs=0.01) and parallelism >= 0.995 and taper >= 0.99
    assert mirror == pytest.approx(radius / (radius + 11), abs=0.02)


@pytest.mark.parametrize("gap", [60, 61])
def test_two_dots(gap):
    ink = [shapes.segments(121, d, [(-30, 0)] * 2, [(gap - 30, 0)] * 2) for d in ANGLES]
    waist = [
        np.hypot(u - (gap - 60) / 2, v) <= 1.5
        for u, v in (shapes.coordinates(121, d) for d in ANGLES)
    ]
    separation, parallelism, taper, mirror = on_axis(ink, waist)
    assert abs(separation - 0.967).max() <= 0.005 and parallelism.min() >= 0.98
    assert abs(taper - 0.72).max() <= 0.04 and mirror.min() >= 0.97


def test_a_loop_has_no_seam():
    scores = mg.contour_scores(shapes.ring(50, 20))
    loop = max(scores.axis.branches(), key=len)
    assert np.ptp(scores.on_axis("mirror")[tuple(loop.T)]) < 0.03


def test_a_bend_lowers_mirror_symmetry_only_near_itself():
    sides = [[(-100, s), (0, s), (70, s + 70)] for s in (-8, 8)]
    ink = shapes.segments(241, 0, *(side[k : k + 2] for side in sides for k in (0, 1)))
    mirror = mg.contour_scores(ink).on_axis("mirror")[118:123].max(axis=0)
    assert mirror[119] < 0.7 and mirror[40:98].min() > 0.97


@pytest.mark.parametrize("window", [1, 5, 30])
def test_separation_is_the_windowed_mean(window):
    ink = shapes.segments(241, 90, [(-30, 0)] * 2, [(30, 0)] * 2)
    radii = np.hypot(30, np.arange(-window, window + 1))
    separation = mg.contour_scores(ink, window=window).on_axis("separation")[120, 120]
    assert separation == pytest.approx(1 - np.mean(1 / radii), abs=1e-6)


def test_ink_takes_the_better_of_its_two_sides():
    ink = np.zeros((60, 50), bool)
    ink[[5, 15, 55]] = True
    np.testing.assert_allclose(
        mg.contour_scores(ink).separation[[5, 15, 55], 25], [0.8, 0.95, 0.95]
    )


def test_a_small_cell_is_scored_from_its_spokes():
    scores = mg.contour_scores(np.pad(np.zeros((3, 4), bool), 1, constant_values=True))
    assert scores.scored.sum() > scores.ink.sum() / 2
    assert all((getattr(scores, measure)[scores.scored] > 0).all() for measure in mg.MEASURES)


@given(masks())
def test_scores_lie_in_range_and_only_on_ink(ink):
    scores = mg.contour_scores(ink)
    assert not (scores.scored & ~scores.ink).any()
    for measure, least in zip(mg.MEASURES, (0, 0.7071, 1e-9, 1e-9), strict=True):
        values = getattr(scores, measure)
        assert ((least <= values) & (values <= 1))[scores.scored].all()
        assert not values[~(scores.ink if measure == "separation" else scores.scored)].any()
        assert np.isin(values[scores.scored], scores.on_axis(measure)).all()


@given(masks())
def test_scoring_the_thinned_ink_changes_nothing(ink):
    scores = mg.contour_scores(ink)
    np.testing.assert_array_equal(mg.contour_scores(scores.ink).mirror, scores.mirror)


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (20, 20)])
def test_blank_and_solid_images(shape):
    blank, solid = mg.contour_scores(np.stack([np.zeros(shape, bool), np.ones(shape, bool)]))
    assert not blank.ink.any() and not blank.channels("contour", *mg.MEASURES).any()
    assert solid.ink.any() and not solid.scored.any() and not solid.mirror.any()
    np.testing.assert_array_equal(solid.separation, solid.ink)


def test_a_lone_line_is_fully_separated_and_a_checkerboard_is_not():
    line = mg.contour_scores(shapes.segments(61, 20, [(-25, 0), (25, 0)]))
    assert np.median(line.separation[line.ink]) == 1 and line.scored.sum() < 5
    board = mg.contour_scores(np.indices((30, 30)).sum(axis=0) % 2 == 0)
    assert not ndimage.binary_erosion(np.ones((30, 30)))[board.separation > 0].any()
