import os
import pickle

import numpy as np
import pytest

import mat_gpu as mg
from tests.datasets import class_folders, encoded, photo, run, write

torch = pytest.importorskip("torch")
from torch.utils.data import DataLoader, DistributedSampler  # noqa: E402

from mat_gpu.cropping import crop_images  # noqa: E402
from mat_gpu.datasets import ContourDataset, ContourLoader  # noqa: E402


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = class_folders(tmp_path_factory.mktemp("set"), 7)
    run("preprocess", root, root / "store", "--size", 48, "--shard-size", 3, "--device", "cpu")
    return root / "store"


def everything(loader):
    images, labels = zip(*loader, strict=True)
    return torch.cat(images), torch.cat(labels)


def test_any_channels_at_read_time(store):
    names = ("taper", "contour", "parallelism", "taper")
    dataset = ContourDataset(store, names, transform=torch.neg, target_transform=str)
    assert (dataset.classes, dataset.targets) == (["a", "b", "c"], [0, 0, 0, 1, 1, 2, 2])
    for k, (image, label) in enumerate(dataset):
        ink = mg.line_drawing(mg.read_image(store.parent / dataset.store.path(k)))
        assert np.abs(image.numpy() + mg.contour_scores(ink).channels(*names)).max() <= 1 / 255
        assert image.dtype == torch.float32 and label == str(dataset.targets[k])
    with pytest.raises(ValueError, match="needs the photos"):
        ContourDataset(store, ["intensity"])


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers(store, context):
    dataset = ContourDataset(store)
    expected = everything(DataLoader(dataset, 2))
    loader = DataLoader(
        dataset, 2, num_workers=2 if context == "fork" else 1, multiprocessing_context=context
    )
    torch.testing.assert_close(everything(loader), expected, rtol=0, atol=0)
    assert len(pickle.dumps(dataset)) < 1000


def test_ranks_take_equal_steps_and_cover_the_store(store):
    dataset, parts = ContourDataset(store), []
    for rank in range(2):
        sampler = DistributedSampler(dataset, 2, rank)
        parts.append(everything(ContourLoader(dataset, 2, sampler=sampler, num_workers=2))[0])
    assert len(parts[0]) == len(parts[1]) and len(torch.cat(parts).unique(dim=0)) == 7


@pytest.mark.parametrize("augment", [False, True])
def test_the_sparse_path_crops_as_the_dense_one_does(store, augment):
    dataset = ContourDataset(store)
    dense, labels = everything(DataLoader(dataset, 7))
    unrelated = torch.Generator()  # so that the loader takes nothing from the global one
    torch.manual_seed(0)
    found = everything(ContourLoader(dataset, 7, crop=33, augment=augment, generator=unrelated))
    torch.manual_seed(0)
    torch.testing.assert_close(found, (crop_images(dense, 33, augment), labels), rtol=0, atol=0)
    assert torch.equal(found[0], dense[..., 8:41, 8:41]) != augment


def test_a_subset(store):
    part = torch.utils.data.Subset(
        torch.utils.data.Subset(ContourDataset(store), [6, 3, 0]), [1, 0]
    )
    torch.testing.assert_close(everything(ContourLoader(part, 2)), everything(DataLoader(part, 2)))


def test_images_of_several_shapes_need_a_crop(tmp_path):
    write(
        tmp_path / "set",
        {"a.png": encoded(photo(0, 40, 90), "png"), "b.png": encoded(photo(1, 60, 40), "png")},
    )
    run(
        "preprocess",
        tmp_path / "set",
        tmp_path / "store",
        "--size",
        40,
        "--aspect",
        "keep",
        "--photos",
    )
    dataset = ContourDataset(tmp_path / "store")
    images = everything(ContourLoader(dataset, 2, crop=40))[0]
    assert torch.equal(images[0], dataset[0][0][..., 25:65]) and torch.equal(
        images[1], dataset[1][0][:, 10:50]
    )
    for crop, cause in ((None, "needs crop"), (41, "does not fit")):
        with pytest.raises(ValueError, match=cause):
            everything(ContourLoader(dataset, 2, crop=crop))


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts open files in /proc")  # noqa: PTH112
def test_reading_leaves_no_file_open(store):
    dataset = ContourDataset(store)
    dataset[0]
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    list(dataset)
    assert len(os.listdir("/proc/self/fd")) <= before  # noqa: PTH208
