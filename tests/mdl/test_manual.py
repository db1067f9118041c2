"""The examples, the manual's code and the docstrings run."""

import doctest
import re
import runpy
import sys

import pytest

from mat_gpu import mdl
from tests.conftest import ROOT


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        assert any(tmp_path.glob("*.png"))
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mdl_scenes.py", "mat-gpu describe table_top.png"),
        ("mdl_paper_figures.py", "one level wins from N = 65.2"),
        ("mdl_new_model.py", "A ball of radius 36 mm"),
        ("mdl_drive_and_grasp.py", r"482 mm below.*\ntoo wide.*\ngrasp.*\ngrasp"),
    ],
)
def test_an_example(name, expected, example):
    assert re.search(expected, example(name))


def test_the_two_tasks_on_a_real_scene(example, shared):
    said = example("mdl_drive_and_grasp.py", shared / "data/range/mosd/learn44_depth.png")
    assert all(text in said for text in ("Drive on the plane 59", "grasp:", "too wide:"))


def test_docstring_examples():
    modules = {getattr(mdl, name).__module__ for name in mdl.__all__}
    results = [doctest.testmod(sys.modules[module]) for module in modules]
    assert sum(r.attempted for r in results) > 5 and not any(r.failed for r in results)


def test_importing_is_quiet(python):
    code = """
import sys, numba.core.event as event
with event.install_recorder("numba:compile") as compiled:
    import mat_gpu.mdl, mat_gpu.cli
print(len(compiled.buffer), {"matplotlib", "scipy.ndimage", "scipy.spatial"} & set(sys.modules))
"""
    assert python("-c", code) == "0 set()\n"
