"""The decorator for stages, and the names of what they take."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Stage: TypeAlias = Any

#: One image's flat array, as a bare pointer: nothing is checked, and negative indices do not wrap.
Pointer: TypeAlias = Any
#: One number or, where the CPU runs a stage on several indices at once, one number a lane.
Value: TypeAlias = Any
#: One index, or an `IndexRange` of consecutive ones.
Index: TypeAlias = Any

# Reference counts and zero-division checks would keep loops from being optimised.
LOOP_OPTIONS = {"_nrt": False, "error_model": "numpy"}
STAGE_OPTIONS = {**LOOP_OPTIONS, "forceinline": True, "no_cfunc_wrapper": True}


def stage(
    function: Any = None, *, lanes: int = 1, atomics: bool = False, heavy: bool = False
) -> Stage:
    """Mark a function that compiles for the CPU and for CUDA: a stage, or something that one calls.

    Parameters
    ----------
    lanes
        How many consecutive indices the CPU passes at once. CUDA always passes one.
    atomics
        Whether it, or anything that it calls, uses `atomics`. On the CPU those are plain loads
        and stores, so threads that share an image leave such a stage to one of them.
    heavy
        Whether it does so much for a cell that a GPU thread should take only one. In a loop over
        several, the compiler would keep the stage's constants and addresses in registers.
    """
    if function is None:
        return functools.partial(stage, lanes=lanes, atomics=atomics, heavy=heavy)
    function.lanes = lanes
    function.atomics = atomics
    function.heavy = heavy
    return register_jitable(**STAGE_OPTIONS)(function)
