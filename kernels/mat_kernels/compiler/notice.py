"""Saying once that kernels are compiling, which would otherwise look like a hang."""

import functools
import logging

from numba.core import event


@functools.cache
def announce_compilation() -> None:
    logging.getLogger("mat_gpu").warning(
        "mat_gpu is compiling its kernels, which can take half a minute. Later runs start at once."
    )


class _OwnCompilations(event.Listener):
    """Numba sends this event only for what it did not find in its cache."""

    def on_start(self, started: event.Event) -> None:
        function = getattr(started.data["dispatcher"], "py_func", None)
        if (getattr(function, "__module__", None) or "").startswith("mat_kernels."):
            announce_compilation()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _OwnCompilations())
