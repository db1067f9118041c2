import errno
import json
import os
import re
import shutil
from collections import namedtuple

import numpy as np
import pytest
from PIL import Image

import mat_gpu as mg
from mat_gpu import devices
from mat_gpu.store import job, shards
from mat_gpu.store.decoding import _bare_jpeg_size, plain_jpeg_size
from mat_gpu.store.files import StoreError
from mat_gpu.store.layouts import find_source
from mat_gpu.store.ranks import Rank, current_rank
from mat_gpu.store.reader import Store
from tests.conftest import ROOT
from tests.datasets import class_folders, contents, encoded, photo, run, write
from tests.test_image_files import png_claiming

COMMAND = ("preprocess", "set", "store", "--size", 32, "--shard-size", 4, "--device", "cpu")


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return class_folders(tmp_path / "set", 10)


def test_the_size_of_a_plain_jpeg_is_pillows_and_other_files_have_none():
    files = odd_files() | {"comment": encoded(photo(1, 31, 17), comment=b"\xff\xda", optimize=True)}
    files["profile"] = encoded(photo(1, 9, 70), icc_profile=b"\xff\xc0" * 50)
    sizes = {name: size for name, data in files.items() if (size := plain_jpeg_size(data))}
    assert sizes == {
        "a/rgb.jpg": (40, 60),
        "b/grey.jpg": (48, 48),
        "c/progressive.jpg": (48, 48),
        "comment": (31, 17),
        "profile": (9, 70),
    }
    whole = files["a/rgb.jpg"]
    header = whole.index(b"\xff\xda")
    assert not any(_bare_jpeg_size(whole[:end]) for end in range(2, header))


def odd_files():
    turned = Image.Exif()
    turned[0x0112] = 6
    return {
        "a/rgb.jpg": encoded(photo(1, 40, 60)),
        "a/cut.jpg": encoded(photo(2))[:900],
        "b/cmyk.jpg": encoded(photo(3), mode="CMYK"),
        "b/empty.jpg": b"",
        "b/grey.jpg": encoded(photo(4), mode="L"),
        "c/huge.png": png_claiming(20_000, 20_000),
        "c/progressive.jpg": encoded(photo(5), progressive=True),
        "c/really_gif.jpg": encoded(photo(6), "gif"),
        "c/turned.jpg": encoded(photo(7, 40, 60), exif=turned),
        os.fsdecode(b"c/\xe9\x1b[31m.png"): encoded(photo(8), "png", "RGBA"),
    }


@pytest.mark.parametrize("decoder", ["pillow", "nvjpeg"])
def test_broken_files_are_recorded_and_the_rest_stay_aligned(tmp_path, decoder):
    """On the CPU, torchvision's decoder stands in for nvJPEG behind the same calls."""
    if decoder == "nvjpeg":
        pytest.importorskip("torchvision")
    root, settings = write(tmp_path / "odd", odd_files()), mg.Settings(size=40)
    options = {"drawings": False, "settings": settings, "shard_size": 3, "decoder": decoder}
    assert job.Job(find_source(root), "store", **options).run()
    store = Store("store")
    causes = dict(store.failures)
    assert list(causes) == ["a/cut.jpg", "b/empty.jpg", "c/huge.png"] and len(store) == 7
    assert "truncated" in causes["a/cut.jpg"] and "over the limit" in causes["c/huge.png"]
    for k in range(len(store)):
        assert (
            store.classes[store.sparse(k)[1]] == store.classes[store.targets[k]] == store.path(k)[0]
        )
        expected = mg.line_drawing(mg.read_image(root / store.path(k)), settings=settings)
        expected = mg.contour_scores(expected).ink
        assert expected.any() and np.array_equal(store.scores(k).ink, expected), store.path(k)


def test_inspect(tmp_path, source):
    write(source, odd_files() | {"$\\x$/\x1b[31m.jpg": b""})
    assert "4 failed" in run(*COMMAND)
    before = contents(tmp_path / "store")
    report = run("inspect", "store")
    for fact in ("images: 17 photos", "size=32", "1 a: 5", "a/cut.jpg: ", "all correct"):
        assert fact in report
    assert "\x1b" not in report and contents(tmp_path / "store") == before
    assert np.asarray(Image.open("store.sheet.png"))[..., :3].std() > 50


