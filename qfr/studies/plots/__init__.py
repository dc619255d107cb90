"""Plots. Each takes the matplotlib axes to draw on, or makes its own, and returns them."""

from qfr.studies.plots.faces import (
    plot_accuracy,
    plot_confusion,
    plot_divergences,
    plot_people,
    plot_photons,
    plot_ranks,
    plot_roc,
)
from qfr.studies.plots.figures import save_figure
from qfr.studies.plots.matches import plot_conflicts, plot_keypoints, plot_matches, plot_weights
from qfr.studies.plots.pictures import plot_pictures
from qfr.studies.plots.results import plot_check, plot_counts, plot_filter
from qfr.studies.plots.sweeps import plot_sweep

__all__ = [
    "plot_accuracy",
    "plot_check",
    "plot_conflicts",
    "plot_confusion",
    "plot_counts",
    "plot_divergences",
    "plot_filter",
    "plot_keypoints",
    "plot_matches",
    "plot_people",
    "plot_photons",
    "plot_pictures",
    "plot_ranks",
    "plot_roc",
    "plot_sweep",
    "plot_weights",
    "save_figure",
]
