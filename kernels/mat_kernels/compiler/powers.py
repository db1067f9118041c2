"""Real powers from arithmetic alone, so that lanes can take them and every device agrees."""

import math

import numpy as np

from mat_kernels.compiler.bits import float_bits, from_bits
from mat_kernels.compiler.ops import HALF, ONE, to_float, to_int
from mat_kernels.compiler.stage import Value, stage

_MANTISSA_BITS = 23
_BIAS = 127
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LIMIT = np.float32(_BIAS - 1)
#: log2((1 + s) / (1 - s)) / s as a series in s^2, and 2^f as one in f; highest terms first.
_LOG_SERIES = tuple(np.float32(2 / (k * math.log(2))) for k in (9, 7, 5, 3, 1))
_EXP_SERIES = tuple(np.float32(math.log(2) ** k / math.factorial(k)) for k in range(7, -1, -1))


@stage
def _polynomial(coefficients: tuple, x: Value) -> Value:
    total = coefficients[0] * x + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total


@stage
def power(base: Value, exponent: Value) -> Value:
    """For a base that is not negative. It is within 2e-7 of the result, times its |log2| if over 1.

    Results are kept between 2^-126 and 2^126, and a base of 0 counts as 2^-127.
    """
    twos = (float_bits(base) - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    near_one = from_bits(float_bits(base) - (twos << _MANTISSA_BITS))
    s = (near_one - ONE) / (near_one + ONE)
    logarithm = exponent * (to_float(twos) + s * _polynomial(_LOG_SERIES, s * s))
    logarithm = min(max(logarithm, -_LIMIT), _LIMIT)
    biased = to_int(logarithm + (_LIMIT + ONE + HALF))
    fraction = logarithm - to_float(biased - _BIAS)
    return from_bits(biased << _MANTISSA_BITS) * _polynomial(_EXP_SERIES, fraction)
