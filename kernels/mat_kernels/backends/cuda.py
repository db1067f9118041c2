"""The CUDA back end. Each stage is one launch over the whole batch, and none waits for another."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mat_kernels.backends import cuda_driver
from mat_kernels.backends.cuda_compiler import compile_kernel
from mat_kernels.backends.cuda_kernels import shape_of
from mat_kernels.backends.parameters import encode
from mat_kernels.compiler.stage import Stage
from mat_kernels.grid import round_up
from mat_kernels.program import ALIGNMENT, Buffer, Program, Schedule, lay_out

#: The limit of a launch's third dimension.
MAX_IMAGES = 65535
_WORD_BYTES = 8


@functools.cache
def _function(gpu: int, schedule: Schedule, stage: Stage, kinds: tuple) -> Any:
    binary = compile_kernel(schedule, stage, kinds, cuda_driver.list_devices()[gpu].capability)
    return cuda_driver.load_function(binary.cubin, binary.symbol)


@functools.cache
def _table_address(gpu: int, build: Callable[[], np.ndarray]) -> int:
    return cuda_driver.upload_constant(build())


class CudaBackend:
    """A program, compiled for one GPU. `external` are its inputs and then its results."""

    def __init__(self, program: Program, external: Sequence[Buffer], gpu: int) -> None:
        self.external = list(external)
        self.arena = lay_out(program.launches, external)
        self.gpu = gpu
        encoded = encode(program)
        self._words = encoded.with_strides(self._stride)
        self._places = encoded.places
        with cuda_driver.activate(gpu):
            self._launches = [
                (
                    _function(gpu, launch.schedule, launch.stage, kinds),
                    shape_of(launch, program.grid),
                    _WORD_BYTES * start,
                )
                for launch, kinds, start in zip(
                    program.launches, encoded.kinds, encoded.starts, strict=True
                )
            ]
            homes = encoded.locate(external, self.arena, functools.partial(_table_address, gpu))
        self._bases, self._offsets, self._tables = homes
        self._word_offsets = _WORD_BYTES * np.arange(len(self._words))
        self._fills = [(k, buffer.nbytes) for k, buffer in enumerate(external) if buffer.cleared]
        if self.arena.cleared_bytes:
            self._fills.append((len(external), self.arena.cleared_bytes))

    def _stride(self, buffer: Buffer) -> int:
        if buffer.table is not None:
            return 0
        return buffer.nbytes if buffer in self.external else round_up(buffer.nbytes, ALIGNMENT)

    def run(self, addresses: Sequence[int], arena: int, images: int, stream: int) -> None:
        """Queue the work on the external buffers, with `images * self.arena.nbytes` at `arena`."""
        bases = [*addresses, arena, 0]
        words = self._words.copy()
        # In the arena, all the images' copies of a buffer lie together.
        words[self._places] = np.array(bases)[self._bases] + images * self._offsets + self._tables
        pointers = words.ctypes.data + self._word_offsets
        parameters = pointers.ctypes.data
        with cuda_driver.activate(self.gpu):
            for base, nbytes in self._fills:
                cuda_driver.clear(bases[base], images * nbytes, stream)
            for function, shape, start in self._launches:
                cuda_driver.launch(function, shape, images, stream, parameters + start)
