"""`describe_range`: recover every model type on its own, then select among them all."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from mat_gpu.mdl.description import Description, empty_description
from mat_gpu.mdl.noise import RangeNoise, measure_noise
from mat_gpu.mdl.patch_recovery import flattened, recover_patches, whole_domain
from mat_gpu.mdl.patches import Biquadric, ConstantPatch, Plane
from mat_gpu.mdl.recovery import Cells, Context
from mat_gpu.mdl.scene import LARGEST, make_scene
from mat_gpu.mdl.selection import Candidate, raw_sample_bits, select
from mat_gpu.mdl.sharing import Shares, share
from mat_gpu.mdl.solid_recovery import solid_jobs
from mat_gpu.mdl.superquadric import Superquadric
from mat_gpu.mdl.task import Deadline, Search, Task, amended
from mat_gpu.threads import run_threaded

#: Quickest first, which is the order in which a budget is spent.
RANGE_MODELS = {model.name: model for model in (ConstantPatch, Plane, Biquadric, Superquadric)}
DEFAULT_RANGE_MODELS = ("plane", "biquadric", "superquadric")
#: The default precision, in deviations of the noise. Fits up to 1.45 times the noise are then free.
_PRECISION = 6.0
_TOLERANCE = 5.0
Job = Callable[[], list[Candidate]]


def tolerances(noise: RangeNoise, precision: float) -> list[float]:
    """From what the noise needs up to the precision, and one for surfaces that are noisier."""
    finest = _TOLERANCE * noise.sigma
    ladder = [precision / 2**k for k in (2, 1, 0) if precision / 2**k >= finest] or [finest]
    if ladder[0] > 2 * finest:
        ladder.insert(0, finest)
    if _TOLERANCE * noise.worst > 1.8 * ladder[-1]:
        ladder.append(_TOLERANCE * noise.worst)
    return ladder


def _run(jobs: Sequence[Job], deadline: Deadline) -> list[Candidate]:
    found: list[list[Candidate]] = [[] for _ in jobs]

    def run(k: int) -> None:
        if k == 0 or not deadline.passed():
            found[k] = jobs[k]()

    run_threaded(run, range(len(jobs)))
    return [candidate for part in found for candidate in part]


def recover(context: Context, searches: list[Search], ladder: list[Cells]) -> list[Candidate]:
    """Every candidate, fully grown. No type or tolerance sees another's."""
    order = list(RANGE_MODELS.values())
    searches = sorted(searches, key=lambda s: order.index(s.model) if s.model in order else 2.5)
    jobs: list[Job] = [
        functools.partial(recover_patches, context, search, cells, context.scene.domain(search))
        for search in searches
        if search.model is not Superquadric
        for cells in ladder
    ]
    candidates = _run(jobs, context.deadline)
    curved = [candidate for candidate in candidates if isinstance(candidate.model, Biquadric)]
    for search in searches:
        if search.model is Plane:
            candidates += flattened(context, search, curved)
        if search.model is Superquadric and not (jobs and context.deadline.passed()):
            candidates += _run(solid_jobs(context, search, ladder), context.deadline)
    return candidates


def _shortest(context: Context, searches: list[Search], ladder: list[Cells]) -> Shares:
    winners = select(recover(context, searches, ladder), context.raw_bits)
    shares = share(context, winners)
    patches = [search for search in searches if search.model is not Superquadric]
    # What the losers alone had covered is tried again, now bounded by the winners.
    left = shares.labels == -1
    if left.sum() >= ladder[0].side ** 2 and patches and not context.deadline.passed():
        fresh = dataclasses.replace(context, previous=None)
        jobs = [
            functools.partial(recover_patches, fresh, s, cells, left & context.scene.domain(s))
            for s in patches
            for cells in ladder
        ]
        late = select(_run(jobs, context.deadline), context.raw_bits)
        if late:
            shares = share(context, shares.winners + late)
    for search in patches:
        whole = whole_domain(context, search)
        if whole is not None and whole.saving(context.raw_bits) > shares.saving(context.raw_bits):
            alone = share(context, [whole])
            shares = max(shares, alone, key=lambda option: option.saving(context.raw_bits))
    return shares


def describe_range(
    data: Any,
    intrinsics: Any = None,
    *,
    models: Sequence[Any] | None = None,
    precision: float | None = None,
    budget: float | None = None,
    task: Task | None = None,
    previous: Description | None = None,
    spacing: float | None = None,
    noise_growth: float | None = None,
) -> Description:
    """The shortest description of a range image by patches and solids, largest first.

    `data` is (H, W) depths along the optical axis, with `intrinsics` (fx, fy, cx, cy); or (H, W)
    heights, `spacing` apart; or (H, W, 3) points seen from the origin. Zero, NaN and infinite
    readings are missing. `models`, `precision` and `budget` are as in `Task`. The models of a
    `previous` frame are tried first. Noise grows as distance ** `noise_growth`, which is estimated
    by default.

    >>> rows, columns = np.mgrid[:60, :80]
    >>> describe_range(50 - np.abs(columns - 30.5) / 2, models=["plane"]).counts()
    {'plane': 2}
    """
    task = amended(task, models=models, precision=precision, budget=budget)
    deadline = Deadline(task.budget)
    searches = [
        dataclasses.replace(search, model=RANGE_MODELS.get(search.model, search.model))
        for search in task.searches(RANGE_MODELS, DEFAULT_RANGE_MODELS)
    ]
    if not (noise_growth is None or (isinstance(noise_growth, Real) and 0 <= noise_growth <= 2)):
        raise ValueError(f"noise_growth must be a number from 0 to 2, not {noise_growth!r}")
    scene = make_scene(data, intrinsics, spacing)
    shape = scene.shape[0] - 2, scene.shape[1] - 2
    if not (
        previous is None or (isinstance(previous, Description) and previous.labels.shape == shape)
    ):
        raise ValueError(f"previous must be the Description of a range image of shape {shape}")
    if not len(scene.readings):
        return empty_description(shape, task.precision)

    noise = measure_noise(scene, noise_growth)
    precision = task.precision or _PRECISION * noise.sigma
    if not (min(precision, noise.sigma) > 1 / LARGEST and precision < 100 * LARGEST):
        raise ValueError(
            f"the noise is {noise.sigma:.3g} and the precision {precision:.3g}; "
            "use a unit in which they are nearer to 1"
        )
    raw_bits = raw_sample_bits(float(np.ptp(scene.ranges(scene.points(scene.sample)))), precision)
    domains: dict[type, np.ndarray] = {}
    for search in searches:
        domains[search.model] = scene.domain(search) | domains.get(search.model, False)
    context = Context(
        scene, precision, raw_bits, noise.pitch / noise.reference, deadline, previous, domains
    )
    ladder = [Cells(scene, tolerance, noise.pitch) for tolerance in tolerances(noise, precision)]
    shares = _shortest(context, searches, ladder)
    return Description(
        models=tuple(winner.model for winner in shares.winners),
        labels=np.maximum(shares.labels.reshape(scene.shape)[1:-1, 1:-1], -1),
        bits=raw_bits * len(scene.readings) - shares.saving(raw_bits),
        raw_bits=raw_bits * len(scene.readings),
        model_bits=shares.bits,
        rms=np.sqrt(shares.variances) * precision,
        precision=precision,
        noise=noise.sigma,
        noise_growth=float(noise.growth) if scene.central else None,
        reference_distance=noise.reference if scene.central else None,
        spacing=scene.spacing,
        complete=not deadline.missed,
    )
