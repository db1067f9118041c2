"""The few names of CuPy that the product uses, over the executor's memory.

Real CuPy needs more of a driver than a stand-in can give. As there, an array belongs to a GPU, and
refuses to pass for a NumPy array.
"""

import threading
from types import SimpleNamespace

import numpy as np

from tests.executor import memory


class _Current(threading.local):
    def __init__(self):
        self.devices = [0]
        self.streams = [0]


_current = _Current()


class Device:
    def __init__(self, index=None):
        self.id = _current.devices[-1] if index is None else index

    def __enter__(self):
        _current.devices.append(self.id)

    def __exit__(self, *error):
        _current.devices.pop()


class Stream:
    def __init__(self, non_blocking=False):
        self.ptr = id(self)

    def __enter__(self):
        _current.streams.append(self.ptr)
        return self

    def __exit__(self, *error):
        _current.streams.pop()


cuda = SimpleNamespace(
    Device=Device,
    Stream=Stream,
    get_current_stream=lambda index: SimpleNamespace(ptr=_current.streams[-1]),
)


class ndarray:
    def __init__(self, values, device):
        self._values = values
        self.device = device
        self.shape, self.ndim, self.dtype = values.shape, values.ndim, values.dtype
        self.data = SimpleNamespace(ptr=values.ctypes.data)

    def _derived(self, values):
        if np.may_share_memory(values, self._values):
            return ndarray(values, self.device)
        with self.device:
            return asarray(values)

    def __array__(self, *args, **options):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def __len__(self):
        return len(self._values)

    def __getitem__(self, index):
        return self._derived(self._values[index])

    def reshape(self, *shape):
        return self._derived(self._values.reshape(*shape))

    def astype(self, dtype, copy=True):
        return self._derived(self._values.astype(dtype, copy=copy))

    def min(self):
        return self._values.min()

    def max(self):
        return self._values.max()

    def get(self):
        return self._values.copy()


def empty(shape, dtype):
    return ndarray(memory.allocate(shape, dtype, Device().id), Device())


def asarray(array, blocking=False):
    if isinstance(array, ndarray) and array.device.id == Device().id:
        return array
    values = array.get() if isinstance(array, ndarray) else np.asarray(array)
    copy = empty(values.shape, values.dtype)
    copy._values[...] = values
    return copy


def ascontiguousarray(array):
    return array if array._values.flags.c_contiguous else asarray(array.get())


def stack(arrays):
    return asarray(np.stack([array.get() for array in arrays]))


def concatenate(arrays):
    return asarray(np.concatenate([array.get() for array in arrays]))
