"""`mat-gpu doctor`."""

import functools
import platform
from collections.abc import Callable

import typer

from mat_gpu.devices import DeviceError, list_gpus
from mat_gpu.environment import installed_versions, processor_name
from mat_gpu.self_test import Check, check_corridor, compare_with_cpu, sample_photos
from mat_gpu.threads import get_threads


def doctor() -> None:
    """Print versions and devices, and test each device. Paste the output into a bug report."""
    print(platform.platform())
    for package, version in installed_versions().items():
        print(f"  {package:17} {version}")
    print(f"cpu: {processor_name()}, {get_threads()} thread(s)")
    passed = [_report(functools.partial(check_corridor, "cpu"))]
    try:
        gpus = list_gpus()
    except DeviceError as error:
        gpus = []
        print(f"cuda: not usable: {error}")
    for index, description in enumerate(gpus):
        device = f"cuda:{index}"
        print(f"{device}: {description}")
        passed.append(_report(functools.partial(check_corridor, device)))
        passed.append(_report(functools.partial(compare_with_cpu, device, sample_photos())))
    raise typer.Exit(0 if all(passed) else 1)


def _report(test: Callable[[], list[Check]]) -> bool:
    try:
        checks = test()
    except Exception as error:  # whatever went wrong is what the report is for
        print(f"  FAILED {type(error).__name__}: {error}")
        return False
    for check in checks:
        verdict = "ok    " if check.passed else "FAILED"
        print(f"  {verdict} {check.name}: {check.error:.2g} (limit {check.limit:g})")
    return all(check.passed for check in checks)
