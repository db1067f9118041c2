"""How many CPU threads share the work."""

import collections
import multiprocessing
import os
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")
#: What `set_threads` was last given, and in which process.
_chosen: tuple[int | None, int] = (None, 0)
_this_thread = threading.local()


def set_threads(count: int | None) -> None:
    """Use this many CPU threads for a call, or the default for None; results do not change."""
    global _chosen
    if count is not None and (not isinstance(count, int) or count < 1):
        raise ValueError(f"the number of threads must be 1 or more, or None, not {count!r}")
    _chosen = (count, os.getpid())


def get_threads() -> int:
    """The number of CPU threads that a call may use.

    By default it is every available core, or NUMBA_NUM_THREADS. Inside a worker process it is 1,
    unless that process itself has called `set_threads`.
    """
    if getattr(_this_thread, "in_pool", False):
        return 1  # its siblings have the other cores
    count, chooser = _chosen
    if multiprocessing.parent_process():  # a forked worker must not take all its parent's threads
        return count if count and chooser == os.getpid() else 1
    return count or numba.config.NUMBA_NUM_THREADS


def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(
        threads, initializer=setattr, initargs=(_this_thread, "in_pool", True)
    )


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """`map` on threads that keep a bounded number of items ahead of the consumer."""
    pool = _pool(threads)
    pending: collections.deque[Future[Result]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            while len(pending) > 2 * threads or (pending and pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_threaded(work: Callable[[Item], None], items: Sequence[Item]) -> None:
    """No thread outlives the call, so a later `fork` is safe."""
    threads = min(get_threads(), len(items)) if len(items) > 1 else 1
    if threads <= 1:
        for item in items:
            work(item)
        return
    with _pool(threads) as pool:
        for _ in pool.map(work, items):
            pass
