import pytest

import mat_gpu as mg
from benchmarks.table import Table
from tests.conftest import pytest_runtest_setup, python, shared  # noqa: F401

table = Table()


@pytest.fixture(autouse=True)
def one_thread():
    mg.set_threads(1)
    yield
    mg.set_threads(None)


@pytest.fixture
def clock(benchmark):
    """Times `work`, which handles `items` of `unit`, for a row of the closing table.

    A contender is "ours", a peer that ours should beat `target` times, or "floor: ...".
    """

    def run(case, contender, work, items=1, unit="image", rounds=7, target=None):
        benchmark.group = case
        benchmark.pedantic(work, rounds=rounds, warmup_rounds=1)
        table.add(case, contender, benchmark.stats.stats.median / items, unit, target)

    return run


@pytest.fixture
def note():
    """Adds a line below the closing table, for a figure that is no time an item."""
    return table.notes.append


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("medians, by the gap: our time over the time that we aim for")
    for line in table.lines():
        terminalreporter.line(line)
