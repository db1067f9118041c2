"""The checks that stand in for a GPU."""

import importlib.util
import json
import platform
import sys

import numpy as np
import pytest

from tests import workload

needs_numba_cuda = pytest.mark.skipif(
    importlib.util.find_spec("numba_cuda") is None, reason="numba-cuda is not installed"
)


@pytest.fixture(scope="module")
def expected():
    results = workload.all_results()
    assert all(result.any() for result in results.values()), "the workload must reach every stage"
    return results


def test_shuffled_order_with_bounds_checks_gives_the_same(python, tmp_path, expected):
    python("-m", "tests.checks.shuffled", tmp_path / "out.npz", 0, NUMBA_BOUNDSCHECK="1")
    workload.assert_same(np.load(tmp_path / "out.npz"), expected, tolerance=1e-6)


@pytest.mark.skipif(sys.platform == "win32", reason="uses mprotect")
@pytest.mark.parametrize("side", ["before", "after"])
def test_vector_code_stays_inside_its_arrays(python, side, expected):
    assert python("-m", "tests.checks.guard_pages", side) == "done\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
def test_a_processor_without_wide_vectors_gives_the_same(python, tmp_path, expected):
    code = "import sys, tests.workload as w; w.np.savez(sys.argv[1], **w.all_results())"
    python("-c", code, tmp_path / "out.npz", NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="+sse2")
    workload.assert_same(np.load(tmp_path / "out.npz"), expected, tolerance=1e-5)


@needs_numba_cuda
@pytest.mark.cuda_sim
def test_simulated_cuda_gives_the_same(python, tmp_path, expected):
    python("-m", "tests.checks.simulate", tmp_path / "out.npz", NUMBA_ENABLE_CUDASIM="1")
    workload.assert_same(np.load(tmp_path / "out.npz"), expected, tolerance=1e-5)


@needs_numba_cuda
@pytest.mark.cuda_compile
class TestCompiledForCuda:
    @pytest.fixture(scope="class")
    @staticmethod
    def report(python, tmp_path_factory):
        cache = str(tmp_path_factory.mktemp("cache"))
        return json.loads(python("-m", "tests.checks.compile_cuda", NUMBA_CACHE_DIR=cache))

    def test_no_kernel_uses_float64(self, report):
        assert len(report["kernels"]) > 60
        assert [kernel["name"] for kernel in report["kernels"] if kernel["float64"]] == []

    def test_no_kernel_divides_64_bit_integers(self, report):
        assert [kernel["name"] for kernel in report["kernels"] if kernel["division64"]] == []

    @pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
    def test_no_kernel_spills(self, report, architecture):
        assert [k["name"] for k in report["kernels"] if k[architecture]["stack"]] == []

    def test_lists_are_filled_atomically(self, report):
        shared = [k for k in report["kernels"] if k["name"].startswith(("collect", "converge"))]
        assert shared and all(kernel["atomic"] for kernel in shared)

    def test_threads_never_share_a_stage_with_atomics(self, report):
        """The CPU finds them by name, and the machine code is the witness."""
        stages = {k["name"]: k for k in report["kernels"] if k["stays_on_one_thread"] is not None}
        assert any(kernel["atomic"] for kernel in stages.values())
        assert [n for n, k in stages.items() if k["atomic"] != k["stays_on_one_thread"]] == []

    def test_what_decides_the_skeleton_rounds_as_on_the_cpu(self, report):
        endings = ("flux", "spur", "exceed", "crest", "rank_rim")
        deciding = [k for k in report["kernels"] if k["name"].endswith(endings)]
        assert len(deciding) == 6
        assert [kernel["name"] for kernel in deciding if kernel["inexact"]] == []

    def test_launches_do_not_grow_with_the_batch(self, report):
        assert 0 < report["one"]["launches"] == report["many"]["launches"]

    def test_working_memory_is_at_most_64_bytes_a_pixel(self, report):
        assert 0 < report["many"]["bytes_a_pixel"] <= 64
