"""The store, the transforms and training on a real GPU, against the CPU."""

import numpy as np
import pytest

from mat_gpu.store import decoding
from mat_gpu.store.reader import Store
from tests.datasets import class_folders, contents, encoded, photo, run, stripes, write
from tests.store.test_preprocess import odd_files

pytestmark = pytest.mark.gpu
torch = pytest.importorskip("torch")
pytest.importorskip("torchvision")
from mat_gpu.datasets import ContourDataset, ContourLoader  # noqa: E402
from mat_gpu.transforms import ContourChannels, Crop  # noqa: E402


def agreement(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write(class_folders(tmp_path_factory.mktemp("set"), 600), odd_files())


@pytest.fixture(scope="module")
def on_cpu(source, tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    run("preprocess", source, store, "--size", 48, "--photos", "--device", "cpu")
    return Store(store)


@pytest.mark.parametrize(("decoder", "least"), [("pillow", 0.999), ("nvjpeg", 0.9)])
def test_preprocess(source, on_cpu, tmp_path, decoder, least):
    for name, threads in (("a", 1), ("b", 8)):
        options = ("--size", 48, "--photos", "--decoder", decoder, "--threads", threads)
        assert "on cuda:0" in run("preprocess", source, tmp_path / name, *options)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    store = Store(tmp_path / "a")
    assert store.failures == on_cpu.failures
    inks = [np.stack([s.scores(k).ink for k in range(len(s))]) for s in (store, on_cpu)]
    assert agreement(*inks) >= least


def test_decoding_does_not_write_over_queued_work():
    jpegs = [encoded(photo(k, 200, 200)) for k in range(8)]
    expected = torch.stack(decoding.decode_jpegs(jpegs, "cuda:0")).sum().item()
    slow, sums = torch.ones(2048, 2048, device="cuda"), []
    for turn in range(200):
        photos = decoding.decode_jpegs(jpegs[turn % 8 :] + jpegs[: turn % 8], "cuda:0")
        slow @ slow
        sums.append(sum(image.sum() for image in photos))
        del photos
        decoding.decode_jpegs(jpegs[:1] * 8, "cuda:0")
    assert set(torch.stack(sums).tolist()) == {expected}


def test_the_loader_expands_on_the_gpu(on_cpu):
    batches = []
    for device in ("cpu", "cuda"):
        torch.manual_seed(0)
        loader = ContourLoader(
            ContourDataset(on_cpu), 64, device=device, crop=33, augment=True, num_workers=2
        )
        batches.append(torch.cat([images for images, _ in loader]))
    assert batches[1].is_cuda and torch.equal(batches[0], batches[1].cpu())


def test_the_transform_under_autocast_and_compiled():
    photos = torch.tensor(np.stack([photo(k, 100, 100) for k in range(8)])).permute(0, 3, 1, 2)
    channels = ContourChannels()(photos.cuda())
    assert agreement(channels[:, 0].cpu() > 0, ContourChannels()(photos)[:, 0] > 0) >= 0.999
    with torch.autocast("cuda"):
        assert torch.equal(
            torch.compile(ContourChannels(), fullgraph=True)(photos.cuda()), channels
        )
    graphed = torch.compile(ContourChannels(), mode="reduce-overhead")
    for _ in range(3):  # warming up, recording and replaying
        assert torch.equal(graphed(photos.cuda()), channels)
    assert torch.equal(Crop(50)(channels), channels[..., 25:75, 25:75])


@pytest.mark.parametrize("from_store", [False, True])
def test_training(tmp_path, from_store):
    pytest.importorskip("timm")
    data = stripes(tmp_path / "photos", 40)
    if from_store:
        run("preprocess", data, data := tmp_path / "store", "--size", 40, "--photos")
    options = (
        "--model",
        "test_resnet",
        "--weights",
        "random",
        "--size",
        40,
        "--crop",
        32,
        "--photos",
    )
    options += ("--batch-size", 8, "--lr", 0.02, "--epochs", 6, "--workers", 1)
    output = run("train", data, "--val", data, "-o", tmp_path / "run", *options)
    assert "with cuda:0" in output and "top-1 100.00%" in output
