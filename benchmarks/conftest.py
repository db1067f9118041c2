import collections

import pytest

import mat_gpu as mg
from tests.conftest import pytest_runtest_setup, python, shared  # noqa: F401

#: case -> contender -> seconds an item
timings = collections.defaultdict(dict)
units = {}
notes = []


@pytest.fixture(autouse=True)
def one_thread():
    mg.set_threads(1)
    yield
    mg.set_threads(None)


@pytest.fixture
def clock(benchmark):
    """Times `work`, which handles `items` of `unit`, for a row of the closing table."""

    def run(case, contender, work, items=1, unit="image", rounds=7):
        benchmark.group = case
        benchmark.pedantic(work, rounds=rounds, warmup_rounds=1)
        timings[case][contender] = benchmark.stats.stats.median / items
        units[case] = unit

    return run


@pytest.fixture
def note():
    """Adds a line below the closing table, for a figure that is no time an item."""
    return notes.append


def duration(seconds):
    for unit in ("s", "ms", "us"):
        if seconds >= 1:
            return f"{seconds:.3g} {unit}"
        seconds *= 1000
    return f"{seconds:.3g} ns"


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("ours against the fastest peer (medians)")
    for case, contenders in timings.items():
        peers = {name: time for name, time in contenders.items() if name != "ours"}
        if "ours" not in contenders:
            continue
        ours = contenders["ours"]
        line = f"{case:52} {duration(ours):>8}/{units[case]:6}"
        if peers:
            peer = min(peers, key=peers.get)
            line += f" {duration(peers[peer]):>8} {peers[peer] / ours:6.2f}x  {peer}"
        terminalreporter.line(line)
    for line in notes:
        terminalreporter.line(line)
