"""One view of the files in a folder and in tar archives, which are read where they lie."""

import functools
import io
import os
import posixpath
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mat_gpu.contours.model import Contours
from mat_gpu.contours.sources import is_vector_file, read_contours
from mat_gpu.contours.vecld import NoDrawingsError
from mat_gpu.file_search import FIGURE_SUFFIX, IMAGE_SUFFIX
from mat_gpu.image_files import ImageError, is_image

SHEET_SUFFIX = ".sheet.png"
_OUR_FOLDERS = ("plan/plan.json", "experiment.json")
_OFFSET_BITS = 48


class SourceError(ValueError):
    """The images or their labels cannot be told from what was given."""


class Place(NamedTuple):
    """Where a file's bytes are: `archive` is -1 for a file of the folder."""

    archive: int
    offset: int
    size: int


LOOSE = Place(-1, 0, 0)


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def is_archive(path: Path) -> bool:
    return path.is_file() and (".tar" in path.suffixes[-2:] or path.suffix in (".tgz", ".zip"))


def open_archive(path: Path) -> tarfile.TarFile:
    try:
        return tarfile.open(path, "r:")
    except tarfile.ReadError as error:
        raise SourceError(
            f"{path} is not a plain tar archive ({error}); unpack it, or decompress it to a .tar"
        ) from None


class Tree:
    """A folder, if any, with archives as if they were unpacked into it. Names use "/"."""

    def __init__(self, folder: Path | None, archives: Sequence[Path] = ()) -> None:
        self.folder, self.archives = folder, list(archives)
        #: folder -> name -> a `Place` in one integer, as there may be millions; None for a folder.
        self._members: dict[str, dict[str, int | None]] = {}
        for number, archive in enumerate(archives):
            self._index(number, archive)

    def _index(self, number: int, path: Path) -> None:
        links = []
        with open_archive(path) as archive:
            try:
                while member := archive.next():
                    archive.members.clear()  # type: ignore[attr-defined]
                    name = posixpath.normpath(member.name).lstrip("/")
                    if member.isfile():
                        place = (number << _OFFSET_BITS | member.offset_data) << _OFFSET_BITS
                        self._add(name, place | member.size, path)
                    elif member.islnk() or member.issym():
                        start = posixpath.dirname(name) if member.issym() else ""
                        links.append((name, posixpath.normpath(join(start, member.linkname))))
                # tarfile also stops, silently, at a header that is cut off or damaged.
                archive.fileobj.seek(archive.offset)
                if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise tarfile.ReadError("no end marker")
            except tarfile.ReadError as error:
                raise SourceError(f"{path} is cut short or damaged ({error})") from None
        for name, target in links:
            # A link that leads out of the archive is an empty file, which is reported in its turn.
            self._add(name, self._packed_place(target) or number << 2 * _OFFSET_BITS, path)

    def _add(self, path: str, place: int | None, archive: Path) -> None:
        folder, _, name = path.rpartition("/")
        if folder not in self._members:
            self._members[folder] = {}
            if folder:
                self._add(folder, None, archive)
        old = self._members[folder].get(name)
        if old and place and (old ^ place) >> 2 * _OFFSET_BITS and IMAGE_SUFFIX.search(name):
            raise SourceError(f"{path} is in both {archive} and another archive; name one of them")
        self._members[folder][name] = place

    def _packed_place(self, path: str) -> int | None:
        folder, _, name = path.rpartition("/")
        return self._members.get(folder, {}).get(name)

    def place(self, path: str) -> Place:
        packed = self._packed_place(path)
        if packed is None:
            return LOOSE
        rest, size = divmod(packed, 1 << _OFFSET_BITS)
        return Place(*divmod(rest, 1 << _OFFSET_BITS), size)

    def describe(self, path: str) -> str:
        return str((self.folder or self.archives[0]) / path)

    def children(self, folder: str) -> tuple[list[str], list[str]]:
        """The sorted names of the visible folders and files in a folder; none if it is absent."""
        kinds = {name: place is None for name, place in self._members.get(folder, {}).items()}
        if self.folder is not None and (self.folder / folder).is_dir():
            with os.scandir(self.folder / folder) as entries:
                kinds |= {entry.name: entry.is_dir() for entry in entries}
        names = sorted(name for name in kinds if not _is_clutter(name))
        folders = [name for name in names if kinds[name] and not self._is_barred(folder, name)]
        return folders, [name for name in names if not kinds[name]]

    def _is_barred(self, folder: str, name: str) -> bool:
        """Our own output is no class, and a link to a folder that we are inside never ends."""
        if self.folder is None:
            return False
        path = self.folder / folder / name
        if path.is_symlink() and any(path.samefile(parent) for parent in path.parents):
            return True
        return any((path / marker).exists() for marker in _OUR_FOLDERS)

    def read(self, path: str) -> bytes:
        return read_place(self.folder, self.archives, path, self.place(path))

    def images_among(self, folder: str, files: Sequence[str]) -> Iterator[str]:
        """Files that are named as images are, and any others that start as images do."""
        for name in files:
            path = join(folder, name)
            if IMAGE_SUFFIX.fullmatch(name[name.rfind(".") :]):
                if not name.endswith((FIGURE_SUFFIX, SHEET_SUFFIX)):
                    yield path
            elif is_vector_file(name) and self.folder and self.place(path) == LOOSE:
                yield from drawings_in(self.folder, path)
            elif (place := self.place(path)) != LOOSE:
                start = place._replace(size=min(place.size, 1 << 20))
                if is_image(io.BytesIO(read_place(None, self.archives, path, start))):
                    yield path
            elif self.folder and (self.folder / path).is_file() and is_image(self.folder / path):
                yield path

    def images(self, folder: str) -> Iterator[str]:
        """Every image under a folder, in a fixed order."""
        folders, files = self.children(folder)
        yield from self.images_among(folder, files)
        for name in folders:
            yield from self.images(join(folder, name))


def drawings_in(folder: Path, path: str) -> list[str]:
    """A MATLAB file of several drawings is like a folder of them."""
    if not path.lower().endswith(".mat"):
        return [path]
    try:
        names = list(named_drawings(folder / path, (folder / path).stat().st_mtime_ns))
    except ImageError as error:  # a damaged file fails in its turn; other data is passed over
        return [] if isinstance(error.__cause__, NoDrawingsError) else [path]
    return [f"{path}/{name}" for name in names] if len(names) > 1 else [path]


@functools.lru_cache(maxsize=16)
def named_drawings(file: Path, changed: int) -> dict[str, Contours]:
    return {drawing.name: drawing for drawing in read_contours(file)}


def read_place(folder: Path | None, archives: Sequence[Path], path: str, place: Place) -> bytes:
    if place.archive >= 0:
        with archives[place.archive].open("rb") as archive:
            archive.seek(place.offset)
            return archive.read(place.size)
    if folder is None:
        raise FileNotFoundError(path)
    # Making a Path, or a buffer, takes longer than reading a small file.
    with io.FileIO(os.path.join(folder, path)) as file:  # noqa: PTH118
        return file.readall()
