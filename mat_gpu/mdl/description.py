"""What every `describe_*` function returns."""

import dataclasses
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True, eq=False)
class Description:
    """The models that were selected, and the length of the data's code under them."""

    models: tuple[Any, ...]
    #: For each sample, the index of its model, or -1 if it is unexplained.
    labels: np.ndarray
    bits: float
    precision: float
