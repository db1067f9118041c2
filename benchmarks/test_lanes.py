"""What the lanes gain: the same stages, given one index at a time. Blocks keep their lanes."""

from unittest import mock

import pytest

import mat_gpu as mg
from benchmarks import inputs
from mat_gpu import batches
from mat_kernels.backends import cpu, cpu_loops

_loops = []  # their machine code lives as long as they do


def without_lanes(schedule, stage, kinds):
    with mock.patch.object(stage, "lanes", 1):
        _loops.append(cpu_loops.compile_loop.__wrapped__(schedule, stage, kinds))
    return _loops[-1]


@pytest.mark.parametrize("contender", ["ours", "one index at a time"])
@pytest.mark.parametrize("name", ["distance_transform", "contour_scores", "line_drawing"])
def test_lanes(clock, monkeypatch, name, contender):
    if contender != "ours":
        monkeypatch.setattr(cpu, "compile_loop", without_lanes)
    image = inputs.photo(256) if name == "line_drawing" else inputs.ink("scene", 256)
    batches._compiled.cache_clear()
    clock(f"lanes, {name}, 256x256", contender, lambda: getattr(mg, name)(image), rounds=21)
    batches._compiled.cache_clear()
