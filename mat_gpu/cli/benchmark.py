"""`mat-gpu benchmark`."""

import datetime
import platform
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from mat_gpu import environment
from mat_gpu.benchmark.report import Report, comparison, duration, table
from mat_gpu.benchmark.timing import time_everything
from mat_gpu.cli.console import console, fail, say
from mat_gpu.cli.inputs import Threads, running
from mat_gpu.cli.options import option
from mat_gpu.devices import DeviceError, list_gpus, resolve_device
from mat_gpu.text import printable
from mat_gpu.threads import get_threads


def benchmark(
    photos: Annotated[
        Path | None, typer.Argument(help="A folder, tar archive or list; by default, samples.")
    ] = None,
    json_file: Annotated[Path | None, option("Save the run in this file.", "--json")] = None,
    compare: Annotated[
        list[Path] | None,
        option(
            "Show a saved run beside this one. Given twice, it compares the two and runs nothing."
        ),
    ] = None,
    device: Annotated[
        list[str] | None,
        option("cpu, cuda or cuda:N; may be repeated. By default the CPU, and each model of GPU."),
    ] = None,
    threads: Threads = None,
) -> None:
    """Time each stage and the whole job on this machine, in about a minute."""
    compare = compare or []
    if len(compare) > 2 or (len(compare) == 2 and (photos or json_file or device)):
        fail("--compare takes one file to show beside this run, or two files and nothing else")
    with running(threads):
        saved = [(str(path), Report.load(path)) for path in compare]
        if len(saved) < 2:
            _check_target(json_file)
            report = _run(photos, [resolve_device(name) for name in device or _default_devices()])
            saved.append(("this run", report))
        _print(comparison(*saved) if compare else table(report))
        if json_file is not None:
            report.save(json_file)


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def _check_target(path: Path | None) -> None:
    """Before the run, and not after it. Only an earlier run may be replaced."""
    if path is not None and not path.absolute().parent.is_dir():
        fail(f"the folder of {path} does not exist")
    if path is not None and path.exists():
        try:
            Report.load(path)
        except ValueError:
            fail(f"{path} exists, and is not an earlier run; name another file")


def _default_devices() -> list[str]:
    try:
        gpus = list_gpus()
    except DeviceError as error:
        say(f"Timing the CPU alone: {error}")
        return ["cpu"]
    return ["cpu", *(f"cuda:{gpus.index(model)}" for model in dict.fromkeys(gpus))]


def _run(photos: Path | None, devices: list[str]) -> Report:
    machine = {"system": platform.platform()}
    machine["cpu"] = f"{environment.processor_name()}, {get_threads()} thread(s)"
    timings = []
    with console.status("Timing") as status:
        for timing in time_everything(photos, devices):
            timings.append(timing)
            line = f"{', '.join(timing.row)}: {duration(timing.seconds_per_image)}"
            # A log keeps each figure, in case the run is cut short.
            (status.update if console.is_terminal else say)(line)
    machine |= {name: list_gpus()[int(name[5:])] for name in devices if name != "cpu"}
    return Report(
        date=datetime.date.today().isoformat(),
        machine=machine,
        versions=environment.installed_versions(),
        photos="scikit-image's samples" if photos is None else f"photos of {photos.name or photos}",
        timings=timings,
    )
