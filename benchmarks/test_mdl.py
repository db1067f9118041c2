"""Recover-and-select: speed against ruptures and Open3D, and the surveys of accuracy.

The surveys print their figures, so run with -s to see them. Set OMP_NUM_THREADS=1 for Open3D.
"""

import numpy as np
import pytest

from examples import mdl_scenes
from mat_gpu import mdl
from tests.mdl import scenes

#: Two scenes of mixed objects and a cluttered one.
FRAMES = ["test46", "test54", "test62"]
SIGNALS = [(10**4, 10), (10**4, 100), (10**5, 100), (10**5, 1000)]


@pytest.fixture(scope="module")
def frames(shared):
    return [scenes.real_scene(shared, name)[0] for name in FRAMES]


def our_changes(samples):
    return [model.stop for model in mdl.describe_signal(samples).models]


def ruptures_changes(samples):
    search = pytest.importorskip("ruptures").KernelCPD("linear", min_size=2)
    return search.fit(samples).predict(pen=3 * np.log(len(samples)))


@pytest.mark.parametrize(("length", "pieces"), SIGNALS)
@pytest.mark.parametrize("contender", ["ours", "ruptures.KernelCPD"])
def test_change_points(clock, contender, length, pieces):
    samples, _ = scenes.steps(length, pieces)
    find = our_changes if contender == "ours" else ruptures_changes
    case = f"change points, {length:,} samples in {pieces:,} pieces"
    clock(case, contender, lambda: find(samples), unit="signal", target=5)


@pytest.mark.parametrize(("length", "pieces"), SIGNALS)
def test_the_change_points_are_the_same(length, pieces):
    same = total = 0
    for seed in range(5):
        samples, _ = scenes.steps(length, pieces, seed)
        ours, theirs = set(our_changes(samples)[:-1]), set(ruptures_changes(samples)[:-1])
        same, total = same + len(ours & theirs), total + max(len(ours), len(theirs))
    print(f"\n{length:,} samples in {pieces:,} pieces: {same} of {total} change points identical")
    assert same >= 0.99 * total


def our_planes(depth):
    return mdl.describe_range(depth, scenes.KINECT, models=["plane"])


def open3d_planes(depth):
    """Up to ten planes of 500 points, 10 mm thick, with Open3D's default of 100 trials each."""
    open3d = pytest.importorskip("open3d", exc_type=ImportError)
    open3d.utility.random.seed(0)
    camera = open3d.camera.PinholeCameraIntrinsic(640, 480, *scenes.KINECT)
    cloud = open3d.geometry.PointCloud.create_from_depth_image(open3d.geometry.Image(depth), camera)
    for _ in range(10):
        inliers = cloud.segment_plane(0.01, 3, 100)[1]
        cloud = cloud.select_by_index(inliers, invert=True)
        if min(len(inliers), len(cloud.points)) < 500:
            break


@pytest.mark.parametrize("contender", ["ours", "Open3D segment_plane, repeated"])
def test_planes(clock, frames, contender):
    find = our_planes if contender == "ours" else open3d_planes
    case = "planes, real 640x480"
    clock(case, contender, lambda: [*map(find, frames)], len(frames), rounds=5, target=5)


@pytest.mark.parametrize("seeded", [False, True])
def test_all_model_types(clock, frames, seeded):
    """The previous frame is the same one, which is the best case for seeding."""
    before = [mdl.describe_range(depth, scenes.KINECT) if seeded else None for depth in frames]

    def work():
        for depth, previous in zip(frames, before, strict=True):
            mdl.describe_range(depth, scenes.KINECT, previous=previous)

    case = "all model types, real 640x480" + ", seeded" * seeded
    clock(case, "ours", work, len(frames), rounds=2)


def test_one_superquadric(clock):
    clouds = [scenes.single_view(seed, 0.2)[1] for seed in range(10)]
    case = "one superquadric, 1,000 points"
    clock(case, "ours", lambda: [*map(mdl.fit_superquadric, clouds)], len(clouds), "cloud")


@pytest.mark.parametrize("contender", ["ours", "skimage approximate_polygon"])
def test_chains(clock, contender):
    """Smooth random strokes of 100 pixels. The peer finds lines alone."""
    from skimage.measure import approximate_polygon

    heading = np.random.default_rng(0).normal(0, 0.04, (200, 10)).repeat(10, axis=1).cumsum(axis=1)
    chains = np.rint(np.stack([np.cos(heading), np.sin(heading)], axis=-1).cumsum(axis=1))

    def work():
        if contender == "ours":
            return mdl.describe_chains(chains.reshape(-1, 2), np.arange(201) * 100)
        return [approximate_polygon(chain, 1.5) for chain in chains]

    clock("lines and arcs, 20,000 pixels", contender, work)


@pytest.mark.parametrize("camera", [False, True])
@pytest.mark.parametrize("name", ["L_SHAPE", "SPHERE_ON_CYLINDER"])
def test_survey_of_two_parts(name, camera):
    shape = getattr(mdl_scenes, name)
    good = sum(scenes.two_parts_iou(shape, seed, camera) >= 0.8 for seed in range(40))
    print(f"\n{name}, {'camera' if camera else 'height map'}: {good} of 40 views")
    assert good >= 30


@pytest.mark.parametrize("outliers", [0, 0.2])
def test_survey_of_single_views(outliers):
    views = (scenes.single_view(seed, outliers) for seed in range(200))
    scores = np.array([mdl.fit_superquadric(points).iou(true, 24) for true, points in views])
    poor, median = (scores < 0.8).sum(), np.median(scores)
    print(f"\n{outliers:.0%} outliers: {poor} of 200 below 0.8, median {median:.3f}")
    assert poor <= 4 * (9 if outliers else 7)


def test_survey_of_real_scenes(shared):
    rows = {"learn": [], "test": []}
    for name in scenes.real_scene_names(shared):
        depth, labels = scenes.real_scene(shared, name)
        found = our_planes(depth), mdl.describe_range(depth, scenes.KINECT)
        tables = [scenes.table_iou(each, labels) for each in found]
        rows[name.rstrip("0123456789")].append([*tables, *scenes.objects_found(found[1], labels)])
    rows["all"] = rows["learn"] + rows["test"]
    for part, own in rows.items():
        planes, mixed, hits, objects = np.transpose(own)
        print(
            f"\n{part}: table IoU {planes.mean():.4f} (least {planes.min():.3f}) by planes, "
            f"{mixed.mean():.4f} by all types; {hits.sum():.0f} of {objects.sum():.0f} objects"
        )
    room = np.load(shared / "data/range/other/ppe_room_500.npz")
    count = scenes.planes_found(mdl.describe_range(room["xyz"], models=["plane"]), room["label"])
    print(f"room: {count} of 38 planes")
    assert min(planes.mean(), mixed.mean()) >= 0.99 and count >= 36
