"""Base-2 logarithms and powers in float32, as polynomials, because libm's do not vectorise."""

import math
from typing import Any

import numpy as np
from numba.extending import overload

from mat_kernels.mdl.jit import INLINE_OPTIONS, inline

F = np.float32
_ROOT_HALF = 0x3F3504F3
_LOG = tuple(F(2 / np.log(2) / k) for k in (1, 3, 5, 7))
_EXP = tuple(F(np.log(2) ** k / f) for k, f in enumerate((1, 1, 2, 6, 24, 120, 720)))


def log2(value: Any) -> Any:
    """Of a positive number; compiled, to about 1e-7, with -127 for zero."""
    return math.log2(value)


@overload(log2, jit_options=INLINE_OPTIONS, strict=False)
def _compiled_log2(value: Any) -> Any:
    return _log2


def _log2(value: Any) -> Any:
    bits = F(value).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_HALF) >> 23)
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    t = (mantissa - F(1)) / (mantissa + F(1))
    u = t * t
    return F(exponent) + t * (_LOG[0] + u * (_LOG[1] + u * (_LOG[2] + u * _LOG[3])))


@inline
def exp2(value: np.float32) -> np.float32:
    """To about 2e-7, with the exponent held within 40 of zero so that products stay normal."""
    value = min(max(value, F(-40)), F(40))
    whole = np.floor(value + F(0.5))
    t = value - whole
    tail = _EXP[3] + t * (_EXP[4] + t * (_EXP[5] + t * _EXP[6]))
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return scale * (_EXP[0] + t * (_EXP[1] + t * (_EXP[2] + t * tail)))
