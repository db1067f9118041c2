"""What a bug report or a benchmark says about the machine and the installed packages."""

import contextlib
import importlib.metadata
import platform
from pathlib import Path

from llvmlite import binding

import mat_gpu

_PACKAGES = (
    *("numpy", "numba", "llvmlite", "pillow", "pyarrow", "torch", "torchvision"),
    *("numba-cuda", "cuda-bindings", "nvidia-nvvm", "nvidia-nvjitlink"),
    *("cupy-cuda13x", "cupy-cuda12x"),
)


def installed_versions() -> dict[str, str]:
    versions = {"mat_gpu": mat_gpu.__version__, "Python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions


def processor_name() -> str:
    """Its model where Linux tells it, and the architecture that kernels compile for."""
    model = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        model = next(line for line in lines if line.startswith("model name")).split(": ")[-1]
    return f"{model} ({binding.get_host_cpu_name()})"
