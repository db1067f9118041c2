"""A figure of some of a store's images."""

from typing import Any

import numpy as np

from mat_gpu.medial.scores import DEFAULT_CHANNELS
from mat_gpu.store.reader import Store
from mat_gpu.text import printable

_COLUMNS, _ROWS, _INCHES = 6, 4, 2.7


def contact_sheet(store: Store) -> Any:
    """Evenly spread images as a network sees them: contour, separation and mirror as RGB."""
    from matplotlib.figure import Figure

    chosen = np.linspace(0, len(store) - 1, min(len(store), _COLUMNS * _ROWS), dtype=int)
    columns = min(len(chosen), _COLUMNS)
    rows = -(-len(chosen) // columns)
    figure = Figure((columns * _INCHES, rows * (_INCHES + 0.4) + 0.3), layout="constrained")
    figure.suptitle("red, green, blue: " + ", ".join(DEFAULT_CHANNELS), fontsize=9)
    for place, index in enumerate(chosen, 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(np.moveaxis(store.scores(index).channels(), 0, -1))
        label = store.targets[index]
        lines = [store.classes[label]] if label >= 0 else []
        lines.append(store.path(index).rpartition("/")[2])
        title = "\n".join(printable(line)[:36] for line in lines)
        axes.set_title(title, fontsize=8, parse_math=False)
        axes.set_axis_off()
    return figure
