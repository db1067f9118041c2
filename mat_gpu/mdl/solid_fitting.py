"""Fitting one superquadric to points: many starts, few of which are followed to the end."""

import dataclasses
import functools
from typing import Any

import numpy as np

from mat_gpu.mdl.checks import point_list, positive
from mat_gpu.mdl.description import Description, empty_description
from mat_gpu.mdl.scene import scattered
from mat_gpu.mdl.selection import raw_sample_bits
from mat_gpu.mdl.superquadric import Superquadric
from mat_kernels.mdl import solid_fit as kernel
from mat_kernels.mdl.code import FREE_RATIO, residual_bits
from mat_kernels.mdl.solid import AXES, CENTRE, LENGTH, SHAPE, TAPER
from mat_kernels.mdl.solid_fit import COST, FIT_LENGTH, SIGMA

LEAST_POINTS = 12
#: Points and steps for every start, then for the best few and their variants.
_GLANCE, _LOOK = (128, 14), (384, 25)
_KEPT = 6
#: See `kernel.Options`.
_CLUTTER, _SHRINK = 0.3, 0.06
#: A real object's slight bulge can buy a far larger solid. One that is this many times as long as
#: its points is fitted again, with a higher charge on volume.
_OVERHANG, _FIRM_SHRINK = 1.15, 0.25
#: The askew frames among the starts.
_TURNS = 5
#: Starts ignore a point whose sixth neighbour is this many times as far as is usual.
_NEIGHBOURS, _LONELY = 6, 1.6


@functools.cache
def _frames() -> np.ndarray:
    """Each principal axis as z: as they are, turned by 45 degrees about each, and askew."""
    cycles = [np.roll(np.eye(3), k, axis=0) for k in range(3)]
    eighth = np.array([[1, 1, 0], [-1, 1, 0], [0, 0, 2**0.5]]) / 2**0.5
    askew = np.linalg.qr(np.random.default_rng(0).normal(size=(_TURNS, 3, 3)))[0]
    bases = [np.eye(3), *(eighth @ cycle for cycle in cycles), *askew]
    return np.array([cycle @ base * np.linalg.det(base) for base in bases for cycle in cycles])


def _crowded(points: np.ndarray) -> np.ndarray:
    """The points whose neighbours are not unusually far, as those of outliers are."""
    squares = np.einsum("ij,ij->i", points, points)
    gaps = np.sort(squares[:, None] + squares - 2 * points @ points.T)[:, _NEIGHBOURS]
    return points[gaps <= _LONELY**2 * max(np.median(gaps), 1e-3)]


def _starts(points: np.ndarray) -> np.ndarray:
    core = _crowded(points)
    principal = np.linalg.eigh(np.cov(core.T))[1].T
    frames = _frames() @ (principal * np.linalg.det(principal))
    trim = len(core) // 40
    low, high = np.sort(frames @ core.T)[..., [trim, -1 - trim]].transpose(2, 0, 1)
    fits = np.zeros((2, len(frames), FIT_LENGTH))
    fits[..., :SHAPE] = np.maximum((high - low) / 2, 0.05)
    fits[0, :, SHAPE:TAPER], fits[1, :, SHAPE:TAPER] = 1.0, 0.4
    fits[..., CENTRE:AXES] = np.einsum("ki,kij->kj", (low + high) / 2, frames)
    fits[..., AXES:LENGTH] = frames.reshape(-1, 9)
    fits[..., SIGMA] = 0.15
    return fits.reshape(-1, FIT_LENGTH)


def variants(fits: np.ndarray) -> np.ndarray:
    """Similar solids that no small step reaches: another axis as z, or a square for a diamond."""
    found = [fits]
    for shift in (1, 2):
        cycled = fits.copy()
        cycled[:, :SHAPE] = np.roll(fits[:, :SHAPE], shift, axis=1)
        cycled[:, AXES:LENGTH] = np.roll(fits[:, AXES:LENGTH], 3 * shift, axis=1)
        cycled[:, SHAPE:TAPER] = fits[:, TAPER - 1 : SHAPE - 1 : -1]
        cycled[:, TAPER] = 0
        found.append(cycled)
    dual = np.concatenate(found)
    x, y = dual[:, AXES : AXES + 3], dual[:, AXES + 3 : AXES + 6]
    dual[:, AXES : AXES + 6] = np.hstack([x + y, y - x]) / 2**0.5
    dual[:, :2] = dual[:, :2].mean(axis=1, keepdims=True) * 2 ** ((1 - dual[:, [SHAPE + 1]]) / 2)
    dual[:, SHAPE + 1] = np.maximum(2 - dual[:, SHAPE + 1], 0.1)
    every = np.concatenate([*found, dual])
    every[len(fits) :, SIGMA] = np.maximum(every[len(fits) :, SIGMA], 0.1)
    return every


def _best(fits: np.ndarray, count: int) -> np.ndarray:
    """The cheapest few; two of nearly one cost and volume are taken to be one solid."""
    fits = fits[np.argsort(fits[:, COST], kind="stable")]
    volumes = np.log(fits[:, :SHAPE]).sum(axis=1)
    repeated = (np.diff(fits[:, COST]) < 0.5) & (np.abs(np.diff(volumes)) < 0.03)
    return fits[np.r_[True, ~repeated]][:count]


