"""What a model type provides."""

import dataclasses
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np


class Model(ABC):
    """Something that a description is made of. Subclasses are frozen dataclasses."""

    name: ClassVar[str]

    def to_dict(self) -> dict[str, Any]:
        """The type's name and the fields, ready for JSON."""
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        values = {field.name: np.asarray(getattr(self, field.name)).tolist() for field in fields}
        return {"type": self.name} | values


class Shape(Model):
    """A model that is fitted to points: (x, y, z) in a range image, (index, value) in a signal.

    A subclass with these four members can be named in `models=`, and competes with the others.
    """

    #: How many numbers it takes to store one, at 16 bits each.
    parameters: ClassVar[int]

    @classmethod
    @abstractmethod
    def fit(cls, points: np.ndarray) -> Self | None:
        """The least-squares model of an (n, 3) or (n, 2) array, or None if there is none."""

    @abstractmethod
    def distance(self, points: np.ndarray) -> np.ndarray:
        """How far each point is from the model; the sign is ignored."""
