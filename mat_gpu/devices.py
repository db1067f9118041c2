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

import numba

from mat_gpu.arrays import HOST, CupyMemory, Memory, TorchMemory
from mat_gpu.extras import install_line


class DeviceError(RuntimeError):
    """A GPU was asked for and cannot be used."""


class Worker(NamedTuple):
    """The memory to work in, and the GPU's index; None for the CPU."""

    memory: Memory
    gpu: int | None


def _how_to_install() -> str:
    return f"run {install_line('cuda13')} (with 12 for 13, if the driver is older)"


@functools.cache
def _probe() -> tuple[list[str], int]:
    if importlib.util.find_spec("numba_cuda") is None:
        raise DeviceError(f"numba-cuda is not installed; {_how_to_install()}")
    try:
        from mat_kernels.backends import cuda

        return cuda.describe_devices(), os.getpid()
    except Exception as error:  # the driver, its bindings and Numba each raise their own kinds
        cause = " ".join(str(error).split())
        raise DeviceError(f"no usable NVIDIA GPU was found: {cause}") from error


def list_gpus() -> list[str]:
    """A description of each GPU, or a `DeviceError` with the reason that there is none."""
    torch = sys.modules.get("torch")
    forked = torch is not None and torch.cuda._is_in_bad_fork()
    if forked or _probe()[1] != os.getpid():
        raise DeviceError(
            "CUDA cannot be used in a forked process; start workers with "
            'multiprocessing_context="spawn", or score each batch after collation'
        )
    return _probe()[0]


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
    index = int(name[5:]) if name != "cuda" else _current_gpu(home)
    if index >= len(gpus):
        raise DeviceError(f"there is no cuda:{index}; {len(gpus)} GPU(s) are visible")
    if numba.config.ENABLE_CUDASIM:
        return Worker(HOST, index)
    if isinstance(home, TorchMemory):
        if not home.torch.cuda.is_available():
            raise DeviceError("this build of torch cannot use CUDA; install one that can")
        return Worker(TorchMemory(f"cuda:{index}"), index)
    try:
        return Worker(CupyMemory(index), index)
    except ImportError as error:
        message = f"NumPy arrays reach a GPU through CuPy ({error}); {_how_to_install()}"
        raise DeviceError(message) from error


def _current_gpu(home: Memory) -> int:
    if isinstance(home, TorchMemory) and home.torch.cuda.is_available():
        return home.torch.cuda.current_device()
    return 0
