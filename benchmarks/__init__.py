"""Measurements behind docs/results.md. Run one with `python -m benchmarks NAME`."""