def test_drawings_are_recognised(tmp_path):
    ink = mg.contour_scores(mg.line_drawing(photo(0, 200, 200), low=0.03)).ink
    write(tmp_path / "flat", {"a.png": encoded(~ink, "png")})
    assert "as drawings" in run("preprocess", "flat", "store", "--size", 200, "--device", "cpu")
    store = Store("store")
    assert np.array_equal(store.scores(0).ink, ink) and store.targets.tolist() == [-1]


def test_the_size_and_the_documented_format(tmp_path):
    write(tmp_path / "big", {f"{k}.jpg": encoded(photo(k, 150, 130)) for k in range(12)})
    run("preprocess", "big", "store", "--device", "cpu", "--photos")
    store, names = Store("store"), {}
    ink = sum(store.scores(k).ink.sum() for k in range(12))
    assert sum(map(len, contents(tmp_path / "store").values())) <= 12 * 9000 + 4 * ink
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/store.md").read_text(), re.S)
    assert "mat_gpu" not in code
    exec(code, names)
    assert np.allclose(names["channels"], store.scores(0).channels(*mg.MEASURES), atol=1 / 255)


def test_a_store_of_format_version_1_opens_whole():
    store = Store(ROOT / "tests/released/store-1")
    assert (store.classes, store.targets.tolist()) == (["bars", "rings"], [0, 1])
    assert store.failures == [("bars/broken.png", "not an image, or not in a known format")]
    assert store.settings.size == 48 and not any(map(store.check_shard, range(2)))
    bars = store.scores(0)
    assert np.flatnonzero(bars.ink.all(axis=1)).tolist() == [14, 34]
    assert bars.separation[14, 24] == pytest.approx(0.9, abs=0.002)


def test_other_input_is_refused_with_the_difference(tmp_path, source):
    run(*COMMAND)
    before = contents(tmp_path / "store")
    assert "size was 32 and is now 40" in run(*COMMAND, "--size", 40, status=2)
    assert "shard_size was 4 and is now 5" in run(*COMMAND, "--shard-size", 5, status=2)
    assert "drawings was False" in run(*COMMAND, "--drawings", status=2)
    settings = Store("store").settings
    with pytest.raises((StoreError, ImportError), match=r"decoder was pillow|torch"):
        job.Job(
            find_source(source),
            "store",
            drawings=False,
            settings=settings,
            shard_size=4,
            decoder="nvjpeg",
        )
    (source / "a/0000.jpg").rename(source / "c/0000.jpg")
    assert "lost 1 image(s), such as a/0000.jpg" in run(*COMMAND, status=2)
    (source / "c/0000.jpg").rename(source / "a/0000.jpg")
    os.utime(source / "b/0001.jpg", (1, 1))
    assert "is complete" in run(*COMMAND)
    write(source, {"b/0001.jpg": (source / "b/0001.jpg").read_bytes()[::-1]})
    assert "b/0001.jpg has changed" in run(*COMMAND, status=2)
    assert contents(tmp_path / "store") == before


def test_a_folder_of_the_users_is_left_alone(tmp_path):
    write(tmp_path / "store", {"manifest.json": "mine"})
    assert "is not a store" in run(*COMMAND, status=2)
    assert contents(tmp_path / "store") == {"manifest.json": b"mine"}


def test_a_store_inside_its_source_is_no_class():
    for _ in range(2):
        assert "10 image(s) with 3 classes" in run("preprocess", "set", "set/store", *COMMAND[3:])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("shards/000001/rows.arrow", flip_a_bit),
        ("shards/000001/rows.arrow", lambda path: os.truncate(path, 100)),
        ("shards/000002", shutil.rmtree),
        ("manifest.json", lambda path: path.unlink()),
        ("manifest.json", lambda path: os.truncate(path, 100)),
        (
            "manifest.json",
            lambda p: p.write_text(p.read_text().replace('"size": 32', '"size": 33')),
        ),
        ("manifest.json", lambda p: p.write_text(p.read_text().replace('"rows": 2', '"rows": 1'))),
        ("plan/sources.arrow", lambda p: p.write_bytes(p.read_bytes().replace(b"0003", b"0004"))),
    ],
)
def test_damage_never_passes_and_is_repaired(tmp_path, name, harm):
    run(*COMMAND)
    whole = contents(tmp_path / "store")
    harm(tmp_path / "store" / name)
    with pytest.raises(StoreError):
        store = Store("store")
        [(store.sparse(k), store.path(k)) for k in range(10)]
    run("inspect", "store", status=1)
    run(*COMMAND)
    assert contents(tmp_path / "store") == whole


