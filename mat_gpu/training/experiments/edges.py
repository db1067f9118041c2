"""The paper's Fig. 3D: detectors against human drawings. This needs no torch."""

import dataclasses
import functools
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mat_gpu.drawing.photo import line_drawing
from mat_gpu.file_search import find_images
from mat_gpu.image_files import as_photo, read_image, read_pixels
from mat_gpu.settings import DEFAULTS, Settings
from mat_gpu.text import printable
from mat_gpu.threads import get_threads, map_ahead
from mat_gpu.training.experiments import boundaries
from mat_gpu.training.experiments.notebook import RESULTS, Notebook

#: Multiples of the default `low` and `high`.
THRESHOLDS = (0.25, *(2 ** (k / 3) for k in range(-3, 9)))
#: Canny's sigma; for the others, how much the photo shrinks.
_SCALES = (1.0, 1.4, 2.0, 2.8, 4.0, 5.6)
_RESAMPLES = 1000


class Pair(NamedTuple):
    photo: Path
    truth: Path


@dataclasses.dataclass(frozen=True)
class Detector:
    """A method in its settings, or a folder of edge-strength images named after the photos."""

    name: str
    settings: Settings = DEFAULTS
    maps: Path | None = None

    @property
    def scales(self) -> tuple[float, ...]:
        return _SCALES if self.maps is None else (1.0,)

    def drawer(self, path: Path, scale: float) -> Callable[[float], np.ndarray]:
        """What gives the photo's drawing, at its own size, for a threshold."""
        photo, settings = read_image(path), self.settings
        options: dict[str, Any] = {}
        if self.maps is not None:
            file = _by_stem(self.maps, path.stem)
            options["method"] = as_photo(read_pixels(file))[..., 0]
        elif settings.method == "canny":
            settings = settings.replace(sigma=scale)
        elif scale != 1:
            settings = settings.replace(size=max(round(min(photo.shape[:2]) / scale), 1))

        def draw(threshold: float) -> np.ndarray:
            levels: dict[str, Any] = {
                "low": threshold * DEFAULTS.low,
                "high": threshold * DEFAULTS.high,
            }
            ink = line_drawing(photo, settings=settings, **levels, **options)
            for axis, side in enumerate(photo.shape[:2]):
                ink = ink.take((2 * np.arange(side) + 1) * ink.shape[axis] // (2 * side), axis)
            return boundaries.thinned(ink)

        return draw


class Outcome(NamedTuple):
    """On the test images, at the scale and threshold that were best on the training images."""

    condition: str
    mean: float
    #: Over resamples of the test images.
    std: float
    scale: float
    threshold: float
    #: The best F on the test images at that scale, whatever the threshold.
    best: float
    #: (thresholds, 3): precision, recall and F.
    curve: list[list[float]]


def _by_stem(folder: Path, stem: str) -> Path:
    found = sorted(path for path in folder.iterdir() if path.stem == stem)
    if len(found) != 1:
        raise ValueError(f"{folder} needs one file named {stem}, and has {len(found)}")
    return found[0]


def find_pairs(root: Path) -> tuple[list[Pair], list[Pair]]:
    """The training and the test pairs of a folder laid out as BSDS500 is."""
    root = next((r for r in (root / "data", root / "BSDS500" / "data") if r.is_dir()), root)
    splits = ["train", "test" if (root / "images" / "test").is_dir() else "val"]
    pairs = []
    for split in splits:
        photos, truths = root / "images" / split, root / "groundTruth" / split
        files = find_images([photos], truths).images if photos.is_dir() and truths.is_dir() else []
        if not files:
            raise ValueError(
                f"{root} needs photos in images/{split} and drawings in groundTruth/{split}"
            )
        pairs.append([Pair(file, _by_stem(truths, file.stem)) for file in files])
    return pairs[0], pairs[1]


def _counts(
    notebook: Notebook,
    detector: Detector,
    scale: float,
    pairs: Sequence[Pair],
    advance: Callable[[int], None],
) -> np.ndarray:
    """(images, thresholds, 4)."""

    def count(pair: Pair) -> list[list[int]]:
        draw, truths = detector.drawer(pair.photo, scale), boundaries.read_truth(pair.truth)
        drawings = [draw(threshold) for threshold in THRESHOLDS]
        if any(truth.shape != drawings[0].shape for truth in truths):
            raise ValueError(f"{pair.truth} and {pair.photo} differ in size")
        return [boundaries.count_matches(ink, truths) for ink in drawings]

    own = [Path(detector.settings.edge_model)] if detector.settings.edge_model else []
    own += [_by_stem(detector.maps, pair.photo.stem) for pair in pairs] if detector.maps else []
    key = f"counts {detector.name} {pairs[0].photo.parent.name} {scale} {_stamp(own)}"
    if key in notebook.measurements:
        advance(len(pairs))
    else:
        counted = []
        for counts in map_ahead(count, pairs, get_threads()):
            counted.append(counts)
            advance(1)
        notebook.note({key: counted})
    return np.array(notebook.measurements[key])


def _stamp(files: Iterable[Path]) -> int:
    """It changes if any of the files does."""
    return functools.reduce(lambda crc, file: zlib.crc32(file.read_bytes(), crc), files, 0)


def open_notebook(folder: Path, pairs: Sequence[Pair]) -> Notebook:
    data = _stamp(file for pair in pairs for file in pair)
    return Notebook(folder, {"experiment": "edges", "data": data, "thresholds": THRESHOLDS})


def evaluate_detector(
    notebook: Notebook,
    detector: Detector,
    train: Sequence[Pair],
    test: Sequence[Pair],
    advance: Callable[[int], None] = lambda images: None,
) -> Outcome:
    trained = [_counts(notebook, detector, s, train, advance).sum(0) for s in detector.scales]
    f = boundaries.precision_recall_f(np.array(trained))[2]
    row, column = np.unravel_index(f.argmax(), f.shape)
    counts = _counts(notebook, detector, detector.scales[row], test, advance)
    curve = np.stack(boundaries.precision_recall_f(counts.sum(0)), axis=1)
    picks = np.random.default_rng(0).integers(len(test), size=(_RESAMPLES, len(test)))
    std = boundaries.precision_recall_f(counts[:, column][picks].sum(1))[2].std()
    chosen = detector.scales[row], THRESHOLDS[column]
    outcome = Outcome(
        detector.name, curve[column, 2], std, *chosen, curve[:, 2].max(), curve.tolist()
    )
    notebook.note({f"outcome {detector.name}": outcome})
    return outcome


def write_report(notebook: Notebook) -> None:
    """Of every detector in the notebook, so that runs of parts add up."""
    from matplotlib.figure import Figure

    outcomes = [Outcome(*v) for k, v in notebook.measurements.items() if k.startswith("outcome ")]
    notebook.write_table(RESULTS, ("condition", "mean", "std"), (o[:3] for o in outcomes))
    rows = (
        (o.condition, o.scale, t * DEFAULTS.low, t * DEFAULTS.high, int(t == o.threshold), *point)
        for o in outcomes
        for t, point in zip(THRESHOLDS, o.curve, strict=True)
    )
    columns = ("condition", "scale", "low", "high", "chosen", "precision", "recall", "f")
    notebook.write_table("curves.csv", columns, rows)
    figure = Figure((5.5, 5.5), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 1), ylim=(0, 1), xlabel="recall", ylabel="precision")
    steps = np.linspace(0.01, 1, 100)
    f = 2 * np.outer(steps, steps) / np.add.outer(steps, steps)
    axes.clabel(axes.contour(steps, steps, f, np.arange(1, 10) / 10, colors="0.8"), fontsize=7)
    for outcome in outcomes:
        curve = np.array(outcome.curve)
        precision, recall, _ = curve[curve[:, 1] > 0].T
        label = f"F = {outcome.mean:.3f}: {printable(outcome.condition)}".replace("$", r"\$")
        [line] = axes.plot(recall, precision, label=label)
        axes.plot(*curve[THRESHOLDS.index(outcome.threshold), 1::-1], "o", color=line.get_color())
    axes.legend(loc="lower left")
    notebook.write_plot(figure)
