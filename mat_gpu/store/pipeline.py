"""From a source's files to sparse scores, with reading, decoding and kernels at work together."""

import contextlib
import dataclasses
import itertools
import threading
import zlib
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import numpy as np

from mat_gpu.arrays import HOST, torch_memory
from mat_gpu.devices import choose_worker
from mat_gpu.image_files import ImageError, cause_of
from mat_gpu.mixed_batches import score_mixed
from mat_gpu.store.decoding import decode_jpegs, has_nvjpeg, plain_jpeg_size
from mat_gpu.store.plan import Plan
from mat_gpu.store.shards import Entry
from mat_gpu.store.sources import Source
from mat_gpu.store.sparse import to_sparse
from mat_gpu.threads import map_ahead

#: The most images, and about the most pixels, that a thread takes at a time.
_CPU_GROUP, _GPU_GROUP = (4, 1 << 20), (256, 1 << 24)
#: While one thread launches kernels, the others decode and copy.
_GPU_THREADS = 3


@dataclasses.dataclass
class _Item:
    """An image on its way: a JPEG's bytes, then pixels or ink, then a `Sparse` or a failure."""

    number: int
    stamp: tuple[int, int]
    crc: int = 0
    content: Any = None


class Pipeline:
    def __init__(self, source: Source, plan: Plan, device: str, threads: int) -> None:
        self.source, self.plan, self.device, self.threads = source, plan, device, threads
        self.settings = plan.settings
        # Either framework can hold the images, and where torch does, CuPy need not be there.
        with_torch = plan.decoder == "nvjpeg" or has_nvjpeg(device)
        if with_torch:
            import torch  # noqa: F401 (its memory expects it)
        self.memory = choose_worker(torch_memory("cpu") if with_torch else HOST, device).memory
        self._witnesses = source.sample(3)
        self._streams = threading.local()
        #: A guess at the next images' size, from the latest ones.
        self._pixels = _GPU_GROUP[1]

    def run(self, numbers: Iterable[int]) -> Generator[Entry, None, None]:
        """An entry for each number, in order. Results do not depend on how they are grouped."""
        with contextlib.ExitStack() as stages:

            def stage(work: Any, groups: Iterable, threads: int) -> Iterator:
                return stages.enter_context(contextlib.closing(map_ahead(work, groups, threads)))

            groups = self._groups(iter(numbers))
            if self.device == "cpu":
                done = stage(lambda group: self._score(self._load(group)), groups, self.threads)
            else:
                done = stage(self._score, stage(self._load, groups, self.threads), _GPU_THREADS)
            for item in itertools.chain.from_iterable(done):
                path, label = self.source.path(item.number), self.source.labels.targets[item.number]
                yield Entry(item.number, path, int(label), item.stamp, item.crc, item.content)

    @property
    def group_size(self) -> int:
        """How many images a thread takes at a time, judging by the size of the latest."""
        images, pixels = _CPU_GROUP if self.device == "cpu" else _GPU_GROUP
        return min(pixels // self._pixels, images) or 1

    def _groups(self, numbers: Iterator[int]) -> Iterator[list[int]]:
        while group := list(itertools.islice(numbers, self.group_size)):
            yield group

    def _load(self, numbers: list[int]) -> list[_Item]:
        items, sizes = [], []
        for number in numbers:
            item = _Item(number, self.source.stamp(number))
            try:
                content = self.source.read(number, item.stamp)
                item.crc = zlib.crc32(content)
                size = plain_jpeg_size(content) if self.plan.decoder == "nvjpeg" else None
                item.content = content if size else self._decode(number, content)
                size = size or item.content.shape[:2]
                resized = self.settings.resizing(*size)[0]  # over the limit fails this file alone
                sizes.append(max(size[0] * size[1], resized[0] * resized[1]))
            except ValueError as error:
                item.content = cause_of(error)
            items.append(item)
        if len(sizes) < len(items):
            self.source.check_present(self._witnesses)
        if sizes:
            self._pixels = sum(sizes) // len(sizes)
        return items

    def _decode(self, number: int, content: bytes) -> np.ndarray:
        return self.source.decode(number, content, self.settings, self.plan.drawings)

    def _decode_jpegs(self, items: list[_Item]) -> None:
        photos = decode_jpegs([item.content for item in items], self.memory.name)
        for item, photo in zip(items, photos, strict=True):
            try:
                item.content = self._decode(item.number, item.content) if photo is None else photo
            except ImageError as error:
                item.content = error.cause

    def _score(self, items: list[_Item]) -> list[_Item]:
        if not hasattr(self._streams, "own"):
            self._streams.own = self.memory.new_stream()
        with self.memory.current(), self._streams.own():
            if jpegs := [item for item in items if isinstance(item.content, bytes)]:
                self._decode_jpegs(jpegs)
            sound = [item for item in items if not isinstance(item.content, str)]
            images = [item.content for item in sound]
            for places, scores in score_mixed(images, self.settings, self.device, self.memory):
                for place, image in zip(places, to_sparse(scores), strict=True):
                    sound[place].content = image
        return items
