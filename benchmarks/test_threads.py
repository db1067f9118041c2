"""Two threads against one, on a batch and on one large image."""

import numpy as np
import pytest

import mat_gpu as mg
from benchmarks import inputs

FUNCTIONS = ["distance_transform", "contour_scores", "line_drawing"]


@pytest.mark.parametrize("contender", ["ours", "one thread"])
@pytest.mark.parametrize(("count", "side"), [(100, 256), (1, 1024), (1, 2048), (1, 4096)])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_two_threads(clock, name, count, side, contender):
    image = inputs.photo(side) if name == "line_drawing" else inputs.ink("scene", side)
    batch, function = np.stack([image] * count), getattr(mg, name)
    mg.set_threads(2 if contender == "ours" else 1)
    case = f"two threads, {name}, {count} of {side}x{side}"
    clock(case, contender, lambda: function(batch), count, target=1.6 if count == 1 else 1.8)
