"""`mat-gpu benchmark` and `scripts/gpu-check`: what they report and keep, not how fast it is."""

import functools
import json
import os
import subprocess
from unittest import mock

import pytest

import mat_gpu as mg
from mat_gpu.benchmark import timing
from mat_gpu.benchmark.report import Report
from mat_gpu.store.job import Job
from tests.conftest import ROOT
from tests.datasets import class_folders, run, write
from tests.executor.worker import on_executor

RELEASED = ROOT / "tests/released/benchmark-1.json"


def briefly(*args, **options):
    sizes = {"SIDE": 16, "PHOTOS": 2, "BATCH_PER_THREAD": 1, "GPU_BATCH": 2, "_MIN_ROUNDS": 1}
    with mock.patch.multiple(timing, STAGE_SECONDS=0, STORE_SECONDS=0, MIN_STORED=2, **sizes):
        return run("benchmark", *args, **options)


def test_a_run_needs_no_data_and_its_file_holds_its_figures(tmp_path):
    output = briefly("--device", "cpu", "--threads", 2, "--json", tmp_path / "run.json")
    report = Report.load(tmp_path / "run.json")
    assert "numba" in report.versions and "2 thread(s)" in report.machine["cpu"] in output
    rows = {t.row for t in report.timings}
    assert ("cpu, one thread", "contour_scores: scikit-image skeleton") in rows
    assert {("cpu, all threads", f"JPEGs to a store, {s}") for s in ("16x16", "own sizes")} < rows
    assert len(rows) == len(report.timings) and output.count("1.8M images") == 2
    assert "B is faster by" in briefly("--device", "cpu", "--compare", tmp_path / "run.json")


def test_a_peer_is_timed_on_one_thread_and_then_gets_its_own_back(request):
    torch = pytest.importorskip("torch")
    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    seen = set()
    with mock.patch.object(torch, "conv2d", lambda *_, **__: seen.add(torch.get_num_threads())):
        briefly("--device", "cpu")
    assert seen == {1} and torch.get_num_threads() == 3


def test_a_users_photos(tmp_path):
    write(class_folders(tmp_path / "[red]set", 3), {"a/broken.jpg": "x"})
    assert "photos of [red]set" in briefly(tmp_path / "[red]set", "--device", "cpu")
    write(tmp_path, {"none/a/broken.jpg": "x"})
    assert "no photo that can be read" in briefly(tmp_path / "none", status=2)


@pytest.mark.cuda_exec
@on_executor
def test_each_model_of_gpu_is_timed_once(tmp_path):
    with mock.patch.object(timing, "Job", small_job):
        briefly(class_folders(tmp_path / "set", 2), "--json", tmp_path / "run.json")
    report = Report.load(tmp_path / "run.json")
    assert {t.device for t in report.timings} == {"cpu", "cuda:0"}
    assert "compute capability 9.0" in report.machine["cuda:0"]
    assert sum(t.device == "cuda:0" for t in report.timings) == 7


def small_job(*args, **options):
    return Job(*args, settings=mg.Settings(size=16, aspect="crop"), **options)


def test_two_saved_runs_are_compared_without_running(tmp_path):
    other = json.loads(RELEASED.read_text())
    other["machine"]["cpu"] = "\x1b[2Jmine"
    dropped = other["timings"].pop()
    for row in other["timings"]:
        row["seconds_per_image"] /= 4
    write(tmp_path, {"other.json": json.dumps(other)})
    with mock.patch.object(timing, "median_seconds", None):
        output = run("benchmark", "--compare", RELEASED, "--compare", tmp_path / "other.json")
    assert output.count("4.00x") == len(other["timings"]) > 10
    assert dropped["stage"] in output and "\x1b" not in output


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("my notes", "not a run"),
        ("[1]", "not a run"),
        (RELEASED.read_text().replace('per_image": ', 'per_image": -'), "no timing"),
        (RELEASED.read_text().replace('"format_version": 1', '"format_version": 2'), "upgrade"),
    ],
    ids=["text", "other JSON", "negative", "newer"],
)
def test_other_files_are_neither_compared_nor_replaced(tmp_path, content, cause):
    write(tmp_path, {"mine.json": content})
    assert cause in run("benchmark", "--compare", tmp_path / "mine.json", status=2)
    assert "not an earlier run" in run("benchmark", "--json", tmp_path / "mine.json", status=2)
    assert (tmp_path / "mine.json").read_text() == content
    assert "does not exist" in run("benchmark", "--json", tmp_path / "no/run.json", status=2)


def gpu_check(tmp_path, python, *args):
    write(tmp_path, {"python": f"#!/bin/sh\n{python}\n"})
    (tmp_path / "python").chmod(0o755)
    command = [ROOT / "scripts/gpu-check", "-o", "results", *args]
    environment = os.environ | {"PYTHON": str(tmp_path / "python")}
    status = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True).returncode
    return status, {path.name: path.read_text() for path in tmp_path.glob("results/*")}


def test_gpu_check_keeps_what_a_step_printed_before_its_time_ran_out(tmp_path):
    python = 'echo "so far"; case "$*" in *pytest*) exec sleep 60;; esac'
    status, files = gpu_check(tmp_path, python, "-t", "2", "tests", "doctor")
    assert status == 1 and files["tests.log"] == "so far\n" and "benchmark.log" not in files
    assert files["summary.txt"] == "gpus: passed\ntests: FAILED: not done in 2 s\ndoctor: passed\n"


def test_gpu_check_fails_with_the_cause_if_there_is_no_gpu(tmp_path):
    files = {"gpus.log": "no driver\n", "summary.txt": "gpus: FAILED\n"}
    assert gpu_check(tmp_path, "echo no driver; exit 1") == (1, files)
    assert gpu_check(tmp_path, "", "no-such-step")[0] == 2
