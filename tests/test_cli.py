import csv
import errno
import json
import os
import sys

import numpy as np
import pytest
import skimage.data
from PIL import Image
from typer.testing import CliRunner

import mat_gpu as mg
from mat_gpu import score_files, self_test
from mat_gpu.arrays import HOST
from mat_gpu.cli import app
from mat_gpu.devices import Worker
from tests import shapes
from tests.test_image_files import png_claiming


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    mg.set_threads(None)


def run(*args, status=0):
    result = CliRunner().invoke(app, list(args), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, "png")


def table(folder):
    with (folder / "summary.csv").open(encoding="utf-8", newline="") as file:
        return {row["image"]: row for row in csv.DictReader(file)}


def test_the_sample_leaves_a_figure(tmp_path):
    assert "as photos" in run("score", "--sample", "-o", "out", "--size", "128")
    assert np.ptp(Image.open(tmp_path / "out" / "astronaut.png.scores.png")) == 255
    scores = mg.load_scores(tmp_path / "out" / "astronaut.png.npz")
    expected = mg.contour_scores(mg.line_drawing(skimage.data.astronaut(), size=128))
    np.testing.assert_array_equal(scores.mirror, expected.mirror)
    assert scores.settings == mg.Settings(size=128)


def test_results_mirror_the_tree_and_equal_the_library(tmp_path):
    names = [
        f"{folder}/x{suffix}" for folder in ("a", "b", "b/c") for suffix in (".png", ".JPG", "")
    ]
    for seed, name in enumerate(names):
        save(tmp_path / "in" / name, ~shapes.scribble(seed))
    for stray in (".DS_Store", "._x.png", "notes.txt"):
        (tmp_path / "in" / stray).write_text("not an image")
    (tmp_path / "in" / "a" / "loop").symlink_to(tmp_path / "in")
    assert "as drawings" in run("score", "in", "-o", "out", "--window", "3")
    rows = table(tmp_path / "out")
    assert sorted(rows) == sorted(names) and not list(tmp_path.rglob("*.scores.png"))
    for seed, name in enumerate(names):
        expected = mg.contour_scores(shapes.scribble(seed), window=3)
        with np.load(tmp_path / "out" / f"{name}.npz") as saved:
            np.testing.assert_array_equal(saved["taper"], expected.taper)
            assert (
                saved["format_version"] == 1 and json.loads(saved["settings"].item())["window"] == 3
            )
        assert float(rows[name]["mirror_mean"]) == pytest.approx(expected.summary()["mirror_mean"])


def test_a_flag_overrides_the_guess(tmp_path):
    save(tmp_path / "x.png", ~shapes.scribble(0))
    assert "Treating" not in run("score", "x.png", "-o", "out", "--photos", "--no-figures")
    assert table(tmp_path / "out")["x.png"]["kind"] == "photo"


def test_bad_files_are_named_and_the_rest_are_scored(tmp_path):
    save(tmp_path / "in" / "good.png", ~shapes.scribble(0))
    save(tmp_path / "in" / "blank.png", np.zeros((1, 40), bool))
    (tmp_path / "in" / "cut.png").write_bytes((tmp_path / "in" / "good.png").read_bytes()[:200])
    (tmp_path / "in" / "huge.png").write_bytes(png_claiming(12000, 12000))
    output = run("score", "in", "in/absent.png", "-o", "out", status=1)
    for cause in (
        "cut.png: image file is truncated",
        "huge.png: the image is 12000",
        "absent.png: No such",
    ):
        assert cause in output
    rows = table(tmp_path / "out")
    assert sorted(rows) == ["blank.png", "good.png"] and rows["blank.png"]["taper_mean"] == ""


def test_names_stay_text(tmp_path):
    names = ["=1+1.png", '-a,"b".png', "$\\frac$ 漢.png"]
    for name in names:
        save(tmp_path / "in" / name, ~shapes.scribble(0))
    (tmp_path / "in" / "\x1b[31m[red]:smile:.png").touch()
    output = run("score", "in", "-o", "out", status=1)
    assert r"\x1b[31m[red]:smile:.png" in output and "\x1b[31m[red]" not in output
    assert sorted(table(tmp_path / "out")) == sorted(f"./{name}" for name in names)


def test_runs_add_up_and_never_overwrite_each_other(tmp_path):
    for seed, name in enumerate(("a/x.png", "a/y.png", "b/x.png")):
        save(tmp_path / name, ~shapes.scribble(seed))
    for name in ("a/x.png", "a/y.png", "a/x.png"):
        run("score", name, "-o", "out", "--no-figures")
    before = table(tmp_path / "out")
    assert sorted(before) == ["x.png", "y.png"]
    assert "--overwrite" in run("score", "b/x.png", "-o", "out", status=2)
    assert table(tmp_path / "out") == before
    run("score", "b/x.png", "-o", "out", "--overwrite", "--no-figures")
    assert table(tmp_path / "out")["x.png"] != before["x.png"]


def test_a_users_own_table_is_kept(tmp_path):
    (tmp_path / "summary.csv").write_text("subject,rating\n")
    run("score", "--sample", "-o", ".", status=2)
    assert (tmp_path / "summary.csv").read_text() == "subject,rating\n"


