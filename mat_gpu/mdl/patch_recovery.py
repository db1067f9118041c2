"""Growing patches in a range image: the built-in ones in a kernel, any other `Shape` here."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from mat_gpu.mdl.growth import grow_shapes
from mat_gpu.mdl.patches import Biquadric, Patch, Plane
from mat_gpu.mdl.recovery import Cells, Context, outline
from mat_gpu.mdl.scene import Scene, fit_windows, scattered
from mat_gpu.mdl.selection import Candidate
from mat_gpu.mdl.task import Search
from mat_kernels.mdl import patch, patch_growth
from mat_kernels.mdl.code import FREE_RATIO

#: A plane with this share of the readings is a background, which goes on behind objects.
_BACKGROUND = 0.25
#: In pixels' widths: a longer step is a jump in depth, or a surface within 2 degrees of edge-on.
_JUMP = 30.0
_FIT_PIXELS = 4096


def _kind(scene: Scene, model: type[Patch]) -> int:
    return patch.UPRIGHT_BIQUADRIC if model is Biquadric and not scene.central else model.kind


def fit_to(scene: Scene, model: type, region: np.ndarray) -> Any:
    """A model of this type for some pixels, or None."""
    pixels = region[:: len(region) // _FIT_PIXELS | 1]
    if not issubclass(model, Patch):
        return model.fit(scene.points(pixels))  # type: ignore[attr-defined]
    vector = fit_windows(scene.cloud, np.zeros(1), pixels, _kind(scene, model))[1]
    normal = vector[patch.NORMAL : patch.TERMS]
    if model is Plane and normal @ scene.directions(vector[: patch.AXES]) > 0:
        normal *= -1
    return model.from_vector(vector)


def _grow_patches(
    context: Context, model: type[Patch], cells: Cells, allowed: np.ndarray
) -> Iterator[tuple[Any, np.ndarray, float, int]]:
    scene, size = context.scene, len(allowed)
    background = int(_BACKGROUND * len(scene.readings))
    field = patch_growth.Field(
        cloud=scene.cloud,
        width=scene.width,
        kind=_kind(scene, model),
        tolerance=float(cells.tolerance),
        side=cells.side,
        cell_of=cells.of_pixel,
        cells=cells.table,
        background=background,
        central=float(scene.central),
        jump=_JUMP * context.pitch,
    )
    work = patch_growth.Work(
        marks=~allowed * np.int32(patch_growth.BARRED),
        strays=np.empty(size, np.uint8),
        queue=np.empty(size, np.int32),
        covered=np.zeros(len(cells.table), np.int32),
        patches=np.zeros((2, patch.LENGTH)),
        system=np.empty(patch.SYSTEM_SHAPE),
    )
    seeds, cursor, stamp = cells.seeds(allowed), 0, 1
    earlier = context.earlier(model, allowed, cells.tolerance)[::-1]
    while earlier or cursor < len(seeds):
        # However small the budget, the first candidate is grown.
        if stamp > 1 and context.deadline.passed():
            return
        given = earlier.pop() if earlier else seeds[:0]
        work.queue[: len(given)] = given
        cursor, count, square, edges = patch_growth.grow_next(
            field, work, seeds, cursor, stamp, len(given)
        )
        stamp += 2
        if count:
            yield model.from_vector(work.patches[0]), work.queue[:count].copy(), square, edges


def _grow_others(
    context: Context, model: type, cells: Cells, allowed: np.ndarray
) -> Iterator[tuple[Any, np.ndarray, float, int]]:
    scene, window = context.scene, context.scene.window(cells.side)
    seeds = context.earlier(model, allowed, cells.tolerance)
    seeds += [corner + window for corner in cells.seeds(allowed)]
    grid = scene.cloud.reshape(*scene.shape, 4)
    for found, region, square in grow_shapes(
        model, grid, allowed.reshape(scene.shape), seeds, cells.tolerance, context.deadline
    ):
        yield found, region, square, outline(region, scene)


def recover_patches(
    context: Context, search: Search, cells: Cells, allowed: np.ndarray
) -> list[Candidate]:
    """Candidates grow as if each were alone, but none starts where another has already grown."""
    grow = _grow_patches if issubclass(search.model, Patch) else _grow_others
    return [
        Candidate(
            model,
            region,
            square / context.precision**2,
            context.parameter_bits(model),
            context.outline_bits(edges),
        )
        for model, region, square, edges in grow(context, search.model, cells, allowed)
        if context.admits(search, region)
    ]


def flattened(context: Context, search: Search, curved: list[Candidate]) -> list[Candidate]:
    """Planes on biquadrics' regions, where a plane's residuals are free.

    A biquadric reaches a sensor's warped corners, and would otherwise win a table for that alone.
    """
    allowed, planes = context.scene.domain(search), []
    for candidate in curved:
        some = candidate.region[:: len(candidate.region) // _FIT_PIXELS | 1]
        plane = fit_to(context.scene, Plane, some)
        variance = float(context.squares(plane, some).mean()) / context.precision**2
        inside = search.domain is None or allowed[candidate.region].all()
        if variance <= FREE_RATIO**-2 and inside and context.admits(search, candidate.region):
            bits = context.parameter_bits(plane)
            planes.append(
                dataclasses.replace(candidate, model=plane, variance=variance, parameter_bits=bits)
            )
    return planes


def whole_domain(context: Context, search: Search) -> Candidate | None:
    """One model for all of a domain, with no tolerance, if its residuals are free or are texture.

    Any surface through a scene would save some bits over storing it raw, and mean nothing.
    """
    scene, allowed = context.scene, context.scene.domain(search)
    region = scene.readings if search.domain is None else np.flatnonzero(allowed)
    if len(region) < search.model.parameters:
        return None
    sample = region[scattered(len(region), 1024)]
    model = fit_to(scene, search.model, sample)
    if model is None or not context.admits(search, region):
        return None
    residuals = np.sqrt(context.squares(model, sample), dtype=np.float64) / context.precision
    variance = float(np.mean(residuals**2))
    if variance > FREE_RATIO**-2:
        steps = np.resize(scene.window(7, 3)[1:] + np.arange(8) % 2, len(sample))
        beside = np.minimum(sample + steps, len(allowed) - 1)
        paired = allowed[beside]
        heights = [scene.ranges(scene.points(pixels[paired])) for pixels in (sample, beside)]
        # Texture varies as much within a few pixels as it does about the model.
        rough = np.abs(heights[0] - heights[1]) / context.precision
        if not paired.any() or np.quantile(rough, 0.75) ** 2 < variance:
            return None
    bits = context.parameter_bits(model), context.outline_bits(outline(region, scene))
    return Candidate(model, region.astype(np.int32), variance, *bits)
