import shutil

import numba
import numpy as np

from mat_kernels.backends import cpu
from mat_kernels.compiler.stage import LOOP_OPTIONS
from tests import workload
from tests.conftest import ROOT


def test_importing_is_quiet(python):
    code = """
import sys, numba.core.event as event
with event.install_recorder("numba:compile") as compiled:
    import mat_gpu
heavy = {"torch", "matplotlib", "cupy", "numba.cuda", "skimage"}
print(len(compiled.buffer), heavy & set(sys.modules))
"""
    assert python("-c", code) == "0 set()\n"


def test_a_second_process_compiles_nothing(python):
    workload.all_results()
    code = """
import numba.core.event as event
from tests import workload
with event.install_recorder("numba:compile") as compiled:
    workload.all_results()
print(len(compiled.buffer))
"""
    assert python("-c", code) == "0\n"


def test_compiling_is_announced_once_and_only_when_it_happens(python, tmp_path):
    code = """
import sys; sys.stderr = sys.stdout
import mat_gpu, numba
numba.njit(lambda: 0)()
print("start")
mat_gpu.distance_transform([[True, False]])
"""
    first, second = (python("-c", code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.startswith("start\n") and first.count("compiling") == 1 and second == "start\n"


def test_the_cache_notices_an_edit_to_a_called_function(python, tmp_path):
    for package in (ROOT / "mat_gpu", ROOT / "kernels" / "mat_kernels"):
        shutil.copytree(
            package, tmp_path / package.name, ignore=shutil.ignore_patterns("__pycache__")
        )
    code = "import mat_gpu; print(mat_gpu.distance_transform([[True, False, False]])[0, 2])"
    assert python("-c", code, cwd=tmp_path, PYTHONPATH=str(tmp_path)) == "2.0\n"
    ops = tmp_path / "mat_kernels" / "compiler" / "ops.py"
    ops.write_text(ops.read_text().replace("math.sqrt(value)", "value"))
    assert python("-c", code, cwd=tmp_path, PYTHONPATH=str(tmp_path)) == "4.0\n"


def test_compiled_stages_count_no_references(monkeypatch):
    """`_nrt` is a private option. Cached code cannot be inspected, so this compiles afresh."""
    loops = []

    def compile_afresh(loop, *stages):
        loops.append(numba.njit(loop, **LOOP_OPTIONS))
        return loops[-1]

    monkeypatch.setattr(cpu, "_compile", compile_afresh)
    for name in ("_sweep", "_collect", "_each", "_along", "_converge"):
        monkeypatch.setattr(cpu, name, getattr(cpu, name).__wrapped__)
    workload.mg.contour_scores(np.eye(9, dtype=bool))
    assert len(loops) > 20
    for loop in loops:
        [code] = loop.inspect_llvm().values()
        assert "NRT_incref" not in code
