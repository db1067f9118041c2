"""What a store is to hold. It is written first and never changes."""

import dataclasses
import hashlib
import os
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from mat_gpu.image_files import PathLike
from mat_gpu.settings import Settings
from mat_gpu.store import files
from mat_gpu.store.files import StoreError
from mat_gpu.store.sources import Source
from mat_gpu.whole_files import replacing

FORMAT_VERSION = 1
Decoder = Literal["pillow", "nvjpeg"]
_FOLDER, _PLAN, _SOURCES = "plan", "plan.json", "sources.arrow"


@dataclasses.dataclass(frozen=True)
class Plan:
    """Shard k has the images from `k * shard_size` on, apart from those that fail."""

    settings: Settings
    drawings: bool
    decoder: Decoder
    shard_size: int
    classes: tuple[str, ...]
    images: int
    #: Of the images' paths and labels, in order.
    sources_sha256: str

    @property
    def shards(self) -> int:
        return -(-self.images // self.shard_size)

    def span(self, shard: int) -> range:
        return range(self.images)[shard * self.shard_size : (shard + 1) * self.shard_size]

    def to_json(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self) | {"classes": list(self.classes)}
        return {"format": "mat_gpu store", "format_version": FORMAT_VERSION} | fields

    @classmethod
    def from_json(cls, content: Any, path: Path) -> "Plan":
        try:
            version = content["format_version"]
            if version <= FORMAT_VERSION:
                fields = {field.name: content[field.name] for field in dataclasses.fields(cls)}
                fields["settings"] = Settings(**fields["settings"])
                fields["classes"] = tuple(fields["classes"])
                return cls(**fields)
        except (KeyError, TypeError, ValueError) as error:
            raise StoreError(f"{path} is damaged: {error!r}") from None
        raise StoreError(f"{path} has format version {version}; upgrade mat_gpu to read it")


def digest_sources(paths: pa.LargeBinaryArray, targets: np.ndarray) -> str:
    _, offsets, text = paths.buffers()
    ends = np.frombuffer(offsets, np.int64, len(paths) + 1)
    digest = hashlib.sha256(ends.data)
    digest.update(text[: int(ends[-1])])
    digest.update(targets.data)
    return digest.hexdigest()


def read_plan(store: Path) -> Plan | None:
    path = store / _FOLDER / _PLAN
    return Plan.from_json(files.read_json(path), path) if path.exists() else None


def require_plan(store: PathLike) -> Plan:
    plan = read_plan(Path(store))
    if plan is None:
        raise StoreError(f"{store} is not a store; make one with mat-gpu preprocess")
    return plan


def read_sources(store: Path, plan: Plan) -> tuple[pa.LargeBinaryArray, np.ndarray]:
    """The path and label of every planned image, mapped from disk."""
    path = store / _FOLDER / _SOURCES
    try:
        with pa.memory_map(os.fsencode(path)) as file:
            batch = pa.ipc.open_file(file).get_batch(0)
        paths, targets = batch["path"], batch["label"].to_numpy()
        if digest_sources(paths, targets) == plan.sources_sha256:
            return paths, targets
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise StoreError(f"{path} is damaged: {error}") from None
    raise StoreError(f"{path} is damaged: its checksum is wrong")


def check_empty(store: Path) -> None:
    """Refuse a place for a new store that holds anything of a user's."""
    if store.exists() and not store.is_dir():
        raise StoreError(f"{store} is a file; name a new folder for the store")
    names = [path.name for path in store.glob("*") if not path.name.startswith(".")]
    if set(names) - {"lost+found"} and read_plan(store) is None:
        raise StoreError(f"{store} is not a store, and holds {min(names)}; name a new folder")


def write_plan(store: Path, plan: Plan, source: Source) -> None:
    """Start a store, unless another rank or job is quicker."""
    store.mkdir(parents=True, exist_ok=True)
    draft = files.new_draft(store / _FOLDER)
    with files.unless_outrun(draft, store / _FOLDER):
        files.write_json(draft / _PLAN, plan.to_json())
        _write_sources(draft / _SOURCES, source)
        files.publish(draft, store / _FOLDER)


def _write_sources(path: Path, source: Source) -> None:
    batch = pa.record_batch({"path": source.paths, "label": source.labels.targets})
    with path.open("wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)


def repair_sources(store: Path, plan: Plan, source: Source) -> None:
    try:
        read_sources(store, plan)
    except StoreError:
        with replacing(store / _FOLDER / _SOURCES) as scratch:
            _write_sources(scratch, source)


def differences(store: Path, old: Plan, new: Plan, source: Source) -> list[str]:
    """How a job differs from the one that started a store, in words."""
    found = old.settings.differences(new.settings)
    for name in ("drawings", "decoder", "shard_size"):
        if getattr(old, name) != getattr(new, name):
            found.append(f"{name} was {getattr(old, name)} and is now {getattr(new, name)}")
    if old.classes != new.classes:
        changed = sorted(set(old.classes) ^ set(new.classes))[:3] or ["their order"]
        found.append(f"the classes differ in {', '.join(changed)}")
    if old.sources_sha256 != new.sources_sha256:
        found += _source_changes(*read_sources(store, old), source)
    return found


def _source_changes(paths: pa.LargeBinaryArray, targets: np.ndarray, source: Source) -> list[str]:
    import pyarrow.compute as pc  # slow to import

    found = []
    for verb, these, those in (("lost", paths, source.paths), ("gained", source.paths, paths)):
        extra = these.filter(pc.invert(pc.is_in(these, those)))
        if len(extra):
            example = os.fsdecode(extra[0].as_py())
            found.append(f"the source has {verb} {len(extra)} image(s), such as {example}")
    if not found and paths.equals(source.paths):
        k = int(np.argmax(targets != source.labels.targets))
        now = source.labels.targets[k]
        found.append(f"the label of {source.path(k)} was {targets[k]} and is now {now}")
    return found or ["the source lists its images in another order"]
