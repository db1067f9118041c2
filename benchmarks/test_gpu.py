"""Batches of 256x256 that start and end on the GPU. They need no data folder."""

import functools

import numpy as np
import pytest

import mat_gpu as mg
from mat_gpu.benchmark import workloads

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def cupy():
    return pytest.importorskip("cupy")


def photos(count):
    return np.resize(
        workloads.fitted(workloads.load_photos(None, 16), 256, 256), (count, 256, 256, 3)
    )


@pytest.mark.parametrize("count", [1, 64, 1024])
@pytest.mark.parametrize("source", ["drawings", "photos"])
@pytest.mark.parametrize("framework", ["cupy", "torch"])
def test_to_scores(clock, cupy, framework, source, count):
    batch = cupy.asarray(photos(count))
    if framework == "torch":
        batch = (
            pytest.importorskip("torch")
            .as_tensor(batch, device="cuda")
            .permute(0, 3, 1, 2)
            .contiguous()
        )
    ink = mg.line_drawing(batch)

    def work():
        mg.contour_scores(ink if source == "drawings" else mg.line_drawing(batch))
        cupy.cuda.Device().synchronize()

    clock(f"GPU, {source} to scores, {framework}, batch of {count}", "ours", work, count)


def test_numpy_in_and_out(clock):
    ink = mg.line_drawing(photos(1024), device="cuda")
    work = functools.partial(mg.contour_scores, ink, device="cuda")
    clock("GPU, drawings to scores, NumPy in and out, batch of 1024", "ours", work, len(ink))


@pytest.mark.parametrize("contender", ["ours", "cupyx distance_transform_edt"])
def test_distance_transform(clock, cupy, contender):
    from cupyx.scipy.ndimage import distance_transform_edt

    ink = mg.line_drawing(cupy.asarray(photos(256)))
    paper = ~ink

    def work():
        if contender == "ours":
            mg.distance_transform(ink)
        else:
            for image in paper:
                distance_transform_edt(image, float64_distances=False)
        cupy.cuda.Device().synchronize()

    clock("GPU, distance_transform, batch of 256", contender, work, len(ink), target=20)
