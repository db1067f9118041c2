"""Reading one column of a CSV file as a signal."""

import csv
import io
import itertools
import re
from pathlib import Path

import numpy as np

_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
#: Rows that decide which columns hold numbers.
_JUDGED = 200
#: A number among signs, such as (3) or $3, or a spreadsheet's error: a bad sample, and no title.
_SPOILT = re.compile(r"[^\w#]*\d[\d.,\uff0e]*\W*|#[A-Z/0]+[!?]")


def _number(cell: str, decimal_comma: bool) -> float | None:
    if cell.lower() in _MISSING:
        return np.nan
    if "_" in cell or (decimal_comma and "." in cell):
        return None
    try:
        return float(cell.replace(",", ".") if decimal_comma else cell)
    except ValueError:
        return None


def _looks_numeric(cell: str) -> bool:
    """In either notation, so that the wrong one is reported and not passed over."""
    return bool(cell) and _number(cell.replace(",", ""), False) is not None


def _is_heading(row: list[str]) -> bool:
    # pandas heads an unnamed series with an empty cell and a 0.
    return row == ["", "0"] or not any(_looks_numeric(c) or _SPOILT.fullmatch(c) for c in row)


def _rows(path: Path, decimal_comma: bool) -> list[tuple[int, list[str]]]:
    """Line numbers and cells, without blank rows and comments."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        last = text.rstrip().rpartition("\n")[2]
        delimiter = next((mark for mark in "\t;" if mark in last), ";" if decimal_comma else ",")
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except (UnicodeDecodeError, csv.Error) as error:
        raise ValueError(f"it is not CSV text in UTF-8 ({error}); save it as that") from None
    # A lone "" is how pandas writes a missing value in one column.
    lines = text.split("\n")
    kept = [(line, row) for line, row in rows if any(row) or lines[line - 1] == '""']
    return [(line, row) for line, row in kept if not row[0].startswith("# ")]


def _counts_up(cells: list[str]) -> bool:
    """Whether a column is an index or a clock."""
    values = [_number(cell.replace(",", "."), False) for cell in cells]
    steps = np.diff(np.array(values, float))
    steps = steps[np.isfinite(steps)]
    return len(steps) > 1 and bool((np.abs(steps - steps.mean()) < 0.25 * steps.mean()).all())


def _choose(names: list[str], rows: list[list[str]], column: str | None) -> int:
    if column is not None:
        if names.count(column) == 1:
            return names.index(column)
        if column.isdecimal() and 1 <= int(column) <= len(names):
            return int(column) - 1
        raise ValueError(f"it has no single column {column!r}, only {names}")
    cells = [list(own) for own in zip(*rows[:_JUDGED], strict=True)]
    numeric = [k for k, own in enumerate(cells) if any(map(_looks_numeric, own))]
    # Only the first column can be taken for a clock: a later one may be a ramp.
    if len(cells) > 1 and numeric[:1] == [0] and len(numeric) <= 2 and _counts_up(cells[0]):
        if len(numeric) == 1:
            raise ValueError("only its first column, a clock, starts with numbers; pass --column")
        return numeric[1]
    if len(numeric) != 1:
        raise ValueError(
            f"choose one of its columns {[names[k] for k in numeric]} with --column "
            "(or, if commas mark its decimals, pass --decimal-comma)"
        )
    return numeric[0]


def read_signal(path: Path, column: str | None = None, decimal_comma: bool = False) -> np.ndarray:
    """The `column` of this name or number; by default the only one with numbers, bar a clock."""
    rows = _rows(path, decimal_comma)
    heading = list(itertools.takewhile(lambda entry: _is_heading(entry[1]), rows))
    heading = [entry for entry in heading if entry[1] != [""]]
    rows = [entry for entry in rows if not heading or entry[0] > heading[-1][0]]
    if not rows:
        raise ValueError("it holds no numbers; cells are split at commas, semicolons or tabs")
    width = len(heading[-1][1] if heading else rows[0][1])
    for line, row in rows:
        if any(row[width:]):
            raise ValueError(
                f"line {line} has {len(row)} cells, not {width}; "
                "if commas mark its decimals, pass --decimal-comma"
            )
        row[:] = (row + [""] * width)[:width]
    names = heading[-1][1] if heading else [str(k + 1) for k in range(width)]
    chosen, samples = _choose(names, [row for _, row in rows], column), np.empty(len(rows))
    for k, (line, row) in enumerate(rows):
        value = _number(row[chosen], decimal_comma)
        if value is None:
            hint = ""
            if "," in row[chosen] and "." in row[chosen]:
                hint = "; save it without thousands separators"
            elif "," in row[chosen] and not decimal_comma:
                hint = "; if the comma marks decimals, pass --decimal-comma"
            raise ValueError(f"line {line} has {row[chosen][:40]!r}, which is not a number{hint}")
        samples[k] = value
    return samples
