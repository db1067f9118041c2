"""The batch job and the Dataset against their floors and peers, and at Places365's scale."""

import itertools
import os
import shutil
import tarfile
import time

import numpy as np
import pytest

import mat_gpu as mg
from mat_gpu.benchmark import workloads
from mat_gpu.benchmark.report import PLACES365_IMAGES
from mat_gpu.settings import STORE_DEFAULTS
from mat_gpu.store import places365, plan, reader, shards
from mat_gpu.store.job import SHARD_SIZE, Job
from mat_gpu.store.layouts import find_source
from tests.conftest import DATA
from tests.datasets import class_folders, encoded, photo, write

#: Runs the program, and prints its peak memory in MB. The kernel's figure would count our own.
PEAK = """
import atexit, sys
status = lambda: dict(line.split(":", 1) for line in open("/proc/self/status"))
atexit.register(lambda: print(int(status()["VmHWM"].split()[0]) // 1000))
"""


def scene_jpegs(scratch, split):
    """Class folders of 256x256 photos: the data folder's scenes or, without it, samples."""
    if (DATA / "data").is_dir():
        return DATA / "data/scenes8" / split
    photos = workloads.fitted(workloads.load_photos(None, 16), 256, 256)
    return workloads.write_jpegs(scratch / "photos", photos, 400)


@pytest.fixture
def one_core():
    """The job's threads for writing must not get a core that the bare kernels lack."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("contender", ["ours", "floor: the bare kernels"])
def test_jpegs_to_store(clock, tmp_path, one_core, contender):
    folder, names = scene_jpegs(tmp_path, "train"), itertools.count()
    photos = np.stack([*map(mg.read_image, sorted(folder.glob("*/*")))])

    def work():
        if contender == "ours":
            job = Job(find_source(folder), tmp_path / str(next(names)), drawings=False)
            job.check_disk()
            job.run()
        else:
            for k in range(0, len(photos), 4):
                mg.contour_scores(mg.line_drawing(photos[k : k + 4]))

    clock("JPEGs to a store, 256x256", contender, work, len(photos), rounds=3, target=0.9)


@pytest.mark.parametrize("contender", ["ours", "ImageFolder with ToTensor"])
@pytest.mark.parametrize("access", ["item", "batch of 32"])
def test_dataset(clock, tmp_path, access, contender):
    torchvision = pytest.importorskip("torchvision")
    import torch

    from mat_gpu.datasets import ContourDataset, ContourLoader

    folder = scene_jpegs(tmp_path, "test")
    dataset = torchvision.datasets.ImageFolder(folder, torchvision.transforms.ToTensor())
    loader = torch.utils.data.DataLoader
    if contender == "ours":
        store = Job(find_source(folder), tmp_path / "store", drawings=False).run()
        dataset, loader = ContourDataset(store), ContourLoader
    order = np.random.default_rng(0).permutation(len(dataset)).tolist()

    def work():
        items = (
            map(dataset.__getitem__, order)
            if access == "item"
            else loader(dataset, 32, sampler=order)
        )
        return sum(1 for _ in items)

    clock(f"Dataset, 256x256, {access}", contender, work, len(dataset), target=3)


@pytest.mark.parametrize("count", [2_000, 20_000])
def test_memory_by_size(python, note, tmp_path, count):
    originals = sorted(class_folders(tmp_path / "originals", 50).glob("*/*"))
    (tmp_path / "set").mkdir()
    for k in range(count):
        os.link(originals[k % 50], tmp_path / "set" / f"{k}.jpg")
    command = ("preprocess", tmp_path / "set", tmp_path / "store", "--size", 128, "--device", "cpu")
    peak = python("-c", PEAK + "from mat_gpu.cli import main; main()", *command)
    note(f"preprocess, {count:,} images at 128x128: peak {peak.strip()} MB")


def places_paths():
    for k in range(PLACES365_IMAGES):
        name = places365.CLASSES[k * 365 // PLACES365_IMAGES]
        yield f"{name[0]}/{name}/{k:08}.jpg", k * 365 // PLACES365_IMAGES


@pytest.mark.parametrize("layout", ["list", "folders", "tar"])
def test_planning_places365(python, note, tmp_path, layout):
    """The files are empty, as planning reads none."""
    source = tmp_path / "places"
    write(source, {f"data_256/{next(places_paths())[0]}": ""})
    if layout == "list":
        write(
            source,
            {"places365_train_standard.txt": "\n".join(f"/{p} {k}" for p, k in places_paths())},
        )
    elif layout == "folders":
        for folder, files in itertools.groupby(places_paths(), lambda p: p[0].rpartition("/")[0]):
            first = (
                write(source, {f"data_256/{folder}/.first": ""}) / "data_256" / folder / ".first"
            )
            for path, _ in files:
                if not path.endswith("/00000000.jpg"):
                    os.link(first, f"{source}/data_256/{path}")
    else:
        source = tmp_path / "train_256_places365standard.tar"
        with source.open("wb") as archive:
            for path, _ in places_paths():
                archive.write(tarfile.TarInfo(f"data_256/{path}").tobuf(tarfile.GNU_FORMAT))
            archive.write(bytes(1024))
    code = """
from mat_gpu.store import job, layouts, plan
planned = job.Job(layouts.find_source(sys.argv[1]), sys.argv[2], drawings=False)
plan.write_plan(planned.store, planned.plan, planned.source)
"""
    started = time.perf_counter()
    peak = python("-c", PEAK + code, source, tmp_path / "store")
    seconds = time.perf_counter() - started
    assert plan.read_plan(tmp_path / "store").images == PLACES365_IMAGES
    note(f"planning {PLACES365_IMAGES:,} images, {layout}: {seconds:.1f} s, peak {peak.strip()} MB")
    shutil.rmtree(tmp_path)


def test_opening_places365(note, tmp_path):
    """Every shard is a link to one real shard, of small images."""
    from mat_gpu.datasets import ContourDataset

    count = PLACES365_IMAGES // SHARD_SIZE * SHARD_SIZE + SHARD_SIZE
    write(tmp_path, {"a/1.jpg": encoded(photo(0)), "list.txt": "a/1.jpg 0\n" * count})
    job = Job(
        find_source(tmp_path / "list.txt"),
        tmp_path / "store",
        drawings=False,
        settings=STORE_DEFAULTS.replace(size=16),
    )
    job.todo = [0]
    job.run()
    for k in range(1, job.plan.shards):
        shutil.copytree(*(shards.shard_folder(job.store, n) for n in (0, k)), copy_function=os.link)
    reader.write_manifest(job.store, job.plan)
    started = time.perf_counter()
    dataset = ContourDataset(job.store)
    opened = time.perf_counter() - started
    assert len(dataset.targets) == count and dataset[-1][1] == 0
    in_all = time.perf_counter() - started
    note(f"a Dataset of {count:,}: open in {opened:.2f} s, with targets {in_all:.2f} s")
