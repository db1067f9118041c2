"""The batch job: plan a store or take up its plan, and write this rank's missing shards."""

import contextlib
import dataclasses
import itertools
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mat_gpu.image_files import ImageError, PathLike
from mat_gpu.settings import STORE_DEFAULTS, Settings
from mat_gpu.store import files, shards
from mat_gpu.store import plan as planning
from mat_gpu.store.decoding import has_nvjpeg
from mat_gpu.store.files import StoreError
from mat_gpu.store.pipeline import Pipeline
from mat_gpu.store.plan import Decoder, Plan
from mat_gpu.store.ranks import Rank
from mat_gpu.store.reader import MANIFEST, Store, finished_shards, write_manifest
from mat_gpu.store.shards import Entry
from mat_gpu.store.sources import Source
from mat_gpu.threads import get_threads, map_ahead

SHARD_SIZE = 2048
_SAMPLES = 12
#: The decoders are timed on so many groups for each thread, if a source can repay that.
_TRIAL_ROUNDS, _MIN_FOR_NVJPEG = 3, 16_384
#: A row's path, numbers and share of the plan; and the room asked for beyond the estimate.
_ROW_OVERHEAD, _SAFETY = 150, 1.1


def _run_through(pipeline: Pipeline, numbers: list[int]) -> None:
    for _ in pipeline.run(numbers):
        pass


