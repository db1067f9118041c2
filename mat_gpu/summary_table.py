"""The CSV table of a folder of results."""

import contextlib
import csv
from collections.abc import Collection
from pathlib import Path

from mat_gpu.medial.scores import MEASURES
from mat_gpu.result_files import load_notes
from mat_gpu.text import as_cell
from mat_gpu.whole_files import writing_csv

NAME = "summary.csv"
_STATISTICS = [f"{measure}_{statistic}" for measure in MEASURES for statistic in ("mean", "std")]
_SIZES = ["height", "width", "ink_pixels", "scored_pixels"]
_COLUMNS = ["image", "kind", *_SIZES, *_STATISTICS, "settings"]


def is_foreign(folder: Path) -> bool:
    """Whether the folder has a table of this name with other columns, perhaps a user's own."""
    path = folder / NAME
    if not path.exists():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline().strip() != ",".join(_COLUMNS)


def write_summary(folder: Path, stale: Collection[Path] = ()) -> None:
    """A row for every result under the folder but the `stale`, so runs add up to one table."""
    with writing_csv(folder / NAME) as file:
        table = csv.DictWriter(file, _COLUMNS)
        table.writeheader()
        for path in sorted({*folder.rglob("*.npz")} - {*stale}):
            row = None
            with contextlib.suppress(ValueError, OSError):  # some other program's file
                row = load_notes(path).get("summary")
            if row is not None:
                row["image"] = as_cell(path.relative_to(folder).as_posix().removesuffix(".npz"))
                row |= {
                    key: f"{row[key]:.7g}" if row["scored_pixels"] else "" for key in _STATISTICS
                }
                table.writerow(row)
