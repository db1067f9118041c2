"""Launches, fills, warp instructions and host time of the main calls at 256x256, without a GPU.

    python -m benchmarks.gpu_counts [PHOTOS]

The counts come from the executor in `tests/`, on the first ten photos of a folder: by default the
Places365 sample of the data folder or, without that, scikit-image's samples. The host's time is
taken on the same stand-in driver with no work behind it, and with torch's CPU allocator. Counts are
not timings, and a real driver adds a few microseconds to each launch.
"""

import collections
import json
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np

import mat_gpu as mg
from mat_gpu.benchmark import workloads
from mat_gpu.store import sparse
from mat_gpu.store.job import Job
from mat_gpu.store.layouts import find_source
from tests.conftest import DATA
from tests.executor import native, session

IMAGES = 10
#: The filter bank does the same work for every photo, and is slow to interpret.
DRAWN_IMAGES = 2
STORED_IMAGES = 8192
SIDE_STREAM = 0x7F00


def calls(photos, ink, device=None):
    scores = mg.contour_scores(ink, device=device)
    return {
        "contour_scores": (len(ink), lambda: mg.contour_scores(ink, device=device)),
        "line_drawing": (len(photos), lambda: mg.line_drawing(photos, device=device)),
        "channels": (len(ink), scores.channels),
        "to_sparse": (len(ink), lambda: sparse.to_sparse(scores)),
    }


def count(photos, ink):
    session.install()
    report = {}
    for name, (images, call) in calls(photos[:DRAWN_IMAGES], ink, "cuda").items():
        session.log.clear()
        call()
        by_kernel = collections.Counter()
        for launch in session.events("launch"):
            by_kernel[launch.name] += launch.instructions / images
        report[name] = {
            "launches": len(session.events("launch")),
            "fills": len(session.events("fill")),
            "warp_instructions": round(by_kernel.total()),
            "by_kernel": {kernel: round(n) for kernel, n in by_kernel.most_common()},
        }
    return report


def least_time(call, repeats=300):
    times = []
    for _ in range(repeats):
        started = time.thread_time()
        call()
        times.append(time.thread_time() - started)
    return min(times)


def with_real_counts(ink):
    """No kernel runs, so the sizes of the sparse form are put in from the CPU's."""
    import torch

    run_on_maps = sparse.run_on_maps
    sizes = torch.from_numpy(ink.sum(axis=(1, 2), dtype=np.int32)).repeat(STORED_IMAGES)

    def run(*args):
        words, counts, codes = run_on_maps(*args)
        return words, sizes[: len(counts)], codes

    return mock.patch.object(sparse, "run_on_maps", run)


def time_store(photos):
    """Processor time an image, on all threads, of a job whose decoding and kernels are free.

    With thumbnails, what is left is the Python, which threads cannot share. The rest is checksums
    and the file system.
    """
    import torch

    from tests.executor import tensors

    settings = mg.Settings(size=photos.shape[1], aspect="crop")
    options = {"settings": settings, "device": "cuda:0", "decoder": "nvjpeg"}
    decoded = torch.from_numpy(photos[0]).permute(2, 0, 1).contiguous()
    with (
        tempfile.TemporaryDirectory() as folder,
        tensors.on_gpu(tensors.TensorMemory()),
        mock.patch("torchvision.io.decode_jpeg", lambda files, *_: [decoded] * len(files)),
    ):
        source = find_source(workloads.write_jpegs(Path(folder, "in"), photos, STORED_IMAGES))
        times = []
        for k in range(4):
            job = Job(source, f"{folder}/{k}", drawings=False, **options)
            job.check_disk()
            started = time.process_time()
            job.run()
            times.append((time.process_time() - started) / STORED_IMAGES)
    return min(times)


def time_host(photos, ink):
    native.driver()
    import torch

    from tests.executor import tensors

    torch.set_num_threads(1)
    memory = tensors.TensorMemory()
    seconds = collections.defaultdict(list)
    with with_real_counts(ink):
        with tensors.on_gpu(memory):
            batch = torch.from_numpy(photos[:2]).permute(0, 3, 1, 2).contiguous()
            for memory.handle in (0, SIDE_STREAM):
                for name, (_, call) in calls(batch, torch.from_numpy(ink[:2])).items():
                    seconds[name].append(least_time(call))
        seconds["store_image"].append(time_store(photos))
    thumbnails = photos[:, ::16, ::16]
    with with_real_counts(ink[:, ::16, ::16]):
        seconds["store_thumbnail"].append(time_store(thumbnails))
    return {name: round(1e6 * max(times), 1) for name, times in seconds.items()}


def main():
    places = DATA / "data/places365/val_256"
    folder = Path(sys.argv[1]) if sys.argv[1:] else places if places.is_dir() else None
    photos = workloads.fitted(workloads.load_photos(folder, IMAGES), 256, 256)
    ink = mg.line_drawing(photos)
    results = []
    for work in (count, time_host):  # each changes the driver for good
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results.append(process.submit(work, photos, ink).result())
    counts, host_us = results
    report = {name: {"host_us": host_us[name]} | found for name, found in counts.items()}
    report["store"] = {
        "host_us_per_image": host_us["store_image"],
        "host_us_per_thumbnail": host_us["store_thumbnail"],
    }
    report["photos"] = "scikit-image's samples" if folder is None else os.path.relpath(folder)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
