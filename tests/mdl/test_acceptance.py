"""The paper's Figs 2 to 11, by recovery from generated data."""

import numpy as np
import pytest

from examples import mdl_scenes as scenes
from mat_gpu import mdl
from mat_gpu.mdl import range_images
from tests.mdl.scenes import mask_iou

PATCHES = ["constant", "plane", "biquadric"]


def outcome(description):
    return description.counts(), round(description.bits)


def test_two_dots_stay_dots_and_three_become_a_row():
    assert outcome(mdl.describe_dots(scenes.dots(2), 1)) == ({"dot": 2}, 32)
    assert outcome(mdl.describe_dots(scenes.dots(3), 1)) == ({"row": 1}, 40)


@pytest.mark.parametrize(("height", "lines"), [(0.5, 1), (2, 2)])
def test_a_low_roof_is_one_line(height, lines):
    found = mdl.describe_signal(scenes.roof(height), 1, models=["linear"])
    assert outcome(found) == ({"linear": lines}, 40 * lines)


def test_a_fine_checkerboard_is_texture():
    fine = mdl.describe_range(scenes.checkerboard(2), precision=1, models=PATCHES)
    assert fine.counts() == {"constant": 1} and fine.rms[0] == pytest.approx(8)
    coarse = mdl.describe_range(scenes.checkerboard(8), precision=1, models=PATCHES)
    assert outcome(coarse) == ({"constant": 64}, 64 * (8 + 12 + 64))
    assert (coarse.sizes() == 64).all()


@pytest.mark.parametrize("length", [8, 64, 72, 256, 4000])
def test_a_square_wave_changes_scale_with_its_height_and_length(length):
    def describe(height):
        return mdl.describe_signal(scenes.square_wave(height, length), 1)

    level = 8 + np.log2(max(length, 256))
    assert outcome(describe(0.2)) == ({"constant": 1}, round(level))
    assert outcome(describe(4)) == ({"constant": length // 4}, 4 * length)
    one = level + 8 + length * np.log2(3 * np.sqrt(2 * np.pi * np.e))
    assert len(describe(3).models) == (length // 4 if length < 65.2 else 1)
    assert describe(3).bits == pytest.approx(min(4 * length, one), abs=0.01)


def test_three_cylinders_become_one_surface():
    fine = mdl.describe_range(scenes.three_cylinders(), precision=1, models=PATCHES)
    assert fine.counts() == {"biquadric": 3}
    for strip in np.split(fine.labels, 3, axis=1):
        assert np.mean(strip == strip[48, 16]) > 0.95
    coarse = mdl.describe_range(scenes.three_cylinders(), precision=16, models=PATCHES)
    assert coarse.counts() == {"biquadric": 1} and (coarse.labels == 0).all()


def test_a_sphere_on_a_cylinder_becomes_one_tapered_solid_and_then_a_plain_one():
    found = mdl.sweep(mdl.describe_range, scenes.sphere_on_cylinder(), [1, 8.3, 14])
    fine, middle, coarse = found.descriptions
    assert outcome(fine) == ({"superquadric": 2}, 352)
    for true in scenes.moved(scenes.SPHERE_ON_CYLINDER, scenes.turn("y", 90), (60, 30, 50)):
        assert max(true.iou(solid) for solid in fine.models) > 0.85
    assert outcome(middle) == ({"superquadric": 1}, 192)
    [tapered] = middle.models
    assert tapered.taper * tapered.rotation[0, 2] > 0.2  # wider toward the sphere
    assert outcome(coarse) == ({"superquadric": 1}, 176)
    assert found.changes() == [8.3]


def test_an_l_shape_is_five_planes_or_two_solids():
    planes = mdl.describe_range(scenes.l_shape(), precision=1, models=["plane"])
    assert planes.counts() == {"plane": 5}
    assert outcome(mdl.describe_range(scenes.l_shape(), precision=1)) == ({"superquadric": 2}, 352)


def test_a_mixed_scene_gets_mixed_models_whatever_the_order(monkeypatch):
    heights, (*parts, clutter) = scenes.mixed_scene()
    recover, candidates = range_images.recover, []
    monkeypatch.setattr(
        range_images, "recover", lambda *a: candidates.extend(recover(*a)) or candidates
    )
    found = mdl.describe_range(heights, precision=1)
    assert found.counts() == {"biquadric": 1, "superquadric": 2}
    for part, name in zip(parts, ["superquadric", "superquadric", "biquadric"], strict=True):
        label = int(np.median(found.labels[part]))
        assert found.models[label].name == name and mask_iou(found.labels == label, part) > 0.98
    assert (found.labels[clutter] == -1).all()
    assert len(candidates) > 20
    winners = mdl.select(candidates, 8)
    for seed in range(5):
        assert mdl.select(np.random.default_rng(seed).permutation(candidates), 8) == winners
