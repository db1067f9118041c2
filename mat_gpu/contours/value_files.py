"""Users' own values for contours or segments, from a table."""

import collections
import csv
import math
import unicodedata
from pathlib import Path

import numpy as np

from mat_gpu.contours.model import Contours
from mat_gpu.text import as_cell

_UNKNOWN = ("", "na", "nan")


def _key(name: str) -> str:
    """macOS spells an accent in a file's name as a character of its own."""
    return as_cell(unicodedata.normalize("NFC", name))


def _may_be(listed: str, file: str) -> bool:
    """Runs on different folders give one file paths of different depths."""
    return all(
        a == b for a, b in zip(Path(listed).parts[::-1], Path(file).parts[::-1], strict=False)
    )


class ValueTable:
    """A CSV file with the columns drawing, contour or segment, any values, and perhaps file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                delimiter = max(",;\t", key=file.readline().count)
                file.seek(0)
                reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
                lines = [(reader.line_num, row) for row in reader if "".join(row).strip()]
        except (UnicodeDecodeError, csv.Error) as error:
            raise ValueError(f"{path} is not CSV in UTF-8 ({error}); save it so") from None
        header = [name.strip() for name in lines[0][1]] if lines else []
        self.columns = [name.lower() for name in header]
        self.unit = "segment" if "segment" in self.columns else "contour"
        if not {"drawing", self.unit} <= {*self.columns}:
            raise ValueError(
                f"the first line of {path} must name the columns drawing, and contour or segment; "
                f"it has {', '.join(header)[:80]!r}"
            )
        self._rows = collections.defaultdict(list)
        for line, cells in lines[1:]:
            if len(cells) != len(header):
                raise ValueError(f"line {line} of {path} has {len(cells)} cells, not {len(header)}")
            row = dict(zip(self.columns, map(str.strip, cells), strict=True))
            self._rows[_key(row["drawing"])].append((line, row))

    def has(self, column: str) -> bool:
        if self.columns.count(column.lower()) > 1:
            raise ValueError(f"{self.path} has the column {column!r} twice")
        return column.lower() in self.columns

    def _number(self, line: int, text: str) -> float:
        try:
            return math.nan if text.lower() in _UNKNOWN else float(text)
        except ValueError:
            raise ValueError(
                f"line {line} of {self.path} has {text!r}, not a number such as 0.5"
            ) from None

    def values(self, column: str, drawing: Contours, file: str) -> np.ndarray:
        """One for each contour or segment. `file` tells drawings of one name apart."""
        rows = self._rows.get(_key(drawing.name), [])
        if rows and "file" in self.columns:
            listed = {_key(row["file"]) for _, row in rows}
            own = listed & {_key(file)} or {name for name in listed if _may_be(name, _key(file))}
            if len(own) != 1:
                raise ValueError(
                    f"{self.path} has {drawing.name} of {' and '.join(sorted(listed)[:2])}, "
                    f"not of {file}; correct or delete its column file"
                )
            rows = [(line, row) for line, row in rows if _key(row["file"]) in own]
        count = len(drawing) if self.unit == "contour" else len(drawing.segments)
        places = [self._number(line, row[self.unit]) for line, row in rows]
        # Demanding every row catches a table that counts from 1, or is of another drawing.
        if sorted(places) != list(range(count)):
            raise ValueError(
                f"{self.path} needs one row for each {self.unit} of {drawing.name}, numbered from "
                f"0 to {count - 1}; it has {len(rows)} row(s) of that name"
                + (f", from {min(places):g} to {max(places):g}" if rows else "")
            )
        numbers = [self._number(line, row[column.lower()]) for line, row in rows]
        return np.array(numbers)[np.argsort(places)]
