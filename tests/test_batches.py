"""Results are the same for any thread count, batch, memory layout and kind of array."""

import multiprocessing
import pickle
import threading
import tracemalloc

import numpy as np
import pytest
import skimage.data

import mat_gpu as mg
from mat_gpu import batches
from mat_gpu.devices import list_gpus
from mat_kernels.backends import cpu
from tests import shapes, workload


@pytest.fixture(autouse=True)
def default_threads():
    yield
    mg.set_threads(None)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_an_image_gives_the_same_alone_and_anywhere_in_a_batch(threads):
    mg.set_threads(threads)
    images = [shapes.scribble(seed, 95, 121) for seed in range(3)]
    images += [np.zeros((95, 121), bool), np.ones((95, 121), bool)]
    order = np.random.default_rng(threads).integers(0, 5, 24)
    batch = workload.ink_results(np.array(images)[order].reshape(2, 12, 95, 121))
    alone = [workload.ink_results(image) for image in images]
    for k, image in enumerate(order):
        workload.assert_same({n: r[divmod(k, 12)] for n, r in batch.items()}, alone[image])


@pytest.mark.parametrize("threads", [1, 3])
def test_a_photo_gives_the_same_alone_and_in_a_batch(threads):
    mg.set_threads(threads)
    photos = np.stack([skimage.data.astronaut()[k::5, k::5][:99, :97] // (k + 1) for k in range(5)])
    batch = mg.line_drawing(np.concatenate([photos] * 4), size=90)
    np.testing.assert_array_equal(batch, [mg.line_drawing(photo, size=90) for photo in photos] * 4)


@pytest.mark.parametrize("threads", [2, 7])
@pytest.mark.parametrize("size", [(1, 150), (2, 64), (3, 63), (97, 129), (200, 13)])
def test_threads_that_share_an_image_give_the_same(monkeypatch, threads, size):
    random = np.random.default_rng(threads)
    inks = [random.random(size) < density for density in (0.01, 0.1, 0.6, 1)]
    photo = skimage.data.astronaut()[100 : 100 + size[0], 150 : 150 + size[1]]

    def results():
        drawn = {"ink": mg.line_drawing(photo, min_pixels=1), "all": mg.logical_linear(photo)}
        return [drawn, *map(workload.ink_results, inks)]

    mg.set_threads(1)
    alone = results()
    monkeypatch.setattr(batches, "_MIN_THREADED_WORK", 0)
    monkeypatch.setattr(batches, "_MIN_SHARED_WORK", 0)
    shared_runs, run_shared = [], cpu.CpuBackend._run_shared
    monkeypatch.setattr(
        cpu.CpuBackend, "_run_shared", lambda *args: shared_runs.append(run_shared(*args))
    )
    mg.set_threads(threads)
    for shared, expected in zip(results(), alone, strict=True):
        workload.assert_same(shared, expected)
    assert len(shared_runs) > 30


def test_a_large_image_gives_the_same_on_any_number_of_threads():
    photo = np.tile(skimage.data.camera(), (2, 3))[:, :1501]
    results = []
    for threads in (1, 2, 5):
        mg.set_threads(threads)
        results.append(workload.ink_results(mg.line_drawing(photo)))
        workload.assert_same(results[-1], results[0])


def test_a_large_image_still_works_while_python_shuts_down(python):
    code = """
import atexit, numpy as np, mat_gpu as mg
mg.set_threads(2)
ink = np.eye(1000, dtype=bool)
expected = mg.distance_transform(ink)
atexit.register(lambda: print((mg.distance_transform(ink) == expected).all()))
"""
    assert python("-c", code) == "True\n"


def test_an_interrupted_call_leaves_no_thread_behind(monkeypatch):
    run_pieces = cpu._run_pieces

    def interrupt(pieces, words, counters, held):
        if threading.current_thread() is not threading.main_thread():
            return run_pieces(pieces, words, counters, held)
        counters[0] += 1  # it took a piece, for which the others wait
        raise KeyboardInterrupt

    mg.set_threads(16)
    monkeypatch.setattr(cpu, "_run_pieces", interrupt)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        mg.distance_transform(np.eye(1000, dtype=bool))
    assert set(threading.enumerate()) <= before


def test_strided_and_read_only_inputs_are_left_alone():
    ink = np.stack([shapes.scribble(0), shapes.scribble(1)])
    before = ink.copy()
    ink.flags.writeable = False
    for view in (ink, ink[:, ::-1], ink.swapaxes(1, 2), np.broadcast_to(ink[0], ink.shape)):
        np.testing.assert_array_equal(
            mg.contour_scores(view).taper, mg.contour_scores(view.copy()).taper
        )
    np.testing.assert_array_equal(ink, before)


def test_an_empty_batch():
    scores = mg.contour_scores(mg.line_drawing(np.zeros((0, 20, 30, 3), np.float32)))
    assert scores.channels().shape == (0, 3, 20, 30) and scores.summary()["taper_mean"].shape == (
        0,
    )


@pytest.mark.parametrize("function", [mg.contour_scores, mg.medial_axis, mg.distance_transform])
def test_ink_must_be_bool(function):
    with pytest.raises(TypeError, match="as_ink"):
        function(np.zeros((9, 9), np.uint8))


def test_a_colour_shaped_mask_is_pointed_out():
    with pytest.warns(UserWarning, match="as_ink"):
        mg.contour_scores(np.zeros((64, 64, 3), bool))


def test_a_gpu_that_cannot_be_used_is_an_error():
    ink = shapes.scribble(0)
    try:
        missing = f"cuda:{len(list_gpus())}"
    except mg.DeviceError:
        missing = "cuda"
    with pytest.raises(mg.DeviceError, match=r"GPU|numba-cuda"):
        mg.contour_scores(ink, device=missing)
    with pytest.raises(ValueError, match='"cuda"'):
        mg.contour_scores(ink, device="gpu")


@pytest.mark.parametrize("density", [0, 0.05, 0.12, 0.25, 1])
def test_working_memory_is_at_most_64_bytes_a_pixel(density):
    ink = np.random.default_rng(0).random((700, 700)) < density
    mg.contour_scores(ink[:50, :50])
    cpu._spare_arenas.clear()
    tracemalloc.start()
    scores = mg.contour_scores(ink)
    _, peak = tracemalloc.get_traced_memory()
    kept = sum(getattr(scores, name).nbytes for name in ("ink", "scored", *mg.MEASURES))
    tracemalloc.stop()
    assert scores.mirror.nbytes < peak - kept <= 64 * ink.size


def score_in_worker(ink):
    return mg.get_threads(), mg.contour_scores(ink)


def choose_threads(count):
    mg.set_threads(count)
    return mg.get_threads()


@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_workers_after_threads_ran_in_the_parent(method):
    ink = np.stack([shapes.scribble(seed, 256, 256) for seed in range(4)])
    mg.set_threads(3)
    expected = mg.contour_scores(ink)
    with multiprocessing.get_context(method).Pool(2) as pool:
        for threads, scores in pool.map_async(score_in_worker, [ink, ink]).get(timeout=200):
            assert threads == 1 and (scores.mirror == expected.mirror).all()
        assert pool.apply(choose_threads, [2]) == 2
    assert pickle.loads(pickle.dumps(expected)).settings == expected.settings
