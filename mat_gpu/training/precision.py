"""Mixed precision, in the type that the hardware is fast at."""

from contextlib import AbstractContextManager

import torch
from llvmlite import binding


def fast_dtype(device: torch.device, mixed: bool) -> torch.dtype:
    if not mixed:
        return torch.float32
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    # Without the instructions, bfloat16 is emulated, and many times slower than float32.
    return torch.bfloat16 if binding.get_host_cpu_features().get("avx512bf16") else torch.float32


def computing_in(dtype: torch.dtype, device: torch.device) -> AbstractContextManager:
    mixed = dtype != torch.float32
    return torch.autocast(device.type, dtype if mixed else None, enabled=mixed)
