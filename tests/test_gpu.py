"""A real GPU against the CPU."""

import multiprocessing

import numpy as np
import pytest

import mat_gpu as mg
from mat_gpu import batches
from mat_gpu.arrays import memory_of, to_numpy
from mat_gpu.devices import list_gpus
from mat_gpu.self_test import compare_with_cpu, sample_photos
from tests import shapes, workload

pytestmark = pytest.mark.gpu
TOLERANCE = 2e-3


@pytest.fixture(params=["torch", "cupy"])
def to_gpu(request):
    framework = pytest.importorskip(request.param)
    if request.param == "cupy":
        return framework.asarray
    if not framework.cuda.is_available():
        pytest.skip("this torch has no CUDA")
    return lambda array: framework.as_tensor(array, device="cuda")


def continuous(results):
    """Without what a rounding error can reorder, or a channel's steep curve can magnify."""
    return {k: v for k, v in results.items() if not k.endswith(("top", "bottom", "channels"))}


def test_every_kernel(to_gpu):
    results = workload.all_results(convert=to_gpu)
    workload.assert_same(continuous(results), continuous(workload.all_results()), TOLERANCE)


def test_channels_and_splits_of_the_same_scores(to_gpu):
    cpu = mg.contour_scores(mg.line_drawing(sample_photos()))
    gpu = mg.ContourScores(
        *(to_gpu(getattr(cpu, name)) for name in ("ink", "scored", *mg.MEASURES))
    )
    np.testing.assert_allclose(
        to_numpy(gpu.channels(*mg.MEASURES)), cpu.channels(*mg.MEASURES), atol=1e-5
    )
    np.testing.assert_array_equal(to_numpy(gpu.split("taper")[0]), cpu.split("taper")[0])
    np.testing.assert_array_equal(
        to_numpy(gpu.summary()["taper_mean"]), cpu.summary()["taper_mean"]
    )


def test_results_stay_on_the_inputs_device(to_gpu):
    ink = to_gpu(workload.small_ink())
    for device in (None, "cpu"):
        for result in workload.ink_results(ink, device).values():
            assert type(result) is type(ink) and memory_of(result).name == memory_of(ink).name


def test_real_photos_from_the_host_on_every_gpu():
    for index in range(len(list_gpus())):
        assert [c for c in compare_with_cpu(f"cuda:{index}", sample_photos()) if not c.passed] == []


@pytest.mark.parametrize("density", [1e-6, 0.02, 0.15, 0.6, 1])
def test_large_images(density):
    ink = np.random.default_rng(0).random((1031, 1543)) < density
    gpu, cpu = (continuous(workload.ink_results(ink, device)) for device in ("cuda", "cpu"))
    workload.assert_same(gpu, cpu, TOLERANCE)


def test_any_run_chunk_and_position_gives_identical_scores(to_gpu, monkeypatch):
    ink = mg.line_drawing(sample_photos())
    alone = to_numpy(mg.contour_scores(to_gpu(ink)).mirror)
    for share in (1 / 8, 1 / 2000):
        monkeypatch.setattr(batches, "_GPU_SHARE", share)
        batch = mg.contour_scores(to_gpu(np.tile(ink, (60, 1, 1, 1)))).mirror
        assert (to_numpy(batch) == alone).all()


def test_a_torch_side_stream_without_waiting_for_the_host():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this torch has no CUDA")
    photos = torch.as_tensor(sample_photos(), device="cuda")[:, None]
    expected = mg.contour_scores(mg.line_drawing(photos)).channels()
    late = torch.zeros_like(photos)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()), torch.autocast("cuda"):
        torch.cuda._sleep(500_000_000)
        late.copy_(photos)
        torch.cuda.set_sync_debug_mode("error")
        try:
            channels = mg.contour_scores(mg.line_drawing(late)).channels()
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert torch.equal(channels, expected)


def test_a_cupy_side_stream():
    cupy = pytest.importorskip("cupy")
    ink = mg.line_drawing(sample_photos())
    with cupy.cuda.Stream(non_blocking=True):
        skeleton = mg.medial_axis(cupy.asarray(ink)).skeleton.get()
    np.testing.assert_array_equal(skeleton, mg.medial_axis(ink).skeleton)


def test_numpy_arrays_go_to_the_current_gpu_and_come_back_through_pinned_pages():
    cupy = pytest.importorskip("cupy")
    ink = np.tile(mg.line_drawing(sample_photos()), (40, 1, 1))
    with cupy.cuda.Device(len(list_gpus()) - 1):
        distance = mg.distance_transform(ink, device="cuda")
    np.testing.assert_array_equal(distance, mg.distance_transform(ink))


def count_scored(device):
    return mg.contour_scores(shapes.scribble(0), device=device).scored.sum()


def test_a_forked_worker_can_use_the_cpu_and_is_told_about_cuda():
    expected = count_scored("cuda")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_scored, ["cpu"]).get(200) == expected
        with pytest.raises(mg.DeviceError, match="spawn"):
            pool.apply_async(count_scored, ["cuda"]).get(200)
