import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

import mat_gpu as mg
from tests.contours import slow
from tests.contours.drawings import circle, lines, rays, rounded_rectangle, scene
from tests.slow import f_measure


@pytest.mark.parametrize("degrees", [0, 10, 30, 45])
def test_a_rounded_rectangle_is_four_lines_and_four_arcs(degrees):
    traced = mg.trace(rounded_rectangle().rotated(degrees).render())
    arcs = traced.sweeps != 0
    assert traced.closed.tolist() == [True] and arcs.sum() == 4 and (arcs != np.roll(arcs, 1)).all()
    radii = traced.lengths[arcs] / np.radians(np.abs(traced.sweeps[arcs]))
    np.testing.assert_allclose(radii, 25, rtol=0.15)


def test_circles_dots_and_blanks():
    ink = circle().render(width=3)
    ink[5, 7] = True
    traced = mg.trace(ink)
    assert np.abs(traced.sweeps).tolist() == [180, 180, 0]
    assert traced.contour_lengths == pytest.approx([60 * np.pi, 0], abs=1)
    assert traced.render()[5, 7] and len(mg.trace(np.zeros((4, 5), bool))) == 0


@pytest.mark.parametrize("width", [1, 3, 6])
@pytest.mark.parametrize("angle", [90, 60])
def test_a_crossing_is_one_junction_at_any_width(width, angle):
    arm = 45 * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    cross = lines([(15, 50), (105, 50)], np.add((60, 50), [-arm, arm]))
    for turn in (0, 13, 50):
        traced = mg.trace(cross.rotated(turn).render(width=width))
        assert len(traced) == 4 and traced.junctions.types.tolist() == ["X"]
        assert traced.junctions.min_angles[0] == pytest.approx(angle, abs=5)


@pytest.mark.parametrize("width", [1, 3, 6])
def test_a_t_keeps_its_straight_bar(width):
    for turn in (0, 13, 50):
        traced = mg.trace(rays(0, 90, 180).rotated(turn).render(width=width))
        assert traced.junctions.types.tolist() == ["T"]


def test_two_stems_close_together_stay_two_junctions():
    bar = lines([(10, 50), (110, 50)], [(57, 50), (57, 10)], [(63, 50), (63, 90)])
    assert mg.trace(bar.render(width=2)).junctions.arms.tolist() == [3, 3]


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14)))
def test_any_ink_is_traced_near_itself(ink):
    traced = mg.trace(ink)
    assert (len(traced) > 0) == ink.any()
    if ink.any():
        assert slow.errors(slow.chains_of(ink), traced).max() < 1.56


def test_a_coarser_precision_gives_fewer_pieces_and_batches_give_lists():
    ink = np.stack([scene(0).render(), scene(1).render()])
    fine, coarse = mg.trace(ink), mg.trace(ink[1], precision=4)
    assert f_measure(fine[1].render(), ink[1], 1.5) >= 0.98
    assert len(coarse.segments) < len(fine[1].segments)
    with pytest.raises(TypeError, match="as_ink"):
        mg.trace(ink.astype(float))


def test_artist_drawings_need_fewer_parameters_than_polygons(shared):
    for path in sorted(shared.glob("data/artist_scenes/png/*/*.png"))[20::120]:
        ink = mg.read_drawing(path)
        traced, chains = mg.trace(ink), slow.chains_of(ink)
        polygons = slow.polygons(chains, 1.5, ink.shape)
        assert f_measure(traced.render(), ink, 1.5) >= 0.98
        assert slow.parameters(traced) < slow.parameters(polygons)
        ours, theirs = (np.mean(slow.errors(chains, d) ** 2) for d in (traced, polygons))
        assert ours < theirs
