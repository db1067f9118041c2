"""Scoring many image files into a folder of results."""

import dataclasses
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mat_gpu.arrays import HOST
from mat_gpu.drawing.ink import read_drawing
from mat_gpu.drawing_files import Inputs
from mat_gpu.file_search import FIGURE_SUFFIX
from mat_gpu.image_files import cause_of, read_image
from mat_gpu.medial.scores import ContourScores
from mat_gpu.mixed_batches import score_mixed
from mat_gpu.plotting import DPI, plot, used_part
from mat_gpu.result_files import load_notes, save_scores
from mat_gpu.settings import Settings
from mat_gpu.text import printable
from mat_gpu.threads import get_threads, run_threaded
from mat_gpu.whole_files import ends_the_run, replacing

#: A thread brings a GPU up to this many files, or pixels, at a time.
_GPU_FILES, _GPU_PIXELS = 64, 1 << 23
_matplotlib_lock = threading.Lock()


class Outcome(NamedTuple):
    image: Path
    #: Why there is no result, or None.
    failure: str | None = None
    blank: bool = False


@dataclasses.dataclass(frozen=True)
class ScoreJob:
    """Results mirror the tree of the inputs, and keep each file's whole name."""

    inputs: Inputs
    output: Path
    #: What the files of pixels are.
    drawings: bool
    figures: bool
    settings: Settings
    device: str

    def name(self, image: Path) -> str:
        return self.inputs.name(image)

    def target(self, image: Path, suffix: str = ".npz") -> Path:
        return self.output / (self.name(image) + suffix)

    def conflicts(self, images: Sequence[Path]) -> Iterator[Path]:
        """Files that the job would replace, and that did not come from the same image."""
        for image in images:
            if os.path.exists(self.target(image)):  # noqa: PTH110 (takes overlong names)
                try:
                    source = load_notes(self.target(image)).get("source")
                except ValueError:
                    source = None
                if source != str(image):
                    yield self.target(image)

    def run(self, images: Sequence[Path], done: Callable[[Outcome], None]) -> None:
        """Call `done` for each image, from any thread.

        An output folder that cannot be written ends the job with an `OSError`.
        """
        per_thread = -(-len(images) // get_threads())
        size = 1 if self.device == "cpu" else min(_GPU_FILES, per_thread)
        groups = [images[start : start + size] for start in range(0, len(images), size)]
        run_threaded(lambda group: self._run_group(group, done), groups)

    def _run_group(self, images: Sequence[Path], done: Callable[[Outcome], None]) -> None:
        waiting: list[tuple[Path, np.ndarray]] = []
        for image in images:
            try:
                waiting.append((image, self._read(image)))
            except (MemoryError, OSError, ValueError) as error:
                done(Outcome(image, cause_of(error)))
            if image is images[-1] or sum(array.size for _, array in waiting) > _GPU_PIXELS:
                self._score(waiting, done)
                waiting.clear()

    def _read(self, image: Path) -> np.ndarray:
        if self.inputs.is_vector(image):
            return self.inputs.vector(image).ink(self.settings)
        if self.drawings:
            return read_drawing(image, settings=self.settings)
        photo = read_image(image)
        self.settings.resizing(*photo.shape[:2])  # a size over the limit fails this file alone
        return np.atleast_3d(photo)

    def _score(self, read: list[tuple[Path, np.ndarray]], done: Callable[[Outcome], None]) -> None:
        unscored = dict(enumerate(read))
        try:
            arrays = [array for _, array in read]
            for places, batch in score_mixed(arrays, self.settings, self.device, HOST):
                for k, place in enumerate(places):
                    image, array = unscored[place]
                    done(self._save(image, batch[k], array if array.ndim == 3 else None))
                    del unscored[place]
        except MemoryError as error:
            for image, _ in unscored.values():
                done(Outcome(image, cause_of(error)))

    def _save(self, image: Path, scores: ContourScores, photo: np.ndarray | None) -> Outcome:
        try:
            self._write(image, scores, photo)
        except OSError as error:
            if ends_the_run(error):
                raise
            return Outcome(image, "its name is too long to take a suffix")
        return Outcome(image, blank=not scores.ink.any())

    def _write(self, image: Path, scores: ContourScores, photo: np.ndarray | None) -> None:
        height, width = scores.ink.shape
        row = {"kind": "drawing" if photo is None else "photo", "height": height, "width": width}
        row |= {key: value.item() for key, value in scores.summary().items()}
        row["settings"] = self.settings.changes()
        self.target(image).parent.mkdir(parents=True, exist_ok=True)
        save_scores(self.target(image), scores, {"source": str(image), "summary": row})
        figure_path = self.target(image, FIGURE_SUFFIX)
        # A figure from an earlier run is drawn again, or it might show another result.
        if not (self.figures or os.path.exists(figure_path)):  # noqa: PTH110
            return
        from matplotlib.figure import Figure

        photo = None if photo is None else used_part(photo, self.settings)
        with _matplotlib_lock, replacing(figure_path) as scratch:
            figure = plot(scores, photo, title=printable(self.name(image)), figure=Figure())
            figure.savefig(scratch, format="png", dpi=DPI)
