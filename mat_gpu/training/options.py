"""The choices of a training run or an experiment. This module needs no torch."""

import dataclasses
from typing import Literal, get_args

from mat_gpu.settings import check_choice

Regime = Literal["all", "head"]
Head = Literal["linear", "two-layer"]
Curve = Literal["fixed", "raw", "rank"]
Paper = Literal["black", "white"]
VGG16 = "vgg16.tv_in1k"
#: The halves of a drawing that a network is tested on.
PARTS = ("top", "bottom", "random")


def default_batch_size(device: str, regime: Regime) -> int:
    """The paper's 256 would not fit a laptop, and gives a small set's head too few steps."""
    return 256 if device != "cpu" and regime == "all" else 32


@dataclasses.dataclass(frozen=True, kw_only=True)
class Training:
    """The defaults are the paper's for Places365."""

    #: Any name that timm knows.
    model: str = VGG16
    #: "imagenet" for the weights that go with the name, "random", or a file.
    weights: str = "imagenet"
    #: All layers, or the last two fully connected ones on cached features.
    regime: Regime = "all"
    epochs: int = 100
    #: Images in a step, over all ranks.
    batch_size: int = 256
    learning_rate: float = 0.001
    momentum: float = 0.9
    weight_decay: float = 1e-4
    #: The rate falls to a tenth after this many epochs without a better validation top-1.
    patience: int = 10
    crop: int = 224
    mixed_precision: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("regime", self.regime, get_args(Regime))
        for name in ("epochs", "batch_size", "learning_rate", "patience", "crop"):
            if not getattr(self, name) > 0:
                raise ValueError(f"{name} must be above 0, not {getattr(self, name)}")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Look:
    """How an experiment draws channels for the network. The defaults change nothing."""

    #: The side of the square that the whole image is squeezed into.
    input_size: int | None = None
    #: In the network's pixels. A line is never thinner than one pixel of the drawing.
    line_width: float = 0
    paper: Paper = "black"
    #: Scores pass their fixed curves, stay raw, or become ranks within the image.
    curve: Curve = "fixed"
    #: The deviation of a Gaussian mean of scores along each contour, in the drawing's pixels.
    smoothing: float = 0

    def __post_init__(self) -> None:
        check_choice("paper", self.paper, get_args(Paper))
        check_choice("curve", self.curve, get_args(Curve))
        if not (0 <= self.line_width <= 50 and 0 <= self.smoothing <= 1000):
            raise ValueError("line_width must be from 0 to 50, and smoothing from 0 to 1000")
        if self.input_size is not None and not 32 <= self.input_size <= 4096:
            raise ValueError(f"input_size must be from 32 to 4096, not {self.input_size}")
