"""The conditions of the paper's tables and of its Fig. 8, by name. This module needs no torch."""

import itertools
from collections.abc import Sequence

from mat_gpu.channel_names import CONTROLS
from mat_gpu.settings import check_choice
from mat_gpu.training.options import PARTS
from mat_kernels.medial.scores import MEASURES

INTACT = "intact"
_TABLE_ORDER = ("parallelism", "taper", "separation", "mirror")


def check_measures(measures: Sequence[str]) -> list[str]:
    for measure in measures:
        check_choice("a measure", measure, MEASURES)
    return [measure for measure in _TABLE_ORDER if measure in measures]


def channel_conditions(measures: Sequence[str] = MEASURES) -> list[str]:
    """Photos, contours, every combination of up to three measures, and the controls."""
    measures = check_measures(measures)
    combinations = (c for count in range(4) for c in itertools.combinations(measures, count))
    tails = [*combinations, *((control,) for control in CONTROLS)]
    return ["photos", *("+".join(("contour",) * (3 - len(tail)) + tail) for tail in tails)]


def split_conditions(measures: Sequence[str] = MEASURES) -> list[str]:
    return [
        INTACT,
        *(f"{measure}-{part}" for measure in check_measures(measures) for part in PARTS),
    ]
