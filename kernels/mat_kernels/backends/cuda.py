"""The CUDA back end, and the only module that imports numba-cuda.

Each stage is one launch over the whole batch, on the caller's stream. Kernels take bare device
addresses, so a launch wraps no array and waits for nothing.
"""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
from numba import config, cuda, from_dtype, types
from numpy.typing import DTypeLike

from mat_kernels.backends.base import Array, Backend, Points
from mat_kernels.compiler.atomics import push
from mat_kernels.compiler.notice import announce_compilation
from mat_kernels.compiler.ops import to_int
from mat_kernels.compiler.stage import Buffer, Stage, named_after, source_hash
from mat_kernels.compiler.stage import stage as compiled_inline
from mat_kernels.grid import Grid, pixel

# numba-cuda refers to this alias, which NumPy 2.5 removed, when it first compiles.
vars(np).setdefault("row_stack", np.vstack)
warnings.filterwarnings("ignore", r".*Grid size \d+ will likely result in GPU under-utilization")

SIMULATED = bool(config.ENABLE_CUDASIM)
BLOCK = 128
#: Most stages do so little for a pixel that starting a thread for each would cost more.
ROWS_A_THREAD = 4
#: Threads that thin one image.
CONVERGE_BLOCK = 256
#: Lists get one thread for this many cells of a plane, and threads loop over longer ones.
CELLS_A_THREAD = 16
#: The limit of a launch's second and third dimensions.
MOST_IMAGES = 65535


class DeviceMemory(Protocol):
    """The caller's framework, which owns the allocator and the stream."""

    name: str

    def empty(self, shape: Any, dtype: DTypeLike) -> Array: ...
    def zeros(self, shape: Any, dtype: DTypeLike) -> Array: ...
    def adopt(self, array: Array) -> Array: ...
    def pointer(self, array: Array) -> tuple[int, np.dtype]: ...
    def stream(self) -> int: ...


@compiled_inline
def _column_and_row() -> tuple[int, int]:
    return (
        to_int(cuda.blockIdx.x) * cuda.blockDim.x + cuda.threadIdx.x,
        to_int(cuda.blockIdx.y) * cuda.blockDim.y + cuda.threadIdx.y,
    )


@functools.cache
def _sweep(stage: Stage) -> Callable:
    version = source_hash()  # Numba's cache key includes the closure

    def sweep(rows: int, columns: int, grid: Grid, args: tuple) -> None:
        version  # noqa: B018
        column, row = _column_and_row()
        for _ in range(ROWS_A_THREAD):  # any other bound costs each thread a 64-bit division
            if row >= rows or column >= columns:
                break
            stage(to_int(cuda.blockIdx.z), row, column, grid, *args)
            row += cuda.gridDim.y * cuda.blockDim.y

    return named_after(sweep, stage)


@functools.cache
def _collect(test: Stage) -> Callable:
    version = source_hash()

    def collect(cells: Buffer, counts: Buffer, grid: Grid, args: tuple) -> None:
        version  # noqa: B018
        x, y = _column_and_row()
        while y < grid.height and x < grid.width:
            image = to_int(cuda.blockIdx.z)
            i = pixel(grid, image, y, x)
            push((cells, image * grid.plane, counts, image), i, test(i, grid, *args))
            y += cuda.gridDim.y * cuda.blockDim.y

    return named_after(collect, test)


@functools.cache
def _each(stage: Stage) -> Callable:
    version = source_hash()

    def each(cells: Buffer, counts: Buffer, grid: Grid, args: tuple) -> None:
        version  # noqa: B018
        k, image = _column_and_row()
        while k < counts[image]:
            stage(image, to_int(cells[image * grid.plane + k]), grid, *args)
            k += cuda.gridDim.x * cuda.blockDim.x

    return named_after(each, stage)


@functools.cache
def _along(stage: Stage) -> Callable:
    version = source_hash()

    def along(counts: Buffer, start: int, step: int, grid: Grid, args: tuple) -> None:
        version  # noqa: B018
        k, image = _column_and_row()
        while k < counts[image]:
            stage(image, start + image * step + k, grid, *args)
            k += cuda.gridDim.x * cuda.blockDim.x

    return named_after(along, stage)


@functools.cache
def _converge(decide: Stage, apply: Stage) -> Callable:
    version = source_hash()

    def converge(lists: tuple, grid: Grid, args: tuple) -> None:
        version  # noqa: B018
        cells, counts, next_cells, next_counts = lists
        thread, image = _column_and_row()
        start, turn = image * grid.plane, 0
        while counts[image] > 0:
            end = start + counts[image]
            for k in range(start + thread, end, CONVERGE_BLOCK):
                decide(image, to_int(cells[k]), turn, grid, *args)
            cuda.syncthreads()
            if thread == 0:
                counts[image] = 0
            queue = (next_cells, start, next_counts, image)
            for k in range(start + thread, end, CONVERGE_BLOCK):
                apply(image, to_int(cells[k]), turn, queue, grid, *args)
            cuda.syncthreads()
            cells, counts, next_cells, next_counts = next_cells, next_counts, cells, counts
            turn += 1

    return named_after(converge, decide, apply)


