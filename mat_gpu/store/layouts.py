"""Finding the images and labels in a data set as people download and unpack it."""

import contextlib
import dataclasses
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from mat_gpu.contours.sources import is_vector_file
from mat_gpu.file_search import absolute, common_folder
from mat_gpu.image_files import PathLike, is_image
from mat_gpu.settings import check_choice
from mat_gpu.store import labels as labelling
from mat_gpu.store.file_lists import FileList, parse_list
from mat_gpu.store.labels import folder_of
from mat_gpu.store.sources import Source
from mat_gpu.store.splits import (
    FOLDERS,
    LISTS,
    SPLIT_OF,
    AmbiguousSplit,
    NoSuchSplit,
    Split,
    choose_archives,
    split_of_archives,
)
from mat_gpu.store.trees import SourceError, Tree, drawings_in, is_archive, join

_IMAGE_FOLDERS = ("Images", "images")


class _NotFound(SourceError):
    """None of a list's files exist."""


def loose_files(inputs: Sequence[Path]) -> Source:
    """These files, and the images under these folders, without labels."""
    for path in inputs:
        if not path.exists():
            raise SourceError(f"{path} does not exist")
    inputs = [absolute(path) for path in inputs]
    root = common_folder(inputs)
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
        check_choice("split", split, tuple(FOLDERS))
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
        split = split or next((s for s in LISTS if file_list.name in LISTS[s]), None)
    archives, backups = choose_archives(path, split) if path.is_dir() else ([path], [])
    layout = _Layout(Tree(path if path.is_dir() else None, archives), path)
    found = layout.from_list(listed, split) if listed else layout.find(split)
    passed_over = "".join(f", without {archive.name}" for archive in backups)
    return dataclasses.replace(found, description=found.description + passed_over)


