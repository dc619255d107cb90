"""Figures of matched photographs, and of matched keypoint graphs."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from qfr.studies.plots.figures import axes_or_new, short

if TYPE_CHECKING:
    from qfr.matching import ImageMatch, LabelledGraph
    from qfr.matching.graphs import KBGMw

# More lines would hide the pictures.
_MAX_LINES = 60
# Cyan and orange stand out on any grey.
_KEPT, _REJECTED = "#00e5ff", "#ff6d00"


def match_figure(match: ImageMatch) -> Figure:
    """The two pictures with their matches, beside the conflict graph."""
    figure = Figure(figsize=(15, 5), layout="constrained")
    pictures, conflicts = figure.subplots(1, 2, width_ratios=[2.6, 1])
    plot_matches(match, pictures)
    plot_conflicts(match, conflicts)
    return figure


def plot_matches(match: ImageMatch, axes: Axes | None = None) -> Axes:
    """Draw the pictures side by side at one height, with every candidate and some of the lines.

    Args:
        match: What `qfr.match_images` returned.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> from skimage.data import coins
        >>> a, b = coins()[:150, :200], coins()[20:170, :200]
        >>> match = qfr.match_images(a, b, limit=40, seed=0)
        >>> plot_matches(match).get_title()
        'The same object: score ...'
    """
    axes = axes_or_new(axes, (10, 5))
    candidates = match.graph.candidates
    sides = candidates.first, candidates.second
    # Each picture is drawn 1 high, starting at x = `left`.
    left, gap, drawn = 0.0, 0.03, []
    for side, points in zip(sides, np.hsplit(candidates.coordinates, 2), strict=True):
        corner, (width, height) = _extent(side)
        # Keypoints that came without their picture are drawn on grey.
        picture = np.full((1, 1), 0.3) if side.picture is None else side.picture
        # A figure shows no more than about a thousand pixels of a side.
        step = max(1, max(picture.shape) // 1000)
        axes.imshow(
            picture[::step, ::step],
            cmap="gray",
            clim=(0, 1) if side.picture is None else None,
            extent=(left, left + width / height, 1, 0),
        )
        drawn.append((points - corner) / height + [left, 0])
        left += width / height + gap
    ends = np.stack(drawn, axis=1)  # by candidate, side, and x or y
    kept, rejected = ends[match.chosen], np.delete(ends, match.chosen, axis=0)
    lines = kept[:: max(1, math.ceil(len(kept) / _MAX_LINES))]
    axes.add_collection(LineCollection(list(lines), colors=_KEPT, linewidths=0.6, alpha=0.7))
    label = f"{len(rejected)} rejected"
    axes.plot(*rejected.reshape(-1, 2).T, "x", color=_REJECTED, ms=3, label=label)
    label = f"{len(kept)} matches, {len(lines)} drawn as lines"
    axes.plot(*kept.reshape(-1, 2).T, ".", color=_KEPT, ms=3, label=label)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, markerscale=3)
    verdict = "The same object" if match.details["same_object"] else "No common object"
    axes.set_title(f"{verdict}: score {match.details['score']:.2f}")
    axes.set(xlim=(0, left - gap), ylim=(1, 0))
    axes.set_axis_off()
    return axes


def _extent(graph: LabelledGraph) -> tuple[np.ndarray, np.ndarray]:
    """The corner, and the width and height, of a graph's picture or else of its points."""
    if graph.picture is not None:
        return np.full(2, -0.5), np.array(graph.picture.shape[::-1])
    places = graph.points.positions if len(graph.points) else np.zeros((1, 2))
    spread = np.ptp(places, axis=0)
    margin = 0.03 * spread.max() if spread.any() else 1
    return places.min(axis=0) - margin, spread + 2 * margin


