"""The names that data sets give to their splits' folders, lists and archives."""

import posixpath
import re
from pathlib import Path
from typing import Literal

from mat_gpu.store.trees import SourceError, Tree, open_archive

Split = Literal["train", "val", "test"]

FOLDERS: dict[Split, tuple[str, ...]] = {
    "train": (
        *("train", "training", "data_256", "data_256_standard", "data_256_challenge"),
        *("data_large", "data_large_standard", "data_large_challenge"),
    ),
    "val": ("val", "valid", "validation", "eval", "val_256", "val_large"),
    "test": ("test", "testing", "test_256", "test_large"),
}
LISTS: dict[Split, tuple[str, ...]] = {
    "train": ("places365_train_standard.txt", "train.txt", "TrainImages.txt"),
    "val": ("places365_val.txt", "val.txt"),
    "test": ("places365_test.txt", "test.txt", "TestImages.txt"),
}
SPLIT_OF = {folder: split for split, folders in FOLDERS.items() for folder in folders}


class AmbiguousSplit(SourceError):
    def __init__(self, where: str, splits: list[Split]) -> None:
        names = ", ".join(splits)
        super().__init__(f"{where} holds the splits {names}; choose with --split or --list")


class NoSuchSplit(SourceError):
    """The source has no folder, and no list of its own, for a split."""


def _split_named(name: str) -> Split | None:
    words = re.split(r"[^a-z]", name.lower())
    return next((split for split in FOLDERS if split in words), None)


def split_of_archives(archives: list[Path]) -> Split | None:
    """The one split, if any, that their names speak of."""
    named = {_split_named(archive.name) for archive in archives} - {None}
    return named.pop() if len(named) == 1 else None


def choose_archives(folder: Path, split: Split | None) -> tuple[list[Path], list[Path]]:
    """A folder's archives that may hold the split's images, and those passed over as backups."""
    tree = Tree(folder)
    folders, files = tree.children("")
    packed, unpacked = [], set(SPLIT_OF)
    for archive in (folder / name for name in files if name.endswith(".tar")):
        if split is None or _split_named(archive.name) in (None, split):
            with open_archive(archive) as members:
                names = (posixpath.normpath(member.name) for member in members)
                first = next((name for name in names if name != "."), "").split("/")[0]
            if any((folder / (first + end)).exists() for end in ("", "_standard")):
                unpacked.add(first)
            else:
                packed.append(archive)
    splits = {_split_named(a.name) for a in packed} | {SPLIT_OF.get(name) for name in folders}
    if packed and split is None and len(splits - {None}) > 1:
        raise AmbiguousSplit(str(folder), [name for name in FOLDERS if name in splits])
    # Beside a user's own class folders or images, an archive is more likely a backup.
    own = (name for name in folders if name not in unpacked)
    has_own = any(tree.images_among("", files)) or any(any(tree.images(name)) for name in own)
    chosen = [a for a in packed if not has_own or (split and _split_named(a.name) == split)]
    return chosen, [archive for archive in packed if archive not in chosen]
