"""Tables of contour properties, as CSV or Parquet. Their columns are listed in the manual."""

import codecs
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np

from mat_gpu.contours.junctions import TYPES
from mat_gpu.contours.model import Contours
from mat_gpu.contours.properties import PROPERTIES, half_angle
from mat_gpu.image_files import PathLike
from mat_gpu.settings import DEFAULTS, Settings, check_choice
from mat_gpu.text import as_cell
from mat_gpu.threads import run_threaded
from mat_gpu.whole_files import write_bytes

if TYPE_CHECKING:
    import pyarrow

FORMAT_VERSION = 1
SUFFIXES = (".csv", ".parquet")
Row = Literal["drawing", "contour", "segment", "junction"]
Columns: TypeAlias = dict[str, Any]
#: The seven edges between eight bins. They are fixed, so that any two tables can be compared.
BIN_EDGES = {
    "orientation": (11.25, 33.75, 56.25, 78.75, 101.25, 123.75, 146.25),
    "length": (8, 16, 32, 64, 128, 256, 512),
    "curvature": (0.25, 0.5, 1, 2, 4, 8, 16),
    "separation": (0.6, 0.73, 0.8, 0.85, 0.89, 0.92, 0.95),
    "parallelism": (0.9, 0.97, 0.99, 0.997, 0.999, 0.9997, 0.9999),
    "taper": (0.98, 0.995, 0.9985, 0.9995, 0.9998, 0.99995, 0.99999),
    "mirror": (0.6, 0.8, 0.9, 0.95, 0.975, 0.99, 0.995),
    "junction_distance": (2, 4, 8, 16, 32, 64, 128),
    "junction_angle": (22.5, 45, 67.5, 112.5, 135, 157.5, 202.5),
}
#: The columns that hold users' text.
_NAME_COLUMNS = ("file", "drawing", "by", "stimulus")


def _histogram(name: str, values: np.ndarray, weights: np.ndarray) -> Columns:
    if name == "orientation":  # the first bin is centred on the horizontal
        values = np.where(values < 168.75, values, 0)
    # A value that rounding has left just under an edge still belongs above it.
    bins = np.searchsorted(np.array(BIN_EDGES[name]) - 1e-9, values)
    totals = np.bincount(bins, weights, 8).astype(float)
    return {f"{name}_bin{k}": total for k, total in enumerate(totals, 1)}


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float((values * weights).sum() / weights.sum()) if weights.any() else np.nan


def _drawing_row(drawing: Contours, settings: Settings) -> Columns:
    drawing = drawing.cropped()
    junctions = drawing.junctions
    histograms: Columns = {}
    row: Columns = {"height": drawing.shape[0], "width": drawing.shape[1]}
    row |= {"contours": len(drawing), "segments": len(drawing.segments)}
    row["total_length"] = drawing.lengths.sum()
    for name in PROPERTIES:
        values = drawing.values(name, "step", settings=settings)
        known = ~np.isnan(values)
        values, weights = values[known], drawing.step_lengths[known]
        if name == "orientation":
            sine, cosine = (_mean(f(np.radians(2 * values)), weights) for f in (np.sin, np.cos))
            row["orientation_mean"] = half_angle(np.array(sine), np.array(cosine))
            row["orientation_coherence"] = np.hypot(sine, cosine)
        else:
            row[f"{name}_mean"] = _mean(values, weights)
        if name in BIN_EDGES:
            histograms |= _histogram(name, values, weights)
    types = junctions.types
    row["junctions"] = len(junctions)
    row |= {f"junctions_{kind}": np.count_nonzero(types == kind) for kind in TYPES}
    row["junction_min_angle_mean"] = _mean(junctions.min_angles, np.ones(len(junctions)))
    row["junction_max_angle_mean"] = _mean(junctions.max_angles, np.ones(len(junctions)))
    row |= histograms | _histogram(
        "junction_angle", junctions.angles, np.ones(len(junctions.angles))
    )
    return {name: np.atleast_1d(value) for name, value in row.items()}


def _contour_rows(drawing: Contours, settings: Settings) -> Columns:
    rows = {"contour": np.arange(len(drawing)), "segments": np.diff(drawing.offsets)}
    rows["closed"] = drawing.closed.astype(int)
    return rows | {name: drawing.values(name, "contour", settings=settings) for name in PROPERTIES}


