"""How these kernels compile. Python allocates for them, which keeps compilation short."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import register_jitable

from mat_kernels.compiler.cache import cpu_kernel
from mat_kernels.compiler.stage import LOOP_OPTIONS, Function

# Sums may be reordered, so that loops vectorise. NaN and infinity keep their meaning.
_OPTIONS = {**LOOP_OPTIONS, "fastmath": {"contract", "reassoc", "nsz", "arcp"}}
INLINE_OPTIONS = {**_OPTIONS, "no_cfunc_wrapper": True, "forceinline": True}
#: Given a literal 0, Numba would compile the routine that receives it a second time.
ZERO: Any = np.int64(0)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """An entry point."""
    return cpu_kernel(function, **_OPTIONS)


def routine(function: Function) -> Function:
    """A part of kernels, which also runs as plain Python."""
    return register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function)


def inline(function: Function) -> Function:
    """A routine small enough to become part of a vectorised loop."""
    return register_jitable(**INLINE_OPTIONS)(function)