class Fitter:
    """Fits in a frame where the cloud has about unit radius, so that no unit matters."""

    def __init__(
        self, points: np.ndarray, tapered: bool, noise: float = 0.0, shrink: float = _SHRINK
    ) -> None:
        self.origin = np.median(points, axis=0)
        radii = np.sort(np.linalg.norm(points - self.origin, axis=1))
        self.unit = float(radii[len(radii) * 3 // 4])
        self.tapered, self.noise, self.shrink = tapered, noise, shrink
        self._work = np.empty((kernel.ROWS, kernel.CAPACITY), np.float32)
        self._scratch = np.zeros(kernel.SYSTEM_SHAPE)
        self._counts = 0, 0

    def load(self, points: np.ndarray, weights: Any = 1.0, outside: int = 0) -> None:
        """The last `outside` points are in empty space. All must be in `scattered` order."""
        own = ((points - self.origin) / self.unit).clip(-1e4, 1e4)
        self._work[:3, : len(own)], self._work[3, : len(own)] = own.T, weights
        self._counts = len(own) - outside, len(own)

    def refine(
        self, fits: np.ndarray, steps: int, points: int | None = None, most_noise: float = np.inf
    ) -> np.ndarray:
        """Improve `fits` in place, on all that is loaded or on the first few points."""
        counts = self._counts if points is None else (min(points, self._counts[0]),) * 2
        noise = max(self.noise / self.unit, 1e-4), min(most_noise / self.unit, 1.0)
        options = kernel.Options(*counts, steps, self.tapered, *noise, _CLUTTER, self.shrink)
        kernel.refine(fits, self._work.ravel(), options, self._scratch)
        return fits

    def search(self, count: int) -> np.ndarray:
        """The best few fits to the loaded points, best first."""
        sample = self._work[:3, : min(self._counts[0], _LOOK[0])].T.astype(np.float64)
        fits = self.refine(_starts(sample), _GLANCE[1], _GLANCE[0])
        fits = self.refine(_best(fits, 2 * _KEPT), _LOOK[1], _LOOK[0])
        for kept in (_KEPT // 2, 1):
            fits = _best(fits, _KEPT)
            varied = self.refine(variants(fits[:kept]), _LOOK[1], _LOOK[0])
            fits = np.concatenate([varied, fits[kept:]])
        return _best(fits, count)

    def solid_of(self, fit: np.ndarray) -> np.ndarray:
        solid = fit[:LENGTH].copy()
        solid[:SHAPE] *= self.unit
        solid[CENTRE:AXES] = self.origin + self.unit * fit[CENTRE:AXES]
        return solid

    def fit_of(self, solid: np.ndarray, noise: float) -> np.ndarray:
        fit = np.concatenate([solid, [noise / self.unit, 0]])
        fit[:SHAPE] /= self.unit
        fit[CENTRE:AXES] = (solid[CENTRE:AXES] - self.origin) / self.unit
        return fit


def _readings(points: np.ndarray) -> np.ndarray:
    """A depth of zero becomes a point at the origin."""
    return np.isfinite(points).all(axis=1) & points.any(axis=1)


def fit_superquadric(points: Any, *, tapered: bool = False) -> Superquadric:
    """The superquadric that best explains an (n, 3) cloud, which may be one view with outliers.

    Points that are not finite, or are (0, 0, 0), are missing. The result depends on no unit and no
    random number.

    >>> box = Superquadric(half_axes=(1, 2, 3), exponents=(0.5, 0.5))
    >>> fit_superquadric(box.mesh()[0]).iou(box) > 0.99
    True
    """
    points = point_list(points, 3)
    points = points[_readings(points)]
    points = points[scattered(len(points), kernel.CAPACITY)]
    if len(points) < LEAST_POINTS:
        raise ValueError(f"a superquadric needs {LEAST_POINTS} finite points, not {len(points)}")
    fitter = Fitter(points, bool(tapered))
    if not 0 < fitter.unit < np.inf:
        raise ValueError("most of the points are one and the same; remove the repeats")
    fitter.load(points)
    for shrink in (fitter.shrink, _FIRM_SHRINK):
        fitter.shrink = shrink
        [fit] = _best(fitter.refine(fitter.search(3), 40), 1)
        solid = Superquadric.from_vector(fitter.solid_of(fit))
        on = points[np.abs(solid.distance(points)) <= 3 * fit[SIGMA] * fitter.unit]
        if (
            len(on)
            and 2 * solid.half_axes.max() <= _OVERHANG * np.ptp(on @ solid.rotation, 0).max()
        ):
            break
    return solid


def describe_cloud(points: Any, precision: float | None = None) -> Description:
    """One object's (n, 3) cloud as a superquadric, tapered if that is shorter, and outliers.

    By default the precision is the least at which the plain solid's residuals are free.
    """
    points = point_list(points, 3)
    known = _readings(points)
    solids = [fit_superquadric(points, tapered=tapered) for tapered in (False, True)]
    distances = [np.abs(solid.distance(points[known])) for solid in solids]
    span = 2 * float(solids[0].half_axes.max())
    noise = max(float(np.median(distances[0])) / 0.6745, 1e-4 * span)
    precision = 1.2 * FREE_RATIO * noise if precision is None else positive("precision", precision)
    raw_bits, options = raw_sample_bits(span, precision), []
    for solid, own in zip(solids, distances, strict=True):
        on, labels = own <= max(precision, 4 * noise), np.full(len(points), -1, np.int32)
        labels[known] = on - 1
        rms = np.sqrt([np.sum(own[on] ** 2) / max(on.sum(), 1)])
        bits = solid.bits + residual_bits(on.sum(), (rms[0] / precision) ** 2)
        totals = float(bits + raw_bits * (~on).sum()), raw_bits * len(on)
        options.append(
            Description((solid,), labels, *totals, np.array([bits]), rms, precision, noise)
        )
    # The margin is for the outliers that either may catch by chance.
    best = options[options[1].bits < 0.95 * options[0].bits]
    if best.bits < best.raw_bits:
        return best
    nothing = empty_description((len(points),), precision)
    return dataclasses.replace(nothing, bits=best.raw_bits, raw_bits=best.raw_bits)
