"""`mat-gpu measure`."""

from pathlib import Path
from typing import Annotated

import numpy as np

from mat_gpu.cli import inputs
from mat_gpu.cli.options import option, with_settings
from mat_gpu.contours import tables
from mat_gpu.settings import Settings, check_choice


@with_settings()
def measure(
    paths: inputs.InputPaths,
    output: Annotated[Path, option("The table: a .csv or .parquet file.", "--output", "-o")],
    per: Annotated[tables.Row, option("What gets a row.")] = "drawing",
    drawings: inputs.Kind = None,
    threads: inputs.Threads = None,
    overwrite: inputs.Overwrite = False,
    *,
    settings: Settings,
) -> None:
    """Tabulate orientation, length, curvature, junctions and the medial scores of contours."""
    with inputs.running(threads):
        check_choice("the table's suffix", output.suffix.lower(), tables.SUFFIXES)
        found = inputs.find(paths, output)
        inputs.check_targets([output], map(found.file, found.items), overwrite)
        kind = inputs.are_drawings(found, drawings)
        output.parent.mkdir(parents=True, exist_ok=True)

        def read(item: Path) -> tables.Columns:
            rows = tables.measure(found.contours(item, kind, settings), per, settings)
            file = found.name(found.file(item))
            return {"file": np.full(len(rows["drawing"]), file, object)} | rows

        parts = list(inputs.for_each(found, read).values())
        if parts:
            tables.save_table(output, tables.as_table(parts, settings))
    inputs.finish(found, len(parts), "Measured", output)
