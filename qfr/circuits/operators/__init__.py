"""Matrices as circuits meet them, and bounds on their spectra."""
