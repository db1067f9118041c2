"""A benchmark run: its file, and its table. The format is in docs/benchmarks.md."""

import dataclasses
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mat_gpu.whole_files import write_bytes

FORMAT = "mat_gpu benchmark"
FORMAT_VERSION = 1
OURS = "mat_gpu"
TO_STORE = "JPEGs to a store"
PLACES365_IMAGES = 1_803_460


@dataclasses.dataclass(frozen=True)
class Timing:
    stage: str
    device: str
    threads: int
    contender: str
    seconds_per_image: float
    #: For a store: what decoded its JPEGs.
    decoder: str | None = None

    def __post_init__(self) -> None:
        names = (self.stage, self.device, self.contender)
        if not (
            all(isinstance(name, str) for name in names) and 0 < self.seconds_per_image < math.inf
        ):
            raise ValueError(f"{self} is no timing")

    @property
    def row(self) -> tuple[str, str]:
        """The same in runs on machines with other numbers of cores."""
        where = self.device
        if where == "cpu":
            alone = self.threads == 1 and not self.stage.startswith(TO_STORE)
            where = "cpu, one thread" if alone else "cpu, all threads"
        if self.contender != OURS:
            return where, f"{self.stage}: {self.contender}"
        return where, f"{self.stage}, nvJPEG" if self.decoder == "nvjpeg" else self.stage


@dataclasses.dataclass(frozen=True)
class Report:
    date: str
    #: The system, and then each device by its name.
    machine: dict[str, str]
    versions: dict[str, str]
    photos: str
    timings: list[Timing]

    def save(self, path: Path) -> None:
        content = {"format": FORMAT, "format_version": FORMAT_VERSION} | dataclasses.asdict(self)
        write_bytes(path, json.dumps(content, indent=1).encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> "Report":
        try:
            content = json.loads(path.read_bytes())
            is_newer = content["format"] == FORMAT and content["format_version"] > FORMAT_VERSION
            if not is_newer:
                fields = {field.name: content[field.name] for field in dataclasses.fields(cls)}
                fields |= {name: dict(content[name]) for name in ("machine", "versions")}
                fields["timings"] = [Timing(**row) for row in content["timings"]]
                return cls(**fields)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not a run of mat-gpu benchmark ({error!r})") from None
        version = content["format_version"]
        raise ValueError(f"{path} has format version {version}; upgrade mat_gpu to read it")

    def heading(self) -> Iterator[str]:
        yield from (f"{name}: {text}" for name, text in self.machine.items())
        yield ", ".join(f"{package} {version}" for package, version in self.versions.items())
        yield f"{self.date}, on {self.photos}"


def duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= length:
            value = seconds / length
            return f"{value:.3g} {unit}" if value < 999 else f"{value:.0f} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def _aligned(rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    widths = [max(len(row[k]) for row in rows) for k in range(len(rows[0]))]
    for name, *cells in rows:
        padded = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        yield "   ".join([name.ljust(widths[0]), *padded]).rstrip()


def _by_device(header: Sequence[str], rows: Mapping[tuple, Sequence[str]]) -> Iterator[str]:
    table = []
    for where in dict.fromkeys(where for where, _ in rows):
        table += [[""] * (len(header) + 1), [where, *header]]
        table += [[f"  {name}", *cells] for (own, name), cells in rows.items() if own == where]
    return _aligned(table) if table else iter(())


def table(report: Report) -> Iterator[str]:
    yield from report.heading()
    ours = {(t.row[0], t.stage): t.seconds_per_image for t in report.timings if t.contender == OURS}
    rows = {}
    for timing in report.timings:
        seconds = timing.seconds_per_image
        ratio = seconds / ours.get((timing.row[0], timing.stage), math.nan)
        beside = "" if timing.contender == OURS else f"{ratio:.1f}x"
        rows[timing.row] = (duration(seconds), f"{1 / seconds:,.0f}", beside)
    yield from _by_device(("an image", "images/s", "ours is faster by"), rows)
    yield ""
    for timing in report.timings:
        if timing.stage.startswith(TO_STORE):
            sizes = timing.stage.removeprefix(f"{TO_STORE}, ")
            total = duration(PLACES365_IMAGES * timing.seconds_per_image)
            how = f"on {timing.device}, decoding with {timing.decoder}"
            yield f"1.8M images ({sizes}) would take {total} {how}"


def comparison(*runs: tuple[str, Report]) -> Iterator[str]:
    """Two named runs side by side. A row that one of them lacks is left blank there."""
    for letter, (name, report) in zip("AB", runs, strict=True):
        yield f"{letter}: {name}"
        yield from (f"   {line}" for line in report.heading())
    first, second = ({t.row: t.seconds_per_image for t in r.timings} for _, r in runs)
    rows = {}
    for row in first | second:
        cells = [duration(times[row]) if row in times else "" for times in (first, second)]
        rows[row] = (*cells, f"{first[row] / second[row]:.2f}x" if all(cells) else "")
    yield from _by_device(("A", "B", "B is faster by"), rows)
