"""Constant, planar and biquadric patches (eqs 17 to 19 of the paper)."""

import dataclasses
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from mat_gpu.mdl.checks import point_list, real_array
from mat_gpu.mdl.model import Shape
from mat_gpu.mdl.scene import fit_windows
from mat_kernels.mdl import patch as kernel
from mat_kernels.mdl.patch import AXES, NORMAL, TERMS


class Patch(Shape):
    """A surface that the kernels can grow."""

    kind: ClassVar[int]

    @classmethod
    @abstractmethod
    def from_vector(cls, patch: np.ndarray) -> Self: ...

    @abstractmethod
    def vector(self) -> np.ndarray:
        """The form that the kernels take."""

    @classmethod
    def fit(cls, points: Any) -> Self | None:
        points = point_list(points, 3)
        cloud = np.column_stack([points, np.ones(len(points))])[np.isfinite(points).all(axis=1)]
        if len(cloud) < cls.parameters:
            return None
        return cls.from_vector(fit_windows(cloud, np.zeros(1), np.arange(len(cloud)), cls.kind)[1])

    def squares(self, cloud: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """The weighted, squared distances of some rows of a cloud."""
        out, curved = np.empty(len(pixels), np.float32), self.kind >= kernel.BIQUADRIC
        kernel.squared_distances(
            self.vector(), curved, cloud, pixels.astype(np.int32, copy=False), out
        )
        return out


@dataclasses.dataclass(frozen=True, eq=False)
class Plane(Patch):
    """A flat patch of a range image: the points p with normal . (p - centre) = 0.

    A recovered normal faces the sensor.
    """

    name: ClassVar[str] = "plane"
    parameters: ClassVar[int] = 3
    kind: ClassVar[int] = kernel.PLANE
    centre: np.ndarray
    normal: np.ndarray

    @classmethod
    def from_vector(cls, patch: np.ndarray) -> Self:
        return cls(patch[:AXES].copy(), patch[NORMAL:TERMS].copy())

    def vector(self) -> np.ndarray:
        patch = np.zeros(kernel.LENGTH)
        patch[:AXES], patch[NORMAL:TERMS] = self.centre, self.normal
        return patch

    def distance(self, points: Any) -> np.ndarray:
        """Of (..., 3) points; positive on the normal's side."""
        return (real_array("points", points) - self.centre) @ self.normal


@dataclasses.dataclass(frozen=True, eq=False)
class ConstantPatch(Patch):
    """A level patch of a range image: the points whose z is `level`."""

    name: ClassVar[str] = "constant"
    parameters: ClassVar[int] = 1
    kind: ClassVar[int] = kernel.CONSTANT
    level: float

    @classmethod
    def from_vector(cls, patch: np.ndarray) -> Self:
        return cls(float(patch[2]))

    def vector(self) -> np.ndarray:
        return Plane(np.array([0, 0, self.level]), np.array([0, 0, 1])).vector()

    def distance(self, points: Any) -> np.ndarray:
        return real_array("points", points)[..., 2] - self.level


@dataclasses.dataclass(frozen=True, eq=False)
class Biquadric(Patch):
    """A curved patch of a range image: a quadratic height over a plane of its own.

    w = coefficients . (1, u, v, uu, uv, vv), where (u, v, w) = (p - origin) @ rotation.
    On a height map the rotation is the identity.
    """

    name: ClassVar[str] = "biquadric"
    parameters: ClassVar[int] = 6
    kind: ClassVar[int] = kernel.BIQUADRIC
    origin: np.ndarray
    rotation: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def from_vector(cls, patch: np.ndarray) -> Self:
        patch = patch.copy()
        return cls(patch[:AXES], patch[AXES:TERMS].reshape(3, 3).T, patch[TERMS:])

    def vector(self) -> np.ndarray:
        return np.concatenate([self.origin, self.rotation.T.ravel(), self.coefficients])

    def distance(self, points: Any) -> np.ndarray:
        """Of (..., 3) points, along the normal to first order; never negative."""
        points = real_array("points", points)
        flat = point_list(points.reshape(-1, points.shape[-1]), 3)
        cloud = np.column_stack([flat, np.ones(len(flat))])
        return np.sqrt(self.squares(cloud, np.arange(len(flat)))).reshape(points.shape[:-1])
