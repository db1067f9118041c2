"""The decorator for stages, and the naming that lets Numba cache the loops around them."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Stage: TypeAlias = Callable[..., Any]

#: A flat array. Compiled stages see a bare pointer, so negative indices do not wrap.
Buffer: TypeAlias = Any
#: One number or, where the CPU runs a stage on several indices at once, one number a lane.
Value: TypeAlias = Any
#: One index, or a run of consecutive ones (see `lanes`).
Index: TypeAlias = Any

# Reference counts and zero-division checks would keep loops from being optimised.
LOOP_OPTIONS = {"_nrt": False, "error_model": "numpy"}
STAGE_OPTIONS = {**LOOP_OPTIONS, "forceinline": True}


def stage(function: Function) -> Function:
    """Mark a function that compiles for the CPU and for CUDA, and still runs as plain Python."""
    return register_jitable(**STAGE_OPTIONS)(function)


@functools.cache
def source_hash() -> str:
    """Digest of all kernel sources. Numba's cache alone misses edits to called functions."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def named_after(loop: Function, *stages: Stage) -> Function:
    """Give a generated loop a name of its own, for profilers and for its cache file."""
    loop.__name__ = loop.__qualname__ = "_".join([loop.__name__, *(s.__name__ for s in stages)])
    return loop
