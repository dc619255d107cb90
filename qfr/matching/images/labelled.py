"""A picture as the paper sees it: a graph whose vertices carry features, and edges geometry."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.keywords import explicit
from qfr._util.validation import as_choice
from qfr.errors import about
from qfr.imaging import read_image
from qfr.imaging.pictures import as_grey
from qfr.matching.images.descriptors import DESCRIPTORS, describe
from qfr.matching.images.geometry import edge_labels
from qfr.matching.images.keypoints import as_features, as_points
from qfr.matching.images.points import POINTS, TILTS, InterestPoints, base_views, joined, points_in
from qfr.matching.images.views import View


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    """A picture's interest points, with what matching needs to know of each.

    Attributes:
        points: The vertices.
        features: A unit vector for each vertex.
        picture: The grey picture, if it is known. Only figures use it.

    Examples:
        >>> from qfr.matching import LabelledGraph
        >>> graph = LabelledGraph.from_keypoints([[0, 0, 2, 0], [9, 9, 2, 0]], [[1, 0], [0, 1]])
        >>> len(graph.points), graph.features.shape
        (2, (2, 2))
    """

    points: InterestPoints
    features: np.ndarray
    picture: np.ndarray | None = None

    @classmethod
    @explicit
    def from_keypoints(
        cls,
        keypoints: Any,
        descriptors: ArrayLike | None,
        *,
        picture: ArrayLike | None = None,
        binary: bool | None = None,
    ) -> LabelledGraph:
        """The graph of keypoints and descriptors that another library found.

        Args:
            keypoints: OpenCV's `KeyPoint`s; or an array of rows x, y; of rows x, y, size, angle
                (a diameter, and degrees from x towards y, as in OpenCV); or of 2 x 3 affine frames.
            descriptors: A row for each keypoint.
            picture: The picture, to draw the matches on.
            binary: Whether the descriptors are bits. By default booleans are, and so are bytes,
                unless there are 128 to a row, as in SIFT.

        Returns:
            A graph for `match_images`, `search` or `candidates`.

        Examples:
            >>> import cv2
            >>> from skimage.data import coins
            >>> from qfr.matching import LabelledGraph
            >>> found = cv2.ORB.create(50).detectAndCompute(coins(), None)
            >>> LabelledGraph.from_keypoints(*found).features.shape[1]
            256
        """
        points = as_points(keypoints)
        grey = None if picture is None else as_grey(picture, "the picture")
        return cls(points, as_features(descriptors, len(points), binary), grey)

    def geometry(self, chosen: np.ndarray) -> np.ndarray:
        """The paper's edge labels, which no translation, rotation or scaling changes.

        Args:
            chosen: Indices of vertices.

        Returns:
            g[i, j]: the x and y at which the j-th chosen vertex lies, in the frame of the i-th.

        Examples:
            >>> from qfr.matching import LabelledGraph
            >>> graph = LabelledGraph.from_keypoints([[0, 0, 4, 0], [6, 0, 2, 0]], [[1, 0], [0, 1]])
            >>> graph.geometry([0, 1])[0, 1]
            array([3., 0.], dtype=float32)
        """
        positions = self.points.positions[chosen]
        return np.moveaxis(edge_labels(positions, self.points.frames[chosen], positions), 0, -1)


@explicit
def labelled_graph(
    image: ArrayLike, descriptor: str = "sift", points: int = POINTS, tilts: int = TILTS
) -> LabelledGraph:
    """A picture's interest points with their feature vectors.

    Args:
        image: A grey or colour picture.
        descriptor: As for `describe`.
        points: The `count` of `interest_points`.
        tilts: As for `interest_points`.

    Returns:
        A graph for `candidates`. `match_images` and `search` take it in place of the picture, and
        then do not look for its points again.

    Examples:
        >>> from skimage.data import coins
        >>> from qfr.matching import labelled_graph
        >>> graph = labelled_graph(coins()[:80, :80], points=20, tilts=0)
        >>> len(graph.features) == len(graph.points) >= 20
        True
    """
    as_choice(descriptor, "descriptor", DESCRIPTORS)
    return graph_of(as_grey(image, "the picture"), base_views(points, tilts), descriptor)


class Picture:
    """One side of a match, as the user gave it. It keeps the graph of each group of views.

    Attributes:
        source: The grey picture, or the labelled graph that was given in its place.
        descriptor: The name of the descriptor for its points.
        untilted: Whether to leave out the tilted views.
    """

    def __init__(
        self, given: Any, name: str, descriptor: str | None, untilted: bool = False
    ) -> None:
        self.source: np.ndarray | LabelledGraph
        if isinstance(given, LabelledGraph):
            self.source = given
        elif isinstance(given, str | os.PathLike):
            self.source = read_image(given)
        # Keypoints and descriptors, unless this is a picture of two rows.
        elif isinstance(given, tuple | list) and len(given) == 2 and np.ndim(given[1]) != 1:
            with about(name):
                self.source = LabelledGraph.from_keypoints(*given)
        else:
            self.source = as_grey(given, name)
        self.descriptor = "sift" if descriptor is None else descriptor
        self.untilted = untilted
        self._graphs: dict[tuple[View, ...], LabelledGraph] = {}

    @property
    def has_own_points(self) -> bool:
        """Whether the user gave its points, so that there are no views to search."""
        return isinstance(self.source, LabelledGraph)

    def graph(self, groups: Sequence[tuple[View, ...]]) -> LabelledGraph:
        """The labelled graph of these groups of views, of which only the first is untilted."""
        if isinstance(self.source, LabelledGraph):
            return self.source
        if self.untilted:
            groups = groups[:1]
        for views in groups:
            if views not in self._graphs:
                self._graphs[views] = graph_of(self.source, views, self.descriptor)
        return merged([self._graphs[views] for views in groups])


def graph_of(picture: np.ndarray, views: Sequence[View], descriptor: str) -> LabelledGraph:
    """The labelled graph of some views of a grey picture."""
    found = points_in(picture, views)
    return LabelledGraph(found, describe(found, descriptor), picture)


def merged(graphs: Sequence[LabelledGraph]) -> LabelledGraph:
    """One graph with the vertices of several of the same picture, in order."""
    if len(graphs) == 1:
        return graphs[0]
    features = np.vstack([graph.features for graph in graphs])
    return LabelledGraph(joined([graph.points for graph in graphs]), features, graphs[0].picture)
