"""The experiments' defaults. docs/experiments.md says how they were chosen."""

from typing import Any

from mat_gpu.settings import Settings
from mat_gpu.training.options import Look, Training

HEAD_EPOCHS = 50
#: Photos are drawn and scored at this size, unless one is given. Drawings keep their own.
PHOTO_SIZE: dict[str, Any] = {"size": 256, "aspect": "stretch"}


def default_look(training: Training, settings: Settings) -> Look:
    if training.regime == "head":
        return Look(input_size=training.crop, line_width=0.5, curve="raw")
    # Random crops need a margin. Images that have just that are taken as they are, as by `train`.
    side = round(training.crop * 256 / 224)
    return Look() if settings.size == side else Look(input_size=side, line_width=0.5)
