"""A shard: a folder with an Arrow file of images, and a receipt for it. See docs/store.md."""

import json
import os
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mat_gpu.limits import MAX_SIDE
from mat_gpu.store import files
from mat_gpu.store.files import StoreError
from mat_gpu.store.sparse import Sparse
from mat_kernels.medial.sparse import words_in

SCHEMA = pa.schema(
    [
        ("path", pa.string()),
        ("label", pa.int32()),
        ("height", pa.int32()),
        ("width", pa.int32()),
        ("ink", pa.large_binary()),
        ("scores", pa.large_binary()),
        ("crc32", pa.uint32()),
    ]
)
#: A record batch has this many rows, and a shard's last one the rest.
BATCH_ROWS = 256
ROWS, RECEIPT = "rows.arrow", "_receipt.json"


class Entry(NamedTuple):
    """What became of one image of the source."""

    number: int
    path: str
    label: int
    #: The file's size and time, and the CRC-32 of its bytes, when it was read.
    stamp: tuple[int, int]
    source_crc: int
    #: Its scores, or why there are none.
    result: Sparse | str


def shard_folder(store: Path, shard: int) -> Path:
    return store / "shards" / f"{shard:06}"


def _checksum(label: int, height: int, width: int, ink: np.ndarray, scores: np.ndarray) -> int:
    numbers = np.array([label, height, width], np.int32)
    return zlib.crc32(scores.data, zlib.crc32(ink.data, zlib.crc32(numbers.data)))


def digest_stamps(stamps: Iterable[tuple[int, int]]) -> int:
    return zlib.crc32(np.array(list(stamps), np.int64).data)


def _binary_column(arrays: Sequence[np.ndarray]) -> pa.Array:
    ends = np.cumsum([0, *(array.nbytes for array in arrays)], dtype=np.int64)
    data = np.concatenate([array.reshape(-1) for array in arrays])
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(arrays), buffers)


def _record_batch(rows: Sequence[tuple[Entry, Sparse]]) -> pa.RecordBatch:
    columns = [
        [os.fsencode(entry.path).decode(errors="backslashreplace") for entry, _ in rows],
        [entry.label for entry, _ in rows],
        *map(list, zip(*(image.shape for _, image in rows), strict=True)),
        _binary_column([image.words for _, image in rows]),
        _binary_column([image.codes for _, image in rows]),
        [_checksum(entry.label, *image.shape, image.words, image.codes) for entry, image in rows],
    ]
    return pa.record_batch(columns, schema=SCHEMA)


def write_rows(draft: Path, entries: Iterable[Entry]) -> dict[str, Any]:
    """Write the Arrow file, a batch at a time, and begin its receipt."""
    failures, stamps, crcs, rows, blank = [], [], [], [], 0
    with (draft / ROWS).open("wb") as file, pa.ipc.new_file(file, SCHEMA) as writer:
        for entry in entries:
            stamps.append(entry.stamp)
            crcs.append(entry.source_crc)
            if isinstance(entry.result, str):
                failures.append({"index": entry.number, "path": entry.path, "cause": entry.result})
                continue
            rows.append((entry, entry.result))
            blank += len(entry.result.codes) == 0
            if len(rows) == BATCH_ROWS:
                writer.write_batch(_record_batch(rows))
                rows.clear()
        if rows:
            writer.write_batch(_record_batch(rows))
    counts = {"rows": len(crcs) - len(failures), "blank": blank, "failures": failures}
    return counts | {"source_stamp": digest_stamps(stamps), "source_crc32": crcs}


def commit(draft: Path, target: Path, receipt: dict[str, Any]) -> None:
    rows = draft / ROWS
    receipt = {"bytes": rows.stat().st_size, "sha256": files.sha256_of(rows)} | receipt
    files.write_json(draft / RECEIPT, receipt | {"crc32": _digest_receipt(receipt)})
    files.publish(draft, target)


def read_receipt(folder: Path) -> dict[str, Any]:
    path = folder / RECEIPT
    receipt = files.read_json(path) if path.is_file() else None
    if not isinstance(receipt, dict) or receipt.pop("crc32", None) != _digest_receipt(receipt):
        raise StoreError(f"{path} is missing or damaged")
    return receipt


def _digest_receipt(receipt: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(receipt).encode())


def find_damage(folder: Path, receipt: dict[str, Any], checksum: bool) -> str | None:
    """What is wrong with a shard's Arrow file, if anything."""
    path = folder / ROWS
    if not path.is_file():
        return f"{path} is missing"
    if (size := path.stat().st_size) != receipt["bytes"]:
        return f"{path} has {size} bytes instead of {receipt['bytes']}"
    if checksum and files.sha256_of(path) != receipt["sha256"]:
        return f"{path} has the wrong checksum"
    return None


class Rows:
    """One record batch of a shard, as views of the mapped file."""

    def __init__(self, path: Path, number: int) -> None:
        self.path = path
        try:
            with pa.memory_map(os.fsencode(path)) as file:  # the mapping outlives the descriptor
                batch = pa.ipc.open_file(file).get_batch(number)
            batch.validate()
            names = ("label", "height", "width", "crc32")
            self.numbers = np.stack([batch[name].to_numpy() for name in names], axis=1)
            self.ink, self.scores = self._bytes(batch["ink"]), self._bytes(batch["scores"])
        except (pa.ArrowException, OSError, KeyError, ValueError) as error:
            raise self._damaged(str(error)) from None

    @staticmethod
    def _bytes(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        _, offsets, data = column.buffers()
        return np.frombuffer(offsets, np.int64, len(column) + 1), np.frombuffer(data, np.uint8)

    def _damaged(self, cause: str) -> StoreError:
        return StoreError(f"{self.path} is damaged ({cause}); run mat-gpu preprocess again")

    def read(self, row: int) -> tuple[Sparse, int]:
        """An image and its label, checked against the row's checksum."""
        label, height, width, crc = self.numbers[row].tolist()
        ink, scores = (data[ends[row] : ends[row + 1]] for ends, data in (self.ink, self.scores))
        if _checksum(label, height, width, ink, scores) != crc:
            raise self._damaged("a row has the wrong checksum")
        fits = 0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE
        if not fits or len(ink) != 4 * height * words_in(width):
            raise self._damaged(f"a row of {width} x {height} pixels has {len(ink)} bytes of ink")
        inked = int(np.bitwise_count(ink.view(np.uint32)).sum())
        if len(scores) != 4 * inked:
            raise self._damaged(f"a row of {inked} ink pixels has {len(scores)} bytes of scores")
        words = ink.view(np.int32).reshape(height, -1)
        return Sparse(words, scores.reshape(-1, 4), width), label
