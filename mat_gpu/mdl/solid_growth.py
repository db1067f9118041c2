"""Growing a superquadric: push out each face while the data bears it, refit, and go on."""

import itertools
from collections.abc import Iterator

import numpy as np

from mat_gpu.mdl.solid_evidence import Rays, Verdict
from mat_gpu.mdl.solid_fitting import LEAST_POINTS, Fitter, variants
from mat_kernels.mdl.solid import AXES, CENTRE, SHAPE, SIZE, TAPER

FIT_POINTS = 500
_ROUNDS = 8
#: Shares of its length by which a face is pushed out or, if rays pass through, pulled in.
_PUSHES, _PULLS = (0.5, 0.15), (-0.3, -0.08)
#: The least relative gain in score for each relative gain in length.
_PUSH_GAIN = 0.06
#: The relative gain in score that is worth another round, and that a taper has to bring.
_PROGRESS, _TAPER_GAIN = 0.005, 0.01
#: Or else a taper leaves at most this share of the variance.
_TAPER_VARIANCE = 0.9


def best_of(fitter: Fitter, verdicts: list[Verdict]) -> Verdict:
    """The highest score, with a slight preference for the smaller solid."""
    charge = fitter.shrink * 2 / 3 * max(verdict.on for verdict in verdicts)
    return max(verdicts, key=lambda v: v.score - charge * np.log(v.solid[:SHAPE]).sum())


def _pushed(solid: np.ndarray, axis: int, sign: int, share: float) -> np.ndarray:
    pushed, step = solid.copy(), share * solid[SIZE + axis]
    pushed[SIZE + axis] += step
    pushed[CENTRE:AXES] += sign * step * solid[AXES + 3 * axis : AXES + 3 * axis + 3]
    return pushed


def _push(rays: Rays, best: Verdict) -> Verdict:
    for axis, sign in itertools.product(range(3), (1, -1)):
        intrudes = best.against > _PROGRESS * best.on
        for share in _PUSHES + _PULLS * intrudes:
            trial = rays.judge(_pushed(best.solid, axis, sign, share))
            if trial.score > best.score + _PUSH_GAIN * max(share, 0) * best.on:
                best = trial
                break
    return best


def _refits(
    rays: Rays, fitter: Fitter, solid: np.ndarray, reach: float, vary: bool = False
) -> Iterator[Verdict]:
    points, weights, outside = rays.constraints(solid, reach, FIT_POINTS)
    if len(points) - outside >= LEAST_POINTS:
        fitter.load(points, weights, outside)
        fits = fitter.fit_of(solid, reach * rays.tolerance / 3)[None]
        fits = fitter.refine(variants(fits) if vary else fits, 15)
        for fit in fitter.refine(fits, 10, most_noise=rays.tolerance / 2):
            yield rays.judge(fitter.solid_of(fit))


def grow(rays: Rays, fitter: Fitter, best: Verdict) -> Verdict:
    for turn in range(_ROUNDS):
        before = best.score
        best = _push(rays, best)
        for reach in (4.0, 1.5):
            refits = _refits(rays, fitter, best.solid, reach, vary=turn == 1 and reach < 2)
            best = best_of(fitter, [best, *refits])
        if best.score <= 0 or (turn and best.score <= before + _PROGRESS * best.on):
            break
    return best


def taper(rays: Rays, fitter: Fitter, plain: Verdict) -> Verdict | None:
    """The next order of model, if it does better."""
    fitter.tapered = True
    best = best_of(fitter, [plain, *_refits(rays, fitter, plain.solid, 4.0, vary=True)])
    wider = best.score > plain.score + _TAPER_GAIN * plain.on
    closer = best.variance < _TAPER_VARIANCE * plain.variance
    grown = grow(rays, fitter, best) if best.solid[TAPER] and (wider or closer) else None
    fitter.tapered = False
    return grown
