"""The batch job and VGG16's training step on a GPU. They need no data folder."""

import itertools
import time

import numpy as np
import pytest

import mat_gpu as mg
from mat_gpu.benchmark import workloads
from mat_gpu.store.job import Job
from mat_gpu.store.layouts import find_source

pytestmark = pytest.mark.gpu
torch = pytest.importorskip("torch")
IMAGES, BATCH, STEPS = 16_384, 256, 32


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    photos = workloads.load_photos(None, 256)
    kinds = {"256x256": workloads.fitted(photos, 256, 256), "mixed sizes": photos}
    return {
        sizes: find_source(workloads.write_jpegs(tmp_path_factory.mktemp("jpegs"), own, IMAGES))
        for sizes, own in kinds.items()
    }


@pytest.mark.parametrize("decoder", ["nvjpeg", "pillow"])
@pytest.mark.parametrize("sizes", ["256x256", "mixed sizes"])
def test_jpegs_to_store(clock, sources, tmp_path, sizes, decoder):
    mg.set_threads(None)
    stores = (tmp_path / str(k) for k in itertools.count())

    def work():
        Job(sources[sizes], next(stores), drawings=False, device="cuda:0", decoder=decoder).run()

    clock(f"GPU, JPEGs to a store, {sizes}, {decoder}", "ours", work, IMAGES, rounds=1)


@pytest.mark.parametrize("feeding", ["a store", "photos through the transform"])
def test_vgg16_step(note, sources, tmp_path, feeding):
    from mat_gpu.training.data import Feed, StoredImages
    from mat_gpu.training.epochs import Learner, Supply
    from mat_gpu.training.looks import View
    from mat_gpu.training.networks import make_network
    from mat_gpu.training.options import Training
    from mat_gpu.training.run import Part
    from mat_gpu.training.team import choose_device
    from mat_gpu.transforms import train_preset

    mg.set_threads(None)
    source = sources["256x256"]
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
