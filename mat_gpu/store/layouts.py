"""Finding the images and labels in a data set as people download and unpack it."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from mat_gpu.contours.sources import is_vector_file
from mat_gpu.file_search import absolute
from mat_gpu.image_files import PathLike, is_image
from mat_gpu.settings import check_choice
from mat_gpu.store import labels as labelling
from mat_gpu.store.file_lists import FileList, parse_list
from mat_gpu.store.labels import folder_of
from mat_gpu.store.sources import Source
from mat_gpu.store.trees import SourceError, Tree, drawings_in, is_archive, join, open_archive

Split = Literal["train", "val", "test"]

_FOLDERS = {
    "train": (
        *("train", "training", "data_256", "data_256_standard", "data_256_challenge"),
        *("data_large", "data_large_standard", "data_large_challenge"),
    ),
    "val": ("val", "valid", "validation", "val_256", "val_large"),
    "test": ("test", "testing", "test_256", "test_large"),
}
_LISTS = {
    "train": ("places365_train_standard.txt", "train.txt", "TrainImages.txt"),
    "val": ("places365_val.txt", "val.txt"),
    "test": ("places365_test.txt", "test.txt", "TestImages.txt"),
}
_SPLIT_OF = {folder: split for split, folders in _FOLDERS.items() for folder in folders}
_IMAGE_FOLDERS = ("Images", "images")


class AmbiguousSplit(SourceError):
    def __init__(self, where: str, splits: list[str]) -> None:
        names = ", ".join(splits)
        super().__init__(f"{where} holds the splits {names}; choose with --split or --list")
        self.splits = splits


def loose_files(inputs: Sequence[Path]) -> Source:
    """These files, and the images under these folders, without labels."""
    for path in inputs:
        if not path.exists():
            raise SourceError(f"{path} does not exist")
    inputs = [absolute(path) for path in inputs]
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in inputs]))
    tree, paths = Tree(root), list[str]()
    for path in inputs:
        name = "/".join(path.relative_to(root).parts)
        paths += tree.images(name) if path.is_dir() else drawings_in(root, name)
    if not paths:
        raise SourceError(f"no images in {', '.join(map(str, inputs))}")
    return Source.of(tree, paths, labelling.no_labels(len(paths)), str(root))


def find_source(
    source: PathLike, split: Split | None = None, file_list: PathLike | None = None
) -> Source:
    """The images of a folder, a tar archive or a file list; see docs/preprocessing.md."""
    path = absolute(Path(source))
    if split is not None:
        check_choice("split", split, tuple(_FOLDERS))
    if not path.exists():
        raise SourceError(f"{source} does not exist")
    if path.is_file() and is_vector_file(path) and file_list is None:
        return loose_files([path])
    if path.is_file() and not is_archive(path):
        if file_list is not None or is_image(path):
            raise SourceError(f"{source} is not a folder or a tar archive")
        path, file_list = path.parent, path
    listed = None
    if file_list is not None:
        file_list = absolute(Path(file_list))
        listed = parse_list(str(file_list), file_list.read_bytes())
        split = split or next((s for s in _LISTS if file_list.name in _LISTS[s]), None)  # type: ignore[misc]
    tree = Tree(path, _archives_in(path, split)) if path.is_dir() else Tree(None, [path])
    layout = _Layout(tree, path)
    return layout.from_list(listed, split) if listed else layout.find(split)


def _split_named(name: str) -> str | None:
    return next((word for word in re.split(r"[^a-z]", name.lower()) if word in _FOLDERS), None)


def _archives_in(folder: Path, split: str | None) -> list[Path]:
    """The archives in a folder that may hold the split's images, and that are still packed."""
    folders, files = Tree(folder).children("")
    packed = []
    for archive in (folder / name for name in files if name.endswith(".tar")):
        if split is None or _split_named(archive.name) in (None, split):
            with open_archive(archive) as members:
                names = (posixpath.normpath(member.name) for member in members)
                first = next((name for name in names if name != "."), "").split("/")[0]
            if not any((folder / (first + end)).exists() for end in ("", "_standard")):
                packed.append(archive)
    splits = {_split_named(a.name) for a in packed} | {_SPLIT_OF.get(name) for name in folders}
    if packed and split is None and len(splits - {None}) > 1:
        raise AmbiguousSplit(str(folder), [name for name in _FOLDERS if name in splits])
    # Beside a user's own class folders or images, an archive is more likely a backup.
    tree = Tree(folder)
    own = (name for name in folders if name not in _SPLIT_OF)
    has_own = any(tree.images_among("", files)) or any(any(tree.images(name)) for name in own)
    return [a for a in packed if not has_own or (split and _split_named(a.name) == split)]


