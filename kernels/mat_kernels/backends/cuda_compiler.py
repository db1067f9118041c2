"""From a stage to a GPU's machine code: numba-cuda makes PTX, and nvJitLink assembles it."""

import functools
import importlib.metadata
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from cuda.core import Linker, LinkerOptions, ObjectCode
from numba import cuda, types

from mat_kernels.backends.cuda_kernels import KERNELS
from mat_kernels.backends.parameters import count_words, decoder
from mat_kernels.compiler.cache import Entry
from mat_kernels.compiler.stage import Stage
from mat_kernels.program import Schedule

# numba-cuda refers to this alias, which NumPy 2.5 removed, when it first compiles.
vars(np).setdefault("row_stack", np.vstack)


class AssemblyError(RuntimeError):
    """nvJitLink refused PTX that NVVM made."""


class Binary(NamedTuple):
    #: The kernel's name in the source, and its symbol.
    name: str
    symbol: str
    ptx: str
    cubin: bytes
    #: What the assembler said of registers, shared memory and spills.
    log: str


def build(kernel: Callable, words: int, capability: tuple[int, int]) -> Binary:
    """Compile a function of one tuple of int64s."""
    signature = types.void(types.UniTuple(types.int64, words))
    ptx, _ = cuda.compile_ptx(kernel, signature, cc=capability)
    options = LinkerOptions(arch="sm_{}{}".format(*capability), ptxas_options="-v")
    try:
        linker = Linker(ObjectCode.from_ptx(ptx.encode()), options=options)
        cubin = bytes(linker.link("cubin").code)
    except Exception as error:  # cuda.core has no public type for these
        raise AssemblyError(str(error)) from error
    [symbol] = re.findall(r"\.entry (\S+?)\(", ptx)
    return Binary(kernel.__name__, symbol, ptx, cubin, linker.get_info_log())


@functools.cache
def probe_toolchain(capability: tuple[int, int]) -> str:
    """Compile an empty kernel, which needs no context. The result differs between toolchains."""

    def probe(words: tuple) -> None:
        pass

    binary = build(probe, 1, capability)
    compiler = binary.ptx[: binary.ptx.index(".address_size")]
    return f"{importlib.metadata.version('numba-cuda')} {compiler}"


def compile_kernel(
    schedule: Schedule, stage: Stage, kinds: tuple, capability: tuple[int, int]
) -> Binary:
    """The GPU's context must be current: numba-cuda asks it how to compile called functions."""
    entry = Entry(stage, f"cuda {schedule} {kinds} {probe_toolchain(capability)}")
    binary = entry.load()
    if binary is None:
        kernel = KERNELS[schedule](stage, decoder(kinds))
        kernel.__name__ = kernel.__qualname__ = f"{kernel.__name__}_{stage.__name__}"
        binary = build(kernel, count_words(kinds), capability)
        entry.save(binary)
    return binary
