import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import mat_gpu as mg
from tests.contours import slow
from tests.contours.drawings import assert_same_geometry, circle, lines, points, polylines, scene
from tests.slow import f_measure


@given(points, points, st.floats(1.1, 9))
def test_a_wide_line_is_the_pixels_within_half_its_width(a, b, width):
    drawing, distance = lines([a, b], shape=(25, 30)), slow.distance_map([a + b], (25, 30))
    clear = np.abs(distance - width / 2) > 1e-4
    assert (drawing.render(width=width) == (distance < width / 2))[clear].all()
    smooth = drawing.render(width=width, antialias=True)
    np.testing.assert_allclose(smooth, (width / 2 + 0.5 - distance).clip(0, 1), atol=1e-4)


@given(st.lists(points, min_size=2, max_size=5))
def test_a_hairline_is_one_piece_that_keeps_to_its_line(corners):
    drawing = lines(np.add(corners, 11), shape=(53, 53))
    ink = drawing.render()
    assert ndimage.label(ink, np.ones((3, 3)))[1] == 1
    assert slow.distance_map(drawing.segments, ink.shape)[ink].max() <= 0.71
    inside = lines(corners, shape=(25, 30)).render()
    assert (inside != ink[11:36, 11:41]).sum() <= 2 * len(corners)  # ties may round either way


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_level_line_has_exactly_its_width(width):
    ink = lines([(10, 50), (110, 50)], [(20, 10), (20, 90)]).render(width=width)
    assert ink[:, 60].sum() == ink[20].sum() == width


@pytest.mark.parametrize("width", [0.4, 1, 2.5, 8])
def test_smooth_lines_have_the_ink_of_their_area(width):
    ink = circle().render(width=width, antialias=True)
    assert ink.dtype == np.float32
    assert ink.sum() == pytest.approx(2 * np.pi * 30 * width, rel=0.08 if width < 1 else 0.01)


def test_rendering_matches_matlab(shared):
    [drawing] = mg.read_contours(shared / "reference/medial_axis/mountain_vecLD.mat")
    matlab = np.load(shared / "reference/medial_axis/mountain.npz")["ink"]
    assert f_measure(drawing.render(), matlab) >= 0.99


@pytest.mark.parametrize("aspect", ["keep", "crop", "stretch"])
def test_sizes_follow_the_rule_for_pictures(aspect):
    drawing, settings = scene(), mg.Settings(size=64, aspect=aspect, outline_solids=False)
    drawn, shrunk = drawing.ink(settings), mg.as_ink(drawing.render(), settings=settings)
    assert drawn.shape == shrunk.shape and f_measure(drawn, shrunk, 1) > 0.99
    assert drawn.sum() < shrunk.sum()


def test_a_page_of_another_shape():
    fitted, cropped, stretched = (
        circle().resized((50, 240), a) for a in ("keep", "crop", "stretch")
    )
    assert fitted.lengths.sum() == pytest.approx(30 * np.pi)
    assert cropped.lengths.sum() == pytest.approx(120 * np.pi)
    assert fitted.step_points.mean() == pytest.approx(fitted.centre + 0.25 + 0.25j)
    assert np.ptp(stretched.segments.reshape(-1, 2), axis=0) == pytest.approx((120, 30), abs=0.1)


def test_rotation_is_clockwise_and_can_be_undone():
    drawing = scene(shape=(150, 150))
    turned = drawing.rotated(90)
    assert f_measure(turned.render(), np.rot90(drawing.render(), -1)) > 0.99
    np.testing.assert_allclose(turned.orientations, (drawing.orientations + 90) % 360)
    assert_same_geometry(drawing.rotated(33).rotated(-33), drawing)


def test_the_aperture_cuts_at_its_circle():
    cut = lines([(0, 49.5), (119, 49.5)], [(0, 0), (9, 0)]).within_aperture(20)
    np.testing.assert_allclose(cut.segments, [[39.5, 49.5, 79.5, 49.5]], atol=1e-5)
    assert_same_geometry(circle().within_aperture(), circle())


def test_a_loop_that_is_cut_once_stays_one_contour():
    cut = circle(x=30, y=49.5).within_aperture()
    assert len(cut) == 1 and not cut.closed[0]
    assert np.abs(np.array([cut.starts[0], cut.ends[-1]]) - cut.centre) == pytest.approx(50)


@given(polylines, st.integers(0, 9))
def test_any_parts_and_the_rest_make_the_whole(corners, seed):
    drawing = lines(*[[*c, c[0]] if seed % 2 else c for c in corners], shape=(25, 30))
    chosen = np.random.default_rng(seed).random(len(drawing.step_lengths)) < 0.8
    parts = [drawing.take(drawing.steps.select(mask)) for mask in (chosen, ~chosen)]
    assert sum(p.lengths.sum() for p in parts) == pytest.approx(drawing.lengths.sum())
    union = np.maximum(*(part.render(width=3, antialias=True) for part in parts))
    np.testing.assert_allclose(union, drawing.render(width=3, antialias=True), atol=1e-5)


def test_shifts_are_seeded_and_keep_shapes_on_the_page():
    drawing = scene()
    moved = drawing.shifted(3)
    assert_same_geometry(moved, drawing.shifted(3))
    assert not np.allclose(moved.segments, drawing.shifted(4).segments)
    np.testing.assert_allclose(moved.ends - moved.starts, drawing.ends - drawing.starts, atol=1e-9)
    xy = moved.flattened().segments.reshape(-1, 2)
    assert xy.min() >= 0 and (xy <= (199, 149)).all()
    assert 3 < np.abs(drawing.shifted(most=4).segments - drawing.segments).max() <= 4


def test_a_blank_drawing_allows_everything():
    blank = lines().rotated(5).shifted().resized(30).within_aperture().cropped()
    assert len(blank) == len(blank.junctions) == 0 and not blank.render(width=2).any()
    assert all(blank.values(name, "contour").size == 0 for name in mg.contours.PROPERTIES)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: lines([(0, 0), (np.nan, 1)]), "NaN"),
        (lambda: lines([(0, 0), (1e7, 0)] * 3), "long in all"),
        (lambda: lines([1, 2, 3]), r"\(n, 2\)"),
        (lambda: mg.Contours([(0, 0, 1, 1), (5, 5, 6, 6)], [0, 0], [0, 2], (9, 9)), "not start"),
        (lambda: circle().render(width=0), "line width"),
        (lambda: circle().render(16384), "over the limit"),
        (lambda: circle().render((10, 0)), "size must be"),
        (lambda: circle().rotated(np.nan), "angle"),
        (lambda: circle().within_aperture(-1), "radius"),
        (lambda: circle().save("x.eps"), "suffix"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
