import json
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import mat_gpu as mg
from examples import mdl_scenes as scenes
from mat_gpu import mdl
from mat_gpu.mdl import solid_fitting, task
from tests.mdl import scenes as problems

CAMERA, DEPTH = scenes.TABLE_CAMERA, scenes.table_top()
SCENE = {"plane": 1, "superquadric": 3}


@pytest.fixture(scope="module")
def found():
    return mdl.describe_range(DEPTH, CAMERA)


def points_of(depth):
    rows, columns = np.indices(depth.shape)
    rays = [(columns - CAMERA[2]) / CAMERA[0], (rows - CAMERA[3]) / CAMERA[1], 1 + 0 * rows]
    return np.stack(rays, axis=-1) * depth[..., None]


def test_a_table_top(found):
    assert found.counts() == SCENE and found.complete
    assert found.models[0].normal @ scenes.turn("x", 130)[:, 2] > 0.99999
    sides = [sorted(2 * solid.half_axes) for solid in found.models[1:]]
    np.testing.assert_allclose(sides, [(110, 140, 180), (64, 64, 120), (72, 72, 72)], rtol=0.1)


def test_the_bits_are_those_of_the_labels():
    found = mdl.describe_range(DEPTH, CAMERA, precision=2, noise_growth=0)
    points, raw = points_of(DEPTH), found.raw_bits / np.count_nonzero(DEPTH)
    for label, model in enumerate(found.models):
        own = found.labels == label
        rms = np.sqrt(np.mean(model.distance(points[own]) ** 2))
        assert found.rms[label] == pytest.approx(rms, rel=1e-3)
        each = np.log2(rms / 2 * np.sqrt(2 * np.pi * np.e))
        residuals = own.sum() * each + 8 if each > 0 else 0
        if model.name == "plane":
            edges = sum(np.diff(np.pad(own, 1), axis=axis).sum() for axis in (0, 1))
            expected = 48 + np.log2(DEPTH.size) + 2 * edges + residuals
            assert found.model_bits[label] == pytest.approx(expected, rel=1e-3)
    left = ((found.labels < 0) & (DEPTH > 0)).sum()
    assert found.bits == pytest.approx(found.model_bits.sum() + raw * left)


@pytest.mark.parametrize("kind", [mdl.ConstantPatch, mdl.Plane, mdl.Biquadric])
def test_patches_are_least_squares_fits(kind):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-5, 5, (2, 500))
    points = (
        np.c_[x, y, (x * x - x * y) / 30 + rng.normal(0, 0.1, 500)] @ scenes.turn("x", 40) + 1e4
    )
    model, own = kind.fit(points), points - points.mean(axis=0)
    if kind is mdl.Biquadric:
        u, v, w = (own @ model.rotation).T
        expected = np.linalg.lstsq(np.c_[1 + 0 * u, u, v, u * u, u * v, v * v], w)[0]
        np.testing.assert_allclose(model.coefficients, expected, atol=1e-8)
        assert np.sqrt(np.mean(model.distance(points) ** 2)) == pytest.approx(0.1, abs=0.01)
    else:
        normal = np.linalg.svd(own)[2][2] if kind is mdl.Plane else [0, 0, 1]
        np.testing.assert_allclose(abs(model.distance(points)), abs(own @ normal), atol=1e-6)


def test_metres_points_blanks_and_threads_change_nothing(found):
    blanks = np.resize([0, np.nan, np.inf, -np.inf, -1, 3.4e38], DEPTH.shape)
    matrix = [[CAMERA[0], 0, CAMERA[2]], [0, CAMERA[1], CAMERA[3]], [0, 0, 1]]
    metres = np.asfortranarray(np.where(DEPTH > 0, DEPTH / 1000, blanks))
    metres.flags.writeable = False
    for other in (mdl.describe_range(metres, matrix), mdl.describe_range(points_of(DEPTH))):
        assert other.counts() == SCENE and np.mean(other.labels == found.labels) > 0.998
    try:
        mg.set_threads(3)
        assert mdl.describe_range(DEPTH, CAMERA).to_dict() == found.to_dict()
    finally:
        mg.set_threads(None)


