"""The batch job and VGG16's training step on a GPU. They need no data folder."""

import itertools
import os
import time

import numpy as np
import pytest

import mat_gpu as mg
from mat_gpu.store.job import Job
from mat_gpu.store.layouts import find_source
from tests.datasets import encoded, photo, write

pytestmark = pytest.mark.gpu
torch = pytest.importorskip("torch")
IMAGES, BATCH, STEPS = 16_384, 256, 32


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    root = write(
        tmp_path_factory.mktemp("jpegs"),
        {
            f".{k}": encoded(photo(k, 152, 132).repeat(2, 0).repeat(2, 1)[:256, :256])
            for k in range(64)
        },
    )
    for k in range(IMAGES):
        (root / "ab"[k % 2]).mkdir(exist_ok=True)
        os.link(root / f".{k % 64}", root / "ab"[k % 2] / f"{k}.jpg")
    return find_source(root)


@pytest.mark.parametrize("decoder", ["nvjpeg", "pillow"])
def test_jpegs_to_store(clock, source, tmp_path, decoder):
    mg.set_threads(None)
    names = itertools.count()

    def work():
        Job(
            source, tmp_path / str(next(names)), drawings=False, device="cuda:0", decoder=decoder
        ).run()

    clock(f"GPU, JPEGs to a store, {decoder}", "ours", work, IMAGES, rounds=1)


@pytest.mark.parametrize("feeding", ["a store", "photos through the transform"])
def test_vgg16_step(note, source, tmp_path, feeding):
    from mat_gpu.training.data import Feed, StoredImages
    from mat_gpu.training.epochs import Learner, Supply
    from mat_gpu.training.looks import View
    from mat_gpu.training.networks import make_network
    from mat_gpu.training.options import Training
    from mat_gpu.training.run import Part
    from mat_gpu.training.team import choose_device
    from mat_gpu.transforms import train_preset

    mg.set_threads(None)
    device, indices = choose_device("cuda"), np.arange(BATCH * STEPS)
    learner = Learner(make_network("vgg16", 365, "random").to(device), Training(batch_size=BATCH))
    labels = torch.zeros(BATCH, dtype=torch.int64, device=device)
    noise = torch.rand(BATCH, 3, 224, 224, device=device)
    if feeding == "a store":
        Job(source, tmp_path, drawings=False, device="cuda:0").run()
        ours = Part(StoredImages(tmp_path), indices).supply(
            Feed(View(("contour", "separation", "mirror")), 224, device, 4, True)
        )
    else:
        photos = np.stack(
            [source.decode(k, source.read(k), mg.Settings(), False) for k in range(BATCH)]
        )
        photos, preset = torch.tensor(photos, device=device).permute(0, 3, 1, 2), train_preset()
        ours = Supply(indices, lambda steps: ((preset(photos), labels) for _ in steps))
    rates = []
    for supply in (ours, Supply(indices, lambda steps: ((noise, labels) for _ in steps))):
        learner.epoch(supply._replace(indices=indices[:BATCH]), 0)
        started = time.perf_counter()
        rates.append(learner.epoch(supply, 1).images / (time.perf_counter() - started))
    note(f"GPU, VGG16 from {feeding}: {rates[0]:,.0f} images/s, synthetic {rates[1]:,.0f}")
