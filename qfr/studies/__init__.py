"""Sweeps, figures, reports, data sets and the demonstration."""
