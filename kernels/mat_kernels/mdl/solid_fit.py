"""Levenberg-Marquardt for superquadrics, under a mixture of Gaussian noise and outliers.

The cost is a code length in nats, so fits from different starts compare directly. A charge on the
volume picks the smallest solid that explains a partial view, as in Solina and Bajcsy's objective.
"""

import math
from typing import NamedTuple

import numpy as np

from mat_kernels.mdl.jit import inline, kernel, routine
from mat_kernels.mdl.linear import solve
from mat_kernels.mdl.powers import F, exp2, log2
from mat_kernels.mdl.solid import AXES, CENTRE, LENGTH, SIZE, axes_of, form_of, surface, turned

#: The most points in a fit. Rows of a fixed length let the compiler see that they do not overlap.
CAPACITY = 4112
#: Rows of the working array: the caller fills the first four.
X, Y, Z, WEIGHT, _RESIDUAL, _PULL, _SCALED, _RATES = range(0, 8 * CAPACITY, CAPACITY)
_UNKNOWNS = 12
ROWS = 7 + _UNKNOWNS
#: A fit is a solid followed by its noise and its cost.
SIGMA, COST, FIT_LENGTH = LENGTH, LENGTH + 1, LENGTH + 2
SYSTEM_SHAPE = (2 * _UNKNOWNS + 2, FIT_LENGTH)
LEAST_EXPONENT = 0.02
_LOW = (0.01, 0.01, 0.01, LEAST_EXPONENT, LEAST_EXPONENT, -0.95)
_HIGH = (20.0, 20.0, 20.0, 2.0, 2.0, 0.95)
#: The most that a step may change each unknown, roughly; the cloud's radius is about 1.
_STEP = 0.5
_LN2 = F(math.log(2))


class Options(NamedTuple):
    #: The first `surface_points` lie on the surface; the rest, up to `points`, lie outside it.
    surface_points: int
    points: int
    steps: int
    tapered: bool
    least_sigma: float
    most_sigma: float
    #: The density of an outlier's distance, over that of an inlier's in standard deviations.
    clutter: float
    #: Nats a point, for each unit of log volume.
    shrink: float


@routine
def _linearise(solid: np.ndarray, work: np.ndarray, count: int) -> None:
    form, axes = form_of(solid, 1.0), axes_of(solid)
    cx, cy, cz = F(solid[CENTRE]), F(solid[CENTRE + 1]), F(solid[CENTRE + 2])
    for k in range(count):
        x, y, z = turned(axes, work[X + k] - cx, work[Y + k] - cy, work[Z + k] - cz)
        distance, (nx, ny, nz), sizes, shape = surface(form, x, y, z)
        work[_RESIDUAL + k] = distance * work[WEIGHT + k]
        at = _RATES + k
        work[at], work[at + CAPACITY] = sizes[0] * form[0], sizes[1] * form[1]
        work[at + 2 * CAPACITY], work[at + 3 * CAPACITY] = sizes[2] * form[2], shape[0]
        work[at + 4 * CAPACITY], work[at + 5 * CAPACITY] = shape[1], shape[2]
        work[at + 6 * CAPACITY], work[at + 7 * CAPACITY], work[at + 8 * CAPACITY] = -nx, -ny, -nz
        work[at + 9 * CAPACITY] = ny * z - nz * y
        work[at + 10 * CAPACITY] = nz * x - nx * z
        work[at + 11 * CAPACITY] = nx * y - ny * x


@routine
def _weigh(solid: np.ndarray, sigma: float, work: np.ndarray, o: Options) -> tuple[float, float]:
    """Set each point's pull, and give the cost and the inliers' RMS."""
    scale, floor = F(0.5 / sigma**2), F(o.clutter * sigma)
    cost = inliers = squares = F(0)
    for k in range(o.surface_points):
        square = work[_RESIDUAL + k] ** 2
        density = exp2(-square * scale / _LN2)
        share = density / (density + floor)
        work[_PULL + k] = share
        cost -= _LN2 * log2(density + floor)
        inliers, squares = inliers + share, squares + share * square
    for k in range(o.points):
        if k >= o.surface_points:
            # Huber-like: empty space goes on pushing however deep it lies.
            depth = min(work[_RESIDUAL + k], F(0))
            root = np.sqrt(F(1) + F(2) * scale * depth * depth)
            work[_PULL + k] = F(depth < 0) / root
            cost += root - F(1)
    volume = solid[SIZE] * solid[SIZE + 1] * solid[SIZE + 2]
    total = cost + o.surface_points * (math.log(sigma) + o.shrink * math.log(volume))
    return float(total), math.sqrt(squares / (inliers + 1e-20))