@pytest.mark.parametrize("output", ["in", "in/out"])
def test_figures_are_not_taken_for_inputs(tmp_path, output):
    save(tmp_path / "in" / "x.png", ~shapes.scribble(0))
    run("score", "in", "-o", output)
    assert "1 of 1 image" in run("score", "in", "-o", output, "--no-figures")


def test_a_full_disk_keeps_the_earlier_result(tmp_path, monkeypatch):
    def full(*args, **keywords):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    save(tmp_path / "x.png", ~shapes.scribble(0))
    run("score", "x.png", "-o", "out", "--no-figures")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    monkeypatch.setattr(np.lib.format, "write_array", full)
    assert "No space left" in run("score", "x.png", "-o", "out", status=2)
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "--sample"),
        (["."], "no images"),
        (["nowhere"], "does not exist"),
        (["--sample", "--device", "cuda:99"], "error:"),
        (["--sample", "--window", "0"], "window must be"),
    ],
)
def test_a_run_that_cannot_start_writes_nothing(tmp_path, args, cause):
    assert cause in run("score", *args, "-o", "out", status=2)
    assert not (tmp_path / "out").exists()


def test_results_of_a_later_version_or_another_program_are_refused(tmp_path):
    np.savez(tmp_path / "later.npz", format_version=99)
    np.savez(tmp_path / "other.npz", weights=[1])
    with pytest.raises(ValueError, match="upgrade"):
        mg.load_scores(tmp_path / "later.npz")
    with pytest.raises(ValueError, match="not a whole"):
        mg.load_scores(tmp_path / "other.npz")


def test_doctor_reports_versions_and_devices(python):
    output = python("-m", "mat_gpu", "doctor")
    assert np.__version__ in output and "cuda" in output and "ok " in output


def test_doctor_fails_on_wrong_scores(monkeypatch):
    monkeypatch.setattr(self_test, "contour_scores", lambda ink, device: mg.contour_scores(~ink))
    assert "FAILED" in run("doctor", status=1)


def test_the_self_test_notices_a_device_that_differs(monkeypatch):
    def shifted(function):
        return lambda a, device, **k: function(a if device == "cpu" else np.roll(a, 1, -1), **k)

    for name in ("line_drawing", "contour_scores", "distance_transform"):
        monkeypatch.setattr(self_test, name, shifted(getattr(mg, name)))
    assert not any(
        check.passed for check in self_test.compare_with_cpu("x", self_test.sample_photos())
    )


def test_plot_shows_every_panel_with_colour_bars():
    from matplotlib.figure import Figure

    scores = mg.contour_scores(shapes.scribble(0)[None])
    figure = mg.plot(scores[0], skimage.data.camera(), figure=Figure())
    titles = [axes.get_title() for axes in figure.axes]
    assert titles == ["photo", "drawing", "skeleton", *mg.MEASURES, "", "", "", ""]
    with pytest.raises(ValueError, match=r"scores\[k\]"):
        mg.plot(scores)


def test_a_mixed_folder_and_blank_results_are_pointed_out(tmp_path):
    save(tmp_path / "in" / "photo.png", skimage.data.camera())
    save(tmp_path / "in" / "sketch.png", ~shapes.scribble(0))
    save(tmp_path / "in" / "white.png", np.ones((9, 9), bool))
    output = run("score", "in", "-o", "out", "--no-figures")
    assert (
        "as photos" in output and "like drawings: " in output and "1 image(s) gave no ink" in output
    )


def test_a_second_run_leaves_nothing_out_of_date(tmp_path):
    for seed, name in enumerate("ab"):
        save(tmp_path / "in" / f"{name}.png", ~shapes.scribble(seed))
    run("score", "in", "-o", "out")
    figure = (tmp_path / "out" / "a.png.scores.png").read_bytes()
    (tmp_path / "in" / "b.png").write_bytes(b"")
    run("score", "in", "-o", "out", "--no-figures", "--window", "9", status=1)
    assert (tmp_path / "out" / "a.png.scores.png").read_bytes() != figure
    assert {name: row["settings"] for name, row in table(tmp_path / "out").items()} == {
        "a.png": "window=9"
    }


def test_an_overlong_name_fails_alone(tmp_path):
    for name in ("x" * 250 + ".png", "y.png"):
        save(tmp_path / "in" / name, ~shapes.scribble(0))
    assert "too long" in run("score", "in", "-o", "out", "--no-figures", status=1)
    assert list(table(tmp_path / "out")) == ["y.png"]


def test_files_grouped_for_a_gpu_keep_their_own_results(tmp_path, monkeypatch):
    for module in ("mat_gpu.batches", "mat_gpu.cli.score"):
        monkeypatch.setattr(sys.modules[module], "choose_worker", lambda *_: Worker(HOST, None))
    monkeypatch.setattr(score_files, "_GPU_PIXELS", 30_000)
    drawings = {f"{k}.png": shapes.scribble(k, 90 + k % 2) for k in range(9)}
    for name, ink in drawings.items():
        save(tmp_path / "in" / name, ~ink)
    (tmp_path / "in" / "9.png").touch()
    run("score", "in", "-o", "out", "--device", "cuda", "--threads", "2", status=1)
    for name, ink in drawings.items():
        saved = mg.load_scores(tmp_path / "out" / f"{name}.npz")
        np.testing.assert_array_equal(saved.mirror, mg.contour_scores(ink).mirror)
