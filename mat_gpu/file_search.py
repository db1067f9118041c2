"""Finding the images among files and folders."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mat_gpu.contours.sources import is_vector_file
from mat_gpu.image_files import is_image

FIGURE_SUFFIX = ".scores.png"
#: A file with one of these names is meant as an image, so failing to read it is an error.
IMAGE_SUFFIX = re.compile(r"\.(avif|bmp|gif|hei[cf]|jp2|jpe?g|p[bgp]m|png|tiff?|webp)", re.I)


class Search(NamedTuple):
    #: The deepest folder that holds all the inputs.
    root: Path
    images: list[Path]
    #: Visible files in the folders that are not images.
    others: list[Path]


def _raise(error: OSError) -> None:
    raise error


def _walk(top: Path, skip: Path) -> Iterator[Path]:
    for name, folders, files in os.walk(top, onerror=_raise, followlinks=True):
        here = Path(name)
        # A link to a folder that we are already inside would never end.
        barred = {
            skip,
            here.resolve(),
            *(p.resolve() for p in here.parents if p.is_relative_to(top)),
        }
        folders[:] = [f for f in folders if f[0] != "." and (here / f).resolve() not in barred]
        yield from (here / file for file in files if file[0] != ".")


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (keeps links' names)


def common_folder(paths: Sequence[Path]) -> Path:
    """The deepest folder that is, or holds, each of these absolute paths."""
    return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))


def find_images(inputs: Sequence[Path], skip: Path, vectors: bool = False) -> Search:
    """Named files, and the images under named folders, apart from those in the folder `skip`.

    With `vectors`, SVG and MATLAB files count as images.
    """
    paths = [absolute(path) for path in inputs]
    images, others = set(), []
    for path in paths:
        if not path.is_dir():
            images.add(path)
            continue
        for file in _walk(path, skip.resolve()):
            if file.name.endswith(FIGURE_SUFFIX):
                continue
            by_name = IMAGE_SUFFIX.fullmatch(file.suffix) or (vectors and is_vector_file(file))
            if by_name or (file.is_file() and is_image(file)):
                images.add(file)
            else:
                others.append(file)
    return Search(common_folder(paths), sorted(images), others)