def _segment_rows(drawing: Contours, settings: Settings) -> Columns:
    rows = {"contour": drawing.contour_of, "segment": np.arange(len(drawing.segments))}
    rows |= dict(zip(("x1", "y1", "x2", "y2"), drawing.segments.T, strict=True))
    rows |= {"sweep": drawing.sweeps, "segment_length": drawing.lengths}
    return rows | {name: drawing.values(name, "segment", settings=settings) for name in PROPERTIES}


def _junction_rows(drawing: Contours, _: Settings) -> Columns:
    found = drawing.cropped().junctions
    rows = {"junction": np.arange(len(found)), "x": found.positions[:, 0]}
    rows |= {"y": found.positions[:, 1], "type": found.types, "arms": found.arms}
    return rows | {"min_angle": found.min_angles, "max_angle": found.max_angles}


_ROWS: dict[str, Callable[[Contours, Settings], Columns]] = {
    "drawing": _drawing_row,
    "contour": _contour_rows,
    "segment": _segment_rows,
    "junction": _junction_rows,
}


def measure(drawing: Contours, per: Row, settings: Settings) -> Columns:
    """One drawing's rows of `table`. The drawing already has the size that the settings ask for."""
    # A copy takes its samples with it when it goes; a whole data set's would fill the memory.
    rows = _ROWS[per](Contours.from_paths(drawing), settings)
    count = len(next(iter(rows.values())))
    return {"drawing": np.full(count, drawing.name, object)} | rows


def as_table(parts: Sequence[Columns], settings: Settings) -> "pyarrow.Table":
    import pyarrow

    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    count = len(columns["drawing"])
    columns["settings"] = np.full(count, settings.changes())
    columns["format_version"] = np.full(count, FORMAT_VERSION)
    for name in columns.keys() & _NAME_COLUMNS:  # file names need not be valid Unicode
        names = [text.encode(errors="backslashreplace").decode() for text in columns[name]]
        columns[name] = pyarrow.array(names, pyarrow.string())
    arrays = {name: pyarrow.array(column, from_pandas=True) for name, column in columns.items()}
    return pyarrow.table(arrays, metadata={"mat_gpu_bin_edges": json.dumps(BIN_EDGES)})


def table(
    drawings: Sequence[Contours], per: Row = "drawing", *, settings: Settings = DEFAULTS
) -> "pyarrow.Table":
    """Every property, in a row for each drawing, contour, segment or junction.

    A drawing's row has means and histograms weighted by length. Drawings are first resized as the
    settings say. `.to_pandas()` makes a data frame of the result, and `save_table` a file.
    """
    check_choice("per", per, get_args(Row))
    drawings = [drawings] if isinstance(drawings, Contours) else list(drawings)
    if not drawings:
        raise ValueError("a table needs at least one drawing")
    parts: list[Columns] = [{}] * len(drawings)

    def fill(k: int) -> None:
        parts[k] = measure(drawings[k].resized(settings.size, settings.aspect), per, settings)

    run_threaded(fill, range(len(drawings)))
    return as_table(parts, settings)


def save_table(path: PathLike, rows: "pyarrow.Table") -> None:
    """Write a `table` as .csv or .parquet, where a value that does not exist is empty or null."""
    import pyarrow
    from pyarrow import csv, parquet

    suffix, file = Path(path).suffix.lower(), pyarrow.BufferOutputStream()
    check_choice("the file's suffix", suffix, SUFFIXES)
    if suffix == ".parquet":
        parquet.write_table(rows, file)
        return write_bytes(path, file.getvalue())
    for k, name in enumerate(rows.column_names):
        if name in _NAME_COLUMNS:
            cells = pyarrow.array(map(as_cell, rows[name].to_pylist()), pyarrow.string())
            rows = rows.set_column(k, name, cells)
    csv.write_csv(rows, file)
    data = file.getvalue().to_pybytes()
    # Excel takes a file for UTF-8 only if it has the mark.
    return write_bytes(path, data if data.isascii() else codecs.BOM_UTF8 + data)
