from pathlib import Path

import pytest

from benchmarks.table import Table
from mat_gpu.benchmark.peers import on_one_thread
from mat_gpu.benchmark.report import duration
from tests.conftest import pytest_runtest_setup, python, shared  # noqa: F401

table = Table()


def pytest_addoption(parser):
    parser.addoption("--rows", help="A file that gets each figure as soon as it is measured.")


@pytest.fixture
def keep(request):
    """Appends a line to the file of `--rows`, which survives a run that is cut short."""

    def append(line):
        if path := request.config.getoption("--rows"):
            with Path(path).open("a") as file:
                print(line, file=file)

    return append


@pytest.fixture(autouse=True)
def one_thread():
    with on_one_thread():
        yield


@pytest.fixture
def clock(benchmark, keep):
    """Times `work`, which handles `items` of `unit`, for a row of the closing table.

    A contender is "ours", a peer that ours should beat `target` times, or "floor: ...".
    """

    def run(case, contender, work, items=1, unit="image", rounds=7, target=None):
        benchmark.group = case
        benchmark.pedantic(work, rounds=rounds, warmup_rounds=1)
        seconds = benchmark.stats.stats.median / items
        table.add(case, contender, seconds, unit, target)
        keep(f"{case}, {contender}: {duration(seconds)}/{unit}")

    return run


@pytest.fixture
def note(keep):
    """Adds a line below the closing table, for a figure that is no time an item."""

    def add(line):
        table.notes.append(line)
        keep(line)

    return add


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("medians, by the gap: our time over the time that we aim for")
    for line in table.lines():
        terminalreporter.line(line)
