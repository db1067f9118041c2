"""Running a job over a batch, in chunks that fit, on the chosen device.

A job is a function of (program, *inputs, *options) that returns its results, all as `Buffer`s of
one image; see `mat_kernels.program`. It runs once for each size and set of options, so it must be a
plain function, and not one that is made anew for each call.
"""

import collections
import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mat_gpu.arrays import HOST, Array, Memory, dtype_name, memory_of, to_numpy
from mat_gpu.devices import choose_worker
from mat_gpu.limits import check_size
from mat_gpu.threads import get_threads, run_threaded
from mat_kernels.backends.cpu import CpuBackend
from mat_kernels.grid import Grid, make_grid, round_up
from mat_kernels.program import Buffer, Program

Job = Callable[..., Buffer | Sequence[Buffer]]

#: Work is counted in cells of the contour scores. A CPU thread takes up to this much at a time:
#: enough that threads seldom fill the same page of a result, and little enough to interrupt.
_CPU_CHUNK = 4_000_000
#: Less than this is done before a thread has started.
_MIN_THREADED_WORK = 100_000
#: Threads that share an image meet after every stage, which pays only from here on.
_MIN_SHARED_WORK = 300_000
#: A GPU chunk takes up to this share of the card's memory, and less if that is not free.
_GPU_SHARE = 1 / 8
# Threads that share a stream, and launch one at a time, take turns with the same working memory.
_gpu_locks: dict[int, threading.Lock] = collections.defaultdict(threading.Lock)


@functools.lru_cache(maxsize=512)
def _compiled(job: Job, options: tuple, grid: Grid, inputs: tuple, gpu: int | None) -> Any:
    program = Program(grid, on_gpu=gpu is not None)
    sources = [program.empty(shape, dtype) for shape, dtype in inputs]
    results = job(program, *sources, *options)
    external = [*sources, results] if isinstance(results, Buffer) else [*sources, *results]
    if gpu is None:
        return CpuBackend(program, external)
    from mat_kernels.backends.cuda import CudaBackend

    return CudaBackend(program, external, gpu)


class _Batch:
    """Arrays that share their leading axes."""

    def __init__(self, arrays: Sequence[Array], leading: tuple[int, ...]) -> None:
        self.arrays = arrays
        self.axes = len(leading)
        self.count = math.prod(leading)

    @functools.cached_property
    def _by_image(self) -> list[Array]:
        return [array.reshape(self.count, *array.shape[self.axes :]) for array in self.arrays]

    def part(self, start: int, stop: int) -> Sequence[Array]:
        if stop - start == self.count:
            return self.arrays
        return [array[start:stop] for array in self._by_image]


def _run_on_cpu(backend: CpuBackend, inputs: _Batch, results: _Batch, work: int) -> None:
    """Threads take chunks of their own or, if there are too few images, share each one."""
    count = inputs.count
    threads = get_threads() if count * work >= _MIN_THREADED_WORK else 1
    sharing = max(threads // count, 1) if work >= _MIN_SHARED_WORK else 1
    chunks = min(count, round_up(math.ceil(count * work / _CPU_CHUNK), threads))

    def run_chunk(k: int) -> None:
        start = k * count // chunks
        stop = (k + 1) * count // chunks
        sources = [HOST.adopt(array) for array in inputs.part(start, stop)]
        backend.run([*sources, *results.part(start, stop)], stop - start, sharing)

    run_threaded(run_chunk, range(chunks))


def _run_on_gpu(backend: Any, memory: Memory, inputs: _Batch, results: _Batch) -> None:
    """The results are in `memory`, or else in NumPy arrays."""
    from mat_kernels.backends import cuda, cuda_driver

    stream = memory.stream()
    stay = memory_of(results.arrays[0]).name == memory.name
    buffers = backend.external[len(inputs.arrays) :]

    def run_chunk(start: int, stop: int) -> None:
        images = stop - start
        sources = [memory.adopt(array) for array in inputs.part(start, stop)]
        targets = results.part(start, stop)
        made = targets if stay else [memory.empty((images, b.size), b.dtype) for b in buffers]
        addresses = [*map(memory.address, sources), *map(memory.address, made)]
        with _gpu_locks[backend.gpu]:
            arena = memory.empty(images * backend.arena.nbytes, np.uint8)
            backend.run(addresses, memory.address(arena), images, stream)
            del arena  # the allocator keeps it for this stream, whose later work comes after ours
        if not stay:
            with cuda_driver.activate(backend.gpu):
                for array, target in zip(made, targets, strict=True):
                    cuda_driver.download(memory.address(array), target, stream)

    image_bytes = backend.arena.nbytes + sum(buffer.nbytes for buffer in backend.external)
    budget = _GPU_SHARE * cuda_driver.list_devices()[backend.gpu].memory
    longest = min(max(int(budget / image_bytes), 1), cuda.MAX_IMAGES)
    start = 0
    while start < inputs.count:
        stop = min(start + longest, inputs.count)
        try:
            run_chunk(start, stop)
            start = stop
        except memory.out_of_memory:
            if stop - start == 1:
                raise
            longest = (stop - start) // 2


def run_batch(
    job: Job,
    inputs: Sequence[Array],
    leading: tuple[int, ...],
    grid: Grid,
    device: Any,
    options: tuple = (),
    effort: int = 1,
) -> list[Array]:
    """Run a job on every image of arrays that all start with the `leading` axes.

    The results have those axes too. They are of the first input's kind, and on its device.
    `options` must be hashable. `effort` is the job's time for a cell, roughly, in multiples of that
    of the contour scores.
    """
    home = memory_of(inputs[0])
    memory, gpu = choose_worker(home, device)
    described = []
    for array in inputs:
        shape = tuple(array.shape)
        if shape[: len(leading)] != leading:
            raise ValueError(f"an array of shape {shape} is not part of a batch of shape {leading}")
        described.append((shape[len(leading) :], dtype_name(array)))
    backend = _compiled(job, options, grid, tuple(described), gpu)
    # Results that do not stay on one GPU collect in NumPy arrays, which CPU tensors can share.
    store = home if gpu is not None and memory.name == home.name else HOST
    results = [store.empty(leading + b.shape, b.dtype) for b in backend.external[len(inputs) :]]
    if math.prod(leading) and gpu is not None:
        _run_on_gpu(backend, memory, _Batch(inputs, leading), _Batch(results, leading))
    elif math.prod(leading):
        inputs = [to_numpy(array) for array in inputs]  # here, on the caller's thread and stream
        work = effort * max(grid.height * grid.stride, backend.external[0].size // 4)
        _run_on_cpu(backend, _Batch(inputs, leading), _Batch(results, leading), work)
    return results if store is home else [home.adopt(result) for result in results]


def check_same_shape(maps: Sequence[Array]) -> None:
    shapes = {tuple(array.shape) for array in maps}
    if len(shapes) > 1 or len(min(shapes)) < 2:
        found = " and ".join(map(str, sorted(shapes)))
        raise ValueError(f"the maps need one shape, (..., H, W), but have {found}")


def run_on_maps(job: Job, maps: Sequence[Array], device: Any, *options: Any) -> list[Array]:
    """`run_batch` for inputs that all have the shape (..., height, width)."""
    check_same_shape(maps)
    *leading, height, width = maps[0].shape
    check_size(height, width)
    return run_batch(job, maps, tuple(leading), make_grid(height, width), device, options)
