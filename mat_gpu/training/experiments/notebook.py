"""An experiment's folder: its set-up, each finished measurement, and the tables made of them."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mat_gpu.text import as_cell
from mat_gpu.whole_files import replacing, writing_csv

FORMAT_VERSION = 1
RESULTS, PLOT = "results.csv", "results.png"
_RECORD = "experiment.json"


class Notebook:
    """Opening it refuses a folder that holds anything else. It is written when a result comes."""

    def __init__(self, folder: Path, setup: dict[str, Any]) -> None:
        self.folder, self.setup = folder, json.loads(json.dumps(setup))
        self.measurements: dict[str, Any] = {}
        if not (folder / _RECORD).exists():
            taken = sorted(p.name for pattern in ("*.csv", PLOT) for p in folder.glob(pattern))
            if taken:
                raise ValueError(f"{folder} holds {taken[0]}, of no experiment; name a new folder")
            return
        record = json.loads((folder / _RECORD).read_bytes())
        if not isinstance(record, dict) or "measurements" not in record:
            raise ValueError(f"{folder} holds another program's {_RECORD}; name a new folder")
        if (version := record["format_version"]) > FORMAT_VERSION:
            raise ValueError(f"{folder} has format version {version}; upgrade mat_gpu to go on")
        was, now = record["setup"], self.setup
        changed = [name for name in was if was[name] != now.get(name)]
        if changed:
            words = "; ".join(
                f"{name} was {was[name]} and is now {now.get(name)}" for name in changed[:4]
            )
            raise ValueError(f"{folder} holds another experiment: {words}. Name a new folder")
        self.measurements = record["measurements"]

    def note(self, measurements: dict[str, Any]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if (self.folder / _RECORD).exists():  # another process may be running other conditions
            self.measurements |= Notebook(self.folder, self.setup).measurements
        self.measurements |= measurements
        record = {"format_version": FORMAT_VERSION, "setup": self.setup}
        with replacing(self.folder / _RECORD) as scratch:
            scratch.write_text(json.dumps(record | {"measurements": self.measurements}))

    def write_table(self, name: str, columns: Sequence[str], rows: Iterable[Sequence]) -> None:
        with writing_csv(self.folder / name) as file:
            table = csv.writer(file)
            table.writerow(columns)
            table.writerows([_cell(value) for value in row] for row in rows)

    def write_plot(self, figure: Any) -> None:
        with replacing(self.folder / PLOT) as scratch:
            figure.savefig(scratch, format="png", dpi=150)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.5g}"
    return as_cell(value) if isinstance(value, str) else value
