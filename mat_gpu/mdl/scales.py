"""A sweep over precision, which shows where a description changes scale."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from mat_gpu.mdl.checks import positive, real_array
from mat_gpu.mdl.description import Description

_MOST_DOUBLINGS = 30


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """Descriptions of one input, from the finest precision to the coarsest."""

    descriptions: tuple[Description, ...]

    @property
    def precisions(self) -> list[float]:
        return [description.precision for description in self.descriptions]

    def scales(self) -> list[tuple[Description, ...]]:
        """Runs of descriptions that have the same numbers of each model type."""
        return [tuple(run) for _, run in itertools.groupby(self.descriptions, Description.counts)]

    def changes(self) -> list[float]:
        """The precisions at which a new scale begins."""
        return [run[0].precision for run in self.scales()[1:]]

    def __repr__(self) -> str:
        return "\n".join(
            f"precision {run[0].precision:.3g}"
            + (f" to {run[-1].precision:.3g}" if len(run) > 1 else "")
            + f": {run[0].summary()} ({run[0].bits:,.0f} bits)"
            + ("" if all(each.complete for each in run) else "; the budget ran out")
            for run in self.scales()
        )


def sweep(
    describe: Callable[..., Description],
    data: Any,
    precisions: Iterable[float] | None = None,
    **options: Any,
) -> Sweep:
    """Call a `describe_*` function, with its other `options`, at each precision.

    By default the precision starts at that function's own and doubles until one model is left,
    or it is twice the range of the data, 30 times at most. A budget holds for each call.

    >>> from mat_gpu.mdl import describe_signal
    >>> sweep(describe_signal, [0] * 50 + [4] * 50, [1, 4, 16], models=["constant"])
    precision 1 to 4: 2 constant (32 bits)
    precision 16: 1 constant (16 bits)
    """
    if precisions is not None:
        ladder = sorted({positive("a precision", precision) for precision in precisions})
        return Sweep(tuple(describe(data, precision=precision, **options) for precision in ladder))
    found = [describe(data, **options)]
    values = real_array("data", data)
    values = values[np.isfinite(values)]
    span = np.ptp(values) if len(values) else 0
    while len(found) < 3 or (
        len(found) <= _MOST_DOUBLINGS
        and len(found[-1].models) > 1
        and found[-1].precision < 2 * span
    ):
        found.append(describe(data, **options | {"precision": 2 * found[-1].precision}))
    return Sweep(tuple(found))
