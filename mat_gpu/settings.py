"""Everything that a result depends on, besides its image."""

import dataclasses
import functools
import math
import os
from numbers import Integral, Real
from typing import Any, Literal, get_args

from mat_gpu.limits import MAX_SIDE, check_size
from mat_kernels.edges.resize import Window

Aspect = Literal["keep", "crop", "stretch"]
Method = Literal["logical_linear", "canny", "structured_forest"]
Feature = Literal["edges", "bright_lines", "dark_lines"]
InkSide = Literal["auto", "dark", "light"]

_CHOICES = {"aspect": Aspect, "method": Method, "feature": Feature, "ink": InkSide}
_RANGES: dict[str, tuple[type, float, float]] = {
    "size": (int, 1, MAX_SIDE),
    "low": (float, 0, 1),
    "high": (float, 0, 1),
    "sigma": (float, 0.1, 100),
    "min_pixels": (int, 1, MAX_SIDE**2),
    "ink_level": (float, 0.01, 0.99),
    "window": (int, 1, 1000),
    "threshold": (float, 0.05, 1),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """How images become ink, and ink becomes scores. It is saved beside every result."""

    #: The shorter side after resizing; None keeps the image's own size. Photos turn grey (BT.601)
    #: and then pass an antialiased bilinear filter; drawings keep every pixel that receives ink.
    size: int | None = None
    #: With `size`: keep the shape, crop the central square, or stretch to a square.
    aspect: Aspect = "keep"

    #: Photos: the detector, and what it looks for.
    method: Method = "logical_linear"
    feature: Feature = "edges"
    #: Photos: Canny's smoothing, in pixels; the file of a trained structured forest.
    sigma: float = 2.0
    edge_model: str | None = None
    #: Photos: ink needs a response above `low`, in a piece of `min_pixels` that reaches `high`.
    low: float = 0.012
    high: float = 0.03
    min_pixels: int = 10
    #: Photos: multiply a flat photo by up to 4 first.
    raise_contrast: bool = True

    #: Drawings: whether the ink is darker or lighter than the paper.
    ink: InkSide = "auto"
    #: Drawings: ink has more than this share of a typical stroke's contrast.
    ink_level: float = 0.35
    #: Drawings: turn regions far wider than the strokes into their outlines.
    outline_solids: bool = True

    #: Scores: K, the axis points on either side of a window's centre.
    window: int = 5
    #: Scores: the flux that a medial point exceeds.
    threshold: float = 0.25

    def __post_init__(self) -> None:
        for name, literal in _CHOICES.items():
            check_choice(name, getattr(self, name), get_args(literal))
        for name, (kind, least, most) in _RANGES.items():
            value = getattr(self, name)
            if name == "size" and value is None:
                continue
            is_number = isinstance(value, Integral if kind is int else Real)
            if not (is_number and least <= value <= most):
                noun = "a whole number" if kind is int else "a number"
                raise ValueError(f"{name} must be {noun} from {least} to {most}, not {value!r}")
            object.__setattr__(self, name, kind(value))  # NumPy scalars would not save as JSON
        if self.edge_model is not None:
            object.__setattr__(self, "edge_model", os.path.abspath(self.edge_model))  # noqa: PTH100
        if self.method != "logical_linear" and self.feature != "edges":
            raise ValueError(f"{self.method} finds only edges; {self.feature} need logical_linear")
        for name in ("raise_contrast", "outline_solids"):
            object.__setattr__(self, name, bool(getattr(self, name)))

    def replace(self, **changes: Any) -> "Settings":
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes) if changes else self

    def changes(self) -> str:
        """The fields that differ from the defaults, such as "size=256 window=7"."""
        fields = dataclasses.asdict(self).items()
        return " ".join(f"{name}={v}" for name, v in fields if v != getattr(DEFAULTS, name))

    def differences(self, new: "Settings") -> list[str]:
        """Such as "size was 256 and is now 128", for each field that differs."""
        pairs = ((name, old, getattr(new, name)) for name, old in dataclasses.asdict(self).items())
        return [f"{name} was {old} and is now {now}" for name, old, now in pairs if old != now]

    def resizing(self, height: int, width: int) -> tuple[tuple[int, int], Window, Window]:
        """The size that an image gets, and the rows and columns of it that are used."""
        return _resizing(self.size, self.aspect, height, width)


@functools.lru_cache(maxsize=4096)
def _resizing(
    size: int | None, aspect: Aspect, height: int, width: int
) -> tuple[tuple[int, int], Window, Window]:
    shorter = min(height, width)
    down, across = Window(0, height, height), Window(0, width, width)
    if size is None:
        return (height, width), down, across
    target = size, size
    if aspect == "keep":
        scale = size / shorter
        target = math.floor(height * scale + 0.5), math.floor(width * scale + 0.5)
    elif aspect == "crop":
        down, across = (Window((side - shorter) // 2, shorter, side) for side in (height, width))
    check_size(*target, "the resized image")
    return target, down, across


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


DEFAULTS = Settings()
#: For training, where images share a batch and scores must share a scale.
STORE_DEFAULTS = Settings(size=256, aspect="crop")
