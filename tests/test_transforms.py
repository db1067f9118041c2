import io
import pickle

import numpy as np
import pytest
from PIL import Image

import mat_gpu as mg
from tests.datasets import class_folders, encoded, photo, run, write

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
from torchvision import tv_tensors  # noqa: E402
from torchvision.transforms import v2  # noqa: E402

from mat_gpu import transforms  # noqa: E402
from mat_gpu.datasets import ContourDataset  # noqa: E402
from mat_gpu.transforms import ContourChannels, ContourSplit, Crop, LineDrawing  # noqa: E402

PHOTO = photo(1, 50, 70)
TENSOR = torch.tensor(PHOTO).permute(2, 0, 1)


@pytest.fixture(scope="module")
def scores():
    return mg.contour_scores(mg.line_drawing(TENSOR))


def same(a, b):
    return a.dtype == torch.float32 and a.shape == b.shape and torch.equal(a, b.float())


def test_every_kind_of_image(scores):
    transform, expected = pickle.loads(pickle.dumps(ContourChannels())), scores.channels()
    for image in (Image.fromarray(PHOTO), PHOTO, TENSOR, TENSOR / 255, tv_tensors.Image(TENSOR)):
        assert same(transform(image), expected)
    video = transform(tv_tensors.Video(TENSOR.expand(2, 3, -1, -1, -1)))
    assert isinstance(video, tv_tensors.Video) and same(video, expected.expand(2, 3, -1, -1, -1))
    assert transform(TENSOR[0]).shape == transform(Image.fromarray(PHOTO).convert("P")).shape
    assert transform(TENSOR[None][:0]).shape == (0, 3, 50, 70)
    with pytest.raises(ValueError, match="normalise only afterwards"):
        transform(TENSOR / 50 - 2)
    with pytest.raises(TypeError, match="no image"):
        transform("photo.jpg")


def test_the_drawing_and_its_halves(scores):
    assert same(LineDrawing()(TENSOR), scores.ink.expand(3, -1, -1))
    for part, half in zip(("top", "bottom"), scores.split("taper", 0.3), strict=True):
        assert same(ContourSplit("taper", part, 0.3, copies=1)(TENSOR), half[None])
    picture = Image.fromarray(~scores.ink.numpy())
    assert same(ContourChannels(drawings=True)(picture), scores.channels())


def test_only_the_image_changes(scores):
    others = {
        "label": torch.tensor([1, 2]),
        "mask": tv_tensors.Mask(torch.ones(1, 50, 70)),
        "boxes": tv_tensors.BoundingBoxes([[1, 2, 9, 9]], format="XYXY", canvas_size=(50, 70)),
        "plain boxes": torch.ones(3, 4),
    }
    for image in (TENSOR, tv_tensors.Image(TENSOR)):
        sample = ContourChannels()(others | {"image": image})
        assert same(sample["image"], scores.channels())
        assert all(sample[name] is value for name, value in others.items())


def test_image_folder_with_workers_gives_the_stores_channels(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    root = write(
        class_folders(tmp_path / "set", 4), {"c/x.jpg": encoded(photo(9, 50, 90), exif=turned)}
    )
    run("preprocess", root, tmp_path / "store", "--size", 40, "--window", 3, "--device", "cpu")
    transform = ContourChannels.from_store(tmp_path / "store", channels=("mirror", "taper"))
    stored = ContourDataset(tmp_path / "store", ("mirror", "taper"))
    folder = torchvision.datasets.ImageFolder(root, transform)
    folder[0]
    batches = list(
        torch.utils.data.DataLoader(folder, num_workers=2, multiprocessing_context="fork")
    )
    for (images, labels), (image, label) in zip(batches, stored, strict=True):
        assert (images[0] - image).abs().max() <= 1 / 255 and labels[0] == label


def test_torchvisions_places365(tmp_path, monkeypatch):
    write(tmp_path, {"val_256/Places365_val_00000001.jpg": encoded(photo(0, 256, 256))})
    write(
        tmp_path,
        {
            "categories_places365.txt": "/a/airfield 0",
            "places365_val.txt": "Places365_val_00000001.jpg 0",
        },
    )
    monkeypatch.setattr(torchvision.datasets.places365, "check_integrity", lambda *a, **k: True)
    image, label = torchvision.datasets.Places365(
        tmp_path, "val", True, transform=transforms.eval_preset()
    )[0]
    assert image.shape == (3, 224, 224) and image.any() and label == 0


def test_under_autocast_and_inside_a_compiled_model(scores):
    batch, expected = TENSOR.expand(2, -1, -1, -1), scores.channels().expand(2, -1, -1, -1)
    with torch.autocast("cpu", torch.bfloat16):
        assert same(ContourChannels()(batch), expected)
    layer = torch.nn.Conv2d(3, 2, 3)
    model = torch.compile(
        torch.nn.Sequential(ContourChannels(), layer), fullgraph=True, backend="aot_eager"
    )
    torch.testing.assert_close(model(batch), layer(expected))
    model((batch / 255).requires_grad_()).sum().backward()
    assert layer.weight.grad.any()
    resizing = torch.compile(ContourChannels(size=20), fullgraph=True, backend="aot_eager")
    assert resizing(batch).shape == (2, 3, 20, 28) and resizing(batch[..., :50]).shape == (
        2,
        3,
        20,
        20,
    )


def test_presets_crop_the_scores_of_one_scale():
    image = Image.open(io.BytesIO(encoded(photo(0, 300, 400))))
    whole = ContourChannels(size=256, aspect="crop")(image)
    assert same(transforms.eval_preset()(image), v2.CenterCrop(224)(whole))
    crop = transforms.train_preset()(image)
    assert crop.shape == (3, 224, 224) and np.isin(crop, whole).all()


def test_each_image_of_a_batch_gets_its_own_crop_and_flip():
    torch.manual_seed(0)
    ramp = torch.arange(30.0).reshape(1, 5, 6)
    expected = {
        tuple(ramp[0, y : y + 4, x : x + 4].flip([1] * f).flatten().tolist())
        for y in range(2)
        for x in range(3)
        for f in range(2)
    }
    crop = Crop(4, augment=True)
    for crops in (crop(ramp.expand(200, 1, 5, 6)), [crop(ramp) for _ in range(200)]):
        assert {tuple(c.flatten().tolist()) for c in crops} == expected
