"""The length of the residuals' code, shared by every model type (eq. 13 of the paper)."""

import math

from mat_kernels.mdl.jit import inline
from mat_kernels.mdl.powers import log2

#: Residuals whose RMS is below precision / FREE_RATIO (4.13) cost nothing.
FREE_RATIO = math.sqrt(2 * math.pi * math.e)
#: For the deviation itself, where residuals are coded.
SIGMA_BITS = 8.0
#: For one geometric parameter, such as a coordinate.
PARAMETER_BITS = 16.0


@inline
def sample_bits(variance: float) -> float:
    """For one Gaussian residual, with its variance in squared precisions."""
    return 0.5 * float(log2(max(variance * FREE_RATIO**2, 1.0)))


@inline
def residual_bits(count: float, variance: float) -> float:
    return count * sample_bits(variance) + SIGMA_BITS if variance > FREE_RATIO**-2 else 0.0
