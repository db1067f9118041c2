"""Running a test's body in a process that has the executor installed."""

import atexit
import functools
import importlib
import importlib.util
import inspect
import multiprocessing
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

from tests.executor import session

needs_executor = pytest.mark.skipif(
    sys.platform != "linux" or not (importlib.util.find_spec("numba_cuda") and shutil.which("g++")),
    reason="the executor needs Linux, numba-cuda and g++",
)
needs_torch = pytest.mark.skipif(
    not importlib.util.find_spec("torchvision"), reason="the torch extra is not installed"
)


@functools.cache
def _process(capability):
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(1, context, session.install, (capability,))
    atexit.register(pool.shutdown)
    return pool


def _call(module, name, arguments):
    session.log.clear()
    session.faults.clear()
    try:
        inspect.unwrap(getattr(importlib.import_module(module), name))(**arguments)
    except pytest.fail.Exception as failure:  # it cannot be pickled
        raise AssertionError(str(failure)) from None


def on_executor(test):
    """Its arguments must be picklable. One that is named `capability` chooses the GPUs'."""

    @functools.wraps(test)
    def remote(**arguments):
        process = _process(arguments.get("capability", 9))
        process.submit(_call, test.__module__, test.__name__, arguments).result()

    return needs_executor(remote)