def test_a_later_format_is_refused(tmp_path):
    run(*COMMAND)
    path = tmp_path / "store/plan/plan.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    assert "upgrade mat_gpu" in run("inspect", "store", status=1)


def test_too_little_disk_is_found_first(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(1000))
    assert "GB free" in run(*COMMAND, status=2)
    assert not (tmp_path / "store").exists()


def test_a_fault_of_the_disk_is_not_blamed_on_an_image(monkeypatch):
    def unplugged(*args):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr("mat_gpu.store.sources.read_place", unplugged)
    assert "Input/output error" in run(*COMMAND, status=2)


def test_a_source_of_broken_files_makes_no_whole_store(tmp_path):
    write(tmp_path / "bad", {"a.jpg": b"", "b.jpg": b""})
    assert "no image could be read" in run(
        "preprocess", "bad", "store", "--device", "cpu", status=2
    )
    run("inspect", "store", status=1)


def test_rows_beyond_the_first_record_batch(monkeypatch):
    monkeypatch.setattr(shards, "BATCH_ROWS", 3)
    run(*COMMAND, "--shard-size", 7)
    store = Store("store")
    assert [store.sparse(k)[1] for k in range(-10, 10)] == 2 * store.targets.tolist()
    with pytest.raises(IndexError):
        store.sparse(10)


def test_a_visible_gpu_that_cannot_be_used_is_an_error(monkeypatch):
    def unusable():
        raise devices.DeviceError("numba-cuda is not installed")

    monkeypatch.setattr(devices, "_gpu_is_visible", lambda: True)
    monkeypatch.setattr(devices, "list_gpus", unusable)
    assert "numba-cuda is not installed" in run("preprocess", "set", "store", status=2)
    monkeypatch.setattr(devices, "list_gpus", lambda: ["one", "two"])
    assert [devices.resolve_device("auto", rank) for rank in range(3)] == [
        "cuda:0",
        "cuda:1",
        "cuda:0",
    ]


@pytest.mark.parametrize(
    ("environment", "rank"),
    [
        ("", Rank()),
        ("RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 LOCAL_WORLD_SIZE=4 SLURM_PROCID=1", Rank(5, 8, 1, 4)),
        ("SLURM_PROCID=3 SLURM_NTASKS=8 SLURM_LOCALID=1", Rank(3, 8, 1)),
        ("ENVIRONMENT=BATCH SLURM_PROCID=0 SLURM_NTASKS=8", Rank()),
        (
            "ENVIRONMENT=BATCH SLURM_PROCID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2",
            Rank(1, 2),
        ),
    ],
)
def test_ranks(monkeypatch, environment, rank):
    monkeypatch.setattr(os, "environ", dict(pair.split("=") for pair in environment.split()))
    assert current_rank() == rank


def test_a_source_that_vanishes_stops_the_job(tmp_path, source):
    planned = job.Job(find_source(source), "store", drawings=False, settings=mg.Settings(size=32))
    for folder in source.iterdir():
        shutil.rmtree(folder)
    with pytest.raises(OSError, match="source has gone"):
        planned.run()


def test_a_missing_file_that_comes_back_is_taken_in(tmp_path, source):
    write(source, {"list.txt": "a/0000.jpg\nb/0001.jpg\nb/late.jpg"})
    assert "with 2 of 3" in run(*COMMAND, "--list", "set/list.txt")
    write(source, ["b/late.jpg"])
    assert "with 3 of 3" in run(*COMMAND, "--list", "set/list.txt")


def test_ranks_leave_a_damaged_shard_to_its_owner(tmp_path, monkeypatch):
    run(*COMMAND)
    os.truncate(tmp_path / "store/shards/000001/rows.arrow", 10)
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, message in (("0", "the other ranks"), ("1", "is complete")):
        monkeypatch.setenv("RANK", rank)
        assert message in run(*COMMAND)


def test_a_failing_decoder_is_not_replaced_unseen(source, monkeypatch):
    def failing(*args):
        raise RuntimeError("no nvJPEG")

    monkeypatch.setattr(pytest.importorskip("torchvision.io"), "decode_jpeg", failing)
    with pytest.raises(RuntimeError, match="no nvJPEG"):
        job.Job(find_source(source), "store", drawings=False, decoder="nvjpeg").run()
