"""Figures of matches."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from qfr.matching import ImageMatch

_MOST_LINES = 60
_KEPT, _REJECTED = "#00e5ff", "#ff6d00"


def match_figure(match: ImageMatch) -> Figure:
    """The two pictures with their matches, beside the conflict graph."""
    figure = Figure(figsize=(15, 5), layout="constrained")
    pictures, conflicts = figure.subplots(1, 2, width_ratios=[2.6, 1])
    plot_matches(match, pictures)
    plot_conflicts(match, conflicts)
    return figure


def plot_matches(match: ImageMatch, axes: Axes) -> Axes:
    """Draw the pictures side by side at one height, with every candidate and some of the lines."""
    rows, left, drawn = match.graph.candidates.coordinates, 0.0, []
    for picture, points in zip(match.pictures, np.hsplit(rows, 2), strict=True):
        height, width = picture.shape
        step = max(1, max(height, width) // 1000)
        axes.imshow(
            picture[::step, ::step], cmap="gray", extent=(left, left + width / height, 1, 0)
        )
        drawn.append((points + 0.5) / height + [left, 0])
        left += width / height + 0.03
    ends = np.stack(drawn, axis=1)
    kept, rejected = ends[match.chosen], np.delete(ends, match.chosen, axis=0)
    lines = kept[:: max(1, -(-len(kept) // _MOST_LINES))]
    axes.add_collection(LineCollection(list(lines), colors=_KEPT, linewidths=0.6, alpha=0.7))
    axes.plot(
        *rejected.reshape(-1, 2).T, "x", color=_REJECTED, ms=3, label=f"{len(rejected)} rejected"
    )
    axes.plot(
        *kept.reshape(-1, 2).T,
        ".",
        color=_KEPT,
        ms=3,
        label=f"{len(kept)} matches, {len(lines)} drawn as lines",
    )
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, markerscale=3)
    verdict = "The same object" if match.details["same_object"] else "No common object"
    axes.set(
        xlim=(0, left - 0.03), ylim=(1, 0), title=f"{verdict}: score {match.details['score']:.2f}"
    )
    axes.set_axis_off()
    return axes


def plot_conflicts(match: ImageMatch, axes: Axes) -> Axes:
    """Draw the adjacency matrix with the matches first, so that they make an empty square."""
    adjacency, count = match.graph.adjacency, len(match.chosen)
    axes.set_title(f"Conflict graph: {match.details['conflicts']:,} edges (dark)")
    axes.set(xlabel="candidate, matches first", ylabel="candidate")
    if len(adjacency):
        order = np.argsort(~np.isin(np.arange(len(adjacency)), match.chosen), kind="stable")
        colours = ListedColormap(["white", "0.15"])
        axes.imshow(
            adjacency[np.ix_(order, order)], cmap=colours, vmin=0, vmax=1, interpolation="none"
        )
        axes.fill_between([-0.5, count - 0.5], -0.5, count - 0.5, color=_KEPT, alpha=0.25, lw=0)
        if count > len(adjacency) / 2:
            axes.text(count / 2, count / 2, "independent set", ha="center")
    return axes


def keypoint_figure(first: np.ndarray, second: np.ndarray, matching: np.ndarray) -> Figure:
    """Two sets of keypoints, each point labelled by the first set's row that it is matched to."""
    figure = Figure(figsize=(11, 5), layout="constrained")
    nodes = np.flatnonzero(matching >= 0)
    sides = (first, nodes, "First graph"), (second, matching[nodes], "Second graph")
    for axes, (points, matched, title) in zip(figure.subplots(1, 2), sides, strict=True):
        axes.scatter(*points[matched].T, c=nodes % 10, cmap="tab10", vmin=0, vmax=9, s=60)
        for node, place in zip(nodes, points[matched], strict=True):
            axes.annotate(str(node), place, (5, 5), textcoords="offset points", size=9)
        left_out = np.delete(points, matched, axis=0)
        if len(left_out):
            axes.scatter(*left_out.T, marker="x", color="0.4", label="unmatched")
            axes.legend()
        axes.set(title=title, xlabel="x", ylabel="y")
        axes.set_aspect("equal", "datalim")
        axes.invert_yaxis()
    figure.suptitle(f"{len(nodes)} matches: equal numbers mark partners")
    return figure
