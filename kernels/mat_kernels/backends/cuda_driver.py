"""Every call to the CUDA driver. Memory for images comes from the caller's framework instead."""

import contextlib
import functools
import mmap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from cuda.bindings import driver

_SUCCESS = driver.CUresult.CUDA_SUCCESS
_MAJOR = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
_MINOR = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
#: A smaller copy is over before its pages would be locked.
_MIN_PINNED_BYTES = 1 << 22


class DriverError(RuntimeError):
    """The driver refused a call."""


def _checked(returned: tuple) -> Any:
    """The bindings return a status, and then any value."""
    if returned[0] == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise MemoryError("the GPU is out of memory")
    if returned[0] != _SUCCESS:
        raise DriverError(f"the CUDA driver reports {returned[0].name}")
    return returned[-1]


class Gpu(NamedTuple):
    name: str
    capability: tuple[int, int]
    memory: int


@functools.cache
def list_devices() -> list[Gpu]:
    """This creates no context."""
    _checked(driver.cuInit(0))
    gpus = []
    for index in range(_checked(driver.cuDeviceGetCount())):
        device = _checked(driver.cuDeviceGet(index))
        name = _checked(driver.cuDeviceGetName(256, device)).partition(b"\0")[0].decode()
        major, minor = (_checked(driver.cuDeviceGetAttribute(k, device)) for k in (_MAJOR, _MINOR))
        gpus.append(Gpu(name, (major, minor), _checked(driver.cuDeviceTotalMem(device))))
    return gpus


@functools.cache
def _primary_context(index: int) -> Any:
    """The one that torch and CuPy use too."""
    return _checked(driver.cuDevicePrimaryCtxRetain(_checked(driver.cuDeviceGet(index))))


@contextlib.contextmanager
def activate(index: int) -> Iterator[None]:
    """Make a GPU current for the calls below, and then restore the caller's."""
    _checked(driver.cuCtxPushCurrent(_primary_context(index)))
    try:
        yield
    finally:
        driver.cuCtxPopCurrent()


def load_function(cubin: bytes, symbol: str) -> Any:
    """It stays loaded for as long as the process runs."""
    module = _checked(driver.cuModuleLoadData(cubin))
    return _checked(driver.cuModuleGetFunction(module, symbol.encode()))


def launch(function: Any, shape: Any, images: int, stream: int, parameters: int) -> None:
    """`parameters` is the address of a pointer to each one. The driver copies them at once."""
    blocks_x, blocks_y, threads_x, threads_y = shape
    returned = driver.cuLaunchKernel(
        function, blocks_x, blocks_y, images, threads_x, threads_y, 1, 0, stream, parameters, 0
    )
    if returned[0] != _SUCCESS:
        _checked(returned)


def clear(address: int, nbytes: int, stream: int) -> None:
    _checked(driver.cuMemsetD8Async(address, 0, nbytes, stream))


def upload_constant(array: np.ndarray) -> int:
    """The address of a copy that is never freed, and that any stream may read.

    It is no tensor, because `torch.compile`'s CUDA graphs refuse an operator that keeps one.
    """
    address = int(_checked(driver.cuMemAlloc(array.nbytes)))
    _checked(driver.cuMemcpyHtoDAsync(address, array.ctypes.data, array.nbytes, 0))
    _checked(driver.cuStreamSynchronize(0))
    return address


def download(address: int, out: np.ndarray, stream: int) -> None:
    """Copy straight into a contiguous array, whose pages are pinned for as long as that takes.

    Afterwards it is an ordinary array again. One that stayed pinned would hold on to physical
    memory, and might not survive a fork.
    """
    start = out.ctypes.data
    end = start + out.nbytes
    # Only whole pages are pinned, since a neighbouring array may have the rest of the others.
    low = start + -start % mmap.PAGESIZE
    high = end - end % mmap.PAGESIZE
    # Where pages cannot be pinned, the driver stages the same copy.
    pinned = high - low >= _MIN_PINNED_BYTES and (
        driver.cuMemHostRegister(low, high - low, 0)[0] == _SUCCESS
    )
    try:
        for begin, stop in [(low, high), (start, low), (high, end)] if pinned else [(start, end)]:
            if stop > begin:
                source = address + begin - start
                _checked(driver.cuMemcpyDtoHAsync(begin, source, stop - begin, stream))
    finally:
        status = driver.cuStreamSynchronize(stream)
        if pinned:
            driver.cuMemHostUnregister(low)
    _checked(status)
