"""The MLV toolbox's vecLD structs, in MATLAB files. They count pixels from 1."""

import dataclasses
import io
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from mat_gpu.contours.mat_file import load_variables
from mat_gpu.contours.paths import JOINED, Paths, offsets_of

FORMAT_VERSION = 1


class NoDrawingsError(ValueError):
    """A sound MATLAB file that is about something else."""


def _numbers(value: Any, what: str) -> np.ndarray:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf":
        raise ValueError(f"{what} does not hold real numbers")
    return value


def _text(record: np.void, field: str) -> str:
    value = record[field] if field in (record.dtype.names or ()) else None
    is_text = isinstance(value, np.ndarray) and value.dtype.kind == "U" and value.size
    return str(value.flat[0]) if is_text else ""  # type: ignore[union-attr]


def _records(value: Any) -> list[np.void]:
    """The vecLD structs in a variable, also inside cell arrays and other structs."""
    if not isinstance(value, np.ndarray) or not value.dtype.hasobject:
        return []
    items, fields = list(value.ravel("F")), value.dtype.names
    if fields and "contours" in fields:
        return items
    inner = [item[field] for item in items for field in fields] if fields else items
    return [record for item in inner for record in _records(item)]


def _with_arcs(lines: Paths, arcs: np.ndarray) -> Paths:
    """Undo `flattened`, unless another program has since changed the lines."""
    counts, sweeps = arcs[:, 0].astype(int), arcs[:, 1]
    if (counts < 1).any() or counts.sum() != len(lines.segments):
        return lines
    last = np.cumsum(counts) - 1
    first = last + 1 - counts
    segments = np.hstack([lines.segments[first, :2], lines.segments[last, 2:]])
    offsets = offsets_of(lines.opens[first])
    try:
        curved = dataclasses.replace(lines, segments=segments, sweeps=sweeps, offsets=offsets)
    except ValueError:
        return lines
    spans = curved.divide(counts)
    strays = np.abs(curved.points(spans.segment, spans.low) - lines.starts) > JOINED
    return lines if strays.any() or len(curved) != len(lines) else curved


def _drawing(record: np.void) -> Paths:
    fields = record.dtype.names or ()
    if (
        "matGpuVersion" in fields
        and (_numbers(record["matGpuVersion"], "its version") > FORMAT_VERSION).any()
    ):
        raise ValueError("it has a later format version; upgrade mat_gpu to read it")
    if "imsize" not in fields:
        raise ValueError("it has no field imsize; set that to [width, height]")
    size = _numbers(record["imsize"], "imsize").ravel()
    if len(size) < 2 or not np.isfinite(size).all():
        raise ValueError("imsize must be [width, height]")
    given = np.asarray(record["contours"])
    # A lone contour may have lost its cell.
    cells = list(given.ravel("F")) if given.dtype == object else [given]
    for k, cell in enumerate(cells, 1):
        if _numbers(cell, f"contour {k}").size and cell.shape[1:] != (4,):
            raise ValueError(f"contour {k} has the size {cell.shape}, not rows of [x1 y1 x2 y2]")
    cells = [cell for cell in cells if cell.size]
    rows = np.concatenate([np.empty((0, 4)), *cells], dtype=float) - 1
    if not np.isfinite(rows).all():
        raise ValueError("its contours hold NaN or Inf; remove those rows")
    opens = np.zeros(len(rows), bool)
    opens[np.cumsum([0, *map(len, cells)])[:-1]] = True
    opens[1:] |= np.hypot(*(rows[1:, :2] - rows[:-1, 2:]).T) > JOINED
    photo = _text(record, "originalImage")
    name = _text(record, "matGpuName") or PureWindowsPath(photo).stem
    shape = round(float(size[1])), round(float(size[0]))
    zoom = float(_numbers(record["matGpuZoom"], "its zoom").sum()) if "matGpuZoom" in fields else 0
    lines = Paths(rows, np.zeros(len(rows)), offsets_of(opens), shape, name, photo, zoom or 1)
    arcs = record["matGpuArcs"] if "matGpuArcs" in fields else np.empty(0)
    is_usable = _numbers(arcs, "matGpuArcs").shape[1:] == (2,) and np.isfinite(arcs).all()
    return _with_arcs(lines, arcs) if is_usable and arcs.size else lines


def read_vecld(path: Path) -> list[Paths]:
    variables = load_variables(path)
    records = [record for value in variables.values() for record in _records(value)]
    if not records:
        raise NoDrawingsError(
            "it holds no vecLD struct, one with the fields contours and imsize; "
            f"its variables are: {', '.join(list(variables)[:8]) or 'none'}"
        )
    drawings = []
    for k, record in enumerate(records, 1):
        try:
            drawings.append(_drawing(record))
        except ValueError as error:
            raise ValueError(f"drawing {k} of {len(records)}: {error}") from error
    return drawings


def _record(drawing: Paths, notes: str) -> dict[str, Any]:
    flat = drawing.flattened()
    rows, cells = flat.segments + 1, np.empty((1, len(flat)), object)
    for k in range(len(flat)):
        cells[0, k] = rows[flat.offsets[k] : flat.offsets[k + 1]]
    arcs = np.empty((0, 2))
    if flat is not drawing:
        arcs = np.stack([np.bincount(drawing.flat_spans().segment), drawing.sweeps], axis=1)
    return {
        "originalImage": drawing.photo or drawing.name,
        "imsize": np.array([drawing.shape[::-1]], float),
        "lineMethod": "mat_gpu",
        "numContours": float(len(flat)),
        "contours": cells,
        "matGpuVersion": float(FORMAT_VERSION),
        "matGpuZoom": float(drawing.zoom),
        "matGpuName": drawing.name,
        "matGpuNotes": notes,
        # The toolbox knows only lines. For each true segment: the rows it became, and its sweep.
        "matGpuArcs": arcs,
    }


def vecld_bytes(drawings: Sequence[Paths], notes: str = "") -> bytes:
    from scipy.io import savemat

    records = [_record(drawing, notes) for drawing in drawings]
    structs = np.empty((1, len(records)), [(field, object) for field in records[0]])
    for k, record in enumerate(records):
        structs[0, k] = tuple(record.values())
    file = io.BytesIO()
    savemat(file, {"vecLD": structs}, do_compression=True)
    return file.getvalue()
