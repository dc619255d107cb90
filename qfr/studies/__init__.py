"""Sweeps, figures, reports and data sets."""

from qfr.io.tidy import TidyTable

__all__ = ["TidyTable"]
