"""The CPU back end. One compiled call takes each image through all its stages, without the GIL."""

import collections
import contextlib
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mat_kernels.backends.cpu_loops import compile_loop
from mat_kernels.backends.parameters import encode
from mat_kernels.compiler.cache import cpu_kernel
from mat_kernels.compiler.lanes import INT64
from mat_kernels.grid import round_up
from mat_kernels.program import ALIGNMENT, Buffer, Program, lay_out

_PIECES_PER_THREAD = 4
#: A thread that has looked for work this often in vain lets others have its core.
_PATIENCE = 20_000

#: Working memory that calls have finished with. Fresh pages cost a fifth of a large image's time.
_spare_arenas: collections.deque[np.ndarray] = collections.deque(maxlen=2)
_MAX_SPARE_BYTES = 1 << 28

# Once glibc has freed a block this large it keeps smaller ones on its heap. Otherwise it hands
# results back to the system as they are dropped, and page faults double the run time.
np.empty(31 << 20, np.uint8)


@intrinsic
def _call_loop(context: Any, address: Any, words: Any, start: Any, numbers: Any) -> Any:
    """Call one of `cpu_loops` with `words[start:]` and (image, piece, pieces)."""

    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        data = context.make_array(words)(context, builder, args[1]).data
        values = [builder.gep(data, [args[2]]), *cgutils.unpack_tuple(builder, args[3])]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)
        return context.get_dummy_value()

    return types.void(types.int64, words, types.int64, types.UniTuple(types.int64, 3)), emit


@intrinsic
def _clear(context: Any, address: Any, nbytes: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        cgutils.memset(builder, builder.inttoptr(args[0], cgutils.voidptr_t), args[1], 0)
        return context.get_dummy_value()

    return types.void(types.int64, types.int64), emit


@intrinsic
def _fetch_add(context: Any, counters: Any, which: Any, amount: Any) -> Any:
    """Unlike the stages' `atomics`, this one is atomic among CPU threads."""

    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        data = context.make_array(counters)(context, builder, args[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [args[1]]), args[2], "acq_rel")

    return types.int64(counters, types.int64, types.int64), emit


@intrinsic
def _fetch(context: Any, counters: Any, which: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        data = context.make_array(counters)(context, builder, args[0]).data
        return builder.load_atomic(builder.gep(data, [args[1]]), "acquire", 8, typ=INT64)

    return types.int64(counters, types.int64), emit


@cpu_kernel
def _run_images(loops: Any, words: Any, fills: Any, addresses: Any, images: int) -> None:
    for image in range(images):
        for k in range(len(fills)):
            _clear(addresses[fills[k, 0]] + image * fills[k, 1], fills[k, 2])
        for k in range(len(loops)):
            _call_loop(loops[k, 0], words, loops[k, 1], (image, 0, 1))


_TAKEN, _DONE = 0, 1


@cpu_kernel
def _run_pieces(pieces: Any, words: Any, counters: Any, held: int) -> int:
    """Take pieces in order, and run each once all pieces of earlier launches are done.

    `held` is a piece that this thread has already taken, or -1. The result is the one that it
    tired of waiting with, or a number beyond the last.
    """
    while True:
        if held < 0:
            held = _fetch_add(counters, _TAKEN, 1)
        if held >= len(pieces):
            return held
        piece = pieces[held, 2]
        tries = 0
        while _fetch(counters, _DONE) < held - piece:
            tries += 1
            if tries == _PATIENCE:
                return held
        _call_loop(pieces[held, 0], words, pieces[held, 1], (0, piece, pieces[held, 3]))
        _fetch_add(counters, _DONE, 1)
        held = -1


def _take_arena(nbytes: int) -> np.ndarray:
    with contextlib.suppress(IndexError):  # another thread may take the last one at any time
        if (arena := _spare_arenas.pop()).nbytes >= nbytes:
            return arena
    return np.empty(nbytes, np.uint8)


class CpuBackend:
    """A program, compiled. `external` are its inputs and then its results."""

    def __init__(self, program: Program, external: Sequence[Buffer]) -> None:
        self.external = list(external)
        self.arena = lay_out(program.launches, external)
        encoded = encode(program)
        # The images take turns in one arena, so it stays in the cache.
        self._words = encoded.with_strides(lambda buffer: buffer.nbytes * (buffer in external))
        self._places = encoded.places
        self._atomics = [launch.stage.atomics for launch in program.launches]
        addresses = [
            compile_loop(launch.schedule, launch.stage, kinds).address
            for launch, kinds in zip(program.launches, encoded.kinds, strict=True)
        ]
        self._loops = np.array([*zip(addresses, encoded.starts, strict=True)], np.int64)
        homes = encoded.locate(external, self.arena, lambda build: build().ctypes.data)
        self._bases, in_arena, tables = homes
        self._offsets = in_arena + tables
        fills = [(k, b.nbytes, b.nbytes) for k, b in enumerate(external) if b.cleared]
        self._fills = np.array([*fills, (len(external), 0, self.arena.cleared_bytes)], np.int64)

    def run(self, arrays: Sequence[np.ndarray], images: int, threads: int = 1) -> None:
        """`arrays` are contiguous, one for each external buffer. Only one image takes `threads`."""
        arena = _take_arena(self.arena.nbytes + ALIGNMENT)
        start = round_up(arena.ctypes.data, ALIGNMENT)
        addresses = np.array([*(array.ctypes.data for array in arrays), start, 0], np.int64)
        words = self._words.copy()
        words[self._places] = addresses[self._bases] + self._offsets
        if threads == 1 or images != 1:
            _run_images(self._loops, words, self._fills, addresses, images)
        else:
            _run_images(self._loops[:0], words, self._fills, addresses, 1)
            self._run_shared(words, threads, (arrays, arena))
        if arena.nbytes <= _MAX_SPARE_BYTES:
            _spare_arenas.append(arena)

    def _run_shared(self, words: np.ndarray, threads: int, memory: Any) -> None:
        counts = np.where(self._atomics, 1, _PIECES_PER_THREAD * threads)
        numbers = np.concatenate([*map(np.arange, counts)])
        pieces = np.column_stack([self._loops.repeat(counts, 0), numbers, counts.repeat(counts)])
        counters = np.zeros(2, np.int64)
        stopped = threading.Event()

        def work(memory: Any) -> None:
            """Holding the memory keeps it alive, whatever the caller does."""
            held = -1
            while not stopped.is_set():
                held = _run_pieces(pieces, words, counters, held)
                if held >= len(pieces):
                    return
                time.sleep(0)

        helpers = []
        try:
            with contextlib.suppress(RuntimeError):  # Python is exiting, or has no thread to spare
                for _ in range(threads - 1):
                    helper = threading.Thread(target=work, args=[memory])
                    helper.start()
                    helpers.append(helper)
            work(memory)
        except BaseException:
            stopped.set()  # the others would wait for ever for the piece that this one holds
            raise
        finally:
            for helper in helpers:
                helper.join()
