"""Arithmetic on arrays, written once and launched on the CPU or on CUDA. See docs/kernels.md."""
