"""Timings on pytest-benchmark: `pytest benchmarks`. The method is in docs/benchmarks.md."""
