"""Real processes: killed, out of room, side by side, and as ranks."""

import resource
import signal
import time

import pytest

from mat_gpu.store.files import StoreError
from mat_gpu.store.reader import Store
from tests.conftest import TORCHRUN
from tests.datasets import class_folders, contents, run, write

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="uses POSIX signals")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write(class_folders(tmp_path_factory.mktemp("set"), 150), {"b/broken.jpg": b"no"})


def command(source, store, shard_size=10):
    options = ("--size", 128, "--shard-size", shard_size, "--device", "cpu", "--photos")
    return "preprocess", source, store, *options


@pytest.fixture(scope="module")
def unbroken(source, tmp_path_factory):
    store = tmp_path_factory.mktemp("unbroken")
    run(*command(source, store))
    return contents(store)


def finished(store):
    return {path: path.stat().st_mtime_ns for path in store.glob("shards/0*/rows.arrow")}


def test_killed_again_and_again_it_ends_the_same(source, unbroken, start, tmp_path, monkeypatch):
    store, kept = tmp_path / "store", {}
    for goal in (0, 2, 5):
        process = start("-m", "mat_gpu", *command(source, store), "--threads", 1)
        while not store.exists() or len(finished(store)) < goal:
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        with pytest.raises(StoreError, match=r"unfinished|not a store"):
            Store(store)
        kept = finished(store) | kept
    monkeypatch.setenv("SLURM_NTASKS", "3")
    for task in (2, 0, 1):
        monkeypatch.setenv("SLURM_PROCID", str(task))
        assert ("is complete" in run(*command(source, store))) == (task == 1)
    assert contents(store) == unbroken
    assert kept.items() <= finished(store).items()


def test_out_of_room_it_resumes(source, unbroken, start, tmp_path):
    limit = max(len(content) for name, content in unbroken.items() if "rows" in name) - 1

    def with_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    process = start("-m", "mat_gpu", *command(source, tmp_path), preexec_fn=with_small_files)
    output = process.communicate()[0]
    assert process.returncode == 2 and "Finished shards are kept" in output
    assert "unfinished" in run("inspect", tmp_path, status=1)
    run(*command(source, tmp_path))
    assert contents(tmp_path) == unbroken


def test_two_jobs_at_once(source, unbroken, start, tmp_path):
    for process in [start("-m", "mat_gpu", *command(source, tmp_path)) for _ in range(2)]:
        output = process.communicate()[0]
        assert process.returncode == 0, output
    assert contents(tmp_path) == unbroken


def test_of_two_different_jobs_one_is_refused(source, start, tmp_path):
    jobs = [start("-m", "mat_gpu", *command(source, tmp_path), "--size", s) for s in (32, 40)]
    outputs = [process.communicate()[0] for process in jobs]
    assert sorted(process.returncode for process in jobs) == [0, 2], outputs
    store = Store(tmp_path)
    assert {store.sparse(k)[0].width for k in range(150)} == {store.settings.size}


def test_two_ranks_under_torchrun(source, unbroken, start, tmp_path):
    pytest.importorskip("torch")
    process = start(*TORCHRUN, "-m", "mat_gpu", *command(source, tmp_path))
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert "rank 0 of 2: 80 image(s)" in output and "rank 1 of 2: 71 image(s)" in output
    assert contents(tmp_path) == unbroken


def test_a_rank_without_a_shard(source, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank in "10":
        monkeypatch.setenv("RANK", rank)
        run(*command(source, tmp_path, shard_size=1000))
    assert len(Store(tmp_path)) == 150
