"""The processes that `torchrun` started for one run; without it, a team of one."""

import contextlib
import os
from collections.abc import Iterator

import torch
from torch import distributed, nn

from mat_gpu.arrays import torch_memory
from mat_gpu.devices import choose_worker, resolve_device
from mat_gpu.store.ranks import current_rank


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def choose_device(name: str) -> torch.device:
    """A command's --device, made current."""
    device = torch.device(resolve_device(name, current_rank().local_number))
    if device.type == "cuda":
        choose_worker(torch_memory("cpu"), device)  # says so if this torch has no CUDA
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    return device


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[None]:
    if current_rank().total == 1:
        yield
        return
    if "RANK" not in os.environ:
        raise ValueError("several tasks would overwrite each other; start them with torchrun")
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def shared(module: nn.Module) -> nn.Module:
    """The module, with its gradients averaged over the team."""
    if size() == 1:
        return module
    return nn.parallel.DistributedDataParallel(module, gradient_as_bucket_view=True)


def total(values: torch.Tensor) -> list[float]:
    if size() > 1:
        distributed.all_reduce(values)
    return values.tolist()


def copy_buffers_of_first(module: nn.Module) -> None:
    """Each rank has its own last batch in its running statistics, and the first's are saved."""
    if size() > 1:
        for buffer in module.buffers():
            distributed.broadcast(buffer, 0)


def wait() -> None:
    if size() > 1:
        distributed.barrier()
