"""An ordered set of image files with their labels, wherever their bytes lie."""

import dataclasses
import errno
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from mat_gpu.image_files import ImageError
from mat_gpu.store import places365
from mat_gpu.store.labels import Labels
from mat_gpu.store.trees import LOOSE, Place, Tree, read_place

#: Faults of one file. Any other, such as a lost network mount, is no reason to give up on it.
_FILE_FAULTS = {
    errno.ENOENT: "the file is missing",
    errno.ENOTDIR: "the file is missing",
    errno.EISDIR: "it is a folder",
    errno.EACCES: "permission denied",
    errno.ENAMETOOLONG: "its name is too long",
    errno.ELOOP: "it is a link to itself",
}
_MOST_BYTES = 1 << 30


@dataclasses.dataclass(frozen=True, eq=False)
class Source:
    """It holds arrays and no Python object for each image, so it is small and forks cheaply."""

    folder: Path | None
    archives: list[Path]
    #: Relative to the folder or archive, as the file system's bytes.
    paths: pa.LargeBinaryArray
    #: int64, (N, 3): a `Place` for each image; None without archives.
    places: np.ndarray | None
    labels: Labels
    #: How the images were found, for the user to check.
    description: str

    @classmethod
    def of(cls, tree: Tree, paths: Sequence[str], labels: Labels, description: str) -> "Source":
        places = None
        if tree.archives:
            places = np.fromiter(map(tree.place, paths), np.dtype((np.int64, 3)), len(paths))
        names = pa.array(map(os.fsencode, paths), pa.large_binary(), size=len(paths))
        return cls(tree.folder, tree.archives, names, places, labels, description)

    def __len__(self) -> int:
        return len(self.paths)

    def summary(self) -> str:
        classes = self.labels.classes
        labels = f"{len(classes)} classes" if classes else "no labels"
        labels = "the official Places365 labels" if classes == places365.CLASSES else labels
        return f"{len(self):,} image(s) with {labels} in {self.description}"

    def path(self, index: int) -> str:
        return os.fsdecode(self.paths[index].as_py())

    def _place(self, index: int) -> Place:
        return LOOSE if self.places is None else Place(*self.places[index].tolist())

    def stamp(self, index: int) -> tuple[int, int]:
        """The size and time of an image's file or archive, or zeros if there is none."""
        archive = self._place(index).archive
        if archive < 0 and self.folder is None:
            return 0, 0
        try:
            status = os.stat(  # noqa: PTH116 (making a Path takes longer than the call)
                self.archives[archive] if archive >= 0 else f"{self.folder}/{self.path(index)}"
            )
        except OSError as error:
            if error.errno in _FILE_FAULTS:
                return 0, 0
            raise
        return status.st_size, status.st_mtime_ns

    def sample(self, count: int) -> list[int]:
        """Up to this many evenly spread images whose files exist."""
        parts = np.array_split(np.arange(len(self)), count)
        found = (next((int(k) for k in part if self.stamp(k)[0]), None) for part in parts)
        return [index for index in found if index is not None]

    def read(self, index: int) -> bytes:
        """A file's bytes, or an `ImageError` if the fault is that file's alone."""
        path, place = self.path(index), self._place(index)
        if (place.size if place.archive >= 0 else self.stamp(index)[0]) > _MOST_BYTES:
            raise ImageError(path, "the file is larger than 1 GiB")
        try:
            return read_place(self.folder, self.archives, path, place)
        except OSError as error:
            cause = _FILE_FAULTS.get(error.errno or errno.ENOENT)
            if cause is None or place.archive >= 0 or (self.folder and not self.folder.is_dir()):
                raise
            raise ImageError(path, cause) from None
