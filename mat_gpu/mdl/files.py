"""The files that `mat-gpu describe` reads and writes. The formats are in docs/mdl-command.md."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from mat_gpu.image_files import is_image, read_pixels
from mat_gpu.limits import LIMITS, MAX_PIXELS
from mat_gpu.mdl.description import Description
from mat_gpu.mdl.figures import plot
from mat_gpu.mdl.scales import Sweep
from mat_gpu.mdl.scene import make_scene
from mat_gpu.mdl.signal_files import read_signal
from mat_gpu.mdl.superquadric import Superquadric
from mat_gpu.text import printable
from mat_gpu.whole_files import replacing

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_MOST_TEXT_BYTES = 1 << 28


def _read_depth(path: Path) -> np.ndarray:
    pixels = read_pixels(path)
    with Image.open(path) as image:
        # `read_pixels` would round a float TIFF to 16 bits.
        if pixels.dtype != np.uint16 or pixels.shape[-1] > 2 or image.mode == "F":
            raise ValueError("a depth image must be 16-bit grey; save other depths as .npy")
    return pixels[..., 0]


def _read_array(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise ValueError(f"it is not a whole .npy file of numbers: {error}") from None
    if array.size > 3 * MAX_PIXELS:
        raise ValueError(f"its shape {array.shape} is over the limit of {LIMITS}")
    if not array.size:
        raise ValueError(f"it is empty, with shape {array.shape}")
    if array.ndim == 2 and min(array.shape) == 2:
        raise ValueError(f"its shape {array.shape} is ambiguous; save a signal as one column")
    return np.array(array).squeeze()


def read_data(path: Path, column: str | None, decimal_comma: bool) -> np.ndarray:
    """A signal (n,), a cloud (n, 3), depths or heights (H, W), or points (H, W, 3)."""
    size, suffix = path.stat().st_size, path.suffix.lower()
    if not path.is_file():
        raise ValueError("it is not a file; name the files themselves, as in depths/*.png")
    if suffix == ".npy":
        return _read_array(path)
    if suffix in _TEXT_SUFFIXES:
        if size > _MOST_TEXT_BYTES:
            raise ValueError("it is over the limit of 256 MB for text; save it as .npy")
        return read_signal(path, column, decimal_comma)
    if suffix == ".png" or is_image(path):
        return _read_depth(path)
    raise ValueError("it is not a 16-bit depth image, an .npy array or a .csv signal")


def _obj_lines(description: Description) -> Iterator[str]:
    used = 1
    for label, model in enumerate(description.models):
        if isinstance(model, Superquadric):
            vertices, faces = model.mesh()
            yield f"o superquadric_{label}\n"
            yield from (f"v {x:.9g} {y:.9g} {z:.9g}\n" for x, y, z in vertices.tolist())
            yield from (f"f {a} {b} {c}\n" for a, b, c in (faces + used).tolist())
            used += len(vertices)


def _figure(
    description: Description, data: np.ndarray, intrinsics: Any, sweep: Sweep | None, title: str
) -> Any:
    from matplotlib.figure import Figure

    has_pixels = description.labels.ndim == 2
    count = 1 + has_pixels + (sweep is not None)
    figure = Figure((max(6.5 * count, 11 if data.ndim == 1 else 0), 5.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    panels = figure.subplots(1, count, squeeze=False)[0]
    if has_pixels:
        scene = make_scene(data, intrinsics, description.spacing)
        points = scene.cloud[:, :3]
        shown = scene.ranges(points) if data.ndim == 3 and scene.central else points[:, 2]
        shown = np.where(scene.valid, shown, np.nan).reshape(scene.shape)[1:-1, 1:-1]
        figure.colorbar(panels[0].imshow(shown), shrink=0.7)
        panels[0].set(xticks=[], yticks=[], title="input")
    plot(description, data, intrinsics, axes=panels[int(has_pixels)])
    if sweep is not None:
        plot(sweep, axes=panels[-1])
    return figure


class Outputs(NamedTuple):
    """The files for one input."""

    source: Path
    summary: Path
    labels: Path
    meshes: Path
    figure: Path

    @classmethod
    def at(cls, source: Path, stem: Path) -> "Outputs":
        endings = ".json", ".labels.png", ".superquadrics.obj", ".figure.png"
        return cls(source, *(stem.with_name(stem.name + ending) for ending in endings))

    def foreign(self) -> Path | None:
        """One of them that exists, and did not come from this source."""
        try:
            record = json.loads(self.summary.read_bytes())
            own = record["files"] if record["source"] == printable(self.source.resolve()) else []
        except (OSError, ValueError, KeyError, TypeError):
            own = []
        return next((p for p in self[1:] if p.exists() and printable(p.name) not in own), None)

    def write(
        self,
        description: Description,
        data: np.ndarray,
        intrinsics: Any,
        sweep: Sweep | None,
        figure: bool,
    ) -> None:
        wanted = {
            self.summary: True,
            self.labels: description.labels.ndim == 2,
            self.meshes: "superquadric" in description.counts(),
            self.figure: figure,
        }
        if wanted[self.labels] and len(description.models) >= 2**16:
            raise ValueError("its models are too many for a label image; raise --precision")
        record = description.to_dict() | {
            "source": printable(self.source.resolve()),
            "files": [printable(path.name) for path in wanted if wanted[path]],
            "intrinsics": intrinsics,
        }
        if sweep is not None:
            record["sweep"] = [
                {key: getattr(each, key) for key in ("precision", "bits", "complete")}
                | {"counts": each.counts()}
                for each in sweep.descriptions
            ]
        self.summary.parent.mkdir(parents=True, exist_ok=True)
        for path in (path for path in wanted if not wanted[path]):
            path.unlink(missing_ok=True)
        # The summary goes first: it is what marks the others as ours, should the run be stopped.
        with replacing(self.summary) as scratch:
            scratch.write_text(json.dumps(record, indent=1) + "\n")
        if wanted[self.labels]:
            with replacing(self.labels) as scratch:
                Image.fromarray((description.labels + 1).astype(np.uint16)).save(scratch, "PNG")
        if wanted[self.meshes]:
            with replacing(self.meshes) as scratch:
                scratch.write_text("".join(_obj_lines(description)))
        if figure:
            drawn = _figure(description, data, intrinsics, sweep, printable(self.source.name))
            with replacing(self.figure) as scratch:
                drawn.savefig(scratch, format="png", dpi=130)