def plot_conflicts(match: ImageMatch, axes: Axes | None = None) -> Axes:
    """Draw the adjacency matrix with the matches first, so that they make an empty square.

    Args:
        match: What `qfr.match_images` returned.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> from skimage.data import coins
        >>> a, b = coins()[:150, :200], coins()[20:170, :200]
        >>> match = qfr.match_images(a, b, limit=40, seed=0)
        >>> plot_conflicts(match).get_title()
        'Conflict graph: ... edges (dark)'
    """
    axes = axes_or_new(axes, (5, 5))
    adjacency, count = match.graph.adjacency, len(match.chosen)
    axes.set_title(f"Conflict graph: {match.details['conflicts']:,} edges (dark)")
    axes.set(xlabel="candidate, matches first", ylabel="candidate")
    if len(adjacency):
        rejected = ~np.isin(np.arange(len(adjacency)), match.chosen)
        order = np.argsort(rejected, kind="stable")
        matrix, colours = adjacency[np.ix_(order, order)], ListedColormap(["white", "0.15"])
        axes.imshow(matrix, cmap=colours, vmin=0, vmax=1, interpolation="none")
        axes.fill_between([-0.5, count - 0.5], -0.5, count - 0.5, color=_KEPT, alpha=0.25, lw=0)
        if count > len(adjacency) / 2:  # the square has room for words
            axes.text(count / 2, count / 2, "independent set", ha="center")
    return axes


def plot_keypoints(
    first: np.ndarray, second: np.ndarray, matching: np.ndarray, axes: Axes | None = None
) -> Axes:
    """Draw two point sets side by side at one size. Equal numbers mark partners.

    Args:
        first: A row for each point.
        second: The other set.
        matching: For each point of the first set, its partner's row in the second, or -1.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> points = np.array([[0, 0], [1, 0], [0, 2]])
        >>> plot_keypoints(points, points[::-1], [2, 1, 0]).get_title()
        '3 matches: equal numbers mark partners'
    """
    matching = np.asarray(matching)
    axes, nodes = axes_or_new(axes, (9, 4.5)), np.flatnonzero(matching >= 0)
    depth = ", seen along z" if np.shape(first)[1] > 2 else ""
    first, second = np.asarray(first)[:, :2], np.asarray(second)[:, :2]
    sides = (first, nodes, f"first graph{depth}"), (second, matching[nodes], f"second graph{depth}")
    # Each set is scaled to fit a unit square, whose middle is at x = `centre`.
    for centre, (given, matched, caption) in zip((0, 1.3), sides, strict=True):
        middle = (given.min(axis=0) + given.max(axis=0)) / 2
        points = (given - middle) / (np.ptp(given, axis=0).max() or 1) + [centre, 0]
        x, y = points[matched].T
        axes.scatter(x, y, c=nodes % 10, cmap="tab10", vmin=0, vmax=9, s=60)
        axes.scatter(*np.delete(points, matched, axis=0).T, marker="x", color="0.4")
        for node, place in zip(nodes, points[matched], strict=True):
            axes.annotate(str(node), place, (5, 5), textcoords="offset points", size=9)
        axes.text(centre, 0.62, caption, ha="center")
    axes.axvline(0.65, color="0.7", lw=1)
    crosses = "; crosses have none" if len(nodes) < max(len(first), len(second)) else ""
    # y runs down, as in a picture.
    axes.set(xlim=(-0.6, 1.9), ylim=(0.65, -0.6), aspect="equal")
    axes.set_title(f"{len(nodes)} matches: equal numbers mark partners{crosses}")
    axes.set_axis_off()
    return axes


def plot_weights(model: KBGMw, axes: Axes | None = None, *, most: int = 12) -> Axes:
    """Draw a graph matcher's heaviest channels: its kinds of affinity, whose weights sum to 1.

    Args:
        model: A fitted KBGMw.
        axes: Where to draw. By default, a new figure.
        most: How many channels to show.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> from qfr.matching.graphs import shuffled_pairs
        >>> from qfr.studies import datasets
        >>> pairs = shuffled_pairs(datasets.keypoints()[:2])
        >>> len(plot_weights(qfr.KBGMw(weights="equal").fit(*pairs), most=3).patches)
        3
    """
    axes, order = axes_or_new(axes), np.argsort(-model.weights_, kind="stable")[:most]
    axes.barh(range(len(order)), model.weights_[order], color="0.6")
    names = [short(model.channel_names_[index], 32) for index in order]
    axes.set_yticks(range(len(order)), names, parse_math=False)
    axes.axvline(1 / len(model.weights_), color="black", ls="--", label="equal weights")
    axes.set(xlabel="weight", ylabel="channel", ylim=(len(order) - 0.5, -0.5))
    axes.legend()
    return axes
