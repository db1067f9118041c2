import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, stats

import mat_gpu as mg
from mat_gpu.contours import CRITERIA, split
from tests.contours.drawings import circle, lines, scene
from tests.slow import f_measure

STYLES = [{}, {"width": 3, "aperture": True}, {"width": 2.5, "antialias": True, "aperture": 60}]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("by", CRITERIA)
def test_halves_by_pixels_share_the_ink_equally(by, style):
    intact, *halves = split(scene(), by, control=True, **style)
    for top, bottom in (halves[:2], halves[2:]):
        assert abs(top.ink - bottom.ink) <= 1 and not (top.image * bottom.image).any()
        np.testing.assert_array_equal(top.image + bottom.image, intact.image)
        lengths = [part.contours.lengths.sum() for part in (top, bottom, intact)]
        assert lengths[0] + lengths[1] == pytest.approx(lengths[2])
    assert (halves[0].score > intact.score > halves[1].score) == (by != "junctions")


def test_the_intact_drawing_is_rendered_alike_and_stays_in_the_aperture():
    drawing = scene()
    np.testing.assert_array_equal(split(drawing, "length").intact.image, drawing.render())
    y, x = np.nonzero(split(drawing, "length", width=9, aperture=50).intact.image)
    assert 49 < np.abs(x + 1j * y - drawing.centre).max() <= 50


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("share", [0.5, 0.25])
def test_whole_contours_stay_whole_and_balance(style, share):
    drawing = scene(count=150, shape=(300, 300))
    intact, top, bottom, *_ = split(drawing, "mirror", unit="contours", share=share, **style)
    assert top.ink == pytest.approx(bottom.ink, rel=0.02) and top.score > bottom.score
    assert top.ink / intact.ink == pytest.approx(share, abs=0.05)
    whole, upper, lower = ({*p.contours.contour_lengths.round(5)} for p in (intact, top, bottom))
    assert not upper & lower and (upper | lower == whole if share == 0.5 else upper | lower < whole)
    drawn = top.contours.render(width=top.width, antialias=style.get("antialias", False))
    np.testing.assert_array_equal(top.image, drawn)


def test_a_smaller_share_takes_the_extremes():
    halves, quarters = split(scene(), "curvature"), split(scene(), "curvature", share=0.25)
    assert quarters.top.ink == quarters.bottom.ink == pytest.approx(halves.intact.ink / 4, abs=0.5)
    assert quarters.top.score > halves.top.score > halves.bottom.score > quarters.bottom.score


def rows_of(stimulus):
    return np.flatnonzero(stimulus.image.any(axis=1)).tolist()


@pytest.mark.parametrize("unit", ["pixels", "contours"])
def test_own_values_decide(unit):
    bars = lines(*([(10, y), (110, y)] for y in (20, 40, 60, 80)))
    assert rows_of(split(bars, [4, 1, 3, 2], unit=unit).top) == [20, 60]
    assert rows_of(split(bars, np.indices(bars.shape)[0], unit=unit).top) == [60, 80]


def test_ink_without_a_score_is_shared_out_and_ties_stay_in_strokes():
    bars = lines(*([(0, y), (119, y)] for y in range(10, 100, 10)))
    top = split(bars, [1, 2] + [np.nan] * 7).top
    assert top.image[20].sum() > 110 and top.image[10].sum() < 10
    assert 120 < top.image[25:60].sum() < 300 and top.contours.contour_lengths.mean() > 12


def test_a_mix_weighs_ranks():
    drawing = scene()
    alone, mixed = (split(drawing, by) for by in ("length", {"length": 5, "mirror": 0}))
    np.testing.assert_array_equal(alone.top.image, mixed.top.image)
    assert f_measure(split(drawing, {"length": -1}).top.image, alone.bottom.image) > 0.95
    shared = [
        f_measure(split(drawing, {"length": weight, "curvature": 1}).top.image, alone.top.image)
        for weight in (0.2, 1, 5)
    ]
    assert shared == sorted(shared) and shared[0] < 0.7 < 0.85 < shared[2]


def test_junctions_go_to_the_top_and_middles_to_the_bottom():
    places = (10, 50, 90)
    grid = lines(*([(10, k), (90, k)] for k in places), *([(k, 10), (k, 90)] for k in places))
    _, top, bottom, *_ = split(grid, "junctions")
    x, y = grid.junctions.positions.round().astype(int).T
    assert len(x) == 5 and top.image[y, x].all() and bottom.image[50, [25, 30, 35, 70]].all()
    assert ndimage.distance_transform_edt(~bottom.image)[y, x].min() >= 9


@pytest.mark.parametrize("by", ["separation", "curvature", "junctions"])
def test_the_control_has_the_fragments_but_not_the_scores(by):
    drawing = scene(count=300, shape=(400, 500))
    _, top, bottom, *control = made = split(drawing, by, control=True, seed=1)
    for real, fake in zip((top, bottom), control, strict=True):
        lengths = real.contours.contour_lengths, fake.contours.contour_lengths
        assert stats.ks_2samp(*lengths).statistic < (0.25 if by == "junctions" else 0.06)
    assert abs(control[0].score - control[1].score) < 0.3 * abs(top.score - bottom.score)
    again, other = (split(drawing, by, control=True, seed=seed).control_top for seed in (1, 2))
    assert (again.image == made.control_top.image).all() and (other.image != again.image).any()


def test_the_control_of_a_single_contour_differs_too():
    made = split(circle(), "horizontal", control=True)
    assert f_measure(made.top.image, made.control_top.image) < 0.95


def test_png_and_svg_show_the_same(tmp_path):
    top = split(scene(), "mirror", width=2).top
    for name in ("x.png", "x.svg"):
        top.save(tmp_path / name)
    top.save(tmp_path / "light.png", light=True)
    np.testing.assert_array_equal(np.array(Image.open(tmp_path / "x.png")) == 0, top.image)
    np.testing.assert_array_equal(np.array(Image.open(tmp_path / "light.png")) == 255, top.image)
    assert f_measure(mg.read_contours(tmp_path / "x.svg")[0].render(width=2), top.image, 1) > 0.99


@pytest.mark.parametrize(
    ("drawing", "by", "options", "cause"),
    [
        (lines(), "length", {}, "no ink"),
        (circle(), "length", {"aperture": 5}, "no ink"),
        (circle(), "junctions", {}, "no junctions"),
        (lines([(0, 5), (119, 5)]), "mirror", {}, "no mirror scores"),
        (circle(), "length", {"unit": "contours"}, "too few contours"),
        (circle(), "junctions", {"unit": "contours"}, "split by pixels"),
        (circle(), "orientation", {}, "horizontal"),
        (circle(), {"length": 0}, {}, "not 0"),
        (circle(), "length", {"share": 0.7}, "at most 0.5"),
    ],
)
def test_what_cannot_be_split_says_why(drawing, by, options, cause):
    with pytest.raises(ValueError, match=cause):
        split(drawing, by, **options)


def test_a_numpy_bool_is_no_radius():
    drawing = scene(0)
    made = (split(drawing, "length", aperture=flag) for flag in (True, np.True_))
    np.testing.assert_array_equal(*(one.intact.image for one in made))
