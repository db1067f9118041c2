"""Scores on disk: an `.npz` that NumPy alone can read. The format is in docs/command-line.md."""

import contextlib
import dataclasses
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mat_gpu.arrays import to_numpy
from mat_gpu.image_files import PathLike
from mat_gpu.medial.scores import MAPS, ContourScores
from mat_gpu.settings import Settings
from mat_gpu.whole_files import replacing

FORMAT_VERSION = 1


def save_scores(path: PathLike, scores: ContourScores, notes: dict[str, Any] | None = None) -> None:
    """Write scores, their settings and any JSON-ready `notes` as an .npz, to exactly this path."""
    arrays = {name: to_numpy(getattr(scores, name)) for name in MAPS}
    arrays["format_version"] = np.array(FORMAT_VERSION)
    arrays["settings"] = np.array(json.dumps(dataclasses.asdict(scores.settings)))
    arrays["notes"] = np.array(json.dumps(notes or {}))
    # savez_compressed has no choice of level, and its own takes longer than the scoring.
    with (
        replacing(Path(path)) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


@contextlib.contextmanager
def _open(path: PathLike) -> Iterator[Any]:
    with Path(path).open("rb") as file:
        try:
            archive = np.lib.npyio.NpzFile(file)
            version = int(archive["format_version"])
            if version > FORMAT_VERSION:
                raise ValueError(f"{path} has format version {version}; upgrade mat_gpu to read it")
            yield archive
        except (KeyError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{path} is not a whole mat_gpu result: {error}") from error


def load_scores(path: PathLike) -> ContourScores:
    """Read the `ContourScores` that `save_scores` or `mat-gpu score` wrote."""
    with _open(path) as archive:
        settings = Settings(**json.loads(archive["settings"].item()))
        maps = {name: archive[name] for name in MAPS}
    try:
        return ContourScores(**maps, settings=settings)
    except ValueError as error:
        raise ValueError(f"{path} is not a whole mat_gpu result: {error}") from None


def load_notes(path: PathLike) -> dict[str, Any]:
    with _open(path) as archive:
        return json.loads(archive["notes"].item())
