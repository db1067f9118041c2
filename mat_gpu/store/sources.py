"""An ordered set of image files with their labels, wherever their bytes lie."""

import dataclasses
import errno
import io
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from mat_gpu.contours.model import Contours
from mat_gpu.contours.sources import is_vector_file
from mat_gpu.drawing.detect import VOTERS, vote_on_kind
from mat_gpu.drawing.ink import as_ink
from mat_gpu.image_files import ImageError, as_photo, decode_pixels
from mat_gpu.settings import Settings
from mat_gpu.store import places365
from mat_gpu.store.labels import Labels
from mat_gpu.store.trees import LOOSE, Place, Tree, named_drawings, read_place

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
        labels = (
            f"{len(classes)} classes ({', '.join(classes[:3])}{', ...' * (len(classes) > 3)})"
            if classes
            else "no labels"
        )
        labels = "the official Places365 labels" if classes == places365.CLASSES else labels
        return f"{len(self):,} image(s) with {labels} in {self.description}"

    def path(self, index: int) -> str:
        return os.fsdecode(self.paths[index].as_py())

    def _file(self, index: int) -> str:
        path = self.path(index)
        holder = path.rpartition("/")[0]
        return holder if holder.lower().endswith(".mat") else path

    def is_vector(self, index: int) -> bool:
        return self._place(index) == LOOSE and is_vector_file(self._file(index))

    def _place(self, index: int) -> Place:
        return LOOSE if self.places is None else Place(*self.places[index].tolist())

    def stamp(self, index: int) -> tuple[int, int]:
        """The size and time of an image's file or archive, or zeros if there is none."""
        archive = self._place(index).archive
        if archive < 0 and self.folder is None:
            return 0, 0
        try:
            status = os.stat(  # noqa: PTH116 (making a Path takes longer than the call)
                self.archives[archive] if archive >= 0 else f"{self.folder}/{self._file(index)}"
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

    def check_present(self, witnesses: Sequence[int]) -> None:
        """Files that are missing along with some that were there mean a lost disk or link."""
        for index in witnesses:
            if not self.stamp(index)[0]:
                gone = f"{self.folder}/{self.path(index)}"
                raise OSError(errno.ENOENT, "The source has gone, as has", gone)

    def read(self, index: int, stamp: tuple[int, int] | None = None) -> bytes:
        """A file's bytes, or an `ImageError` if the fault is that file's alone.

        A caller that has just taken the file's `stamp` saves time by passing it.
        """
        path, place = self._file(index), self._place(index)
        if (place.size if place.archive >= 0 else (stamp or self.stamp(index))[0]) > _MOST_BYTES:
            raise ImageError(path, "the file is larger than 1 GiB")
        try:
            return read_place(self.folder, self.archives, path, place)
        except OSError as error:
            cause = _FILE_FAULTS.get(error.errno or errno.ENOENT)
            if cause is None or place.archive >= 0:
                raise
            raise ImageError(path, cause) from None

    def decode(self, index: int, content: bytes, settings: Settings, drawings: bool) -> np.ndarray:
        """What `read` gave, as a drawing's ink at its final size, or as a photo, (H, W, C)."""
        if self.folder is not None and self.is_vector(index):
            found = named_drawings(self.folder / self._file(index), self.stamp(index)[1])
            name = self.path(index).rpartition("/")[2] if len(found) > 1 else next(iter(found))
            if name not in found:
                raise ImageError(self.path(index), "the file has no drawing of that name")
            return Contours.from_paths(found[name]).ink(settings)  # a copy, which keeps nothing
        pixels = decode_pixels(io.BytesIO(content), self.path(index))
        if drawings:
            return as_ink(pixels, settings=settings, channel_axis=-1)
        settings.resizing(*pixels.shape[:2])  # a size over the limit fails this file alone
        return as_photo(pixels)

    def vote_on_kind(self) -> tuple[list[str], list[str]]:
        """Of some evenly spread images, those that look like drawings and those like photos."""
        sample = self.sample(VOTERS)
        rasters = [k for k in sample if not self.is_vector(k)]
        drawings, photos = vote_on_kind(
            rasters, lambda k: decode_pixels(io.BytesIO(self.read(k)), "")
        )
        return [*map(self.path, drawings if rasters else sample)], [*map(self.path, photos)]
