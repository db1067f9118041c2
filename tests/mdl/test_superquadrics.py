import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from examples import mdl_scenes as scenes
from mat_gpu import mdl
from mat_gpu.mdl.scene import make_scene
from mat_gpu.mdl.solid_evidence import Rays
from mat_kernels.mdl import solid_rays
from tests.mdl.scenes import single_view, two_parts_iou

solids = st.builds(
    mdl.Superquadric,
    st.tuples(*[st.floats(0.5, 2)] * 3),
    st.tuples(*[st.floats(0.1, 2)] * 2),
    st.tuples(*[st.floats(-9, 9)] * 3),
    st.tuples(*[st.floats(-180, 180)] * 3).map(lambda angles: scenes.turn("xyz", *angles)),
    st.floats(-0.6, 0.6),
)


@given(solids)
def test_radial_distance_follows_the_formula(solid):
    own = np.random.default_rng(0).uniform(-1.4, 1.4, (50, 3)) * solid.half_axes
    x, y, z = np.abs(own / solid.half_axes).T
    (e1, e2), wide = solid.exponents, 1 + solid.taper * own[:, 2] / solid.half_axes[2]
    f = ((x / wide) ** (2 / e2) + (y / wide) ** (2 / e2)) ** (e2 / e1) + z ** (2 / e1)
    points = own @ solid.rotation.T + solid.centre
    expected = np.linalg.norm(own, axis=1) * np.abs(1 - f ** (-e1 / 2))
    np.testing.assert_allclose(solid.radial_distance(points), expected, atol=1e-9)
    assert (solid.contains(points) == (f <= 1)).all()
    assert ((solid.distance(points) < 0) == (f < 1))[expected > 1e-4].all()


@given(solids)
def test_the_mesh_is_closed_and_holds_the_volume(solid):
    vertices, faces = solid.mesh(32)
    assert np.abs(solid.distance(vertices)).max() < 1e-4
    volume = np.linalg.det(vertices[faces] - solid.centre).sum() / 6
    assert volume == pytest.approx(solid.volume, rel=0.01)


def test_every_edge_of_a_mesh_is_walked_once_each_way():
    faces = mdl.Superquadric((1, 2, 3)).mesh(5)[1].tolist()
    edges = collections.Counter((face[k - 1], face[k]) for face in faces for k in range(3))
    assert all(count == 1 == edges[b, a] for (a, b), count in edges.items())


def test_distance_is_nearly_the_shortest():
    solid = mdl.Superquadric((1, 2, 3), (0.8, 1.2), taper=0.3)
    rng, surface = np.random.default_rng(0), solid.mesh(400)[0]
    points = rng.choice(surface, 300) + rng.normal(0, 0.1, (300, 3))
    errors = np.abs(solid.distance(points)) - KDTree(surface).query(points)[0]
    assert np.median(np.abs(errors)) < 0.003 and np.abs(errors).max() < 0.06
    # Beyond the apex of its taper, too.
    assert solid.distance([(50, 0, -40), (0, 0, -11)]).min() > 7


def test_iou_of_two_boxes():
    box = scenes.box((1, 1, 1), (0, 0, 0))
    assert box.iou(scenes.box((1, 1, 1), (1, 0, 0))) == pytest.approx(1 / 3, abs=0.01)
    assert box.iou(scenes.box((1, 1, 1), (3, 0, 0))) == 0


@pytest.mark.parametrize(("outliers", "allowed"), [(0, 7), (0.2, 9)])
def test_single_views(outliers, allowed):
    views = (single_view(seed, outliers) for seed in range(50))
    scores = np.array([mdl.fit_superquadric(points).iou(true, 16) for true, points in views])
    assert (scores < 0.8).sum() <= allowed and np.median(scores) > 0.97


def test_a_taper_is_found_and_is_paid_for():
    true = mdl.Superquadric((1, 0.7, 2), (0.3, 1), (4, 5, 6), scenes.turn("xy", 20, 70), 0.5)
    points = true.mesh()[0] + np.random.default_rng(0).normal(0, 0.01, true.mesh()[0].shape)
    assert mdl.fit_superquadric(points, tapered=True).iou(true) > 0.97
    assert mdl.fit_superquadric(points).taper == 0
    assert mdl.describe_cloud(points, 0.05).models[0].taper != 0
    plain = mdl.describe_cloud(single_view(0, 0.2)[1])
    assert plain.models[0].taper == 0 and 180 <= (plain.labels < 0).sum() <= 205


def test_units_size_and_missing_points_do_not_matter():
    true, points = single_view(1, count=30_000)
    points[::7], points[3] = np.nan, 1e12
    for unit in (1e-9, 1e9):
        found = mdl.fit_superquadric((points + 1e4) * unit)
        back = mdl.Superquadric(
            found.half_axes / unit, found.exponents, found.centre / unit - 1e4, found.rotation
        )
        assert back.iou(true) > 0.97


@pytest.mark.parametrize(
    ("points", "message"),
    [([], "needs 12"), (np.ones((40, 3)), "the same"), (np.ones((40, 2)), r"\(n, 3\)")],
)
def test_bad_clouds_are_named(points, message):
    with pytest.raises(ValueError, match=message):
        mdl.fit_superquadric(points)


def test_lines_and_sheets_get_thin_solids():
    for scale in ([1, 0, 0], [1, 1, 0]):
        points = np.random.default_rng(0).random((200, 3)) * scale
        assert mdl.fit_superquadric(points).volume < 0.03


@pytest.mark.parametrize("shape", [scenes.L_SHAPE, scenes.SPHERE_ON_CYLINDER])
def test_two_parts_in_a_few_random_views(shape):
    """The benchmarks hold the whole survey."""
    assert sum(two_parts_iou(shape, seed, camera=seed % 2) >= 0.8 for seed in range(8)) >= 6


def test_a_real_carton(shared):
    points = np.load(shared / "data/range/clouds/milk_carton.npy")
    carton = mdl.fit_superquadric(points)
    assert np.median(carton.radial_distance(points)) < 0.002
    np.testing.assert_allclose(sorted(2 * carton.half_axes), (0.11, 0.11, 0.24), rtol=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_rays_through_a_solid_are_those_that_marching_finds(seed):
    solid = scenes.moved([single_view(seed)[0]], np.eye(3), (3, 3, 10))[0]
    heights = np.random.default_rng(seed).choice([np.nan, 5, 9.5, 10, 15], (40, 40))
    scene = make_scene(heights, None, 0.15)
    pixels = np.flatnonzero(np.pad(np.ones(heights.shape), 1))
    rays = Rays(scene, pixels, scene.valid, 0.02, coarse=False)
    stops = np.nan_to_num(heights.ravel(), nan=5)
    path = np.repeat(rays.points[:, None], 300, axis=1)
    path[..., 2] = np.linspace(stops, 15, 300).T
    depths, states = solid.distance(path).min(axis=1), rays.judge(solid.vector()).states
    expected = np.where(np.isnan(heights.ravel()), solid_rays.BLANK, solid_rays.THROUGH)
    deep = (depths < -0.05) & (np.abs(solid.distance(path[:, 0])) > 0.02)
    assert deep.sum() > 30 and (states == expected)[deep].all()
    assert (states[depths > 0.03] == solid_rays.APART).all()


def test_points_from_depths_of_zero_are_missing():
    points = single_view(0)[1] + np.array([0, 0, 10])
    found = mdl.describe_cloud(np.r_[points, np.zeros((600, 3))])
    assert found.models[0].to_dict() == mdl.describe_cloud(points).models[0].to_dict()
    assert (found.labels[len(points) :] == -1).all()
