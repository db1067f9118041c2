import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from mat_gpu.devices import DeviceError, list_gpus

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("MAT_GPU_DATA", ROOT.parent / "shared"))
#: Two ranks on loopback, on a free port.
TORCHRUN = ("-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1")
TORCHRUN += ("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            list_gpus()
        except DeviceError as error:
            pytest.skip(str(error))


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data, which is not part of the project."""
    if not (DATA / "data").is_dir():
        pytest.skip(f"no data in {DATA}; set MAT_GPU_DATA")
    return DATA


def environment_with(changes):
    return (
        os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "kernels")])} | changes
    )


@pytest.fixture(scope="session")
def python():
    """Runs a new interpreter on this checkout, and gives its standard output."""

    def run(*args, cwd=ROOT, **environment):
        done = subprocess.run(
            [sys.executable, *map(str, args)],
            env=environment_with(environment),
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=540,
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
        return done.stdout

    return run


@pytest.fixture
def start():
    """Starts a new interpreter without waiting for it. Its two outputs share one pipe."""
    processes = []

    def start_one(*args, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [sys.executable, *map(str, args)]
        processes.append(subprocess.Popen(command, env=environment_with({}), **pipes, **options))
        return processes[-1]

    yield start_one
    for process in processes:
        process.terminate()
        process.wait()
        process.stdout.close()
