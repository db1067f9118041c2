import csv
import io
import json
import os
import shutil
import time

import numpy as np
import pytest
import torch
from PIL import Image

import mat_gpu as mg
from mat_gpu.checkpoints import load_checkpoint
from mat_gpu.store.layouts import find_source
from mat_gpu.training import epochs
from mat_gpu.training.data import Feed, FileImages
from mat_gpu.training.looks import View
from mat_gpu.training.options import Training
from mat_gpu.training.run import Run
from mat_gpu.training.trained import load_network
from mat_gpu.transforms import ContourChannels, Crop
from tests.conftest import TORCHRUN
from tests.datasets import encoded, photo, run, write
from tests.training.conftest import TINY

OPTIONS = (*TINY, "--crop", 32, "--batch-size", 8, "--lr", 0.02, "--epochs", 8)


def command(bars, output, *more):
    return "train", bars / "train", "--val", bars / "test", "-o", output, *OPTIONS, *more


def state(folder, name="last.pt"):
    content = load_checkpoint(folder / name)[1]
    losses = [
        (row["train_loss"], row["val_loss"], row["learning_rate"]) for row in content["history"]
    ]
    return content["model"], torch.tensor(losses)


def assert_same_run(a, b):
    for name in ("last.pt", "best.pt"):
        torch.testing.assert_close(state(a, name), state(b, name), rtol=0, atol=0)


@pytest.fixture(scope="module")
def trained(bars, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run(*command(bars, folder, "--patience", 2))
    return folder


def test_it_learns_and_logs(trained):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    rows = list(csv.DictReader(io.StringIO((trained / "metrics.csv").read_text())))
    column = {name: [float(row[name]) for row in rows] for name in rows[0]}
    assert column["train_loss"][-1] < column["train_loss"][0] / 2 and max(column["val_top1"]) == 100
    assert set(column["train_images"]) == {25} and set(column["val_images"]) == {11}
    best = column["val_top1"].index(100)
    assert column["learning_rate"][best + 3] == pytest.approx(
        column["learning_rate"][best + 2] / 10
    )
    logged = EventAccumulator(str(trained)).Reload().Scalars("train_loss")
    assert [event.value for event in logged] == pytest.approx(column["train_loss"])


@pytest.mark.parametrize("regime", ["all", "head"])
@pytest.mark.parametrize("writes", [0, 1, 2])
def test_stopped_between_any_two_files_it_resumes_exactly(
    bars, tmp_path, monkeypatch, regime, writes
):
    options, write_one, count = ("--regime", regime, "--epochs", 4), Run._write, iter(range(99))
    run(*command(bars, tmp_path / "unbroken", *options))

    def dying(*args):
        write_one(*args)
        if next(count) == writes:
            raise OSError("killed")

    monkeypatch.setattr(Run, "_write", dying)
    run(*command(bars, tmp_path / "broken", *options), status=2)
    run(*command(bars, tmp_path / "broken", *options))
    assert_same_run(tmp_path / "broken", tmp_path / "unbroken")


def test_really_killed_it_resumes_exactly(bars, trained, start, tmp_path):
    process = start("-m", "mat_gpu", *command(bars, tmp_path, "--patience", 2, "--epochs", 999))
    while (
        not (tmp_path / "metrics.csv").exists()
        or (tmp_path / "metrics.csv").read_text().count("\n") < 3
    ):
        assert process.poll() is None
        time.sleep(0.001)
    process.kill()
    process.wait()
    assert "from epoch" in run(*command(bars, tmp_path, "--patience", 2))
    assert_same_run(tmp_path, trained)


def test_two_ranks_see_each_image_once(bars, start, tmp_path):
    process = start(*TORCHRUN, "-m", "mat_gpu", *command(bars, tmp_path, "--workers", 1))
    output = process.communicate()[0]
    assert process.returncode == 0 and output.count("epoch 8:") == 1, output
    history = load_checkpoint(tmp_path / "last.pt")[1]["history"]
    assert {(row["train_images"], row["val_images"]) for row in history} == {(25, 11)}
    alone = json.loads(run("evaluate", tmp_path / "last.pt", bars / "test", "--device", "cpu"))
    assert alone["top1"] == history[-1]["val_top1"] > 80
    assert alone["loss"] == pytest.approx(history[-1]["val_loss"], abs=0.01)


def test_what_disagrees_is_refused(bars, trained, tmp_path):
    before = (trained / "last.pt").read_bytes()
    assert "patience was 2 and is now 10" in run(*command(bars, trained), status=2)
    assert "channels was" in run(*command(bars, trained, "--channels", "taper"), status=2)
    assert (trained / "last.pt").read_bytes() == before
    assert "size was 40 and is now 256" in run(*command(bars, tmp_path, "--size", 256), status=2)
    assert "needs the photos" in run(*command(bars, tmp_path, "--channels", "photos"), status=2)
    photos = shutil.copytree(bars / "photos/test", tmp_path / "photos")
    (photos / "level").rename(photos / "flat")
    run("preprocess", photos, tmp_path / "val", "--size", 40, "--window", 3, "--photos")
    message = run(*command(bars, tmp_path / "run", "--val", tmp_path / "val"), status=2)
    assert "window was 5 and is now 3" in message and "classes differ in flat, level" in message
    assert "val images differ" in run(*command(bars, trained, "--val", bars / "train"), status=2)
    assert "cannot take images" in run(
        *command(bars, tmp_path, "--model", "vit_tiny_patch16_224"), status=2
    )
    write(tmp_path / "mine", {"best.pt": "mine"})
    assert "name a new folder" in run(*command(bars, tmp_path / "mine"), status=2)


@pytest.mark.parametrize("channels", ["photos", "intensity+gradient", "shuffled,curvature"])
def test_from_image_folders_with_a_broken_file(bars, tmp_path, channels):
    root = write(
        shutil.copytree(bars / "photos", tmp_path / "photos"), {"train/level/x.png": b"no"}
    )
    options = (*OPTIONS, "--size", 40, "--photos", "--channels", channels, "--epochs", 1)
    assert "failed: train/level/x.png" in run(
        "train", root, "--val", root, "-o", tmp_path / "run", *options
    )
    [row] = load_checkpoint(tmp_path / "run")[1]["history"]
    assert (row["train_images"], row["val_images"]) == (25, 11)


def test_a_checkpoint_predicts_the_same_by_every_route(bars, trained, tmp_path):
    original = bars / "photos/test/upright/001.png"
    write(tmp_path, {"=a.png": original.read_bytes(), "broken.png": b""})
    output = run("predict", trained, tmp_path, "--top", 1, "--device", "cpu", status=1)
    image, _, name, probability = next(line for line in output.splitlines() if "=a" in line).split(
        ","
    )
    assert (image, name) == ("./=a.png", "upright") and "failed: broken.png" in output
    network, card = load_network(trained)
    channels = ContourChannels.from_checkpoint(trained / "best.pt")(Image.open(original))
    expected = network(Crop(card.crop)(channels)[None]).softmax(1)[0, 1].item()
    assert float(probability) == pytest.approx(expected, abs=0.02)
    assert run("predict", trained, bars / "test", "--top", 1).count("upright") == 2 * 5
    results = [
        run("evaluate", trained, bars / data).splitlines()[-1] for data in ("test", "photos")
    ]
    assert [json.loads(result)["top1"] for result in results] == [100, 100]


def test_checkpoints_run_no_code(bars, trained, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"model": Trap()}, tmp_path / "trap.pt")
    assert "plain data" in run("evaluate", tmp_path / "trap.pt", bars / "test", status=2)
    assert "plain data" in run(
        *command(bars, tmp_path, "--weights", tmp_path / "trap.pt"), status=2
    )
    assert not (tmp_path / "sprung").exists()
    write(tmp_path, {"cut.pt": (trained / "best.pt").read_bytes()[:5000]})
    assert "not a whole" in run("evaluate", tmp_path / "cut.pt", bars / "test", status=2)


