"""A finished store: its manifest, and random access to its images."""

import bisect
import functools
import itertools
import operator
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mat_gpu.image_files import PathLike
from mat_gpu.medial.scores import ContourScores
from mat_gpu.store import files, shards
from mat_gpu.store.files import StoreError
from mat_gpu.store.plan import Plan, read_sources, require_plan
from mat_gpu.store.sparse import Sparse, stack, to_scores

MANIFEST = "manifest.json"
#: Linux allows a process about 65,000 mappings.
_MOST_MAPPINGS = 16_384


class Failure(NamedTuple):
    path: str
    cause: str


def finished_shards(store: Path, plan: Plan) -> list[int]:
    names = {path.name for path in (store / "shards").glob("*")}
    return [k for k in range(plan.shards) if shards.shard_folder(store, k).name in names]


def write_manifest(store: Path, plan: Plan) -> None:
    """Declare a store whole. Any rank may, as they all write the same."""
    summaries, failures = [], []
    for k in range(plan.shards):
        folder = shards.shard_folder(store, k)
        receipt = shards.read_receipt(folder)
        summary = {key: receipt[key] for key in ("rows", "blank", "bytes", "sha256")}
        summaries.append({"file": (folder / shards.ROWS).relative_to(store).as_posix()} | summary)
        failures += receipt["failures"]
    if len(failures) == plan.images:
        first = failures[0]
        raise StoreError(f"no image could be read; {first['path']}: {first['cause']}")
    manifest = plan.to_json() | {"shards": summaries, "failures": failures}
    draft = files.new_draft(store / MANIFEST)
    with files.unless_outrun(draft, store / MANIFEST):
        files.write_json(draft / MANIFEST, manifest)
        (draft / MANIFEST).replace(store / MANIFEST)
    files.discard_drafts(store / "*")
    files.discard_drafts(store / "shards" / "*")


class Store:
    """The images that `mat-gpu preprocess` stored, in the source's order, without the failed ones.

    Opening raises `StoreError` for an unfinished store, or if a shard is missing or of the wrong
    size. Every image is checked against its checksum as it is read.
    """

    def __init__(self, path: PathLike) -> None:
        self.folder = Path(path).absolute()
        plan = require_plan(path)
        if not (self.folder / MANIFEST).exists():
            raise StoreError(
                f"{path} is unfinished, with {len(finished_shards(self.folder, plan))} of "
                f"{plan.shards} shards; run the same mat-gpu preprocess command again"
            )
        self.plan, self.settings, self.classes = plan, plan.settings, list(plan.classes)
        self._read_manifest(self.folder / MANIFEST)
        for shard in range(plan.shards):
            if damage := self.check_shard(shard, checksum=False):
                raise StoreError(f"the store is damaged: {damage}; run mat-gpu preprocess again")
        self._map = functools.lru_cache(_MOST_MAPPINGS)(self._map_rows)

    def _read_manifest(self, path: Path) -> None:
        manifest = files.read_json(path)
        try:
            self.shards: list[dict[str, Any]] = manifest["shards"]
            self.failures = [Failure(f["path"], f["cause"]) for f in manifest["failures"]]
            self.blank = sum(shard["blank"] for shard in self.shards)
            self._failed = np.array([f["index"] for f in manifest["failures"]], np.int64)
            self._starts = [0, *itertools.accumulate(shard["rows"] for shard in self.shards)]
            lost = np.bincount(self._failed // self.plan.shard_size, minlength=self.plan.shards)
            rows = [len(self.plan.span(k)) - count for k, count in enumerate(lost)]
            agrees = rows == [shard["rows"] for shard in self.shards]
        except (KeyError, TypeError, ValueError):
            agrees = False
        if not agrees or Plan.from_json(manifest, path) != self.plan:
            raise StoreError(f"{path} is damaged: it disagrees with the store's plan")

    def __reduce__(self) -> tuple:
        return Store, (self.folder,)

    def __len__(self) -> int:
        return self._starts[-1]

    def __repr__(self) -> str:
        return f"Store({str(self.folder)!r}, {len(self)} images, {len(self.classes)} classes)"

    def check_shard(self, shard: int, checksum: bool = True) -> str | None:
        """What is wrong with a shard, if anything. With `checksum`, this reads every byte."""
        folder = shards.shard_folder(self.folder, shard)
        return shards.find_damage(folder, self.shards[shard], checksum)

    @functools.cached_property
    def _sources(self) -> tuple[Any, np.ndarray, np.ndarray]:
        paths, labels = read_sources(self.folder, self.plan)
        kept = np.delete(np.arange(self.plan.images), self._failed)
        return paths, labels[kept].astype(np.int64), kept

    @property
    def targets(self) -> np.ndarray:
        """Each image's label; -1 if the source had none."""
        return self._sources[1]

    def path(self, index: int) -> str:
        """An image's file, relative to the source."""
        paths, _, kept = self._sources
        return os.fsdecode(paths[kept[index]].as_py())

    def _map_rows(self, shard: int, batch: int) -> shards.Rows:
        return shards.Rows(shards.shard_folder(self.folder, shard) / shards.ROWS, batch)

    def sparse(self, index: int) -> tuple[Sparse, int]:
        """An image as it is stored, and its label."""
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no image {index} among {len(self)}")
        index = operator.index(index) % len(self)
        shard = bisect.bisect_right(self._starts, index) - 1
        batch, row = divmod(index - self._starts[shard], shards.BATCH_ROWS)
        return self._map(shard, batch).read(row)

    def scores(self, index: int) -> ContourScores:
        """An image's ink and scores, to the precision of the store."""
        image = self.sparse(index)[0]
        return to_scores(*stack([image]), image.shape, self.settings)[0]
