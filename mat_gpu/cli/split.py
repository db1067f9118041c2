"""`mat-gpu split`."""

import itertools
import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np

from mat_gpu.cli import inputs
from mat_gpu.cli.console import say
from mat_gpu.cli.options import option, with_settings
from mat_gpu.contours import Contours, stimuli, tables
from mat_gpu.contours.layout import check_positive
from mat_gpu.contours.raster import check_width
from mat_gpu.contours.value_files import ValueTable
from mat_gpu.settings import Settings

TABLE = "stimuli.csv"
_BY_HELP = (
    f"{', '.join(stimuli.CRITERIA)}; a mix such as mirror=2,length=-1; or a column of --values. "
    "May be repeated."
)
_UNEQUAL = 0.01


class _Criterion(NamedTuple):
    #: Its part of the files' names.
    label: str
    #: A measure, a mix, or None for a column of the user's table.
    by: Any
    text: str


def _criterion(text: str, own: ValueTable | None, unit: stimuli.SplitUnit) -> _Criterion:
    label = re.sub(r"[^\w.+-]", "", text.replace(",", "+"))
    if own is not None and own.has(text):
        if text in stimuli.CRITERIA:
            raise ValueError(
                f"{text!r} is both a measure and a column of {own.path}; "
                "delete the column to use the measure, or rename it to use its values"
            )
        return _Criterion(label, None, text)
    by: Any = text
    if re.search("[=,]", text):
        terms = [term.partition("=") for term in text.split(",")]
        try:
            by = {name.strip(): float(weight or 1) for name, _, weight in terms}
        except ValueError:
            by = {}
        if len(by) != len(terms):
            raise ValueError(f"{text!r} is not a mix such as mirror=2,length=-1")
    elif own is not None and text not in stimuli.CRITERIA:
        raise ValueError(f"{text!r} is neither a measure nor a column of {own.path}")
    stimuli.check_criterion(by, unit)
    return _Criterion(label, by, text)


def _row(stimulus: stimuli.Stimulus, intact: stimuli.Stimulus) -> dict[str, float]:
    lengths = stimulus.contours.contour_lengths
    return {
        "ink": stimulus.ink,
        "ink_share": stimulus.ink / intact.ink,
        "mean_score": stimulus.score,
        "total_length": lengths.sum(),
        "fragments": len(lengths),
        "fragment_length": lengths.mean() if len(lengths) else np.nan,
    }


def _report_unequal(rows: list[dict]) -> None:
    pairs = [(a, b) for a, b in itertools.pairwise(rows) if a["part"].endswith("top")]
    gaps = [(abs(a["ink"] - b["ink"]), a) for a, b in pairs]
    unequal = [a["stimulus"] for gap, a in gaps if gap > max(_UNEQUAL * a["ink"], 1)]
    if unequal:
        cause = f"Whole contours leave {len(unequal)} pair(s) over {_UNEQUAL:.0%} apart in ink"
        say(f"{cause}, such as {unequal[0]}", "yellow")


@with_settings()
def split(
    paths: inputs.InputPaths,
    output: inputs.OutputFolder,
    by: Annotated[list[str], option(_BY_HELP)],
    values: Annotated[Path | None, option("A CSV table of your own values.")] = None,
    unit: Annotated[stimuli.SplitUnit, option("Cut anywhere, or keep contours whole.")] = "pixels",
    share: Annotated[float, option("Of the ink, in each of a pair; at most 0.5.")] = 0.5,
    control: Annotated[bool, option("Add a random pair with like fragments.", "--control")] = False,
    width: inputs.LineWidth = 1,
    antialias: Annotated[bool, option("Smooth the lines' edges.", "--antialias")] = False,
    light: Annotated[bool, option("White lines on black.", "--light")] = False,
    aperture: inputs.Aperture = False,
    radius: inputs.Radius = None,
    seed: inputs.Seed = 0,
    only: inputs.Only = None,
    drawings: inputs.Kind = None,
    threads: inputs.Threads = None,
    overwrite: inputs.Overwrite = False,
    *,
    settings: Settings,
) -> None:
    """Make pairs of stimuli with equal ink, as PNG and SVG, and a stimuli.csv."""
    with inputs.running(threads):
        check_positive("--share", share, 0.5)
        check_positive("--radius", 1 if radius is None else radius)
        check_width(width)
        own = None if values is None else ValueTable(values)
        criteria = [_criterion(text, own, unit) for text in dict.fromkeys(by)]
        if own is not None and all(criterion.by is not None for criterion in criteria):
            raise ValueError(f"no --by names a column of {values}")
        found = inputs.find(paths, output).only(only)
        parts = stimuli.Split._fields[: 5 if control else 3]
        options: dict[str, Any] = {"unit": unit, "share": share, "width": width}
        options |= {"antialias": antialias, "aperture": radius or aperture}

        def stem(item: Path, criterion: _Criterion, part: str) -> str:
            return f"{found.name(item)}.{'' if part == 'intact' else f'{criterion.label}.'}{part}"

        stems = [stem(i, c, part) for i in found.items for c in criteria for part in parts[1:]]
        stems += [stem(item, criteria[0], "intact") for item in found.items]
        targets = [output / (name + suffix) for name in stems for suffix in (".png", ".svg")]
        sources = [*map(found.file, found.items), *filter(None, [values])]
        inputs.check_targets([output / TABLE, *targets], sources, overwrite)
        kind = inputs.are_drawings(found, drawings)

        def divide(item: Path, drawing: Contours, criterion: _Criterion) -> stimuli.Split:
            what = criterion.by
            if what is None and own is not None:
                what = own.values(criterion.text, drawing, found.name(found.file(item)))
            number = inputs.own_seed(seed, f"{drawing.name} {criterion.label}")
            return stimuli.split(
                drawing, what, control=control, seed=number, settings=settings, **options
            )

        def read(item: Path) -> list[stimuli.Split]:
            drawing = found.contours(item, kind, settings)
            return [divide(item, drawing, criterion) for criterion in criteria]

        def write(item: Path, splits: list[stimuli.Split]) -> list[dict]:
            (output / found.name(item)).parent.mkdir(parents=True, exist_ok=True)
            rows = []
            for criterion, made in zip(criteria, splits, strict=True):
                for part in parts:
                    stimulus, name = getattr(made, part), stem(item, criterion, part)
                    if part != "intact" or criterion is criteria[0]:
                        stimulus.save(output / f"{name}.png", light)
                        stimulus.save(output / f"{name}.svg", light)
                    row = {"file": found.name(found.file(item)), "drawing": stimulus.contours.name}
                    row |= {"by": criterion.text, "part": part, "stimulus": f"{name}.png"}
                    rows.append(row | _row(stimulus, made.intact))
            return rows

        done = inputs.for_each(found, read, write)
        rows = [row for own_rows in done.values() for row in own_rows]
        if rows:
            used = " ".join(f"{name}={v}" for name, v in (options | {"seed": seed}).items())
            columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
            columns["options"] = np.full(len(rows), used)
            tables.save_table(output / TABLE, tables.as_table([columns], settings))
    _report_unequal(rows)
    inputs.finish(found, len(done), "Split", output)