class Job:
    """Making it checks the store against the job, and changes nothing."""

    def __init__(
        self,
        source: Source,
        store: PathLike,
        *,
        drawings: bool,
        settings: Settings = STORE_DEFAULTS,
        shard_size: int = SHARD_SIZE,
        device: str = "cpu",
        decoder: Decoder | None = None,
        rank: Rank = Rank(),  # noqa: B008 (immutable)
    ) -> None:
        if shard_size < 1:
            raise ValueError(f"shard_size must be 1 or more, not {shard_size}")
        self.source, self.store, self.rank = source, Path(store), rank
        classes, targets = source.labels
        digest = planning.digest_sources(source.paths, targets)
        self.plan = Plan(
            settings, drawings, decoder or "pillow", shard_size, classes, len(source), digest
        )
        self.threads = get_threads()
        self.device = device
        self._chooses_decoder = decoder is None and not drawings and has_nvjpeg(device)
        planning.check_empty(self.store)
        if self._chooses_decoder and planning.read_plan(self.store) is None:
            self.plan = self._with_faster_decoder()
        self.pipeline = Pipeline(source, self.plan, device, self.threads)
        self._take_up_plan()
        finished = finished_shards(self.store, self.plan)
        checks = zip(finished, map_ahead(self._check, finished, self.threads), strict=True)
        self._faults = {shard: fault for shard, fault in checks if fault}
        #: Why some of this rank's finished shards have to be made again.
        self.damage = {shard: why for shard, why in self._faults.items() if self._is_mine(shard)}
        self._missing = set(range(self.plan.shards)) - set(finished) | set(self._faults)
        # By number and not by what is left, on which ranks that start apart would disagree.
        self.todo = sorted(k for k in self._missing if self._is_mine(k))

    def _with_faster_decoder(self) -> Plan:
        """nvJPEG is slower than Pillow on some installations, and for some files; so try both."""
        if len(self.source) < _MIN_FOR_NVJPEG:
            return self.plan
        plans = [self.plan, dataclasses.replace(self.plan, decoder="nvjpeg")]
        rates = []
        for own_files, plan in enumerate(plans):  # so that neither finds them cached by the other
            pipeline = Pipeline(self.source, plan, self.device, self.threads)
            _run_through(pipeline, self.source.sample(_SAMPLES))  # it compiles, and learns sizes
            # With fewer groups than this, some of the threads that decode for Pillow would idle.
            count = min(pipeline.group_size * _TRIAL_ROUNDS * self.threads, len(self.source) // 4)
            numbers = np.linspace(0, len(self.source) - 2, count, dtype=int) + own_files
            started = time.perf_counter()
            _run_through(pipeline, numbers.tolist())
            rates.append(count / (time.perf_counter() - started))
        return plans[np.argmax(rates)]

    def _take_up_plan(self) -> None:
        """A store keeps the decoder that it was started with, as the two round differently."""
        old = planning.read_plan(self.store)
        if self._chooses_decoder and old is not None:
            self.plan = self.pipeline.plan = dataclasses.replace(self.plan, decoder=old.decoder)
        self._check_plan()

    def _is_mine(self, shard: int) -> bool:
        return shard % self.rank.total == self.rank.number

    def _refuse(self, differences: list[str]) -> StoreError:
        return StoreError(
            f"{self.store} was started with other input: {'; '.join(differences)}. "
            "Restore that to go on, or name another store"
        )

    def _check_plan(self) -> None:
        old = planning.read_plan(self.store)
        if old is not None and old != self.plan:
            raise self._refuse(planning.differences(self.store, old, self.plan, self.source))

    def _check(self, shard: int) -> str | None:
        """Refuse a finished shard whose files have changed, or say why it has to be made again."""
        folder = shards.shard_folder(self.store, shard)
        try:
            receipt = shards.read_receipt(folder)
        except StoreError as error:
            return str(error)
        span, fault = self.plan.span(shard), None
        # Copying changes a file's time but not its content, so only the content counts.
        if shards.digest_stamps(map(self.source.stamp, span)) != receipt["source_stamp"]:
            for number, old in zip(span, receipt["source_crc32"], strict=True):
                crc = 0
                with contextlib.suppress(ImageError):
                    crc = zlib.crc32(self.source.read(number))
                if crc != old and old:
                    raise self._refuse([f"{self.source.path(number)} has changed"])
                if crc != old:
                    fault = f"{self.source.path(number)} was missing, and is there now"
        return fault or shards.find_damage(folder, receipt, checksum=self._is_mine(shard))

    @property
    def images_to_do(self) -> int:
        return sum(len(self.plan.span(shard)) for shard in self.todo)

    def check_disk(self) -> tuple[int, int]:
        """The bytes that all ranks have yet to write, judging by a sample, and the bytes free."""
        count = len(self.source)
        sample = np.linspace(0, count - 1, min(count, _SAMPLES), dtype=int).tolist()
        results = [entry.result for entry in self.pipeline.run(sample)]
        sizes = [0 if isinstance(r, str) else r.words.nbytes + r.codes.nbytes for r in results]
        images = sum(len(self.plan.span(shard)) for shard in self._missing)
        needed = round(images * (np.mean(sizes) + _ROW_OVERHEAD))
        folder = self.store.resolve()
        free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
        if needed * _SAFETY > free:
            raise StoreError(
                f"the store needs about {needed * _SAFETY / 1e9:.3g} GB more, and the disk of "
                f"{self.store} has {free / 1e9:.3g} GB free"
            )
        return needed, free

    def run(self, done: Callable[[Entry], None] = lambda entry: None) -> Store | None:
        """Write this rank's shards, calling `done` for each image. None if others remain."""
        if planning.read_plan(self.store) is None:
            planning.write_plan(self.store, self.plan, self.source)
        self._take_up_plan()  # another rank may have been quicker
        planning.repair_sources(self.store, self.plan, self.source)
        (self.store / "shards").mkdir(exist_ok=True)
        for shard in self.damage:
            (self.store / MANIFEST).unlink(missing_ok=True)
            files.withdraw(shards.shard_folder(self.store, shard))
        numbers = itertools.chain.from_iterable(map(self.plan.span, self.todo))
        with contextlib.closing(self.pipeline.run(numbers)) as entries:
            # Hashing and flushing one shard goes on while the next is written.
            for _ in map_ahead(self._commit, self._write_drafts(entries, done), threads=1):
                pass
        awaited = any(self._check(shard) for shard in self._faults.keys() - self.damage.keys())
        if awaited or len(finished_shards(self.store, self.plan)) < self.plan.shards:
            return None
        try:
            write_manifest(self.store, self.plan)
            return Store(self.store)
        except StoreError:
            if len(finished_shards(self.store, self.plan)) == self.plan.shards:
                raise
            return None  # another rank has just withdrawn a shard with a wrong checksum

    def _write_drafts(
        self, entries: Iterator[Entry], done: Callable[[Entry], None]
    ) -> Iterator[tuple[Path, Path, dict[str, Any]]]:
        def reported(count: int) -> Iterator[Entry]:
            for entry in itertools.islice(entries, count):
                yield entry
                done(entry)

        for shard in self.todo:
            target = shards.shard_folder(self.store, shard)
            draft, rows = files.new_draft(target), reported(len(self.plan.span(shard)))
            receipt = None
            with files.unless_outrun(draft, target):
                receipt = shards.write_rows(draft, rows)
            if receipt is not None:
                yield draft, target, receipt
            for _ in rows:  # left over if another job finished the shard, and removed our draft
                pass

    def _commit(self, written: tuple[Path, Path, dict[str, Any]]) -> None:
        draft, target, receipt = written
        with files.unless_outrun(draft, target):
            self._check_plan()  # the store may have been deleted and started anew meanwhile
            shards.commit(draft, target, receipt)
