import pytest
import timm
import torch
from timm.models.vgg import VGG, ConvMlp
from torch import nn

from mat_gpu.training.networks import make_network

IMAGES = torch.rand(2, 3, 224, 224, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def narrow_vgg(monkeypatch):
    """timm's own class, with two convolutions and a thousandth of the weights."""
    create = timm.create_model

    def create_small(name, pretrained, **options):
        if not name.startswith("vgg"):
            return create(name, pretrained, **options)
        model = VGG([4, "M", "M", "M", 8, "M", "M"], **options)
        model.pre_logits = ConvMlp(8, 16, 7, drop_rate=0.5, act_layer=nn.ReLU, conv_layer=nn.Conv2d)
        model.head.fc = nn.Linear(16, options["num_classes"])
        model.pretrained_cfg = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
        return model

    monkeypatch.setattr(timm, "create_model", create_small)


@pytest.mark.parametrize("name", ["vgg16", "test_resnet", "test_convnext"])
@pytest.mark.parametrize("side", [224, 64])
def test_the_head_on_the_features_is_the_network(name, side):
    network, images = make_network(name, 5, "random").eval(), IMAGES[..., :side, :side]
    torch.testing.assert_close(network.head()(network.features(images)), network(images))
    assert len(list(network.head().parameters())) == (4 if name == "vgg16" else 2)


@pytest.mark.parametrize("style", ["torchvision", "caffe"])
def test_weights_from_a_file_with_other_classes(tmp_path, style):
    layers = [nn.Conv2d(3, 4, 3, padding=1), nn.Conv2d(4, 8, 3, padding=1), nn.Linear(8 * 49, 16)]
    layers += [nn.Linear(16, 16), nn.Linear(16, 1365)]
    names = [
        "features.module.0",
        "features.module.5",
        "classifier.0",
        "classifier.3",
        "classifier.6",
    ]
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    expected = (IMAGES - mean) / std
    if style == "caffe":
        names = ["conv1_1", "conv2_1", "fc6", "fc7", "fc8a"]
        expected = 255 * IMAGES.flip(1) - torch.tensor([103.939, 116.779, 123.68])[:, None, None]
    state = {
        f"{n}.{k}": v
        for n, layer in zip(names, layers, strict=True)
        for k, v in layer.state_dict().items()
    }
    torch.save({"state_dict": state}, tmp_path / "w.pth")
    for layer, pool in zip(layers, (8, 4), strict=False):
        expected = nn.functional.max_pool2d(layer(expected).relu(), pool)
    network = make_network("vgg16", 6, str(tmp_path / "w.pth"))
    torch.testing.assert_close(
        network.features(IMAGES), layers[2](expected.flatten(1)).relu(), rtol=1e-4, atol=1e-3
    )
    with pytest.raises(ValueError, match="does not fit"):
        make_network("test_resnet", 6, str(tmp_path / "w.pth"))


def test_unknown_names():
    for name, weights in (
        ("vgg61", "random"),
        ("hf-hub:timm/vgg16", "random"),
        ("vgg16", "none.pt"),
    ):
        with pytest.raises(ValueError, match=r"no model named|or a file"):
            make_network(name, 2, weights)
