"""Arithmetic on arrays, written once and launched on the CPU or on CUDA."""

from mat_kernels.compiler import notice  # noqa: F401 (it listens from here on)