def test_a_height_map_in_any_unit_or_as_a_grid_of_points():
    heights = scenes.l_shape()
    grid = np.stack([*np.indices(heights.shape)[::-1], heights], axis=-1)
    for data, spacing in ((heights / 1000, 0.001), (heights + 1e5, 1), (grid, None)):
        found = mdl.describe_range(data)
        assert found.counts() == {"superquadric": 2} and found.spacing == spacing
    assert mdl.describe_range(heights * 7, spacing=7).counts() == {"superquadric": 2}


def test_noise_and_its_growth_are_estimated():
    floor = 60 / (0.1 + np.arange(240)[:, None] / 600) + np.zeros(320)
    walls = np.repeat([500.0, 1000, 2000, 3000], 80) + np.zeros((240, 1))
    noise = np.random.default_rng(0).normal(size=walls.shape)
    found = mdl.describe_range(walls + noise * (walls / 1500) ** 2, CAMERA, models="plane")
    assert found.counts() == {"plane": 4} and found.noise_growth == pytest.approx(2, abs=0.3)
    assert mdl.describe_range(floor, CAMERA).counts() == {"plane": 1}
    rough = mdl.describe_range(walls[:, :1] + 15 * noise, CAMERA)
    assert rough.counts() == {"plane": 1} and rough.noise == pytest.approx(15, rel=0.3)


def test_a_task_limits_domains_and_sizes():
    searches = [
        mdl.Search("plane", domain=np.s_[120:], min_size=400),
        mdl.Search("superquadric", min_size=100, max_size=150),
    ]
    found = mdl.describe_range(DEPTH, CAMERA, task=mdl.Task(searches, precision=6))
    plane, can = found.models
    assert (plane.name, found.precision) == ("plane", 6) and not (found.labels[:120] == 0).any()
    assert can.half_axes.max() == pytest.approx(60, rel=0.1)
    nothing = mdl.describe_range(DEPTH, CAMERA, models=[mdl.Search("plane", min_size=5000)])
    assert nothing.models == () and nothing.bits == nothing.raw_bits


def test_a_budget_gives_the_best_so_far(found, monkeypatch):
    ticks = iter(range(10**6))
    clock = type(time)("clock")
    clock.perf_counter = lambda: next(ticks)
    monkeypatch.setattr(task, "time", clock)
    hurried = [mdl.describe_range(DEPTH, CAMERA, budget=budget) for budget in (0.5, 12, 10**5)]
    assert [each.complete for each in hurried] == [False, False, True]
    assert hurried[0].models and hurried[0].bits > hurried[1].bits > hurried[2].bits == found.bits


def test_the_previous_frame_spares_the_search(found, monkeypatch):
    monkeypatch.delattr(solid_fitting.Fitter, "search")
    tracked = mdl.describe_range(scenes.table_top(shift=5), CAMERA, previous=found)
    assert tracked.counts() == SCENE
    for before, after in zip(found.models[1:], tracked.models[1:], strict=True):
        assert scenes.moved([before], np.eye(3), (5, 0, 0))[0].iou(after) > 0.88


def test_a_previous_frame_of_another_scene_does_no_harm(found):
    mirrored = mdl.describe_range(DEPTH[:, ::-1] * 1.2, CAMERA, previous=found)
    assert mirrored.counts() == SCENE


def test_a_background_goes_on_behind_what_hides_it():
    heights = 20 + np.random.default_rng(0).normal(0, 0.1, (80, 120))
    for bar, planes in ((10, 2), (-10, 3)):
        scene = heights + bar * (abs(np.arange(120) - 70) < 10)
        assert mdl.describe_range(scene, models="plane").counts() == {"plane": planes}


values = st.sampled_from([0, np.nan, np.inf, -3, 1, 1.01, 2, 900])


