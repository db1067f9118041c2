"""What the host asks of a GPU: which one, on which stream, how often, and with how much memory."""

import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import mat_gpu as mg
from mat_gpu import devices
from mat_gpu.arrays import to_numpy
from mat_gpu.store import sparse
from tests import shapes
from tests.datasets import photo
from tests.executor import cupy, memory, session
from tests.executor.worker import on_executor

pytestmark = pytest.mark.cuda_exec
INK = np.stack([shapes.scribble(seed, 30, 40) for seed in range(5)])


def calls(work):
    """The launches and fills of a call, once its kernels and tables are loaded."""
    work()
    session.log.clear()
    work()
    return [event.name or event.kind for event in session.log if event.kind in ("launch", "fill")]


@on_executor
def test_launches_are_few_and_do_not_grow_with_the_batch():
    one, many = (calls(lambda n=n: mg.contour_scores(cupy.asarray(INK[:n]))) for n in (1, 5))
    assert one == many and 0 < len(one) <= 35
    assert {event.kind for event in session.log} == {"launch", "fill"}, "nothing waits for the GPU"
    scores = mg.contour_scores(cupy.asarray(INK))
    assert 0 < len(calls(lambda: sparse.to_sparse(scores))) <= 15


@on_executor
def test_photos_of_many_sizes_take_the_launches_of_one_and_equal_single_calls():
    photos = [photo(k, 20 + k, 60 - 2 * k) for k in range(12)]
    photos += [photo(1, 16, 16), photo(2, 9, 30)[..., 0], np.dstack([photo(3), photo(4)[..., 0]])]
    photos[3] = cupy.asarray(photos[3])
    options = {"size": 16, "aspect": "crop", "min_pixels": 3, "device": "cuda"}
    mixed = calls(lambda: mg.line_drawing(photos, **options))
    alike = calls(lambda: mg.line_drawing(np.stack([photos[0]] * 15), **options))
    assert len(mixed) == len(alike) and sum("resize" in name for name in mixed) == 1
    photos[5] = photos[5] / 255
    photos[6] = photos[6].astype(np.uint16) * 257
    singles = [to_numpy(mg.line_drawing(one, **options)) for one in photos]
    assert np.array(singles).any(axis=(1, 2)).sum() > 10
    np.testing.assert_array_equal(mg.line_drawing(photos, **options), singles)


@on_executor
def test_work_goes_to_the_callers_stream():
    ink = cupy.asarray(INK)
    mg.contour_scores(ink).channels()
    session.log.clear()
    with cupy.Stream() as stream:
        mg.contour_scores(ink).channels()
        mg.distance_transform(INK, device="cuda")
    assert {event.stream for event in session.log} == {stream.ptr}


@on_executor
def test_numpy_arrays_go_to_the_current_gpu():
    with cupy.Device(1):
        mg.distance_transform(INK, device="cuda")
    assert {event.gpu for event in session.log} == {1}
    session.log.clear()
    cuda = SimpleNamespace(
        is_initialized=lambda: True, current_device=lambda: 1, _is_in_bad_fork=lambda: False
    )
    with mock.patch.dict(sys.modules, torch=SimpleNamespace(cuda=cuda, Tensor=type(cuda))):
        mg.distance_transform(INK, device="cuda")
    assert {event.gpu for event in session.log} == {1}
    with pytest.raises(mg.DeviceError, match="no cuda:2"):
        mg.distance_transform(INK, device="cuda:2")


@on_executor
def test_the_callers_context_is_left_as_it_was():
    from cuda.bindings import driver

    before = int(driver.cuCtxGetCurrent()[1])
    mg.contour_scores(INK, device="cuda:1")
    assert int(driver.cuCtxGetCurrent()[1]) == before


@on_executor
def test_a_batch_that_does_not_fit_goes_in_smaller_chunks():
    ink = cupy.asarray(INK)
    whole = calls(lambda: mg.contour_scores(ink))
    expected = mg.contour_scores(ink).mirror.get()
    with mock.patch.object(memory, "capacity", memory.used() + 250_000):
        assert len(calls(lambda: mg.contour_scores(ink))) > len(whole)
        np.testing.assert_array_equal(mg.contour_scores(ink).mirror.get(), expected)
    with mock.patch.object(memory, "capacity", memory.used() + 9000), pytest.raises(MemoryError):
        mg.contour_scores(INK, device="cuda")


@on_executor
def test_working_memory_is_at_most_64_bytes_a_pixel():
    ink = cupy.asarray(np.zeros((256, 256), bool))
    with mock.patch.object(memory, "allocate", wraps=memory.allocate) as allocate:
        mg.contour_scores(ink)
    *_, arena = (call.args[0] for call in allocate.call_args_list)
    assert 20 * 256**2 < arena <= 64 * 256**2


@on_executor
def test_large_numpy_results_are_pinned_only_while_they_are_copied():
    ink = np.zeros((5, 500, 500), bool)
    ink[:, ::9, ::7] = True
    np.testing.assert_array_equal(
        mg.distance_transform(ink, device="cuda"), mg.distance_transform(ink)
    )
    kinds = [event.kind for event in session.log]
    assert kinds[kinds.index("pin") + 1] == "download" and kinds[-2:] == ["synchronize", "unpin"]


@on_executor
def test_constant_tables_are_not_the_frameworks_arrays():
    """`torch.compile`'s CUDA graphs refuse an operator that keeps a tensor."""
    words, codes = sparse.stack(sparse.to_sparse(mg.contour_scores(INK)))
    with mock.patch.object(memory, "register", wraps=memory.register) as register:
        sparse.expand(words, codes, ("taper", "scored", "taper"), (30, 40), device="cuda")
    starts = [call.args[1] for call in register.call_args_list]
    register.reset_mock()
    assert starts and session.events("allocate") and not set(starts) & set(memory.allocations)


@on_executor
def test_a_compiler_newer_than_the_assembler_is_found_with_its_cure():
    from numba import cuda

    from mat_kernels.backends import cuda_compiler

    compile_ptx = cuda.compile_ptx

    def from_the_future(*args, **options):
        ptx, result = compile_ptx(*args, **options)
        return ptx.replace(".version ", ".version 9"), result

    for cache in (devices._probe, cuda_compiler.probe_toolchain):
        cache.cache_clear()
    cure = r'pip install "nvidia-nvvm==13\.\d+\.\*"'
    newer = mock.patch.object(cuda, "compile_ptx", from_the_future)
    with newer, pytest.raises(mg.DeviceError, match=cure):
        devices.list_gpus()
    assert len(devices.list_gpus()) == 2


@pytest.mark.parametrize("other", [(3, 5), (99, 0)])
@on_executor
def test_a_gpu_that_nothing_compiles_for_leaves_the_others_usable(other):
    from mat_kernels.backends import cuda_driver

    first, second = cuda_driver.list_devices()
    gpus = [first, second._replace(capability=other)]
    devices._probe.cache_clear()
    try:
        with mock.patch.object(cuda_driver, "list_devices", lambda: gpus):
            assert mg.distance_transform(INK, device="cuda:0").any()
            with pytest.raises(mg.DeviceError, match="no kernel compiles for cuda:1"):
                mg.distance_transform(INK, device="cuda:1")
    finally:
        devices._probe.cache_clear()
