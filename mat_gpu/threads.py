"""How many CPU threads share a batch."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
_chosen: int | None = None


def set_threads(count: int | None) -> None:
    """Use this many threads for a batch; None restores the default. Results do not change."""
    global _chosen
    if count is not None and (not isinstance(count, int) or count < 1):
        raise ValueError(f"the number of threads must be 1 or more, or None, not {count!r}")
    _chosen = count


def get_threads() -> int:
    """By default every available core, or NUMBA_NUM_THREADS; inside a worker process, 1."""
    if _chosen is not None:
        return _chosen
    return 1 if multiprocessing.parent_process() else numba.config.NUMBA_NUM_THREADS


def run_threaded(work: Callable[[Item], None], items: Sequence[Item]) -> None:
    """No thread outlives the call, so a later `fork` is safe."""
    threads = min(get_threads(), len(items))
    if threads <= 1:
        for item in items:
            work(item)
        return
    with ThreadPoolExecutor(threads) as pool:
        for _ in pool.map(work, items):
            pass
