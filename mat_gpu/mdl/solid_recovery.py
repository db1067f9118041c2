"""Recovering superquadrics from a range image.

A small seed says little about a solid. So seeds are the image's convex parts and, where one solid
does not explain a part, the balls around its far ends.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator

import numpy as np

from mat_gpu.mdl.recovery import Cells, Context
from mat_gpu.mdl.scene import scattered
from mat_gpu.mdl.selection import Candidate
from mat_gpu.mdl.solid_evidence import Rays, Verdict
from mat_gpu.mdl.solid_fitting import LEAST_POINTS, Fitter
from mat_gpu.mdl.solid_growth import FIT_POINTS, best_of, grow, taper
from mat_gpu.mdl.solid_seeds import find_parts, is_flat, open_space
from mat_gpu.mdl.superquadric import Superquadric
from mat_gpu.mdl.task import Search
from mat_kernels.mdl.solid_rays import APART, ON, THROUGH

#: About this many of a part's pixels judge a growing solid.
_JUDGES = 900
_LEAST_PIXELS = 60
#: A part is done when one solid scores this share of its pixels.
_DONE = 0.85
#: The most balls in a part, and the number of parts, largest first, that get any.
_BALLS, _DIVIDED = 6, 16
#: The balls' radii, as shares of the part's diameter.
_RADII = (0.42, 0.25)
#: A solid is refused if the sensor saw through it for this share of its points.
_MOST_SEEN_THROUGH = 0.1
#: How many times as long as its points a solid may be, and how many times as large a box it has.
_MOST_LENGTH, _MOST_BOX = 1.6, 4.0
#: The charge on volume. A range image has no stray points, so it needs less than a cloud does.
_SHRINK = 0.015
#: For a pixel in a solid's silhouette that has no reading.
_BLANK_BITS = 8.0


@dataclasses.dataclass(frozen=True, eq=False)
class _Recovery:
    context: Context
    search: Search
    tolerance: float
    #: The tolerance that the noise needs, by which flatness is judged.
    finest: float
    #: Flat masks: the pixels that a solid may explain, and those whose rays say anything.
    pool: np.ndarray
    telling: np.ndarray

    @property
    def coarse(self) -> bool:
        return self.tolerance > self.finest

    def rays_around(self, part: np.ndarray, margin: float, step: int) -> Rays:
        scene = self.context.scene
        rows, columns = np.divmod(part, scene.width)
        reach = int(margin * max(np.ptp(rows), np.ptp(columns))) + 2
        rows, columns = (
            np.arange(max(own.min() - reach, 1), min(own.max() + reach + 1, size - 1), step)
            for own, size in zip((rows, columns), scene.shape, strict=True)
        )
        pixels = (rows[:, None] * scene.width + columns).ravel()
        return Rays(scene, pixels[self.telling[pixels]], self.pool, self.tolerance, self.coarse)

    def candidate(self, rays: Rays, verdict: Verdict) -> Candidate | None:
        context, model = self.context, Superquadric.from_vector(verdict.solid)
        if verdict.score <= 0:
            return None
        # A solid much larger than what is seen of it is only a way to draw a surface.
        seen = rays.points[verdict.states == ON] @ model.rotation
        sides, spans = 2 * model.half_axes, np.ptp(seen, axis=0) + self.tolerance
        if sides.max() > _MOST_LENGTH * spans.max() or sides.prod() > _MOST_BOX * spans.prod():
            return None
        touched = rays.pixels[verdict.states != APART]
        every = self.rays_around(touched, 0.5, 1)
        final = every.judge(verdict.solid)
        through = int(np.count_nonzero(final.states == THROUGH))
        if through > _MOST_SEEN_THROUGH * final.on:
            return None
        region = every.pixels[final.states == ON].astype(np.int32)
        # Nor is one flat face evidence of a solid, which would get the face's outline for nothing.
        if is_flat(context.scene, region, self.finest):
            return None
        variance = final.variance * (self.tolerance / context.precision) ** 2
        exceptions = context.raw_bits * through + _BLANK_BITS * (final.against - through)
        return Candidate(model, region, variance, context.parameter_bits(model), exceptions)

    def from_seed(self, rays: Rays, seed: np.ndarray, start: Verdict | None) -> Iterator[Verdict]:
        rows = self.context.scene.cloud[seed[scattered(len(seed), FIT_POINTS)]]
        # At a coarse tolerance the fit must not sharpen on one part and call the rest outliers,
        # nor use its slack to shrink.
        noise, shrink = (1 / 4, _SHRINK / 5) if self.coarse else (1 / 12, _SHRINK)
        fitter = Fitter(rows[:, :3], False, noise * self.tolerance, shrink)
        if start is None:
            fitter.load(rows[:, :3], rows[:, 3])
            trials = [rays.judge(fitter.solid_of(fit)) for fit in fitter.search(12)]
            start = best_of(fitter, trials)
        plain = grow(rays, fitter, start)
        yield plain
        tapered = taper(rays, fitter, plain)
        if tapered is not None:
            yield tapered

    def admitted(self, part: np.ndarray, balls: int) -> list[Candidate]:
        """Those within the size limits, apart from mere pieces of a solid that is too large."""
        sized = [(2 * c.model.half_axes.max(), c) for c in self.in_part(part, balls)]
        large = [c.region for size, c in sized if size > self.search.max_size]
        return [
            c
            for size, c in sized
            if self.search.admits(size)
            and not any(
                len(whole) > 1.05 * len(c.region) and np.isin(c.region, whole).mean() > 0.9
                for whole in large
            )
        ]

    def in_part(self, part: np.ndarray, balls: int) -> list[Candidate]:
        scene, previous = self.context.scene, self.context.previous
        step = max(round(math.sqrt(len(part) / _JUDGES)), 1)
        rays = self.rays_around(part, 0.4, step)
        own = np.isin(rays.pixels, part)
        covered, found = np.zeros(len(own), bool), []

        def attempt(seed: np.ndarray, start: Verdict | None = None) -> np.ndarray:
            on = np.zeros(len(own), bool)
            for verdict in self.from_seed(rays, seed, start):
                candidate = self.candidate(rays, verdict)
                if candidate is not None:
                    found.append(candidate)
                    if verdict.score > 0.6 * verdict.on:
                        on |= verdict.states == ON
            return on

        if previous is not None:
            rows, columns = np.divmod(part, scene.width)
            earlier = previous.labels[rows - 1, columns - 1]
            for label, count in zip(
                *np.unique(earlier[earlier >= 0], return_counts=True), strict=True
            ):
                model = previous.models[label]
                if isinstance(model, Superquadric) and count >= max(_LEAST_PIXELS, len(part) / 10):
                    covered |= attempt(part[earlier == label], rays.judge(model.vector()))
        if covered[own].mean() >= _DONE or attempt(part)[own].mean() >= 0.97:
            return found
        points, judges = scene.points(part), rays.points
        remoteness = np.linalg.norm(judges - points.mean(axis=0), axis=1)
        diameter = 2 * remoteness[own].max()
        for _ in range(balls):
            left = own & ~covered & (remoteness > 0.1 * diameter)
            if left.sum() < 0.05 * own.sum() or self.context.deadline.passed():
                break
            centre = judges[np.argmax(remoteness * left)]
            distances = np.linalg.norm(points - centre, axis=1)
            for radius in _RADII:
                ball = part[distances <= radius * diameter]
                if len(ball) >= _LEAST_PIXELS and not is_flat(scene, ball, self.finest):
                    covered |= attempt(ball)
            remoteness = np.minimum(remoteness, np.linalg.norm(judges - centre, axis=1))
        # Where two things run together, every ball holds both; what the first leaves is the second.
        for _ in range(min(balls, 2)):
            rest, before = rays.pixels[own & ~covered], covered.sum()
            if before and len(rest) * step**2 >= max(0.1 * len(part), _LEAST_PIXELS):
                if len(rest) < LEAST_POINTS or self.context.deadline.passed():
                    break
                covered |= attempt(rest)
            if covered.sum() == before:
                break
        return found


def solid_jobs(
    context: Context, search: Search, ladder: list[Cells]
) -> list[Callable[[], list[Candidate]]]:
    """Independent jobs, one for each part at the finest tolerance and at the precision's."""
    scene, fine = context.scene, ladder[0]
    allowed, telling, jobs = scene.domain(search), open_space(scene), []
    coarse = context.precision > 2 * fine.tolerance
    for tolerance in [fine.tolerance, context.precision][: 1 + coarse]:
        parts, backdrop = find_parts(scene, fine, allowed, convex=tolerance == fine.tolerance)
        recovery = _Recovery(
            context, search, tolerance, fine.tolerance, allowed & ~backdrop, telling
        )
        for rank, part in enumerate(parts):
            if len(part) >= _LEAST_PIXELS:
                jobs.append(functools.partial(recovery.admitted, part, _BALLS * (rank < _DIVIDED)))
    return list(jobs)
