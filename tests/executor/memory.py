"""The executor's GPU memory: NumPy arrays that start as junk, and a record of which are alive."""

import weakref

import numpy as np

JUNK = 0xCD
_ALIGNMENT = 512
#: start -> (bytes, GPU)
allocations = {}
#: A test may lower this.
capacity = np.inf


def used():
    return sum(size for size, _ in allocations.copy().values())


def register(owner, start, size, gpu):
    """The bytes count as a GPU's for as long as their owner lives."""
    allocations[start] = size, gpu
    weakref.finalize(owner, allocations.pop, start)


def allocate(shape, dtype, gpu):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if used() + size > capacity:
        raise MemoryError("the executor's memory is full")
    block = np.full(size + _ALIGNMENT, JUNK, np.uint8)
    skipped = -block.ctypes.data % _ALIGNMENT
    register(block, block.ctypes.data + skipped, size, gpu)
    return block[skipped : skipped + size].view(dtype).reshape(shape)


def spans_on(gpu):
    return [(start, size) for start, (size, own) in allocations.copy().items() if own == gpu]


def is_allocated(address, size, gpu):
    return not size or any(start <= address <= start + room - size for start, room in spans_on(gpu))
