"""One interface to NumPy, torch and CuPy arrays. Neither framework is imported until it is used."""

import contextlib
import functools
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from PIL import Image

from mat_gpu.image_files import pixels_of

#: A NumPy array, a torch tensor or a CuPy array.
Array: TypeAlias = Any


def is_tensor(array: Any) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def is_cupy(array: Any) -> bool:
    return "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray)


def as_array(value: Any) -> Array:
    """Tensors lose their gradient and subclass; PIL images, lists and the like go to NumPy."""
    if isinstance(value, Image.Image):
        pixels = pixels_of(value)
        # An axis of two would not be taken for colours, so grey and alpha become RGBA.
        return pixels[..., [0, 0, 0, 1]] if pixels.shape[-1] == 2 else pixels
    if is_tensor(value):
        plain = sys.modules["torch"].Tensor
        is_ready = type(value) is plain and not value.requires_grad
        return value if is_ready else value.detach().as_subclass(plain)
    return value if is_cupy(value) else np.asarray(value)


def dtype_name(array: Array) -> str:
    """Such as "uint8" or "bfloat16", whatever the framework and byte order."""
    return _name(array.dtype)


@functools.cache
def _name(dtype: Any) -> str:
    return dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")


def cast(array: Array, dtype: str) -> Array:
    if is_tensor(array):
        wanted = getattr(sys.modules["torch"], dtype)
        return array if array.dtype == wanted else array.to(wanted)
    return array.astype(dtype, copy=False)


def _library(array: Array) -> Any:
    return sys.modules["torch" if is_tensor(array) else "cupy" if is_cupy(array) else "numpy"]


def stack(arrays: Sequence[Array]) -> Array:
    return _library(arrays[0]).stack(arrays)


def concatenate(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else _library(arrays[0]).concatenate(arrays)


def to_numpy(array: Array) -> np.ndarray:
    """The values on the host; a view if they are there already."""
    if is_tensor(array):
        return array.numpy(force=True)
    return array.get() if is_cupy(array) else array


class Memory(ABC):
    """Where arrays live: a framework, and a device named as torch names them."""

    name: str
    #: What its allocator raises.
    out_of_memory: type[Exception] = MemoryError

    @abstractmethod
    def empty(self, shape: Any, dtype: DTypeLike) -> Array: ...

    @abstractmethod
    def adopt(self, array: Array) -> Array:
        """The array in this memory, contiguous and in native byte order; a copy only if need be.

        A copy from the host is complete on return, so any stream may read it.
        """

    @abstractmethod
    def address(self, array: Array) -> int: ...

    def stream(self) -> int:
        """The handle of the framework's current CUDA stream."""
        return 0

    def current(self) -> AbstractContextManager:
        """Make the device current for the framework."""
        return contextlib.nullcontext()

    def new_stream(self) -> Callable[[], AbstractContextManager]:
        """What makes a new CUDA stream the current one, for as long as it is entered."""
        return contextlib.nullcontext


def _native(array: Array) -> Array:
    if isinstance(array, np.ndarray) and not (array.dtype.isnative and array.flags.aligned):
        return array.astype(array.dtype.name)
    return array


class NumpyMemory(Memory):
    name = "cpu"

    def empty(self, shape: Any, dtype: DTypeLike) -> Array:
        return np.empty(shape, dtype)

    def adopt(self, array: Array) -> Array:
        return np.ascontiguousarray(_native(to_numpy(array)))

    def address(self, array: Array) -> int:
        return array.ctypes.data


class TorchMemory(Memory):
    def __init__(self, name: str) -> None:
        self.torch = sys.modules["torch"]
        self.name = name
        self.device = self.torch.device(name)
        self.on_gpu = self.device.type == "cuda"
        self.out_of_memory = self.torch.OutOfMemoryError

    def empty(self, shape: Any, dtype: DTypeLike) -> Array:
        torch_dtype = getattr(self.torch, _name(np.dtype(dtype)))
        return self.torch.empty(shape, dtype=torch_dtype, device=self.device)

    def adopt(self, array: Array) -> Array:
        return self.torch.as_tensor(_native(array), device=self.device).contiguous()

    def address(self, array: Array) -> int:
        return array.data_ptr()

    def stream(self) -> int:
        return self.torch.cuda.current_stream(self.device).cuda_stream if self.on_gpu else 0

    def current(self) -> AbstractContextManager:
        return self.torch.cuda.device(self.device) if self.on_gpu else super().current()

    def new_stream(self) -> Callable[[], AbstractContextManager]:
        if not self.on_gpu:
            return super().new_stream()
        return functools.partial(self.torch.cuda.stream, self.torch.cuda.Stream(self.device))


class CupyMemory(Memory):
    def __init__(self, index: int) -> None:
        import cupy

        self.cupy = cupy
        self.index = index
        self.name = f"cuda:{index}"

    def empty(self, shape: Any, dtype: DTypeLike) -> Array:
        with self.current():
            return self.cupy.empty(shape, dtype)

    def adopt(self, array: Array) -> Array:
        with self.current():
            return self.cupy.ascontiguousarray(self.cupy.asarray(_native(array), blocking=True))

    def address(self, array: Array) -> int:
        return array.data.ptr

    def stream(self) -> int:
        return self.cupy.cuda.get_current_stream(self.index).ptr

    def current(self) -> AbstractContextManager:
        return self.cupy.cuda.Device(self.index)

    def new_stream(self) -> Callable[[], AbstractContextManager]:
        with self.current():
            stream = self.cupy.cuda.Stream(non_blocking=True)
        return lambda: stream


HOST = NumpyMemory()


@functools.cache
def torch_memory(device: Any) -> Memory:
    return TorchMemory(str(device))


def memory_of(array: Array) -> Memory:
    if is_tensor(array):
        return torch_memory(array.device)
    return CupyMemory(array.device.id) if is_cupy(array) else HOST
