"""Running a job over a batch, in chunks that fit, on the chosen device."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mat_gpu.arrays import HOST, Array, memory_of, to_numpy
from mat_gpu.devices import choose_worker
from mat_gpu.threads import get_threads, run_threaded
from mat_kernels.backends.base import Backend
from mat_kernels.backends.cpu import CpuBackend
from mat_kernels.backends.cpu_team import TeamBackend
from mat_kernels.grid import Grid, make_grid, round_up

#: A CPU thread takes small images together, up to this many cells: few enough to stay in the
#: cache, and enough that threads seldom wait for the GIL between stages.
_CPU_CELLS = 300_000
#: Less work than this is done before a thread has started.
_FEWEST_THREADED_CELLS = 100_000
#: Threads that share an image meet after every stage, which pays only from here on.
_FEWEST_TEAM_CELLS = 600_000
#: A GPU chunk has one cell for this many bytes of the card: about an eighth of its memory.
_GPU_BYTES_A_CELL = 800
_GPU_MOST_CELLS = 1 << 27
# Launching holds the GIL anyway, and one chunk at a time bounds the memory in use.
_gpu_lock = threading.Lock()


class Output(NamedTuple):
    """An array of shape (*leading, *axes, height, width), or without `is_map` (*leading, *axes)."""

    dtype: DTypeLike
    axes: tuple[int, ...] = ()
    is_map: bool = True


def _flat(array: Array) -> Array:
    flat = array.reshape(-1)
    return flat.view(np.uint8) if isinstance(flat, np.ndarray) and flat.dtype == bool else flat


def _chunks(count: int, longest: int, threads: int = 1) -> list[slice]:
    """Even slices, in a number that the threads can share equally."""
    pieces = min(count, round_up(math.ceil(count / max(longest, 1)), threads))
    return [slice(k * count // pieces, (k + 1) * count // pieces) for k in range(pieces)]


def _run_on_cpu(run_chunk: Callable[..., None], count: int, cells: int, effort: int) -> None:
    """Threads take chunks of their own or, if there are too few images, team up on each."""
    threads = get_threads() if count * cells * effort >= _FEWEST_THREADED_CELLS else 1
    team = threads // max(count, 1) if cells * effort >= _FEWEST_TEAM_CELLS else 1

    def run_as_team(chunk: slice) -> None:
        with ThreadPoolExecutor(team - 1) as pool:
            run_chunk(functools.partial(TeamBackend, pool=pool, threads=team), chunk)

    work = run_as_team if team > 1 else functools.partial(run_chunk, CpuBackend)
    run_threaded(work, _chunks(count, _CPU_CELLS // cells, threads))


def run_batch(
    job: Callable[..., None],
    inputs: Sequence[Array],
    outputs: Sequence[Output],
    leading: tuple[int, ...],
    grid: Grid,
    device: Any,
    effort: int = 1,
) -> list[Array]:
    """Call `job(backend, *inputs, *outputs)` with flat arrays, for each chunk of the batch.

    `grid` describes one image. The results are of the first input's kind and on its device.
    `effort` is the job's time for a cell, roughly, in multiples of that of the contour scores.
    """
    home = memory_of(inputs[0])
    memory, gpu = choose_worker(home, device)
    count = math.prod(leading)
    inputs = [array.reshape(count, *array.shape[len(leading) :]) for array in inputs]
    shapes = [(*o.axes, grid.height, grid.width) if o.is_map else o.axes for o in outputs]
    # Results that do not stay on one GPU collect in NumPy arrays, which CPU tensors can share.
    store = home if memory.name == home.name != "cpu" else HOST
    results = [store.empty((count, *s), o.dtype) for s, o in zip(shapes, outputs, strict=True)]
    cells = max(grid.plane, math.prod(inputs[0].shape[1:]) // 4)

    def run_chunk(backend_for: Callable[[Grid], Backend], chunk: slice) -> None:
        backend = backend_for(grid._replace(images=chunk.stop - chunk.start))
        sources = [_flat(memory.adopt(array[chunk])) for array in inputs]
        targets = [result[chunk] for result in results]
        if memory.name == store.name:
            job(backend, *sources, *map(_flat, targets))
            return
        made = [memory.empty(t.shape, o.dtype) for t, o in zip(targets, outputs, strict=True)]
        job(backend, *sources, *map(_flat, made))
        for target, array in zip(targets, made, strict=True):
            target[...] = to_numpy(array)

    if gpu is None:
        inputs = [to_numpy(array) for array in inputs]  # here, on the caller's thread and stream
        _run_on_cpu(run_chunk, count, cells, effort)
    else:
        from mat_kernels.backends import cuda

        with _gpu_lock, memory.current(), cuda.activate(gpu) as card_bytes:
            most_cells = int(min(card_bytes / _GPU_BYTES_A_CELL, _GPU_MOST_CELLS))
            for chunk in _chunks(count, min(most_cells // cells, cuda.MOST_IMAGES)):
                run_chunk(functools.partial(cuda.CudaBackend, memory=memory), chunk)
    return [home.adopt(r).reshape((*leading, *s)) for r, s in zip(results, shapes, strict=True)]


def run_on_maps(
    job: Callable[..., None], maps: Sequence[Array], outputs: Sequence[Output], device: Any
) -> list[Array]:
    """`run_batch` for inputs that all have the shape (..., height, width)."""
    *leading, height, width = maps[0].shape
    return run_batch(job, maps, outputs, tuple(leading), make_grid(1, height, width), device)
