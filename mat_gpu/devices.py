"""Choosing where work runs, and saying why a GPU cannot be used."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from mat_gpu.arrays import HOST, CupyMemory, Memory, TorchMemory, torch_memory
from mat_gpu.extras import install_line


class DeviceError(RuntimeError):
    """A GPU was asked for and cannot be used."""


class Worker(NamedTuple):
    """The memory to work in, and the GPU's index; None for the CPU."""

    memory: Memory
    gpu: int | None


def _how_to_install() -> str:
    return f"run {install_line('cuda13')} (with 12 for 13, if the driver is older)"


def _how_to_assemble(error: Exception) -> str:
    from cuda.bindings import nvjitlink

    major, minor = nvjitlink.version()
    if "Unsupported .version" not in str(error):
        package = "nvidia-nvjitlink" if major >= 13 else "nvidia-nvjitlink-cu12"
        return f"if the GPU is newer than nvJitLink {major}.{minor}, run pip install -U {package}"
    # Installing torch can put an older nvJitLink under the NVVM that numba-cuda brought.
    package = "nvidia-nvvm" if major >= 13 else "nvidia-cuda-nvcc-cu12"
    return f'NVVM is newer than nvJitLink; run pip install "{package}=={major}.{minor}.*"'


def _why_nothing_compiles(capability: tuple[int, int]) -> str | None:
    try:
        from mat_kernels.backends import cuda_compiler
    except ImportError as error:
        return f"{_one_line(error)}; {_how_to_install()}"
    try:
        cuda_compiler.probe_toolchain(capability)
    except cuda_compiler.AssemblyError as error:
        return f"{_how_to_assemble(error)} ({_one_line(error)})"
    except Exception as error:  # NVVM and Numba each raise their own kinds
        return f"{_one_line(error)}; {_how_to_install()}"
    return None


class _Gpus(NamedTuple):
    descriptions: list[str]
    #: For each: why no kernel compiles for it, or None.
    faults: list[str | None]
    #: The process that found them.
    pid: int


@functools.cache
def _probe() -> _Gpus:
    if importlib.util.find_spec("numba_cuda") is None:
        raise DeviceError(f"numba-cuda is not installed; {_how_to_install()}")
    try:
        from mat_kernels.backends.cuda_driver import list_devices

        gpus = list_devices()
    except Exception as error:  # the driver and its bindings each raise their own kinds
        raise DeviceError(f"no usable NVIDIA GPU was found: {_one_line(error)}") from error
    faults = [_why_nothing_compiles(gpu.capability) for gpu in gpus]
    if all(faults):
        cause = f"no kernel compiles: {faults[0]}" if gpus else "the driver lists none"
        raise DeviceError(f"no usable NVIDIA GPU was found: {cause}")
    lines = ["{}, compute capability {}.{}".format(gpu.name, *gpu.capability) for gpu in gpus]
    return _Gpus(lines, faults, os.getpid())


def _one_line(error: Exception) -> str:
    return " ".join(str(error).replace("\0", "").split())


def list_gpus() -> list[str]:
    """A description of each GPU, or a `DeviceError` with the reason that there is none."""
    torch = sys.modules.get("torch")
    forked = torch is not None and torch.cuda._is_in_bad_fork()
    if forked or _probe().pid != os.getpid():
        raise DeviceError(
            "CUDA cannot be used in a forked process; start workers with "
            'multiprocessing_context="spawn", or score each batch after collation'
        )
    return _probe().descriptions


def _gpu_is_visible() -> bool:
    """Whether this process is offered an NVIDIA GPU, be it usable or not."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    if shutil.which("nvidia-smi") is None:
        return any(Path("/dev").glob("nvidia[0-9]*"))
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).stdout
    return listing.startswith(b"GPU ") or b"version mismatch" in listing


def resolve_device(device: str, local_rank: int = 0) -> str:
    """A command's --device as "cpu" or "cuda:N". Ranks on one machine take its GPUs in turn."""
    if device == "auto":
        if not _gpu_is_visible():
            return "cpu"
        try:
            list_gpus()
        except DeviceError as error:
            raise DeviceError(f"a GPU is visible, but {error}. Or pass --device cpu") from error
    if device in ("auto", "cuda"):
        return f"cuda:{local_rank % len(list_gpus())}"
    if device != "cpu":
        _check_name(device)
        list_gpus()
    return device


def _check_name(device: str) -> None:
    if not re.fullmatch(r"cuda(:\d+)?", device):
        raise ValueError(f'device must be "cpu", "cuda" or "cuda:N", not {device!r}')


def choose_worker(home: Memory, device: Any) -> Worker:
    """Where to work on arrays that live in `home`, given a caller's `device=`."""
    name = home.name if device is None else str(device)
    # Tensors on other accelerators, such as Apple's, are worked on by the CPU.
    if name == "cpu" or (device is None and not name.startswith("cuda")):
        return Worker(HOST, None)
    _check_name(name)
    gpus = list_gpus()
    if name == "cuda" and home.name.startswith("cuda"):
        name = home.name
    index = int(name[5:]) if name != "cuda" else _current_gpu()
    if index >= len(gpus):
        raise DeviceError(f"there is no cuda:{index}; {len(gpus)} GPU(s) are visible")
    if fault := _probe().faults[index]:
        raise DeviceError(f"no kernel compiles for cuda:{index} ({gpus[index]}): {fault}")
    if name == home.name:
        return Worker(home, index)
    if isinstance(home, TorchMemory):
        if not home.torch.cuda.is_available():
            raise DeviceError("this build of torch cannot use CUDA; install one that can")
        return Worker(torch_memory(f"cuda:{index}"), index)
    try:
        return Worker(CupyMemory(index), index)
    except ImportError as error:
        message = f"NumPy arrays reach a GPU through CuPy ({error}); {_how_to_install()}"
        raise DeviceError(message) from error


def _current_gpu() -> int:
    """The one that this thread chose through torch or CuPy, if either is in use."""
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        return torch.cuda.current_device()
    return sys.modules["cupy"].cuda.Device().id if "cupy" in sys.modules else 0