def _numba_type(kind: Any) -> types.Type:
    """The type of an argument, from its description by `CudaBackend._marshal`."""
    if isinstance(kind, tuple):
        container, *members = kind
        return types.BaseTuple.from_types([_numba_type(member) for member in members], container)
    if isinstance(kind, np.dtype):
        return types.CPointer(types.uint8 if kind == np.bool_ else from_dtype(kind))
    return {int: types.int64, np.float32: types.float32}[kind]


@functools.cache
def _compiled(kernel: Callable, kinds: tuple) -> Any:
    compiled = cuda.jit(types.void(*map(_numba_type, kinds)), cache=True)(kernel)
    if not SIMULATED and compiled.stats.cache_misses:
        announce_compilation()
    return compiled


@contextlib.contextmanager
def activate(index: int) -> Iterator[float]:
    """Make a GPU current for Numba, and give its memory in bytes."""
    with cuda.gpus[index]:
        yield _total_memory(index)


@functools.cache
def _total_memory(index: int) -> float:
    return cuda.current_context().get_memory_info().total


def describe_devices() -> list[str]:
    """A line for each GPU. Raises whatever keeps the driver or the compiler from loading."""
    if SIMULATED:
        return ["Numba's CUDA simulator"]
    devices = [(gpu.name, gpu.compute_capability) for gpu in cuda.gpus]
    if not devices:
        raise RuntimeError("the driver lists no GPU")
    if not cuda.is_available():
        raise RuntimeError("the NVVM compiler library was not found")
    return [f"{name}, compute capability {major}.{minor}" for name, (major, minor) in devices]


_tables: dict[tuple[Callable, type, str], Array] = {}


class CudaBackend(Backend):
    """Launches on the current GPU (see `activate`)."""

    def __init__(self, grid: Grid, memory: DeviceMemory) -> None:
        super().__init__(grid)
        self.memory = memory
        handle = memory.stream()
        self.stream = cuda.external_stream(handle) if handle else 0

    def empty(self, size: int, dtype: DTypeLike) -> Array:
        return self.memory.empty(size, dtype)

    def zeros(self, size: int, dtype: DTypeLike) -> Array:
        return self.memory.zeros(size, dtype)

    def table(self, build: Callable[[], np.ndarray]) -> Array:
        key = (build, type(self.memory), self.memory.name)
        if key not in _tables:
            _tables[key] = self.memory.adopt(build())
        return _tables[key]

    def most_set(self, mask: Array) -> int:
        return self.grid.plane

    def sweep(self, stage: Stage, rows: int, columns: int, *args: Any, run: int = 0) -> None:
        self._launch(_sweep(stage), self._tiles(rows, columns), rows, columns, self.grid, args)

    def collect(self, test: Stage, *args: Any, run: int = 0) -> Points:
        points, shape = self.empty_points(), self._tiles(self.grid.height, self.grid.width)
        self._launch(_collect(test), shape, *points, self.grid, args)
        return points

    def each(self, stage: Stage, points: Points, *args: Any) -> None:
        self._launch(_each(stage), self._lists(), *points, self.grid, args)

    def along(self, stage: Stage, counts: Array, start: int, step: int, *args: Any) -> None:
        self._launch(_along(stage), self._lists(), counts, start, step, self.grid, args)

    def converge(self, decide: Stage, apply: Stage, points: Points, *args: Any) -> None:
        lists, shape = (*points, *self.empty_points()), ((1, self.grid.images), CONVERGE_BLOCK)
        self._launch(_converge(decide, apply), shape, lists, self.grid, args)

    def _tiles(self, rows: int, columns: int) -> tuple:
        """Blocks and threads that cover a rectangle of each image, with warps along rows."""
        tall = min(rows, BLOCK // min(columns, 32, BLOCK))
        wide = min(columns, BLOCK // tall)
        covered = tall * (ROWS_A_THREAD if columns > 1 else 1)
        return (-(-columns // wide), -(-rows // covered), self.grid.images), (wide, tall)

    def _lists(self) -> tuple:
        return (-(-self.grid.plane // (CELLS_A_THREAD * BLOCK)), self.grid.images), BLOCK

    def _marshal(self, arg: Any) -> tuple[Any, Any]:
        """A hashable description of an argument's type, and the value to launch with."""
        if isinstance(arg, tuple):
            kinds, values = zip(*map(self._marshal, arg), strict=True)
            return (type(arg), *kinds), arg if SIMULATED else values
        if isinstance(arg, int | np.float32):
            return type(arg), arg
        address, dtype = self.memory.pointer(arg)
        return dtype, arg if SIMULATED else address

    def _launch(self, kernel: Callable, shape: tuple, *args: Any) -> None:
        kinds, values = zip(*map(self._marshal, args), strict=True)
        blocks, threads = shape
        _compiled(kernel, kinds)[blocks, threads, self.stream](*values)
