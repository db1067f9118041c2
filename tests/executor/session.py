"""Installing the executor in this process, and the log of what it has run."""

import ctypes
import itertools
import sys
import threading
from typing import NamedTuple

import numpy as np

from tests.executor import cupy, memory, native, ptx

_LAUNCH_FAILED = 719
_WORD = ctypes.c_uint64
_LAUNCH_HOOK = ctypes.CFUNCTYPE(
    ctypes.c_int,
    _WORD,
    ctypes.POINTER(ctypes.c_uint),
    ctypes.POINTER(ctypes.POINTER(_WORD)),
    _WORD,
    ctypes.c_int,
)
_MEMORY_HOOK = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, *[_WORD] * 4, ctypes.c_int)


class Fault(Exception):
    """A kernel or a driver call did what a GPU would not forgive, or not reliably."""


class Event(NamedTuple):
    #: "launch", "fill", "upload", "download", "pin", "unpin", "allocate" or "synchronize".
    kind: str
    gpu: int
    stream: int
    #: For a launch: its kernel, and its warp instructions for all images.
    name: str = ""
    instructions: int = 0


class _Kernel(ctypes.Structure):
    _fields_ = tuple((name, _WORD) for name in ("code", "constants", "registers", "shared_bytes"))


log = []
#: Why calls failed, the latest last.
faults = []
#: The address of a kernel's machine code -> (the compiler's `Binary`, its stage)
binaries = {}
_decoded = {}
_hooks = []  # C holds no reference to them
_seeds = itertools.count()
_running = threading.local()


def events(kind):
    return [event for event in log if event.kind == kind]


def _spans(buffers, params, images, gpu):
    """For each image, the start and the length of all that its blocks may touch."""
    by_image = [[] for _ in range(images)]
    for place, buffer in buffers:
        address, stride = params[place][0], params[place + 1][0]
        if not memory.is_allocated(
            address, buffer.nbytes and (images - 1) * stride + buffer.nbytes, gpu
        ):
            raise Fault(f"parameter {place} is not an array on GPU {gpu}")
        for image, spans in enumerate(by_image):
            # A buffer of no size only gives a type to addresses that come from a table.
            spans += (
                [(address + image * stride, buffer.nbytes)] if buffer.size else memory.spans_on(gpu)
            )
    return [np.array(spans, np.uint64) for spans in by_image]


def _launch(address, shape, params, stream, gpu):
    binary, _ = binaries[address]
    if address not in _decoded:
        _decoded[address] = ptx.decode(binary.ptx)
    code, constants, registers, shared_bytes, lines = _decoded[address]
    kernel = _Kernel(code.ctypes.data, constants.ctypes.data, registers, shared_bytes)
    message = ctypes.create_string_buffer(200)
    instructions = 0
    for image, spans in enumerate(_spans(next(_running.buffers), params, shape[2], gpu)):
        regions = (_WORD(spans.ctypes.data), len(spans))
        count = native.interpreter().execute(
            ctypes.byref(kernel), shape, image, params, *regions, _WORD(next(_seeds)), message
        )
        if count < 0:
            raise Fault(f"{message.value.decode()} in {binary.name}, at `{lines[~count]}`")
        instructions += count
    log.append(Event("launch", gpu, stream, binary.name, instructions))


def _memory_call(call, first, second, size, stream, gpu):
    kind = call.decode()
    on_gpu = {"fill": first, "upload": first, "download": second}
    if kind in on_gpu and not memory.is_allocated(on_gpu[kind], size, gpu):
        raise Fault(f"a {kind} out of bounds")
    if kind == "allocate":
        memory.allocations[first] = size, gpu
    elif kind == "fill":
        ctypes.memset(first, second, size)
    elif kind in on_gpu:
        ctypes.memmove(first, second, size)
    log.append(Event(kind, gpu, stream))


def _set_hook(name, prototype, function):
    def reporting(*args):
        try:
            function(*args)
        except Exception as error:  # it cannot pass through C, so the call fails as a GPU's would
            faults.append(error)
            print(f"executor: {error!r}", file=sys.stderr)
            return _LAUNCH_FAILED
        return 0

    hook = prototype(reporting)
    _hooks.append(hook)
    ctypes.c_void_p.in_dll(native.driver(), name).value = ctypes.cast(hook, ctypes.c_void_p).value


def _buffers_by_launch(program):
    """For each launch, its buffers with the places of their words."""
    from mat_kernels.backends.parameters import encode

    encoded = encode(program)
    for start, stop in itertools.pairwise([*encoded.starts, len(encoded.words)]):
        pairs = zip(encoded.places.tolist(), encoded.owners, strict=True)
        yield [(place - start, encoded.buffers[k]) for place, k in pairs if start <= place < stop]


def _watch_backend():
    """A driver sees only machine code and addresses. The checks need the PTX, and the sizes."""
    from mat_kernels.backends import cuda

    compile_kernel, prepare, run = (
        cuda.compile_kernel,
        cuda.CudaBackend.__init__,
        cuda.CudaBackend.run,
    )

    def compile_and_keep(schedule, stage, *args):
        binary = compile_kernel(schedule, stage, *args)
        binaries[np.frombuffer(binary.cubin, np.uint8).ctypes.data] = binary, stage
        return binary

    def prepare_and_keep(backend, program, *args):
        prepare(backend, program, *args)
        backend.buffers_by_launch = list(_buffers_by_launch(program))

    def run_with_buffers(backend, *args):
        _running.buffers = iter(backend.buffers_by_launch)
        run(backend, *args)

    cuda.compile_kernel = compile_and_keep
    cuda.CudaBackend.__init__ = prepare_and_keep
    cuda.CudaBackend.run = run_with_buffers


def install(capability=9):
    """From here on this process has two GPUs, of that major compute capability."""
    ctypes.c_int.in_dll(native.driver(), "capability_major").value = capability
    sys.modules["cupy"] = cupy
    _watch_backend()
    _set_hook("on_launch", _LAUNCH_HOOK, _launch)
    _set_hook("on_memory", _MEMORY_HOOK, _memory_call)
