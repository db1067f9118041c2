"""The executor and the checks of machine code catch what they are there for."""

import numpy as np
import pytest

from mat_gpu.batches import run_on_maps
from mat_kernels.compiler.atomics import atomic_add
from mat_kernels.compiler.block import THREADS, barrier, block_array
from mat_kernels.compiler.memory import pointer_at
from mat_kernels.compiler.ops import to_int, to_int64
from mat_kernels.compiler.stage import stage
from tests.cuda import machine_code
from tests.executor import memory, session
from tests.executor.worker import on_executor

pytestmark = pytest.mark.cuda_exec
VALUES = np.arange(2 * THREADS, dtype=np.int32).reshape(2, 1, THREADS)


@stage
def reverse(lane, block, grid, source, out):
    shared = block_array(lane, THREADS, np.int32)
    shared[lane] = source[lane]
    barrier(lane)
    out[lane] = shared[THREADS - 1 - lane]


@stage
def no_barrier(lane, block, grid, source, out):
    shared = block_array(lane, THREADS, np.int32)
    shared[lane] = source[lane]
    out[lane] = shared[THREADS - 1 - lane]


@stage
def barrier_for_some_warps(lane, block, grid, source, out):
    if lane < 64:
        barrier(lane)
    out[lane] = source[lane]


@stage
def barrier_for_some_lanes(lane, block, grid, source, out):
    if source[lane] & 1:
        barrier(lane)
    out[lane] = source[lane]


@stage
def read_into_the_next_image(lane, block, grid, source, out):
    out[lane] = source[lane + 1] if source[0] == 0 else 0


@stage
def write_before_the_start(lane, block, grid, source, out):
    out[lane - 1] = source[lane]


@stage
def beyond_shared_memory(lane, block, grid, source, out):
    shared = block_array(lane, THREADS, np.int32)
    shared[source[lane]] = 1
    barrier(lane)
    out[lane] = shared[lane]


@stage
def misaligned(lane, block, grid, source, out):
    out[lane] = pointer_at(source, source[1] | 1, source[0])[0]


@stage
def count_without_atomics(lane, block, grid, source, out):
    out[0] += source[lane] + 1


@stage
def different_writes(lane, block, grid, source, out):
    out[lane >> 1] = lane


@stage
def float64(lane, block, grid, source, out):
    out[lane] = to_int(np.int32(np.float64(to_int64(source[lane])) * 0.1))


@stage
def divide_64_bits(lane, block, grid, source, out):
    out[lane] = to_int((to_int64(source[lane]) << 33) // to_int64(source[lane] + 1))


@stage
def write_nothing(lane, block, grid, source, out):
    pass


@stage
def undeclared_atomics(lane, block, grid, source, out):
    atomic_add(out, 0, 1)


def in_a_block(program, source, planted):
    out = program.image(np.int32)
    program.for_each_block(planted, 1, source, out)
    return out


def run(name):
    return run_on_maps(in_a_block, [VALUES], "cuda", globals()[name])[0]


@on_executor
def test_a_sound_kernel_passes():
    np.testing.assert_array_equal(run("reverse"), VALUES[..., ::-1])
    assert not session.faults


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no_barrier", "a race"),
        ("barrier_for_some_warps", "not every warp"),
        ("barrier_for_some_lanes", "not every lane"),
        ("read_into_the_next_image", "out of bounds"),
        ("write_before_the_start", "out of bounds"),
        ("beyond_shared_memory", "out of bounds"),
        ("misaligned", "misaligned"),
        ("count_without_atomics", "a race"),
        ("different_writes", "two writes"),
        ("float64", "f64"),
        ("divide_64_bits", "div.s64"),
    ],
)
@on_executor
def test_a_planted_fault_is_caught(name, cause):
    with pytest.raises(RuntimeError, match="LAUNCH_FAILED"):
        run(name)
    assert cause in str(session.faults[-1])


@on_executor
def test_what_was_never_written_is_junk():
    assert (run("write_nothing").view(np.uint8) == memory.JUNK).all()


@on_executor
def test_undeclared_atomics_are_noticed():
    run("undeclared_atomics")
    [binary] = [binary for binary, own in session.binaries.values() if own is undeclared_atomics]
    assert machine_code.uses_atomics(binary) and not undeclared_atomics.atomics


@on_executor
def test_spills_are_noticed():
    """A real kernel, assembled with too few registers."""
    from cuda.core import Linker, LinkerOptions, ObjectCode

    import mat_gpu as mg

    mg.logical_linear(np.zeros((1, 1)), device="cuda")
    binary = next(b for b, _ in session.binaries.values() if b.name.endswith("respond_edge_1"))
    options = LinkerOptions(arch="sm_90", ptxas_options="-v", max_register_count=24)
    linker = Linker(ObjectCode.from_ptx(binary.ptx.encode()), options=options)
    linker.link("cubin")
    assert machine_code.stack_bytes(binary) == 0
    assert machine_code.stack_bytes(binary._replace(log=linker.get_info_log())) > 0
