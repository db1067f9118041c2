"""The drawings among a command's inputs: one in most files, and any number in a MATLAB file."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from mat_gpu.contours.model import Contours
from mat_gpu.contours.sources import is_vector_file, read_contours, trace
from mat_gpu.contours.tracing import PRECISION
from mat_gpu.contours.vecld import NoDrawingsError
from mat_gpu.drawing.ink import read_drawing
from mat_gpu.drawing.photo import line_drawing
from mat_gpu.file_search import absolute, find_images
from mat_gpu.image_files import read_image
from mat_gpu.settings import Settings


@dataclasses.dataclass(frozen=True)
class Inputs:
    """An item is a file's path or, for the drawing `a` in `scenes.mat`, the path `scenes/a`."""

    #: The deepest folder that holds all the inputs.
    root: Path
    items: list[Path]
    #: Visible files in the folders that are neither images nor drawings.
    others: list[Path]
    #: For the items from MATLAB files: the file, and the drawing.
    unpacked: dict[Path, tuple[Path, Contours]]

    def name(self, item: Path) -> str:
        return item.relative_to(self.root).as_posix()

    def file(self, item: Path) -> Path:
        return self.unpacked[item][0] if item in self.unpacked else item

    def only(self, names: Sequence[str] | None) -> "Inputs":
        """The items with these drawings' names, if any are given."""
        own = {item: item.name if item in self.unpacked else item.stem for item in self.items}
        for name in set(names or ()) - set(own.values()):
            raise ValueError(f"no drawing is named {name!r}; the first is {own[self.items[0]]!r}")
        return dataclasses.replace(self, items=[i for i in own if not names or own[i] in names])

    def is_vector(self, item: Path) -> bool:
        return is_vector_file(self.file(item))

    def vector(self, item: Path) -> Contours:
        """A copy, so that what is worked out about it does not stay in memory."""
        if item in self.unpacked:
            return Contours.from_paths(self.unpacked[item][1])
        return read_contours(item)[0]

    def contours(
        self, item: Path, drawings: bool, settings: Settings, precision: float = PRECISION
    ) -> Contours:
        """At the size that the settings ask for. `drawings` says what files of pixels are."""
        if self.is_vector(item):
            return self.vector(item).resized(settings.size, settings.aspect)
        if drawings:  # traced at full size, where the lines are at their best
            traced = trace(read_drawing(item, settings=settings, size=None), precision)
            traced = traced.resized(settings.size, settings.aspect)
        else:
            traced = trace(line_drawing(read_image(item), settings=settings), precision)
        return dataclasses.replace(traced, name=item.stem, photo=item.name)


def find_inputs(paths: Sequence[Path], skip: Path) -> Inputs:
    """`find_images`, with vector drawings. A damaged file stays, and fails in its turn."""
    root, files, others = find_images(paths, skip, vectors=True)
    named, items, unpacked = set(map(absolute, paths)), set(files), {}
    for file in (file for file in files if file.suffix.lower() == ".mat"):
        try:
            drawings = read_contours(file)
        except (OSError, ValueError) as error:
            if isinstance(error.__cause__, NoDrawingsError) and file not in named:
                items.remove(file)
                others.append(file)
            continue
        items.remove(file)
        for drawing in drawings:
            item = file.with_suffix("") / drawing.name
            if item in items:
                raise ValueError(f"{item} and a drawing in {file} would share outputs; rename one")
            items.add(item)
            unpacked[item] = file, drawing
    return Inputs(root, sorted(items), others, unpacked)
