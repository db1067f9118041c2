"""What every `describe_*` function returns."""

import collections
import dataclasses
from typing import Any

import numpy as np

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Description:
    """The models that were selected, and the length of the data's code under them."""

    models: tuple[Any, ...]
    #: For each sample, the index of its model, or -1 if it is unexplained or missing.
    labels: np.ndarray
    #: The whole code: models, residuals and unexplained samples.
    bits: float
    #: The code with no models at all.
    raw_bits: float
    #: For each model: its share of `bits`, and the RMS distance of its samples.
    model_bits: np.ndarray
    rms: np.ndarray
    precision: float
    #: The estimated deviation of the noise, where there is an estimate.
    noise: float | None = None
    #: Range images: noise, precision and `rms` hold at `reference_distance` from the sensor, and
    #: grow as this power of the distance.
    noise_growth: float | None = None
    reference_distance: float | None = None
    #: Height maps: the pixel at (row, column) lies at x = column * spacing, y = row * spacing.
    spacing: float | None = None
    #: False if the budget ran out before every candidate was grown.
    complete: bool = True

    def counts(self) -> dict[str, int]:
        """The number of models of each type."""
        return dict(sorted(collections.Counter(model.name for model in self.models).items()))

    def sizes(self) -> np.ndarray:
        """The number of samples that each model explains."""
        return np.bincount(self.labels[self.labels >= 0], minlength=len(self.models))

    def summary(self) -> str:
        """Such as "3 plane, 1 superquadric"."""
        return ", ".join(f"{count} {name}" for name, count in self.counts().items()) or "no models"

    def account(self) -> str:
        """The summary, the bits and the precision."""
        bits = f"{self.bits:,.0f} of {self.raw_bits:,.0f} bits"
        return f"{self.summary()}; {bits} at precision {self.precision:.3g}"

    def __repr__(self) -> str:
        return f"<Description: {self.account()}>"

    def to_dict(self) -> dict[str, Any]:
        """Everything but the labels, ready for JSON."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        scalars = {k: v for k, v in values.items() if isinstance(v, bool | float | int)}
        each = zip(self.models, self.sizes(), self.model_bits, self.rms, strict=True)
        models = [
            model.to_dict() | {"samples": int(size), "bits": float(bits), "rms": float(rms)}
            for model, size, bits, rms in each
        ]
        return {"format_version": FORMAT_VERSION, **scalars, "models": models}


def empty_description(shape: tuple[int, ...], precision: float | None) -> Description:
    """For data without a single reading."""
    labels = np.full(shape, -1, np.int32)
    return Description((), labels, 0.0, 0.0, np.empty(0), np.empty(0), precision or 1.0)
