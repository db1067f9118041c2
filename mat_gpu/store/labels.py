"""Class names and labels, from folders and from the numbers in a list."""

import posixpath
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from mat_gpu.store import places365
from mat_gpu.store.splits import SPLIT_OF
from mat_gpu.store.trees import SourceError

UNLABELLED = -1
#: This many folders with the names of Places365's classes are no coincidence.
_TELLING = 20
#: beaches_vecLD.mat holds the class "beaches".
_MATLAB_ENDING = re.compile(r"(_vecLD)?\.mat$", re.I)


class Labels(NamedTuple):
    classes: tuple[str, ...]
    #: int32, one an image.
    targets: np.ndarray


def no_labels(count: int) -> Labels:
    return Labels((), np.full(count, UNLABELLED, np.int32))


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def _places365_labels(folders: Collection[str], file: str, hint: bool) -> dict[str, int] | None:
    """Each folder's official label, if these are Places365's folders."""
    labels = {folder: places365.label_of(folder) for folder in folders}
    known = {folder: label for folder, label in labels.items() if label is not None}
    if len(known) == len(labels):
        certain = hint or len(known) >= _TELLING or places365.FILE_NAME.fullmatch(file)
        return known if certain else None
    if len(known) >= max(_TELLING, 0.9 * len(labels)):
        stranger = min(labels.keys() - known.keys())
        raise SourceError(
            f"the folders are Places365's classes, except {stranger!r}; "
            "move it away, or give labels with --list"
        )
    return None


def _class_names(folders: Collection[str], base: str) -> dict[str, str]:
    """A folder's class is its first part below `base`, unless that part only groups classes."""
    below = {folder: folder[len(base) :].lstrip("/").partition("/") for folder in folders}
    firsts = {first for first, _, _ in below.values()}
    if all(rest for _, _, rest in below.values()):
        if all(len(first) == 1 and rest[0] == first for first, _, rest in below.values()):
            return {folder: rest for folder, (_, _, rest) in below.items()}  # as SUN397's a/abbey
        seconds = {(first, rest.split("/")[0]) for first, _, rest in below.values()}
        if all(first.lower() in SPLIT_OF for first in firsts):
            return {folder: rest.split("/")[0] for folder, (_, _, rest) in below.items()}
        if 1 < len({second for _, second in seconds}) < len(seconds):
            raise SourceError(
                f"{' and '.join(sorted(firsts)[:2])} have subfolders of the same names, so they "
                "may be splits and not classes; name one as the source, or give labels with --list"
            )
    return {folder: _MATLAB_ENDING.sub("", first) for folder, (first, _, _) in below.items()}


def classes_agree(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether their labels mean ours. A class that is known only by its number fits any name."""
    unnamed = [name == str(label) for label, name in enumerate(theirs)]
    fits = [is_unnamed or a == b for is_unnamed, a, b in zip(unnamed, ours, theirs, strict=False)]
    return all(fits) and (len(theirs) == len(ours) or (len(theirs) < len(ours) and all(unnamed)))


def labels_from_folders(
    paths: Sequence[str], base: str, other_classes: Collection[str], hint: bool
) -> Labels:
    """An image's class is its first folder below `base`.

    `other_classes` belong to the same data set, so that its splits agree though one lacks a class.
    `hint` says that the surroundings are Places365's.
    """
    examples = {folder_of(path): path for path in paths}
    if base in examples:
        if len(examples) == 1:
            return no_labels(len(paths))
        raise SourceError(
            f"{examples[base]} lies beside class folders, so its class is unknown; "
            "move it, or choose the images with --list"
        )
    classes = places365.CLASSES
    labels = _places365_labels(examples, paths[0], hint)
    if labels is None:
        names = _class_names(examples, base)
        if set(names.values()).isdisjoint(other_classes):  # those are of another level
            other_classes = ()
        classes = tuple(sorted({*names.values(), *other_classes}))
        numbers = {name: label for label, name in enumerate(classes)}
        labels = {folder: numbers[name] for folder, name in names.items()}
    return Labels(classes, np.fromiter((labels[folder_of(p)] for p in paths), np.int32, len(paths)))


def labels_from_numbers(paths: Sequence[str], numbers: Sequence[int], list_name: str) -> Labels:
    """A list's own labels. Classes are named after their folders if each has one."""
    targets = np.array(numbers, np.int32)
    pairs = set(zip(map(folder_of, paths), numbers, strict=True))
    folders = {folder for folder, _ in pairs}
    if targets.max() < len(places365.CLASSES):
        named = "places365" in list_name.rpartition("/")[2].lower()
        if all(places365.label_of(folder) == label for folder, label in pairs):
            named = named or len(pairs) > 1 or targets.max() > 0
        elif len(folders) > 1:
            named = False
        if named:
            return Labels(places365.CLASSES, targets)
    names = {label: folder for folder, label in pairs}
    if not (len(pairs) == len(names) == len(folders) > 1 and all(folders)):
        names = {}
    start = len(posixpath.commonpath([folder_of(name) for name in names.values()] or [""]))
    classes = (
        names[k][start:].lstrip("/") if k in names else str(k) for k in range(targets.max() + 1)
    )
    return Labels(tuple(classes), targets)
