"""Timing each stage, and the whole job, on each device."""

import functools
import io
import itertools
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mat_gpu.arrays import HOST, to_numpy
from mat_gpu.benchmark import workloads
from mat_gpu.benchmark.peers import PEERS, on_one_thread
from mat_gpu.benchmark.report import OURS, TO_STORE, Timing
from mat_gpu.devices import choose_worker
from mat_gpu.drawing.photo import line_drawing
from mat_gpu.image_files import decode_pixels
from mat_gpu.medial.fields import distance_transform
from mat_gpu.medial.scores import contour_scores
from mat_gpu.store.decoding import has_nvjpeg
from mat_gpu.store.job import Job
from mat_gpu.store.layouts import find_source
from mat_gpu.store.plan import Decoder
from mat_gpu.store.sparse import to_sparse
from mat_gpu.threads import get_threads

SIDE = 256
#: Photos to work on; and those in a batch, for each CPU thread and for a GPU.
PHOTOS, BATCH_PER_THREAD, GPU_BATCH = 16, 16, 1024
#: About the time for one stage's row, and for one store's.
STAGE_SECONDS, STORE_SECONDS = 0.7, 5.0
#: A store has a number of images between these, and its photos take up to this many bytes.
MIN_STORED, MAX_STORED, MAX_STORED_BYTES = 64, 32_768, 1 << 30
_MIN_ROUNDS = 3

Work = Callable[[], Any]


def median_seconds(works: Sequence[Work]) -> list[float]:
    """They take turns, so that a machine's changing pace does not favour one."""
    for work in works:
        work()  # it may compile
    rounds: list[list[float]] = []
    started = time.perf_counter()
    while len(rounds) < _MIN_ROUNDS or time.perf_counter() - started < STAGE_SECONDS:
        rounds.append([*map(_seconds, works)])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _seconds(work: Work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _stages(photos: Any) -> dict[str, tuple[Callable, Any]]:
    """Each stage's function, and its argument for these photos."""
    ink = line_drawing(photos)
    scores = contour_scores(ink)
    return {
        "line_drawing": (line_drawing, photos),
        "distance_transform": (distance_transform, ink),
        "contour_scores": (contour_scores, ink),
        "channels": (lambda scores: scores.channels(), scores),
        "packing for a store": (to_sparse, scores),
    }


def _each(function: Callable, items: Sequence) -> None:
    for item in items:
        function(item)


def time_against_peers(photos: np.ndarray) -> Iterator[Timing]:
    """One thread, and one call an image."""
    count = len(photos)
    jpegs = [workloads.as_jpeg(photo) for photo in photos]
    decode = functools.partial(_each, lambda jpeg: decode_pixels(io.BytesIO(jpeg), ""), jpegs)
    yield Timing("decoding a JPEG", "cpu", 1, OURS, median_seconds([decode])[0] / count)
    for stage, (function, batch) in _stages(photos).items():
        works = {OURS: functools.partial(_each, function, [batch[k : k + 1] for k in range(count)])}
        for peer in PEERS:
            if peer.stage == stage and peer.is_installed():
                prepared = [*map(peer.prepare, batch)]
                works[peer.name] = functools.partial(_each, peer.function(), prepared)
        with on_one_thread():
            times = median_seconds([*works.values()])
        for name, seconds in zip(works, times, strict=True):
            yield Timing(stage, "cpu", 1, name, seconds / count)


def time_batches(photos: np.ndarray, device: str) -> Iterator[Timing]:
    """Every thread or one GPU, on a batch that is already in its memory."""
    memory, gpu = choose_worker(HOST, device)
    count = BATCH_PER_THREAD * get_threads() if gpu is None else GPU_BATCH
    batch = memory.adopt(np.resize(photos, (count, *photos.shape[1:])))
    stages = _stages(batch)

    def finish(function: Callable, argument: Any) -> None:
        function(argument)
        to_numpy(batch[0, 0, 0])  # a copy to the host waits for the GPU

    for stage, call in stages.items():
        [seconds] = median_seconds([functools.partial(finish, *call)])
        yield Timing(stage, device, get_threads(), OURS, seconds / count)


def time_store(photos: Sequence[np.ndarray], sizes: str, device: str, decoder: Decoder) -> Timing:
    """From JPEG files to a finished store, in a temporary folder."""
    file_bytes = np.mean([len(workloads.as_jpeg(photo)) for photo in photos])
    most = max(min(MAX_STORED, int(MAX_STORED_BYTES / file_bytes)), MIN_STORED)
    with tempfile.TemporaryDirectory() as scratch:
        names = (Path(scratch, str(k)) for k in itertools.count())

        def run(count: int) -> float:
            source = find_source(workloads.write_jpegs(next(names), photos, count))
            job = Job(source, next(names), drawings=False, device=device, decoder=decoder)
            job.check_disk()
            return _seconds(job.run) / count

        # A short run mostly times the start, so the count grows until a run is long enough.
        count = MIN_STORED
        seconds = run(count)
        while count < most and count * seconds < STORE_SECONDS / 2:
            count = min(round(STORE_SECONDS / seconds), most)
            seconds = run(count)
    return Timing(f"{TO_STORE}, {sizes}", device, get_threads(), OURS, seconds, decoder)


def time_everything(source: Path | None, devices: Sequence[str]) -> Iterator[Timing]:
    photos = workloads.load_photos(source, PHOTOS)
    squares = workloads.fitted(photos, SIDE, SIDE)
    for device in devices:
        if device == "cpu":
            yield from time_against_peers(squares)
        if device != "cpu" or get_threads() > 1:
            yield from time_batches(squares, device)
        decoders: list[Decoder] = ["pillow", "nvjpeg"] if has_nvjpeg(device) else ["pillow"]
        for decoder in decoders:
            yield time_store(list(squares), f"{SIDE}x{SIDE}", device, decoder)
            if {photo.shape for photo in photos} != {squares.shape[1:]}:
                yield time_store(photos, "own sizes", device, decoder)
