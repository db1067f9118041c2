import os
import runpy
import subprocess
import sys

import pytest

from mat_gpu.store.reader import Store
from tests.conftest import ROOT, TORCHRUN, environment_with
from tests.datasets import class_folders, run, write

pytest.importorskip("torchvision")
EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("examples")
    for split in ("train", "val"):
        class_folders(root / "photos" / split, 6)
    run("preprocess", root / "photos/train", root / "store", "--device", "cpu")
    return root


@pytest.mark.parametrize(
    ("name", "argument", "printed"),
    [
        ("transform_image_folder", "photos/train", "(4, 3, 224, 224)"),
        ("transform_on_device", "photos/train", "loss "),
        ("store_dataset", "store", "(4, 3, 224, 224) c"),
    ],
)
def test_example(root, monkeypatch, capsys, name, argument, printed):
    monkeypatch.setattr(sys, "argv", [name, str(root / argument)])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out


def test_the_distributed_example(root, python):
    assert python(*TORCHRUN, EXAMPLES / "store_distributed.py", root / "store").count("saw 3 ") == 4


def test_the_slurm_script(root, tmp_path):
    """`srun` is a stand-in that starts two tasks with SLURM's variables."""
    srun = "shift 2; for k in 0 1; do SLURM_PROCID=$k SLURM_NTASKS=2 "
    srun += '"$PYTHON" -m mat_gpu "$@" & done; wait'
    write(tmp_path, {"srun": f"#!/bin/sh\n{srun}\n"}).joinpath("srun").chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PYTHON": sys.executable}
    command = ["bash", EXAMPLES / "preprocess.slurm", root / "photos", tmp_path]
    subprocess.run(
        command, env=environment_with(variables | {"SLURM_CPUS_PER_TASK": "1"}), check=True
    )
    assert len(Store(tmp_path / "train")) == len(Store(tmp_path / "val")) == 6
