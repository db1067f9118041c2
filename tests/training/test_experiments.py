import csv

import numpy as np
import pytest
import torch

import mat_gpu as mg
from mat_gpu.scenes import Scenes
from mat_gpu.training import features
from mat_gpu.training.experiments import study
from mat_gpu.training.experiments.conditions import channel_conditions
from mat_gpu.training.features import Features
from mat_gpu.training.heads import fit_linear, supply_of
from mat_gpu.training.looks import View
from mat_gpu.training.options import Look
from tests.datasets import photo, run, write
from tests.training.conftest import TINY

OPTIONS = (*TINY, "--input-size", 32, "--folds", 2)


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def results(folder):
    return {row["condition"]: float(row["mean"]) for row in table(folder / "results.csv")}


def test_the_papers_conditions():
    names = channel_conditions()
    assert len(set(names)) == 1 + 1 + 14 + 4
    assert {"photos", "contour+separation+mirror", "parallelism+taper+mirror"} < set(names)


def test_channels_on_a_given_split(bars, tmp_path):
    options = (*OPTIONS, "--measures", "mirror", "--photos", "--size", 40)
    run("experiment", "channels", bars / "photos", "-o", tmp_path, *options)
    found = results(tmp_path)
    assert list(found) == channel_conditions(["mirror"]) and min(found.values()) > 80
    assert len(table(tmp_path / "runs.csv")) == 5 * 7 and (tmp_path / "results.png").exists()


def test_parts_add_up_and_nothing_is_done_twice(bars, tmp_path, monkeypatch):
    command = ("experiment", "channels", bars / "train", "-o", tmp_path, *OPTIONS)
    assert "Skipping photos: it needs photos" in run(*command, "--conditions", "photos,contour")
    run(*command, "--conditions", "contour+taper+mirror")
    monkeypatch.setattr(features, "_compute", None)
    run(*command, "--conditions", "contour", "--seeds", 2)
    monkeypatch.setattr(study, "fit_linear", None)
    run(*command, "--conditions", "contour,contour+taper+mirror")
    assert set(results(tmp_path)) == {"contour", "contour+taper+mirror"}
    assert len(table(tmp_path / "runs.csv")) == 2 * 2 + 2
    assert "folds was 2 and is now 3" in run(*command, "--folds", 3, status=2)
    assert "must be one of" in run(*command, "--conditions", "ribbon", status=2)


def test_a_users_table_is_left_alone(bars, tmp_path):
    write(tmp_path, {"results.csv": "mine"})
    assert "new folder" in run(
        "experiment", "splits", bars / "train", "-o", tmp_path, *OPTIONS, status=2
    )


@pytest.mark.parametrize(
    "how", [(), ("--head", "two-layer", "--epochs", 2), ("--regime", "all", "--epochs", 1)]
)
def test_splits(bars, tmp_path, how):
    run(
        "experiment",
        "splits",
        bars / "train",
        "-o",
        tmp_path,
        "--measures",
        "taper",
        *OPTIONS,
        *how,
    )
    assert list(results(tmp_path)) == ["intact", "taper-top", "taper-bottom", "taper-random"]


def test_labels_that_mean_nothing_give_chance(tmp_path):
    """Had test images leaked into training, the head would know these by heart."""
    write(tmp_path / "set", [f"{'ab'[k % 7 % 2]}/{k}.jpg" for k in range(60)])
    options = (*OPTIONS, "--photos", "--size", 40, "--conditions", "photos")
    run("experiment", "channels", tmp_path / "set", "-o", tmp_path, *options)
    assert results(tmp_path)["photos"] < 75


def test_folds_are_stratified():
    targets = np.repeat([0, 1, 2], [80, 76, 3])
    folds = study.assign_folds(targets, 5, 0)
    for counts in (
        *(np.bincount(folds[targets == k], minlength=5) for k in range(3)),
        np.bincount(folds),
    ):
        assert np.ptp(counts) <= 1
    assert not np.array_equal(folds, study.assign_folds(targets, 5, 1))


def test_the_linear_head_finds_the_one_telling_feature():
    torch.manual_seed(0)
    labels = torch.arange(400) % 2
    values = torch.cat(
        [torch.randn(400, 8), 50 + labels[:, None] * 0.5, torch.zeros(400, 1)], dim=1
    )
    head = fit_linear(supply_of(Features(values, labels), np.arange(200), torch.device("cpu")), 2)
    assert torch.equal(head(values[200:]).argmax(1), labels[200:])


@pytest.fixture(scope="module")
def scenes():
    return Scenes(torch.tensor(photo(0, 200, 200)).permute(2, 0, 1)[None], mg.Settings())


def test_looks(scenes):
    def render(**look):
        return View(("contour", "separation", "mirror"), Look(**look)).render(scenes)[0]

    ink, plain = scenes.ink[0], render()
    assert torch.equal(plain, scenes.scores.channels()[0]) and torch.equal(
        render(paper="white"), 1 - plain
    )
    assert torch.equal(render(line_width=3), torch.nn.functional.max_pool2d(plain, 3, 1, 1))
    torch.testing.assert_close(
        render(curve="raw")[2][ink], 0.1 + 0.9 * scenes.scores.mirror[0][ink]
    )
    assert render(curve="rank")[1][ink].mean() == pytest.approx(0.55)
    smooth = render(smoothing=5)
    assert torch.equal(smooth > 0, plain > 0) and smooth[2][ink].std() < plain[2][ink].std()
    assert render(input_size=50).mean().item() == pytest.approx(plain.mean().item(), rel=0.03)


def test_halves(scenes):
    top, bottom, random = (
        View(half=("mirror", p)).render(scenes)[0, 0] for p in ("top", "bottom", "random")
    )
    assert torch.equal(top + bottom, scenes.ink[0].float()) and abs(top.sum() - random.sum()) <= 1
    assert torch.equal(top.bool(), scenes.scores.split("mirror")[0][0])
