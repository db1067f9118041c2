"""A timm model with the normalisation of its weights, and its division into body and head."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from mat_gpu.checkpoints import load_tensors

#: The names of VGG's fully connected layers in torchvision and in Caffe, and in timm.
_VGG_NAMES = {
    **dict.fromkeys(("classifier.0", "fc6"), "pre_logits.fc1"),
    **dict.fromkeys(("classifier.3", "fc7"), "pre_logits.fc2"),
}
#: Caffe's VGG takes BGR from 0 to 255, less ImageNet's mean colour.
_CAFFE_MEAN, _CAFFE_STD = (123.68 / 255, 116.779 / 255, 103.939 / 255), (1 / 255,) * 3


class Network(nn.Module):
    """Channels in [0, 1] to logits."""

    def __init__(self, model: nn.Module, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.model, self.mean, self.std = model, tuple(mean), tuple(std)
        self.is_vgg = isinstance(model, timm.models.VGG)
        gain = 1 / torch.tensor(std)[:, None, None]
        self.register_buffer("gain", gain, persistent=False)
        self.register_buffer("offset", -gain * torch.tensor(mean)[:, None, None], persistent=False)

    def _normalised(self, images: torch.Tensor) -> torch.Tensor:
        images = images.contiguous(memory_format=torch.channels_last)
        return torch.addcmul(self.offset, images, self.gain)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.model(self._normalised(images))

    def check_input(self, side: int, as_head: bool = False) -> None:
        if as_head and self.is_vgg and side >= 256:  # the whole model then averages after its head
            raise ValueError(f"VGG's head can be trained on crops up to 255, not {side}")
        try:
            with torch.no_grad():
                self.eval()(self.gain.new_zeros((1, 3, side, side)))
        except (AssertionError, RuntimeError) as error:
            raise ValueError(f"the model cannot take images of {side} x {side}: {error}") from None

    def features(self, images: torch.Tensor) -> torch.Tensor:
        """What `head` takes: for VGG, the output of the first fully connected layer."""
        maps = self.model.forward_features(self._normalised(images))
        if not self.is_vgg:
            return self.model.forward_head(maps, pre_logits=True)
        size = [max(side, 7) for side in maps.shape[-2:]]  # as timm's VGG does for small images
        maps = nn.functional.adaptive_avg_pool2d(maps, size)
        return self.model.pre_logits.fc1(maps).relu().mean((2, 3))

    def head(self) -> nn.Module:
        """VGG's last two layers, or another model's last one. They are shared with the model."""
        if not self.is_vgg:
            return nn.Sequential(self.model.get_classifier(), nn.Flatten())
        layers = self.model.pre_logits
        return nn.Sequential(
            layers.drop, _AsLinear(layers.fc2), nn.ReLU(), self.model.head.drop, self.model.head.fc
        )


class _AsLinear(nn.Module):
    """A 1 x 1 convolution on vectors, for which a matrix product is much faster."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = convolution

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        weight, bias = self.convolution.weight, self.convolution.bias
        return nn.functional.linear(features, weight.flatten(1), bias)


def make_network(name: str, classes: int, weights: str) -> Network:
    """`weights` is "imagenet", "random" or a file. The last layer is always new."""
    if not timm.is_model(name):  # names of hubs and folders could bring any configuration
        raise ValueError(f"timm has no model named {name!r}; see timm.list_models()")
    if weights not in ("imagenet", "random") and not Path(weights).is_file():
        raise ValueError(f'weights must be "imagenet", "random" or a file, not {weights!r}')
    dropout = {"drop_rate": 0.5} if name.startswith("vgg") else {}  # as VGG was published
    try:
        model = timm.create_model(name, weights == "imagenet", num_classes=classes, **dropout)
    except Exception as error:  # the hub's client and timm raise many kinds
        raise ValueError(f"{name} could not be loaded ({error}); --weights takes a file") from error
    mean, std = model.pretrained_cfg["mean"], model.pretrained_cfg["std"]
    if weights not in ("imagenet", "random"):
        mean, std = _load_weights(model, weights) or (mean, std)
    return Network(model, mean, std).to(memory_format=torch.channels_last)


def _read_weights(path: str) -> tuple[dict[str, torch.Tensor], Any]:
    try:
        content = load_file(path) if path.endswith(".safetensors") else load_tensors(path)
    except SafetensorError as error:
        raise ValueError(f"{path} is not a whole safetensors file: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} holds no state_dict")
    state: Any = content.get("state_dict", content.get("model", content))
    tensors = {re.sub(r"^module\.|(?<=\.)module\.", "", key): value for key, value in state.items()}
    return tensors, content.get("card")


def _load_weights(model: nn.Module, path: str) -> tuple[Sequence[float], Sequence[float]] | None:
    """Load all but the last layer, and give the weights' own normalisation if they have one."""
    tensors, card = _read_weights(path)
    is_caffe = "conv1_1.weight" in tensors
    names = dict(_VGG_NAMES) if isinstance(model, timm.models.VGG) else {}
    if is_caffe and names:
        tensors["conv1_1.weight"] = tensors["conv1_1.weight"].flip(1)
        theirs = sorted({key.split(".")[0] for key in tensors if key.startswith("conv")})
        ours = [f"features.{k}" for k, m in enumerate(model.features) if isinstance(m, nn.Conv2d)]
        names |= dict(zip(theirs, ours, strict=False))
    for key in list(tensors):
        layer, _, kind = key.rpartition(".")
        if layer in names:
            tensors[f"{names[layer]}.{kind}"] = tensors.pop(key)
    last = {id(parameter) for parameter in model.get_classifier().parameters()}
    with torch.no_grad():
        for key, target in model.state_dict(keep_vars=True).items():
            if id(target) in last or key.endswith("num_batches_tracked"):
                continue
            if key not in tensors or tensors[key].numel() != target.numel():
                raise ValueError(f"{path} does not fit this model: it has no {key} of that size")
            target.copy_(tensors[key].reshape(target.shape))
    if card is not None:
        return card["mean"], card["std"]
    return (_CAFFE_MEAN, _CAFFE_STD) if is_caffe else None