def find_split(source: PathLike, wanted: Sequence[Split]) -> Source | None:
    """The first wanted split that the source has labels for; None if it has no such split."""
    path = absolute(Path(source))
    if path.name.lower() in SPLIT_OF or (path.is_file() and not is_archive(path)):
        return None
    for split in wanted:
        with contextlib.suppress(NoSuchSplit):
            found = find_source(path, split)
            if found.labels.classes:
                return found
    return None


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
        folders, self.files = self.tree.children(self.top)
        self.folders = [name for name in folders if any(self.tree.images(join(self.top, name)))]
        if len(self.folders) != 1 or any(self.tree.images_among(self.top, self.files)):
            return False
        name = self.folders[0]
        if name in SPLIT_OF or len(name) == 1 or any(self._lists_inside(s) for s in LISTS):
            return False
        inner = self.tree.children(join(self.top, name))[0]
        return bool(inner) or name in _IMAGE_FOLDERS or self.tree.folder is None

    def _lists_inside(self, split: Split) -> list[str]:
        return [join(self.top, name) for name in LISTS[split] if name in self.files]

    def _lists(self, split: Split, inside_only: bool = False) -> Iterator[FileList]:
        """The split's lists in the source, and then those beside it."""
        for path in self._lists_inside(split):
            yield parse_list(self.tree.describe(path), self.tree.read(path))
        for folder in () if inside_only else (self.location, self.location.parent):
            if folder.is_dir():
                beside = Tree(folder, sorted(folder.glob("filelist*.tar"))[-1:])
                files = beside.children("")[1]
                for name in (name for name in LISTS[split] if name in files):
                    yield parse_list(beside.describe(name), beside.read(name))

    def _split_folders(self, asked: Split | None) -> dict[Split, list[str]]:
        found: dict[Split, list[str]] = {}
        names = [name for name in self.folders if name.lower() in SPLIT_OF]
        for name in names:
            found.setdefault(SPLIT_OF[name.lower()], []).append(join(self.top, name))
        if len(names) == 1 < len(self.folders) and "_" not in names[0]:
            # Among "bus" and "car", "train" is a class, unless it has classes of its own.
            has_classes = self._classes_in(self.tree, join(self.top, names[0]))
            return found if asked in found and has_classes else {}
        return found

    def find(self, split: Split | None) -> Source:
        folders = self._split_folders(split)
        own = SPLIT_OF.get(self.location.name.lower()) or split_of_archives(self.tree.archives)
        if split is None:
            splits = [s for s in FOLDERS if (s in folders if folders else self._lists_inside(s))]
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
            try:
                return self.from_list(listed, split)
            except _NotFound as error:  # a list that is merely nearby may be another data set's
                raise (SourceError if self._lists_inside(split) else NoSuchSplit)(error) from None
        if split in folders:
            return self._from_folder(folders[split][0], split)
        tried = ", ".join([*(f"{name}/" for name in FOLDERS[split]), *LISTS[split]])
        raise NoSuchSplit(f"{self.tree.describe(self.top)} has no {split} split; tried {tried}")

    def _classes_in(self, tree: Tree, folder: str) -> set[str]:
        return {name for name in tree.children(folder)[0] if any(tree.images(join(folder, name)))}

    def _classes_of_other_splits(self, base: str) -> set[str]:
        tree, parent = self.tree, folder_of(base)
        if not base and self.location.is_dir():
            tree = Tree(self.location.parent)
        splits = (name for name in tree.children(parent)[0] if name.lower() in SPLIT_OF)
        classes = [self._classes_in(tree, join(parent, name)) for name in splits]
        own = self._classes_in(self.tree, base)
        # A split that shares no class, such as test/unknown/, has no labels to agree on.
        return set().union(*(other for other in classes if other & own))

    def _from_folder(self, base: str, split: Split | None) -> Source:
        paths, where = list(self.tree.images(base)), self.tree.describe(base)
        if not paths:
            raise SourceError(f"no images in {where}")
        others = self._classes_of_other_splits(base) if split else set()
        labels = labelling.labels_from_folders(paths, base, others, self.named_places365)
        split = "val" if "Places365_val_" in paths[0] else split
        if split and not labels.classes:
            listed = next((found for found in self._lists(split) if found.labels), None)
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
        labels = labelling.labels_from_numbers(paths, numbers, listed.name)
        return Source.of(self.tree, paths, labels, f"{where}, labelled by {listed.name}")

    def _base_of(self, listed: FileList, split: Split | None) -> str:
        """The folder that a list's paths start from."""
        wanted: dict[str, set[str]] = {}
        for path in listed.paths[:: max(len(listed.paths) // 100_000, 1)]:
            wanted.setdefault(folder_of(path), set()).add(posixpath.basename(path))

        def holds_any(base: str) -> bool:
            folders = (posixpath.normpath(posixpath.join(base, folder)) for folder in wanted)
            listings = (self.tree.children("" if f == "." else f)[1] for f in folders)
            return any(n.intersection(f) for n, f in zip(wanted.values(), listings, strict=True))

        splits = FOLDERS[split] if split else SPLIT_OF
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
        raise _NotFound(
            f"no file of {listed.name}, such as {listed.paths[0]}, was found; tried {tried}"
        )

    def from_list(self, listed: FileList, split: Split | None) -> Source:
        base, paths = self._base_of(listed, split), listed.paths
        if base == "/":
            self.tree = Tree(Path(base))
        elif base:
            for k, path in enumerate(paths):  # in place, as there may be millions
                paths[k] = f"{base}/{path}"
        if listed.labels is not None:
            labels = labelling.labels_from_numbers(paths, listed.labels, listed.name)
        else:
            folders = {folder_of(path) for path in paths}
            start = posixpath.commonpath(folders)
            if len(folders) == 1 and start != base and posixpath.basename(start) not in SPLIT_OF:
                start = folder_of(start)  # a list of one class
            others = self._classes_in(self.tree, start) if folders != {start} else set()
            labels = labelling.labels_from_folders(paths, start, others, self.named_places365)
        where = self.tree.describe(base)
        return Source.of(self.tree, paths, labels, f"{where}, as listed in {listed.name}")
