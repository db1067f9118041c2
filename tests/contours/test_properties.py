import itertools

import numpy as np
import pytest

import mat_gpu as mg
from mat_gpu import contours
from tests.contours import slow
from tests.contours.drawings import circle, lines, rays, rounded_rectangle, scene


def test_lengths_orientations_and_junctions_match_the_toolbox(shared):
    pairs = slow.stored_features(shared)
    for drawing, record in pairs:
        for name in ("lengths", "orientations"):
            stored = np.concatenate([cell.ravel() for cell in record[name].ravel()])
            np.testing.assert_allclose(getattr(drawing, name), stored, atol=1e-9)
        np.testing.assert_allclose(drawing.contour_lengths, record["contourLengths"].ravel())
    assert min(slow.junction_agreement(pairs)) >= 0.9


def test_curvature_is_the_turn_over_the_length():
    np.testing.assert_allclose(circle().curvatures, np.degrees(1 / 30))
    np.testing.assert_allclose(
        rounded_rectangle().curvatures, [0, np.degrees(1 / 25)] * 4, atol=1e-9
    )
    corners = [(0, 0), (10, 0), (10, 20), (0, 20)]
    np.testing.assert_allclose(lines(corners).curvatures, [4.5, 4.5, 4.5])
    np.testing.assert_allclose(lines([*corners, (0, 0)]).curvatures, [9, 4.5, 9, 4.5])
    np.testing.assert_allclose(lines([(0, 0), (9, 0), (9, 0), (18, 0)]).curvatures, 0)


def test_mean_orientation_wraps_round():
    zigzag = lines([(0, 50), (40, 55), (80, 50)], [(9, 9), (0, 0)])
    np.testing.assert_allclose(zigzag.values("orientation", "contour"), [0, 45], atol=1e-6)
    assert np.isnan(circle().values("orientation", "contour")).all()
    np.testing.assert_allclose(rays(0, 45, 90).values("horizontal"), [1, 0.5, 0], atol=1e-9)
    np.testing.assert_allclose(rays(0, 45, 90).values("cardinal"), [1, 0, 1], atol=1e-9)


@pytest.mark.parametrize(
    ("degrees", "kind"),
    [
        ((0, 90, 180), "T"),
        ((0, 120, 240), "Y"),
        ((0, 40, 100), "arrow"),
        ((0, 70, 180, 250), "X"),
        ((0, 70, 140, 210, 280), "star"),
    ],
)
def test_junction_types_and_angles(degrees, kind):
    for turn, size in itertools.product((0, 17, 200), (None, 3000)):
        found = rays(*degrees).rotated(turn).resized(size).junctions
        assert found.types.tolist() == [kind]
        np.testing.assert_allclose(np.sort(found.angles), np.sort(np.diff([*degrees, 360])))


@pytest.mark.parametrize(
    ("polylines", "kinds"),
    [
        ([[(10, 50), (90, 50)], [(40, 50.8), (40, 90)]], ["T"]),  # a small gap
        ([[(10, 50), (90, 50)], [(40, 48.5), (40, 90)]], ["T"]),  # a small overshoot
        ([[(10, 50), (90, 50)], [(40, 54), (40, 90)]], []),
        ([[(10, 50), (40, 50)], [(40, 50), (40, 90)]], []),  # a corner
        ([[(10, 10), (90, 90), (90, 10), (10, 90)]], ["X"]),  # a contour crosses itself
        ([[(10, 10), (50, 10), (50, 50), (10, 50), (10, 10)], [(10, 10), (2, 2)]], ["Y"]),
        ([[(10, 50), (90, 50)], [(10, 50), (90, 50)], [(40, 50), (40, 90)]], ["T"]),  # drawn twice
    ],
)
def test_what_counts_as_a_junction(polylines, kinds):
    assert lines(*polylines).junctions.types.tolist() == kinds


