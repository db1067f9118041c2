"""Arithmetic on arrays, written once and launched on the CPU or on CUDA."""
