"""The compiled CUDA kernels, executed, against the CPU."""

import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import mat_gpu as mg
from mat_gpu.self_test import check_corridor, compare_with_cpu, sample_photos
from mat_gpu.store import sparse
from tests import shapes, workload
from tests.cuda import machine_code
from tests.executor import cupy, ptx, session
from tests.executor.worker import needs_torch, on_executor

pytestmark = pytest.mark.cuda_exec
TOLERANCE = 1e-4


def continuous(results):
    """Without what a rounding error can reorder, or a channel's steep curve can magnify."""
    return {k: v for k, v in results.items() if not k.endswith(("top", "bottom", "channels"))}


def assert_as_on_the_cpu(ink):
    gpu, cpu = (continuous(workload.ink_results(ink, device)) for device in ("cuda", "cpu"))
    workload.assert_same(gpu, cpu, TOLERANCE)


@pytest.mark.parametrize("capability", [8, 9])
@on_executor
def test_every_kernel(capability):
    workload.assert_same(workload.all_results("cuda"), workload.all_results(), 1e-5)
    assert len({event.name for event in session.events("launch")}) > 60


@pytest.mark.cuda_compile
@pytest.mark.parametrize("capability", [8, 9])
@on_executor
def test_the_machine_code(capability):
    """The cubins that the driver was given, and the PTX that they were assembled from."""
    workload.all_results("cuda")
    kernels = [
        (b, s) for b, s in session.binaries.values() if s.__module__.startswith("mat_kernels")
    ]
    assert len(kernels) > 60 and all(f"sm_{capability}0" in b.log for b, _ in kernels)
    for binary, _ in kernels:
        ptx.decode(binary.ptx)  # it refuses float64, 64-bit division and approximations
    assert [b.name for b, _ in kernels if machine_code.stack_bytes(b)] == []
    assert [b.name for b, s in kernels if machine_code.uses_atomics(b) != s.atomics] == []
    deciding = [b for b, _ in kernels if b.name.endswith(("flux", "spur", "crest", "centroid"))]
    assert len({binary.name for binary in deciding}) == 5
    assert [b.name for b in deciding if machine_code.fuses_products(b)] == []
    assert all(machine_code.fuses_products(b) for b, _ in kernels if "respond" in b.name)


@on_executor
def test_cupy_arrays_stay_on_their_gpu():
    with cupy.Device(1):
        results = workload.ink_results(cupy.asarray(workload.small_ink()))
    assert all(result.device.id == 1 for result in results.values())
    assert {event.gpu for event in session.log} == {1} and not session.events("download")
    workload.assert_same(results, workload.ink_results(workload.small_ink()), 1e-5)


@needs_torch
@on_executor
def test_tensors():
    import torch

    from tests.executor import tensors

    with tensors.on_gpu(tensors.CheckedTensorMemory()):
        results = workload.all_results(convert=torch.from_numpy)
    assert len(session.events("launch")) > 200
    workload.assert_same(results, workload.all_results(), 1e-5)


@on_executor
def test_real_photos_as_the_doctor_checks_them():
    checks = check_corridor("cuda") + compare_with_cpu("cuda", sample_photos()[:, :150, :200])
    assert [check for check in checks if not check.passed] == []


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (9, 26), (9, 27), (33, 32), (40, 290)])
@on_executor
def test_sizes_around_words_warps_and_tiles(shape):
    densities = np.array([0.004, 0.05, 0.3, 0.7])[:, None, None]
    assert_as_on_the_cpu(np.random.default_rng(0).random((4, *shape)) < densities)


@on_executor
def test_an_image_whose_worklist_and_rays_take_several_lists():
    ink = ndimage.binary_dilation(shapes.scribble(0, 520, 530), iterations=3)
    ink[:60] = np.indices((60, 530)).sum(axis=0) % 2 == 0
    gpu, cpu = (mg.contour_scores(ink, device=device) for device in ("cuda", "cpu"))
    for name in sparse.MAPS:
        np.testing.assert_allclose(getattr(gpu, name), getattr(cpu, name), atol=TOLERANCE)


@on_executor
def test_any_order_of_warps_and_place_in_a_batch_gives_the_same_bits():
    ink = mg.line_drawing(skimage.data.camera()[100:200, 150:290])
    scores = mg.contour_scores(np.stack([ink] * 4), device="cuda")
    assert all((maps == maps[0]).all() for maps in (getattr(scores, m) for m in sparse.MAPS))


@on_executor
def test_channels_splits_and_codes_of_the_same_scores():
    cpu = mg.contour_scores(mg.line_drawing(sample_photos()))
    gpu = mg.ContourScores(*(getattr(cpu, name) for name in sparse.MAPS), device="cuda")
    np.testing.assert_allclose(gpu.channels(*mg.MEASURES), cpu.channels(*mg.MEASURES), atol=1e-6)
    for fraction in (0, 0.3, 1):
        np.testing.assert_array_equal(gpu.split("taper", fraction), cpu.split("taper", fraction))
    for ours, theirs in zip(sparse.to_sparse(gpu), sparse.to_sparse(cpu), strict=True):
        np.testing.assert_array_equal(ours.words, theirs.words)
        moved = abs(ours.codes.astype(int) - theirs.codes)
        assert moved.max() <= 1 and moved.mean() < 1e-3