@settings(max_examples=60)
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=14), elements=values)
)
@pytest.mark.filterwarnings("error")
def test_small_and_odd_images_get_a_description(image):
    for data, camera in (
        (image, None),
        (abs(image), CAMERA),
        (points_of(np.nan_to_num(image, posinf=0)), None),
    ):
        found = mdl.describe_range(data, camera)
        assert found.labels.shape == image.shape and found.bits <= found.raw_bits
        assert (found.sizes() > 0).all() and (found.labels[np.isnan(image)] == -1).all()
        json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.ones(9), {}, r"shape \(H, W\)"),
        (np.ones((4, 4, 4)), {}, r"shape \(H, W\)"),
        (np.broadcast_to(1, (20_000, 20_000)), {}, "over the limit"),
        (np.ones((4, 4, 3)), {"intrinsics": CAMERA}, "takes no intrinsics"),
        (DEPTH, {"intrinsics": (0, 1, 2, 3)}, "fx, fy, cx, cy"),
        (DEPTH, {"intrinsics": CAMERA, "spacing": 1}, "height maps"),
        (-1.0 * DEPTH, {"intrinsics": CAMERA}, "negate"),
        (1e-30 * DEPTH, {"intrinsics": CAMERA}, "use a unit"),
        (1e20 * DEPTH, {"intrinsics": CAMERA}, "larger unit"),
        (DEPTH, {"models": ["planes"]}, "'plane', 'biquadric'"),
        (DEPTH, {"budget": -1}, "budget"),
        (DEPTH, {"noise_growth": 3}, "noise_growth"),
        (DEPTH, {"previous": "frame"}, "previous"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        mdl.describe_range(data, **options)


def test_the_table_in_real_scenes(shared):
    scores = []
    for name in problems.real_scene_names(shared):
        depth, labels = problems.real_scene(shared, name)
        found = mdl.describe_range(depth, problems.KINECT, models=["plane"])
        scores.append(problems.table_iou(found, labels))
    assert len(scores) == 32 and np.mean(scores) >= 0.99


def test_the_planes_of_a_room(shared):
    room = np.load(shared / "data/range/other/ppe_room_500.npz")
    assert (
        problems.planes_found(mdl.describe_range(room["xyz"], models=["plane"]), room["label"])
        >= 36
    )


def test_real_boxes_are_solids(shared):
    depth, labels = problems.real_scene(shared, "learn14")
    found = mdl.describe_range(depth, problems.KINECT)
    assert found.counts()["superquadric"] == 3 and problems.objects_found(found, labels) == (3, 3)


def ball_on_the_ground():
    rows, columns = np.mgrid[:90, :100]
    ball = np.sqrt(np.maximum(30**2 - (rows - 45) ** 2 - (columns - 50) ** 2, 0))
    return np.where(ball > 0, 40 + ball, 10) + np.random.default_rng(0).normal(0, 0.2, ball.shape)


@pytest.mark.parametrize("offset", [-1e6, 1e9])
def test_the_zero_of_heights_does_not_matter(offset):
    near, far = (mdl.describe_range(ball_on_the_ground() + shift) for shift in (0, offset))
    assert far.counts() == near.counts() == {"plane": 1, "superquadric": 1}
    assert far.precision == pytest.approx(near.precision, rel=0.01)


def test_rounding_is_noise_in_any_dtype_and_unit():
    whole = ball_on_the_ground().round()
    for heights, unit in ((whole.astype(int), 1), (whole.tolist(), 1), (whole / 1000, 1e-3)):
        found = mdl.describe_range(heights, spacing=unit)
        assert found.counts() == {"plane": 1, "superquadric": 1}
        assert found.noise / unit == pytest.approx(12**-0.5, rel=0.05)


def test_a_saturated_depth_is_missing():
    depth = np.full((40, 40), 900, np.uint16)
    depth[:, :25] = 65535
    found = mdl.describe_range(depth, (50, 50, 20, 20))
    assert (found.labels == np.where(depth == 900, 0, -1)).all()


def test_depths_are_not_drawn_as_heights():
    depth = np.full((40, 40), 900)
    with pytest.raises(ValueError, match="intrinsics"):
        mdl.plot(mdl.describe_range(depth, (50, 50, 20, 20)), depth)


def test_a_few_exact_levels_are_not_rounding():
    heights = np.repeat([10, 20, 1000], 40) * np.ones((60, 1))
    assert mdl.describe_range(heights, spacing=1).sizes().tolist() == [2400] * 3


def test_intrinsics_that_are_not_in_pixels_are_refused():
    with pytest.raises(ValueError, match="must be in pixels"):
        mdl.describe_range(np.full((48, 64), 900.0), intrinsics=(0.82, 1.09, 0.5, 0.5))
