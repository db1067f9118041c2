import shutil

import numpy as np
import pytest
from numba.core.errors import NumbaError

from mat_gpu.batches import run_on_maps
from mat_kernels.compiler.cache import cpu_kernel
from mat_kernels.compiler.stage import stage
from tests import workload
from tests.conftest import ROOT

#: It prints 2.0, after any notice.
DISTANCE = """
import sys; sys.stderr = sys.stdout
import mat_gpu
print(mat_gpu.distance_transform([[True, False, False]])[0, 2])
"""
COUNT_COMPILATIONS = """
import numba.core.event as event
with event.install_recorder("numba:run_pass") as passes:
    {}
"""


def test_importing_is_quiet(python):
    code = COUNT_COMPILATIONS.format("import sys, mat_gpu")
    code += """
heavy = {"torch", "matplotlib", "cupy", "numba.cuda", "cuda.bindings", "skimage"}
print(len(passes.buffer), heavy & set(sys.modules))
"""
    assert python("-c", code) == "0 set()\n"


def test_a_second_process_compiles_nothing(python):
    workload.all_results()
    code = COUNT_COMPILATIONS.format("import tests.workload as w; w.all_results()")
    assert python("-c", code + "print(len(passes.buffer))") == "0\n"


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


@pytest.fixture
def installed(tmp_path, python):
    """A copy of the package, and a function that runs code on it with a home of its own."""
    for package in (ROOT / "mat_gpu", ROOT / "kernels" / "mat_kernels"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(package, tmp_path / package.name, ignore=ignored)
    places = {
        "PYTHONPATH": tmp_path,
        "HOME": tmp_path / "home",
        "XDG_CACHE_HOME": tmp_path / "home",
    }
    environment = {name: str(path) for name, path in places.items()} | {"NUMBA_CACHE_DIR": ""}
    return lambda code: python("-B", "-c", code, cwd=tmp_path, **environment)


def test_an_edit_to_a_called_function_counts_even_if_the_disk_is_full(installed, tmp_path):
    assert installed(DISTANCE).endswith("2.0\n")
    distance = tmp_path / "mat_kernels" / "medial" / "distance.py"
    distance.write_text(
        distance.read_text().replace("return dy * dy + dx * dx", "return 64 * dx * dx")
    )
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    for code in (full + DISTANCE, DISTANCE):
        notice, result = installed(code).splitlines()
        assert "compiling" in notice and result == "16.0"
    assert installed(DISTANCE) == "16.0\n"
    [kept] = (tmp_path / "mat_kernels" / "__pycache__" / "kernels").iterdir()
    assert not list(kept.glob("*.part"))


def test_with_nowhere_to_write_it_runs_uncached_and_then_uses_the_home(installed, tmp_path):
    """A file in a folder's place stops even root from writing."""
    for folder in [*(tmp_path / "mat_kernels").glob("**/")]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert installed(DISTANCE + "import mat_gpu.mdl").endswith("2.0\n")
    (tmp_path / "home").unlink()
    assert "compiling" in installed(DISTANCE)
    assert installed(DISTANCE) == "2.0\n"


def test_damaged_files_are_compiled_again(python, tmp_path):
    python("-c", DISTANCE, NUMBA_CACHE_DIR=str(tmp_path))
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    damages = [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data[:99] + bytes(len(data) - 99),
    ]
    assert len(files) >= len(damages)
    for k, path in enumerate(files):
        path.write_bytes(damages[k % len(damages)](path.read_bytes()))
    assert python("-c", DISTANCE, NUMBA_CACHE_DIR=str(tmp_path)).endswith("at once.\n2.0\n")
    assert python("-c", DISTANCE, NUMBA_CACHE_DIR=str(tmp_path)) == "2.0\n"


def test_nothing_uses_numbas_own_cache():
    sources = [*(ROOT / "kernels").rglob("*.py"), *(ROOT / "mat_gpu").rglob("*.py")]
    assert sources and [path for path in sources if "cache=True" in path.read_text()] == []


def test_stages_and_kernels_run_without_numbas_reference_counts():
    """`_nrt` is a private option. While it works, whatever would need a count fails to compile."""

    @stage
    def allocate(y, x, grid, out):
        out[x] = len(np.ones(3))

    def job(program, ink):
        program.for_each_pixel(allocate, out := program.image(bool))
        return out

    with pytest.raises((NumbaError, RuntimeError), match=r"NRT|Only accept"):
        run_on_maps(job, [np.ones((1, 1), bool)], "cpu")
    with pytest.raises((NumbaError, RuntimeError), match=r"NRT|Only accept"):
        cpu_kernel(lambda: len(np.ones(3)))()
