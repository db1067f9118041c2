"""Runs the compiled CUDA kernels without a GPU; see docs/kernels.md.

The product's own compiler, cache, bindings and launcher run unchanged, on a stand-in driver that
hands each launch to an interpreter of its PTX. Only CuPy is replaced. Nothing can undo that, so
the executor takes a process of its own.
"""
