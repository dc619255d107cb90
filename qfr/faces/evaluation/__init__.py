"""Measuring a recognizer's accuracy, beside classical baselines."""