def test_every_crossing_of_a_grid_is_found():
    places = range(10, 91, 8)
    grid = lines(*([(2, k), (99, k)] for k in places), *([(k, 2), (k, 99)] for k in places))
    found = grid.junctions
    assert sorted(map(tuple, found.positions.round(6))) == list(itertools.product(places, places))
    assert set(found.types) == {"X"} and not len(rounded_rectangle().junctions)


@pytest.mark.parametrize(("size", "name"), [(600, "x.svg"), (75, "x.mat")])
def test_resizing_keeps_the_junctions_also_in_a_file(tmp_path, size, name):
    scene().resized(size).save(tmp_path / name)
    before, after = scene().junctions, mg.read_contours(tmp_path / name)[0].junctions
    assert after.types.tolist() == before.types.tolist() != []
    np.testing.assert_allclose(after.positions + 0.5, (before.positions + 0.5) * size / 150)


def test_distance_to_a_junction_runs_along_the_contour():
    drawing = lines([(0, 50), (100, 50)], [(20, 50), (20, 90)], [(0, 47), (40, 47)])
    expected = [(20 * 10 + 80 * 40) / 100, 20, np.nan]
    np.testing.assert_allclose(drawing.values("junction_distance"), expected)


def test_medial_scores_of_segments_and_contours():
    drawing = lines([(0, 10), (60, 10), (119, 10)], [(0, 30), (119, 30)], [(0, 90), (119, 90)])
    np.testing.assert_allclose(
        drawing.values("separation"), [0.9, 0.9, 29 / 30, 29 / 30], atol=2e-3
    )
    assert drawing.values("parallelism", "contour").min() > 0.999
    assert np.isnan(lines([(0, 10), (119, 10)]).values("mirror")).all()


def test_scores_along_contours_are_those_of_the_ink():
    drawing, settings = scene(), mg.Settings(window=9)
    summary = drawing.scores(settings).summary()
    for name in mg.MEASURES:
        along = np.nanmean(drawing.values(name, "step", settings=settings))
        assert along == pytest.approx(summary[f"{name}_mean"], abs=0.02)
    assert not np.allclose(drawing.values("mirror"), drawing.values("mirror", settings=settings))


def test_own_values_by_contour_segment_or_map():
    drawing = lines([(0, 0), (10, 0), (40, 0)], [(5, 9), (5, 19)])
    np.testing.assert_allclose(drawing.values([1, 2]), [1, 1, 2])
    np.testing.assert_allclose(drawing.values([4, 8, np.nan], "contour"), [7, np.nan])
    np.testing.assert_allclose(drawing.values(np.indices((100, 120))[1]), [5, 25, 5], atol=0.51)
    with pytest.raises(ValueError, match="neither the 2 contours, the 3 segments"):
        drawing.values([1, 2, 3, 4])


def test_density_maps_keep_their_totals():
    drawing = scene()
    assert contours.density(drawing).sum() == pytest.approx(drawing.lengths.sum(), rel=1e-5)
    assert contours.density(drawing, "junctions").sum() == pytest.approx(len(drawing.junctions))
    crosses = np.sum(drawing.junctions.types == "X")
    assert contours.density(drawing, "X").sum() == pytest.approx(crosses)
    turn = drawing.curvatures @ drawing.lengths
    assert contours.density(drawing, "curvature", 5).sum() == pytest.approx(turn, rel=1e-5)


def test_density_maps_of_two_lines():
    drawing = lines([(0, 20), (119, 20)], [(100, 60), (100, 99)])
    profile = np.exp(-0.5 * ((np.arange(40) - 20) / 5) ** 2) / (5 * np.sqrt(2 * np.pi))
    np.testing.assert_allclose(contours.density(drawing, sigma=5)[:40, 40], profile, atol=5e-4)
    level = contours.density(drawing, "orientation", 5, within=(170, 10))
    assert level.sum() == pytest.approx(119) and level[80, 100] < 1e-6
    means = contours.density(drawing, "length", 5, mean=True)
    np.testing.assert_allclose(means[[22, 80, 90], [40, 98, 10]], [119, 39, np.nan], rtol=1e-4)
    assert contours.density(drawing, "orientation", 5)[80, 98] == pytest.approx(90)