class _Layout:
    """A tree, seen from the folder in it where the data set starts."""

    def __init__(self, tree: Tree, location: Path) -> None:
        self.tree, self.location, self.top = tree, location, ""
        while self._is_wrapper():
            self.top = join(self.top, self.folders[0])
        self.named_places365 = "places365" in "/".join([*location.parts[-3:], self.top]).lower()
        self.named_places365 |= any(
            (folder / "categories_places365.txt").exists() for folder in (location, location.parent)
        )

    def _is_wrapper(self) -> bool:
        """Whether `top` only holds another folder, as archives and downloads tend to."""
        self.folders, self.files = self.tree.children(self.top)
        if len(self.folders) != 1 or any(self.tree.images_among(self.top, self.files)):
            return False
        name = self.folders[0]
        if name in _SPLIT_OF or len(name) == 1 or any(self._lists_inside(s) for s in _LISTS):
            return False
        inner = self.tree.children(join(self.top, name))[0]
        return bool(inner) or name in _IMAGE_FOLDERS or self.tree.folder is None

    def _lists_inside(self, split: str) -> list[str]:
        return [join(self.top, name) for name in _LISTS[split] if name in self.files]

    def _lists(self, split: str, inside_only: bool = False) -> Iterator[FileList]:
        """The split's lists in the source, and then those beside it."""
        for path in self._lists_inside(split):
            yield parse_list(self.tree.describe(path), self.tree.read(path))
        for folder in () if inside_only else (self.location, self.location.parent):
            if folder.is_dir():
                beside = Tree(folder, sorted(folder.glob("filelist*.tar"))[-1:])
                files = beside.children("")[1]
                for name in (name for name in _LISTS[split] if name in files):
                    yield parse_list(beside.describe(name), beside.read(name))

    def _split_folders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.folders:
            if name.lower() in _SPLIT_OF:
                found.setdefault(_SPLIT_OF[name.lower()], []).append(join(self.top, name))
        # Among "bus" and "car", "train" is a class.
        if len(found) == 1 < len(self.folders) and not any("_" in f for f in self._names(found)):
            others = (
                join(self.top, name) for name in self.folders if name.lower() not in _SPLIT_OF
            )
            if any(any(self.tree.images(other)) for other in others):
                return {}
        return found

    @staticmethod
    def _names(found: dict[str, list[str]]) -> list[str]:
        return [posixpath.basename(folder) for folders in found.values() for folder in folders]

    def find(self, split: str | None) -> Source:
        folders = self._split_folders()
        own = _SPLIT_OF.get(self.location.name.lower()) if self.location.is_dir() else None
        if split is None:
            splits = [s for s in _FOLDERS if (s in folders if folders else self._lists_inside(s))]
            if len(splits) > 1:
                raise AmbiguousSplit(self.tree.describe(self.top), splits)
            split = splits[0] if splits else None
        if split is None or (split == own and not folders):
            return self._from_folder(self.top, own)
        if len(folders.get(split, ())) > 1:
            names = " and ".join(map(self.tree.describe, folders[split]))
            raise SourceError(f"{names} both hold the {split} split; name one as the source")
        listed = next(self._lists(split, inside_only=split in folders), None)
        # The standard list names only a part of the challenge's images.
        if listed and not any(name.endswith("_challenge") for name in folders.get(split, ())):
            return self.from_list(listed, split)
        if split in folders:
            return self._from_folder(folders[split][0], split)
        tried = ", ".join([*(f"{name}/" for name in _FOLDERS[split]), *_LISTS[split]])
        raise SourceError(f"{self.tree.describe(self.top)} has no {split} split; tried {tried}")

    def _classes_in(self, tree: Tree, folder: str) -> set[str]:
        return {name for name in tree.children(folder)[0] if any(tree.images(join(folder, name)))}

    def _classes_of_other_splits(self, base: str) -> set[str]:
        tree, parent = self.tree, folder_of(base)
        if not base and self.location.is_dir():
            tree = Tree(self.location.parent)
        splits = (name for name in tree.children(parent)[0] if name.lower() in _SPLIT_OF)
        classes = [self._classes_in(tree, join(parent, name)) for name in splits]
        own = self._classes_in(self.tree, base)
        # A split that shares no class, such as test/unknown/, has no labels to agree on.
        return set().union(*(other for other in classes if other & own))

    def _from_folder(self, base: str, split: str | None) -> Source:
        paths, where = list(self.tree.images(base)), self.tree.describe(base)
        if not paths:
            raise SourceError(f"no images in {where}")
        others = self._classes_of_other_splits(base) if split else set()
        labels = labelling.labels_from_folders(paths, base, others, self.named_places365)
        if not labels.classes and (split == "val" or "Places365_val_" in paths[0]):
            listed = next((found for found in self._lists("val") if found.labels), None)
            if listed is not None:
                return self._looked_up(paths, listed, where)
            if where.endswith(("val_256", "val_large")):
                raise SourceError(
                    f"the labels of {where} are in places365_val.txt, which is not beside it; "
                    "put it or filelist_places365-standard.tar there, or name it with --list"
                )
        return Source.of(self.tree, paths, labels, where)

    def _looked_up(self, paths: list[str], listed: FileList, where: str) -> Source:
        known = dict(zip(map(posixpath.basename, listed.paths), listed.labels or (), strict=True))
        stranger = next((p for p in paths if posixpath.basename(p) not in known), None)
        if stranger is not None:
            raise SourceError(f"{stranger} has no label in {listed.name}; move it, or use --list")
        numbers = [known[posixpath.basename(path)] for path in paths]
        labels = labelling.labels_from_numbers(paths, numbers, self.named_places365)
        return Source.of(self.tree, paths, labels, f"{where}, labelled by {listed.name}")

    def _base_of(self, listed: FileList, split: str | None) -> str:
        """The folder that a list's paths start from."""
        wanted: dict[str, set[str]] = {}
        for path in listed.paths[:: max(len(listed.paths) // 100_000, 1)]:
            wanted.setdefault(folder_of(path), set()).add(posixpath.basename(path))

        def holds_any(base: str) -> bool:
            folders = (posixpath.normpath(posixpath.join(base, folder)) for folder in wanted)
            listings = (self.tree.children("" if f == "." else f)[1] for f in folders)
            return any(n.intersection(f) for n, f in zip(wanted.values(), listings, strict=True))

        splits = _FOLDERS[split] if split else _SPLIT_OF
        inner = [join(self.top, name) for name in (*splits, *_IMAGE_FOLDERS)]
        steps = [[self.top], [""], [f for f in inner if posixpath.basename(f) in self.folders]]
        if self.tree.folder is not None:
            steps += [[".."], ["/"]]  # lines may start with the source's own name, or be absolute
        for candidates in steps:
            bases = [base for base in candidates if holds_any(base)]
            if len(bases) > 1:
                names = " and ".join(map(self.tree.describe, bases))
                raise SourceError(f"{listed.name} fits both {names}; name one as the source")
            if bases:
                return bases[0]
        tried = ", ".join(self.tree.describe(base) for base in [self.top, *inner])
        raise SourceError(
            f"no file of {listed.name}, such as {listed.paths[0]}, was found; tried {tried}"
        )

    def from_list(self, listed: FileList, split: str | None) -> Source:
        base, paths = self._base_of(listed, split), listed.paths
        if base == "/":
            self.tree = Tree(Path(base))
        elif base:
            for k, path in enumerate(paths):  # in place, as there may be millions
                paths[k] = f"{base}/{path}"
        if listed.labels is not None:
            labels = labelling.labels_from_numbers(paths, listed.labels, self.named_places365)
        else:
            folders = {folder_of(path) for path in paths}
            start = posixpath.commonpath(folders)
            if len(folders) == 1 and start != base and posixpath.basename(start) not in _SPLIT_OF:
                start = folder_of(start)  # a list of one class
            others = self._classes_in(self.tree, start) if folders != {start} else set()
            labels = labelling.labels_from_folders(paths, start, others, self.named_places365)
        where = self.tree.describe(base)
        return Source.of(self.tree, paths, labels, f"{where}, as listed in {listed.name}")