def test_a_checkpoint_of_format_version_1_opens(trained, tmp_path):
    """The keys are spelt out, so that renaming one fails here."""
    settings = {"size": 40, "aspect": "crop", "method": "canny", "sigma": 1.5, "edge_model": None}
    card = {
        "model": "test_resnet",
        "classes": ("a", "b"),
        "channels": ("contour", "taper", "mirror"),
    }
    card |= {"settings": settings, "drawings": False, "crop": 32, "mixed_precision": True}
    card |= {"mean": (0.5,) * 3, "std": (0.25,) * 3}
    content = {"format": "mat_gpu checkpoint", "format_version": 1, "card": card}
    torch.save(content | {"model": state(trained)[0]}, tmp_path / "old.pt")
    network, loaded = load_network(tmp_path / "old.pt")
    assert loaded.settings.sigma == 1.5 and network(torch.zeros(1, 3, 32, 32)).shape == (1, 2)


def test_mixed_shapes_keep_their_places_in_a_batch(tmp_path):
    files = {f"a/{k}.png": encoded(photo(k, 40, 40 + 9 * (k % 2)), "png") for k in range(5)}
    source = find_source(write(tmp_path, files | {"a/2.png": b""}))
    images = FileImages(source, mg.Settings(), drawings=False)
    feed = Feed(View(("contour", "taper", "red")), 32, torch.device("cpu"), workers=1)
    [(batch, labels)] = images.batches([[4, 3, 2, 1, 0]], feed)
    assert labels.tolist() == [0, 0, -1, 0, 0] and not batch[2].any()
    for k in (0, 1, 3, 4):
        expected = ContourChannels(feed.view.channels)(Image.open(tmp_path / f"a/{k}.png"))
        assert torch.equal(batch[4 - k], Crop(32)(expected))


class ThreadCounts(FileImages):
    def __getitem__(self, index):
        return f"{mg.get_threads()} thread(s)"


def test_workers_do_not_inherit_the_threads_of_the_command(tmp_path):
    source = find_source(write(tmp_path, {"a/0.png": encoded(photo(0, 40, 40), "png")}))
    images = ThreadCounts(source, mg.Settings(), drawings=True)
    mg.set_threads(4)
    try:
        list(images.batches([[0]], Feed(View(), 32, torch.device("cpu"), workers=1)))
    finally:
        mg.set_threads(None)
    assert images.failures == {0: "1 thread(s)"}


def test_float16_may_overflow_at_the_first_step(monkeypatch):
    monkeypatch.setattr(epochs, "fast_dtype", lambda *args: torch.float16)
    learner = epochs.Learner(torch.nn.Linear(50, 2), Training())
    batch = torch.full((4, 50), 100.0), torch.tensor([0, 1, 0, 1])
    learner.epoch(epochs.Supply(np.arange(4), lambda steps: [batch]), 0)
    assert learner.scaler.get_scale() < 65536
    assert not any(state["momentum_buffer"].any() for state in learner.optimizer.state.values())
