"""`mat-gpu describe`."""

import dataclasses
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from mat_gpu.cli.console import fail, say
from mat_gpu.cli.inputs import OutputFolder, Threads, check_targets, running
from mat_gpu.cli.options import option
from mat_gpu.file_search import absolute
from mat_gpu.image_files import cause_of
from mat_gpu.whole_files import ends_the_run

if TYPE_CHECKING:
    from mat_gpu.mdl import Description
    from mat_gpu.mdl.files import Outputs

#: A Kinect's focal length, in lengths of the image's longer side.
_USUAL_FOCUS = 525 / 640
_TASK, _RANGE, _CSV = "Task", "Range images", "CSV signals"
Intrinsics = tuple[float, float, float, float]


@dataclasses.dataclass
class _Job:
    models: list[str] | None
    sizes: dict[str, float]
    precision: float | None
    budget: float | None
    intrinsics: Intrinsics | None
    heights: bool
    spacing: float | None
    sweep: bool
    figures: bool
    previous: "Description | None" = None

    def searches(self, default: tuple[str, ...]) -> dict[str, Any]:
        from mat_gpu.mdl import Search

        models = [Search(name, **self.sizes) for name in dict.fromkeys(self.models or default)]
        return {"models": models, "budget": self.budget}

    def camera(self, source: Path, data: np.ndarray) -> Intrinsics | None:
        if data.ndim != 2 or self.heights or self.intrinsics is not None:
            return self.intrinsics if data.ndim == 2 else None
        if source.suffix.lower() == ".npy":
            say(f"Taking {source.name} for heights; for a camera's depths, pass --intrinsics.")
            return None
        (height, width), focus = data.shape, _USUAL_FOCUS * max(data.shape)
        say(f"Assuming a Kinect's view for {source.name}; sizes and angles need --intrinsics.")
        return focus, focus, (width - 1) / 2, (height - 1) / 2

    def run(self, outputs: "Outputs", data: np.ndarray) -> "Description":
        from mat_gpu import mdl
        from mat_gpu.mdl.range_images import DEFAULT_RANGE_MODELS
        from mat_gpu.mdl.signals import SIGNAL_MODELS

        function: Any
        camera = None
        if data.ndim < 2:
            function, options = mdl.describe_signal, self.searches(tuple(SIGNAL_MODELS))
        elif data.shape[1:] == (3,):
            if self.sizes or set(self.models or ()) - {"superquadric"}:
                raise ValueError("a cloud gets one superquadric, whatever the models and sizes")
            function, options = mdl.describe_cloud, {}
        else:
            camera = self.camera(outputs.source, data)
            follows = self.previous is not None and self.previous.labels.shape == data.shape[:2]
            function, options = mdl.describe_range, self.searches(DEFAULT_RANGE_MODELS)
            options |= {"intrinsics": camera, "previous": self.previous if follows else None}
            options["spacing"] = self.spacing if data.ndim == 2 else None
        options["precision"] = self.precision
        sweep = mdl.sweep(function, data, **options) if self.sweep else None
        description = sweep.descriptions[0] if sweep else function(data, **options)
        outputs.write(description, data, camera, sweep, self.figures)
        late = "" if description.complete else " (the budget ran out)"
        say(f"{outputs.source.name}: {description.account()}{late}")
        for line in repr(sweep).splitlines() if sweep else ():
            say(f"  {line}")
        return description


def _plan(inputs: list[Path], output: Path, overwrite: bool) -> list["Outputs"]:
    from mat_gpu.mdl.files import Outputs

    if not any(path.exists() for path in inputs):
        fail(f"{inputs[0]} does not exist")
    paths = list(dict.fromkeys(map(absolute, inputs)))
    root = os.path.commonpath([path.parent for path in paths])
    plan = [Outputs.at(path, output / path.relative_to(root)) for path in paths]
    check_targets((target for outputs in plan for target in outputs[1:]), paths, overwrite=True)
    for outputs in plan:
        conflict = None if overwrite else outputs.foreign()
        if conflict is not None:
            fail(f"{conflict} came from elsewhere; choose another folder or pass --overwrite")
    return plan


def describe(
    inputs: Annotated[
        list[Path],
        typer.Argument(help="16-bit depth images, .npy arrays and .csv signals.", metavar="INPUT"),
    ],
    output: OutputFolder,
    model: Annotated[
        list[str] | None,
        option(
            "A type to look for; repeat it for more. Range images: constant, plane, biquadric, "
            "superquadric. Signals: constant, linear.",
            "--model",
            "-m",
            panel=_TASK,
        ),
    ] = None,
    precision: Annotated[
        float | None, option("In the data's unit; by default, from the noise.", panel=_TASK)
    ] = None,
    min_size: Annotated[float, option("Least length of a model.", panel=_TASK)] = 0.0,
    max_size: Annotated[float, option("Greatest length of a model.", panel=_TASK)] = math.inf,
    budget: Annotated[float | None, option("Seconds for each description.", panel=_TASK)] = None,
    sweep: Annotated[bool, option("Also try coarser precisions.", "--sweep", panel=_TASK)] = False,
    intrinsics: Annotated[
        Intrinsics | None, option("The camera, in pixels.", panel=_RANGE, metavar="FX FY CX CY")
    ] = None,
    heights: Annotated[bool, option("Values are heights.", "--heights", panel=_RANGE)] = False,
    spacing: Annotated[
        float | None, option("Between the pixels of a height map.", panel=_RANGE)
    ] = None,
    sequence: Annotated[
        bool, option("Seed each input from the one before.", "--sequence", panel=_RANGE)
    ] = False,
    column: Annotated[str | None, option("Its name, or its number from 1.", panel=_CSV)] = None,
    decimal_comma: Annotated[
        bool, option("Read 1,5 as 1.5.", "--decimal-comma", panel=_CSV)
    ] = False,
    figures: Annotated[bool, option("Draw each result.", "--figures/--no-figures")] = True,
    threads: Threads = None,
    overwrite: Annotated[
        bool, option("Replace results that came from other files.", "--overwrite")
    ] = False,
) -> None:
    """Describe depth images and signals by the models that take the fewest bits."""
    from mat_gpu import mdl
    from mat_gpu.mdl.files import read_data

    heights = heights or spacing is not None
    if heights and intrinsics is not None:
        fail("--intrinsics is for a camera's depths, and --heights and --spacing for height maps")
    failures = 0
    with running(threads):
        mdl.Task(None, precision, budget)
        limited = mdl.Search(None, min_size=min_size, max_size=max_size).limited
        plan = _plan(inputs, output, overwrite)
        sizes = {"min_size": min_size, "max_size": max_size} if limited else {}
        job = _Job(model, sizes, precision, budget, intrinsics, heights, spacing, sweep, figures)
        for outputs in plan:
            data = None
            try:
                data = read_data(outputs.source, column, decimal_comma)
                description = job.run(outputs, data)
                job.previous = description if sequence else None
            except (MemoryError, OSError, ValueError) as error:
                if data is not None and ends_the_run(error):
                    raise
                failures += 1
                # `cause_of` would advise --size, which this command lacks.
                cause = "out of memory" if isinstance(error, MemoryError) else cause_of(error)
                say(f"failed: {outputs.source}: {cause}", "red")
    if failures < len(plan):
        say(f"Described {len(plan) - failures} of {len(plan)} input(s); results are in {output}")
    raise typer.Exit(1 if failures else 0)
