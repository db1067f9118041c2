"""The commands' routes for a GPU, on real photos of mixed sizes."""

import time
from unittest import mock

import numpy as np
import pytest

import mat_gpu as mg
from mat_gpu.store import job, pipeline
from mat_gpu.store.layouts import find_source
from mat_gpu.store.reader import Store
from tests.datasets import encoded, photo, run, write
from tests.executor import session
from tests.executor.worker import needs_torch, on_executor

pytestmark = pytest.mark.cuda_exec
OPTIONS = ("--size", 32, "--aspect", "crop", "--photos", "--threads", 1)


def photo_folder(root, mixed=True):
    sizes = [(40 + 3 * k, 90 - 5 * k) if mixed else (48, 48) for k in range(9)]
    files = {f"{'ab'[k % 2]}/{k}.jpg": encoded(photo(k, *size)) for k, size in enumerate(sizes)}
    files["a/grey.png"] = encoded(photo(9, *sizes[4]), "png", "L")
    return write(root, files | {"b/broken.jpg": files["a/0.jpg"][:400]})


def assert_alike(a, b):
    assert a.failures == b.failures and len(a) == len(b) == 10
    for k in range(len(a)):
        ours, theirs = a.scores(k), b.scores(k)
        np.testing.assert_array_equal(ours.ink, theirs.ink)
        np.testing.assert_allclose(ours.channels(), theirs.channels(), atol=1.5 / 255)
    assert sum(a.scores(k).scored.any() for k in range(len(a))) > 6


@on_executor
def test_preprocess_takes_photos_of_mixed_sizes_to_a_store(tmp_path):
    source = photo_folder(tmp_path / "photos")
    assert "on cuda:0" in run("preprocess", source, tmp_path / "gpu", *OPTIONS, "--device", "cuda")
    assert session.events("launch")
    run("preprocess", source, tmp_path / "cpu", *OPTIONS, "--device", "cpu")
    assert_alike(Store(tmp_path / "gpu"), Store(tmp_path / "cpu"))


@on_executor
def test_mixed_sizes_take_the_launches_of_one(tmp_path):
    launches = []
    for name in ("alike", "mixed"):
        source = find_source(photo_folder(tmp_path / name, mixed=name == "mixed"))
        options = {"settings": mg.Settings(size=32, aspect="crop"), "device": "cuda:0"}
        work = job.Job(source, tmp_path / f"{name}.store", drawings=False, **options)
        work.check_disk()
        session.log.clear()
        work.run()
        launches.append([event.name for event in session.events("launch")])
    assert launches[0] == launches[1] and sum("project" in name for name in launches[0]) == 1


@needs_torch
@on_executor
def test_preprocess_with_photos_that_are_decoded_on_the_gpu(tmp_path):
    from tests.executor import tensors

    source = photo_folder(tmp_path / "photos")
    with tensors.on_gpu(tensors.CheckedTensorMemory()):
        run(
            "preprocess",
            source,
            tmp_path / "gpu",
            *OPTIONS,
            "--device",
            "cuda",
            "--decoder",
            "nvjpeg",
        )
    assert session.events("launch") and Store(tmp_path / "gpu").plan.decoder == "nvjpeg"
    run("preprocess", source, tmp_path / "cpu", *OPTIONS, "--device", "cpu")
    assert_alike(Store(tmp_path / "gpu"), Store(tmp_path / "cpu"))


@pytest.mark.parametrize(("slow", "fast"), [("nvjpeg", "pillow"), ("pillow", "nvjpeg")])
@needs_torch
@on_executor
def test_a_new_store_takes_the_faster_decoder_and_keeps_it(tmp_path, slow, fast):
    from tests.executor import tensors

    source = find_source(photo_folder(tmp_path / "photos"))
    clock, costs = [0.0], {slow: 2, fast: 1}

    def pretend(self, numbers):
        clock[0] += costs[self.plan.decoder]
        return []

    def new_job():
        with (
            mock.patch.object(pipeline.Pipeline, "run", pretend),
            mock.patch.object(time, "perf_counter", lambda: clock[0]),
            mock.patch.object(job, "_MIN_FOR_NVJPEG", 5),
        ):
            settings = mg.Settings(size=8, aspect="crop")
            return job.Job(
                source, tmp_path / "store", drawings=False, settings=settings, device="cuda:0"
            )

    with tensors.on_gpu(tensors.CheckedTensorMemory()):
        first = new_job()
        costs = {slow: 1, fast: 2}
        other_rank = new_job()
        assert (first.plan.decoder, other_rank.plan.decoder) == (fast, slow)
        assert first.run().plan.decoder == other_rank.run().plan.decoder == fast
        assert new_job().plan.decoder == fast


@on_executor
def test_score_takes_mixed_sizes_in_one_batch(tmp_path):
    source = photo_folder(tmp_path / "photos")
    for device in ("cuda", "cpu"):
        options = (*OPTIONS, "--no-figures", "--device", device)
        run("score", source, "-o", tmp_path / device, *options, status=1)
    assert sum("project" in event.name for event in session.log) == 1
    results = sorted((tmp_path / "cpu").rglob("*.npz"))
    assert len(results) == 10
    for path in results:
        theirs = mg.load_scores(tmp_path / "cuda" / path.relative_to(tmp_path / "cpu"))
        np.testing.assert_allclose(theirs.mirror, mg.load_scores(path).mirror, atol=1e-4)


@needs_torch
@on_executor
def test_a_training_batch_of_mixed_sizes_is_scored_at_once(tmp_path):
    import torch

    from mat_gpu.training.data import Feed, FileImages
    from mat_gpu.training.looks import View
    from tests.executor import tensors

    source = find_source(photo_folder(tmp_path))
    images = FileImages(source, mg.Settings(size=32, aspect="crop"), drawings=False)
    feed = Feed(View(("contour", "separation", "intensity")), 28, torch.device("cpu"))
    [(expected, _)] = images.batches([range(11)], feed)
    with tensors.on_gpu(tensors.CheckedTensorMemory()):
        [(found, _)] = images.batches([range(11)], feed)
    assert sum("project" in event.name for event in session.log) == 1
    assert expected.any() and torch.allclose(found, expected, atol=1e-3)
