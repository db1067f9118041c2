"""The superquadric as a model."""

import dataclasses
import math
from typing import Any, ClassVar, Self

import numpy as np

from mat_gpu.mdl.checks import real_array
from mat_gpu.mdl.model import Model
from mat_kernels.mdl import solid as kernel
from mat_kernels.mdl.code import PARAMETER_BITS


def _signed_power(values: np.ndarray, power: float) -> np.ndarray:
    return np.sign(values) * np.abs(values) ** power


def _spatial(points: Any) -> np.ndarray:
    points = real_array("points", points)
    if points.shape[-1:] != (3,):
        raise ValueError(f"points must have shape (..., 3), not {points.shape}")
    return points


def measure(solid: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """Signed distances of (6, n) rays' points, and the normals' components along the rays."""
    out = np.empty((2, rays.shape[1]), np.float32)
    kernel.measure(solid, np.ascontiguousarray(rays), out)
    return out


@dataclasses.dataclass(frozen=True, eq=False)
class Superquadric(Model):
    """A solid between box, cylinder and ellipsoid (eq. 23 of the paper).

    Different parameters can give one solid, so compare two by `iou`.
    """

    name: ClassVar[str] = "superquadric"
    #: Along its own x, y and z.
    half_axes: np.ndarray
    #: Along z, and around it: near 0 is square, 1 round, 2 a diamond.
    exponents: np.ndarray = (1.0, 1.0)  # type: ignore[assignment]
    centre: np.ndarray = (0.0, 0.0, 0.0)  # type: ignore[assignment]
    #: The columns are its own axes.
    rotation: np.ndarray = ((1.0, 0, 0), (0, 1, 0), (0, 0, 1))  # type: ignore[assignment]
    #: The cross-section is scaled by 1 + taper z / half_axes[2].
    taper: float = 0.0

    def __post_init__(self) -> None:
        shapes = {"half_axes": (3,), "exponents": (2,), "centre": (3,), "rotation": (3, 3)}
        for name, shape in shapes.items():
            values = real_array(name, getattr(self, name)).copy()
            if values.shape != shape or not np.isfinite(values).all():
                raise ValueError(f"{name} must be finite, with shape {shape}, not {values}")
            object.__setattr__(self, name, values)
        if not (min(*self.half_axes, *self.exponents) > 0 and abs(self.taper) < 1):
            raise ValueError("half_axes and exponents must be positive, and taper within -1 to 1")

    @classmethod
    def from_vector(cls, solid: np.ndarray) -> Self:
        size, shape, taper, centre, axes = np.split(solid[: kernel.LENGTH], [3, 5, 6, 9])
        return cls(size, shape, centre, axes.reshape(3, 3).T, float(taper[0]))

    def vector(self) -> np.ndarray:
        """The form that the kernels take."""
        parts = self.half_axes, self.exponents, [self.taper], self.centre, self.rotation.T.ravel()
        return np.concatenate(parts)

    @property
    def bits(self) -> float:
        """For its parameters (eqs 24 and 25)."""
        return PARAMETER_BITS * (12 if self.taper else 11)

    @property
    def volume(self) -> float:
        def beta(a: float, b: float) -> float:
            return math.gamma(a) * math.gamma(b) / math.gamma(a + b)

        e1, e2 = self.exponents
        along = beta(e1 / 2, e1 + 1) + self.taper**2 * beta(3 * e1 / 2, e1 + 1)
        return float(2 * self.half_axes.prod() * e1 * e2 * beta(e2 / 2, e2 / 2 + 1) * along)

    def _gauge(self, points: Any) -> tuple[np.ndarray, np.ndarray]:
        """F ** (exponents[0] / 2), which is 1 on the surface, and the distance from the centre."""
        own = (_spatial(points) - self.centre) @ self.rotation
        x, y, z = np.moveaxis(own / self.half_axes, -1, 0)
        p1, p2 = 2 / self.exponents
        with np.errstate(divide="ignore", invalid="ignore"):
            ring = np.logaddexp(p2 * np.log(np.abs(x)), p2 * np.log(np.abs(y))) / p2
            ring = ring - np.log(np.maximum(1 + self.taper * z, 0.02))
            gauge = np.exp(np.logaddexp(p1 * ring, p1 * np.log(np.abs(z))) / p1)
        return gauge, np.linalg.norm(own, axis=-1)

    def contains(self, points: Any) -> np.ndarray:
        return self._gauge(points)[0] <= 1

    def radial_distance(self, points: Any) -> np.ndarray:
        """From (..., 3) points to the surface, along the line through the centre."""
        gauge, radius = self._gauge(points)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(radius == 0, self.half_axes.min(), radius * np.abs(1 - 1 / gauge))

    def distance(self, points: Any) -> np.ndarray:
        """From (..., 3) points, along the normal to first order; negative inside."""
        points = _spatial(points)
        rays = np.zeros((6, points.size // 3))
        rays[:3] = points.reshape(-1, 3).T
        return measure(self.vector(), rays)[0].reshape(points.shape[:-1]).astype(np.float64)

    def iou(self, other: "Superquadric", resolution: int = 40) -> float:
        """Shared volume over joint volume, on a grid of this many cells a side."""
        small, large = sorted((self, other), key=lambda solid: solid.volume)
        ticks = (np.arange(resolution) + 0.5) / resolution * 2 - 1
        reach = small.half_axes * (1 + abs(small.taper) * np.array([1, 1, 0]))
        grid = np.stack(np.meshgrid(ticks, ticks, ticks), axis=-1).reshape(-1, 3) * reach
        grid = grid @ small.rotation.T + small.centre
        shared = small.volume * large.contains(grid[small.contains(grid)]).mean()
        return float(shared / (small.volume + large.volume - shared))

    def mesh(self, resolution: int = 24) -> tuple[np.ndarray, np.ndarray]:
        """Vertices, and triangles wound outward: a closed surface of `resolution` bands."""
        around = 2 * resolution
        latitude = np.linspace(-np.pi / 2, np.pi / 2, resolution + 1)[1:-1]
        longitude = np.arange(around) * 2 * np.pi / around
        # Rounded, as a small exponent would turn the 1e-16 of cos(pi / 2) into a half.
        (ring, z), (x, y) = (
            _signed_power(np.round([np.cos(angle), np.sin(angle)], 12), exponent)
            for angle, exponent in zip((latitude, longitude), self.exponents, strict=True)
        )
        ring = ring * (1 + self.taper * z)
        body = np.stack([np.outer(ring, x).ravel(), np.outer(ring, y).ravel(), z.repeat(around)], 1)
        vertices = np.vstack([body, (0, 0, -1), (0, 0, 1)]) * self.half_axes
        poles = np.full(around, len(body))
        index = np.vstack([poles, np.arange(len(body)).reshape(-1, around), poles + 1])
        beside = np.roll(index, -1, axis=1)
        lower = np.stack([index[1:-1], beside[1:-1], beside[2:]], axis=-1)
        upper = np.stack([index[:-2], beside[1:-1], index[1:-1]], axis=-1)
        faces = np.concatenate([lower, upper]).reshape(-1, 3)
        mirrored = np.linalg.det(self.rotation) < 0
        return vertices @ self.rotation.T + self.centre, faces[:, ::-1] if mirrored else faces
