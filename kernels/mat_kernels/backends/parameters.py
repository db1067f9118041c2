"""A launch's arguments as 64-bit words, which is how kernels take them on either device.

A buffer is two words: its address for image 0, and the bytes from one image's to the next. A
number is one word. Addresses are left open, and filled in for each batch.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.extending import intrinsic

from mat_kernels.compiler.lanes import FLOAT, FLOAT32, INT, INT32, PointerType
from mat_kernels.compiler.memory import pointer_to
from mat_kernels.program import Arena, Buffer, Program

_NUMBERS = {int: INT, np.int64: types.int64, np.float32: FLOAT}


class Encoded(NamedTuple):
    """All the launches of a program."""

    words: np.ndarray
    #: For each launch: its first word, and a hashable description of its arguments' types.
    starts: list[int]
    kinds: list[tuple]
    #: The buffers, each once. `words[places[k]]` is for the address of `buffers[owners[k]]`.
    buffers: list[Buffer]
    places: np.ndarray
    owners: np.ndarray

    def with_strides(self, stride_of: Callable[[Buffer], int]) -> np.ndarray:
        """The words, with each buffer's bytes from one image to the next."""
        words = self.words.copy()
        words[self.places + 1] = np.array([*map(stride_of, self.buffers)])[self.owners]
        return words

    def locate(
        self, external: Sequence[Buffer], arena: Arena, table_address: Callable[[Callable], int]
    ) -> np.ndarray:
        """Three rows, with an entry for each of `places`.

        They say which of (*external, the arena, 0) the address counts from, the offset in one
        image's arena, and a table's own address. What does not apply is 0.
        """

        def home(buffer: Buffer) -> tuple[int, int, int]:
            if buffer in external:
                return external.index(buffer), 0, 0
            if buffer.table is None:
                return len(external), arena.offsets[buffer], 0
            return len(external) + 1, 0, table_address(buffer.table)

        return np.array([*map(home, self.buffers)])[self.owners].T.copy()


def encode(program: Program) -> Encoded:
    words: list[int] = []
    places: list[int] = []
    owners: list[int] = []
    numbers: dict[Buffer, int] = {}

    def add(value: Any) -> Any:
        if isinstance(value, tuple):
            return (type(value), *map(add, value))
        if isinstance(value, Buffer):
            places.append(len(words))
            owners.append(numbers.setdefault(value, len(numbers)))
            words.extend((0, 0))
            return value.dtype
        words.append(int(value.view(np.int32)) if isinstance(value, np.float32) else value)
        return type(value)

    starts, kinds = [], []
    for launch in program.launches:
        starts.append(len(words))
        kinds.append(add((program.grid, launch.domain, launch.args)))
    arrays = (np.array(values, np.int64) for values in (words, places, owners))
    return Encoded(next(arrays), starts, kinds, list(numbers), *arrays)


def _numba_type(kind: Any) -> types.Type:
    if isinstance(kind, tuple):
        container, *members = kind
        return types.BaseTuple.from_types([_numba_type(member) for member in members], container)
    if isinstance(kind, np.dtype):
        return PointerType(types.uint8 if kind == np.bool_ else from_dtype(kind))
    return _NUMBERS[kind]


def count_words(kind: Any) -> int:
    if isinstance(kind, tuple):
        return sum(map(count_words, kind[1:]))
    return 2 if isinstance(kind, np.dtype) else 1


def decoder(kinds: tuple) -> Callable:
    """A function of (words, image) for kernels, which gives (grid, domain, args) for that image.

    The words are a pointer on the CPU, and a tuple on CUDA.
    """
    result = _numba_type(kinds)

    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        words, image = args
        numbers = iter(range(count_words(kinds)))

        def next_word() -> ir.Value:
            if isinstance(sig.args[0], types.CPointer):
                return builder.load(builder.gep(words, [INT32(next(numbers))]))
            return builder.extract_value(words, next(numbers))

        def decode(kind: types.Type) -> ir.Value:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [decode(member) for member in kind])
            word = next_word()
            if isinstance(kind, PointerType):
                return pointer_to(builder, builder.add(word, builder.mul(next_word(), image)), kind)
            if kind == FLOAT:
                return builder.bitcast(builder.trunc(word, INT32), FLOAT32)
            return builder.trunc(word, INT32) if kind == INT else word

        return decode(result)

    @intrinsic
    def decode_words(context: Any, words: types.Type, image: types.Type) -> Any:
        return result(words, types.int64), emit

    return decode_words
