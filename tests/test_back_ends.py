"""The CPU back end: its vector code stays inside its arrays, on any processor."""

import platform
import signal
import sys

import numpy as np
import pytest

from mat_kernels.compiler.stage import stage
from mat_kernels.grid import make_grid
from mat_kernels.program import Program, buffers_in, lay_out
from tests import workload

uses_mprotect = pytest.mark.skipif(sys.platform == "win32", reason="uses mprotect")


@pytest.fixture(scope="module")
def expected():
    results = workload.all_results()
    assert all(result.any() for result in results.values()), "the workload must reach every stage"
    return results


@uses_mprotect
@pytest.mark.parametrize("side", ["before", "after"])
def test_vector_code_stays_inside_its_arrays_and_ignores_junk(python, tmp_path, side, expected):
    runs = python("-m", "tests.checks.guard_pages", side, tmp_path / "out.npz")
    assert int(runs) > 1000
    workload.assert_same(np.load(tmp_path / "out.npz"), expected)


@uses_mprotect
@pytest.mark.parametrize("side", ["before", "after"])
def test_the_guard_pages_catch_one_byte_too_many(start, side):
    assert start("-m", "tests.checks.guard_pages", side).wait() == -signal.SIGSEGV


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
def test_a_processor_without_wide_vectors_gives_the_same(python, tmp_path, expected):
    code = "import sys, tests.workload as w; w.np.savez(sys.argv[1], **w.all_results())"
    python("-c", code, tmp_path / "out.npz", NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="+sse2")
    workload.assert_same(np.load(tmp_path / "out.npz"), expected, tolerance=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_buffers_share_bytes_only_if_never_needed_together(seed):
    random, program = np.random.default_rng(seed), Program(make_grid(1, 1), on_gpu=False)
    makers = [program.zeros] * 3 + [program.empty] * 17
    buffers = [make(int(random.integers(1, 2000)), np.uint8) for make in makers]
    for turn in range(20):
        used = [buffers[k % 20] for k in turn + 3 + random.integers(0, 4, 2)]
        program.for_each_pixel(stage, *used)
    arena = lay_out(program.launches, [])
    for turn in range(20):
        earlier = {*buffers_in(tuple(program.launches[: turn + 1])), *buffers[:3]}
        needed = earlier & {*buffers_in(tuple(program.launches[turn:]))}
        owners = np.zeros(arena.nbytes, int)
        for buffer in needed:
            owners[arena.offsets[buffer] :][: buffer.nbytes] += 1
            assert (
                not buffer.cleared or arena.offsets[buffer] + buffer.nbytes <= arena.cleared_bytes
            )
        assert owners.max() == 1 and owners.sum() == sum(buffer.nbytes for buffer in needed)
    assert arena.nbytes < sum(buffer.nbytes for buffer in arena.offsets)
