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
        return value.detach().as_subclass(sys.modules["torch"].Tensor)
    return value if is_cupy(value) else np.asarray(value)


def dtype_name(array: Array) -> str:
    """Such as "uint8" or "bfloat16", whatever the framework and byte order."""
    return _name(array.dtype)


@functools.cache
def _name(dtype: Any) -> str:
    return dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")


def cast(array: Array, dtype: str) -> Array:
    if is_tensor(array):
        return array.to(getattr(sys.modules["torch"], dtype))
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

    @abstractmethod
    def empty(self, shape: Any, dtype: DTypeLike) -> Array: ...

    @abstractmethod
    def zeros(self, shape: Any, dtype: DTypeLike) -> Array: ...

    @abstractmethod
    def adopt(self, array: Array) -> Array:
        """The array in this memory and contiguous, copied only if it has to be.

        A copy from the host is complete on return, so any stream may read it.
        """

    @abstractmethod
    def pointer(self, array: Array) -> tuple[int, np.dtype]: ...

    def stream(self) -> int:
        """The handle of the framework's current CUDA stream."""
        return 0

    def current(self) -> AbstractContextManager:
        """Make the device current for the framework."""
        return contextlib.nullcontext()

    def new_stream(self) -> Callable[[], AbstractContextManager]:
        """What makes a new CUDA stream the current one, for as long as it is entered."""
        return contextlib.nullcontext


class NumpyMemory(Memory):
    name = "cpu"

    def empty(self, shape: Any, dtype: DTypeLike) -> Array:
        return np.empty(shape, dtype)

    def zeros(self, shape: Any, dtype: DTypeLike) -> Array:
        return np.zeros(shape, dtype)

    def adopt(self, array: Array) -> Array:
        return np.ascontiguousarray(to_numpy(array))

    def pointer(self, array: Array) -> tuple[int, np.dtype]:
        return array.ctypes.data, array.dtype


class TorchMemory(Memory):
    def __init__(self, name: str) -> None:
        self.torch, self.name = sys.modules["torch"], name
        self.on_gpu = name.startswith("cuda")

    def _dtype(self, dtype: DTypeLike) -> Any:
        return getattr(self.torch, _name(np.dtype(dtype)))

    def empty(self, shape: Any, dtype: DTypeLike) -> Array:
        return self.torch.empty(shape, dtype=self._dtype(dtype), device=self.name)

    def zeros(self, shape: Any, dtype: DTypeLike) -> Array:
        return self.torch.zeros(shape, dtype=self._dtype(dtype), device=self.name)

    def adopt(self, array: Array) -> Array:
        return self.torch.as_tensor(array, device=self.name).contiguous()

    def pointer(self, array: Array) -> tuple[int, np.dtype]:
        return array.data_ptr(), np.dtype(dtype_name(array))

    def stream(self) -> int:
        return self.torch.cuda.current_stream(self.name).cuda_stream if self.on_gpu else 0

    def current(self) -> AbstractContextManager:
        return self.torch.cuda.device(self.name) if self.on_gpu else super().current()

    def new_stream(self) -> Callable[[], AbstractContextManager]:
        if not self.on_gpu:
            return super().new_stream()
        return functools.partial(self.torch.cuda.stream, self.torch.cuda.Stream(self.name))


class CupyMemory(Memory):
    def __init__(self, index: int) -> None:
        import cupy

        self.cupy, self.index, self.name = cupy, index, f"cuda:{index}"

    def empty(self, shape: Any, dtype: DTypeLike) -> Array:
        with self.current():
            return self.cupy.empty(shape, dtype)

    def zeros(self, shape: Any, dtype: DTypeLike) -> Array:
        with self.current():
            return self.cupy.zeros(shape, dtype)

    def adopt(self, array: Array) -> Array:
        with self.current():
            return self.cupy.ascontiguousarray(self.cupy.asarray(array, blocking=True))

    def pointer(self, array: Array) -> tuple[int, np.dtype]:
        return array.data.ptr, array.dtype

    def stream(self) -> int:
        return self.cupy.cuda.get_current_stream(self.index).ptr

    def current(self) -> AbstractContextManager:
        return self.cupy.cuda.Device(self.index)

    def new_stream(self) -> Callable[[], AbstractContextManager]:
        with self.current():
            stream = self.cupy.cuda.Stream(non_blocking=True)
        return lambda: stream


HOST = NumpyMemory()


def memory_of(array: Array) -> Memory:
    if is_tensor(array):
        return TorchMemory(str(array.device))
    return CupyMemory(array.device.id) if is_cupy(array) else HOST