@routine
def _equations(fit: np.ndarray, work: np.ndarray, o: Options, system: np.ndarray) -> None:
    for i in range(_UNKNOWNS):
        row, scaled, slope = work[_RATES + i * CAPACITY :], work[_SCALED:], F(0)
        for k in range(o.points):
            pulled = row[k] * work[_PULL + k] * work[WEIGHT + k]
            slope += pulled * work[_RESIDUAL + k]
            scaled[k] = pulled * work[WEIGHT + k]
        system[i, _UNKNOWNS] = -slope
        for j in range(i, _UNKNOWNS):
            other, product = work[_RATES + j * CAPACITY :], F(0)
            for k in range(o.points):
                product += scaled[k] * other[k]
            system[i, j] = product
    charge = o.shrink * o.surface_points * fit[SIGMA] ** 2
    for i in range(len(_LOW)):
        if i < 3:
            system[i, _UNKNOWNS] -= charge / fit[i]
            system[i, i] += 2 * charge / fit[i] ** 2
        push = system[i, _UNKNOWNS]
        stopped = (fit[i] <= _LOW[i] and push < 0) or (fit[i] >= _HIGH[i] and push > 0)
        if stopped or (i == len(_LOW) - 1 and not o.tapered):
            system[i, i] = np.inf


@inline
def _move(fit: np.ndarray, system: np.ndarray, trial: np.ndarray) -> None:
    largest = _STEP
    for i in range(_UNKNOWNS):
        largest = max(largest, abs(system[i, _UNKNOWNS]))
    step, scale = system[:, _UNKNOWNS], _STEP / largest
    for i in range(len(_LOW)):
        # An exponent or a size may at most shrink to a third: the surface changes fastest there.
        least = max(_LOW[i], fit[i] / 3) if i < 5 else _LOW[i]
        trial[i] = min(max(fit[i] + scale * step[i], least), _HIGH[i])
    # Cayley's formula turns the axes and keeps them orthonormal.
    x, y, z = 0.5 * scale * step[9], 0.5 * scale * step[10], 0.5 * scale * step[11]
    gain = 2 / (1 + x * x + y * y + z * z)
    for c in range(3):
        u, v, w = fit[AXES + c], fit[AXES + 3 + c], fit[AXES + 6 + c]
        trial[CENTRE + c] = fit[CENTRE + c] + scale * (step[6] * u + step[7] * v + step[8] * w)
        p, q, r = z * v - y * w, x * w - z * u, y * u - x * v
        trial[AXES + c] = u + gain * (p + z * q - y * r)
        trial[AXES + 3 + c] = v + gain * (q + x * r - z * p)
        trial[AXES + 6 + c] = w + gain * (r + y * p - x * q)


@kernel
def refine(fits: np.ndarray, work: np.ndarray, o: Options, scratch: np.ndarray) -> None:
    """Improve each row of `fits` in place."""
    system, damped, trial = scratch[:_UNKNOWNS], scratch[_UNKNOWNS:-1], scratch[-1]
    for number in range(len(fits)):
        fit, damping, idle = fits[number], 1e-2, 0
        for i in range(LENGTH):
            trial[i] = fit[i]
        fit[SIGMA], fit[COST] = min(max(fit[SIGMA], o.least_sigma), o.most_sigma), np.inf
        for _ in range(o.steps + 1):
            _linearise(trial, work, o.points)
            cost, rms = _weigh(trial, fit[SIGMA], work, o)
            before = fit[COST]
            if cost < before:
                for i in range(LENGTH):
                    fit[i] = trial[i]
                fit[SIGMA] = min(max(rms, 0.5 * fit[SIGMA], o.least_sigma), o.most_sigma)
                fit[COST] = _weigh(fit, fit[SIGMA], work, o)[0]
                _equations(fit, work, o, system)
                damping = max(damping / 4, 1e-7)
            else:
                damping = max(damping * 8, 1e-4)
            idle = idle + 1 if before - fit[COST] < 2e-4 * o.surface_points else 0
            if idle > 4:
                break
            for i in range(_UNKNOWNS):
                for j in range(i, _UNKNOWNS + 1):
                    damped[i, j] = system[i, j]
                damped[i, i] += damping * (system[i, i] + 0.02 * o.surface_points)
            solve(damped, len(system))
            _move(fit, damped, trial)
