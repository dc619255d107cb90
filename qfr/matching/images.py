"""From two photographs to their correspondences."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from qfr.execution.calls import resumable
from qfr.imaging import read_image
from qfr.imaging.pictures import as_grey
from qfr.io.files import PathLike
from qfr.matching.conflicts import LIMIT, T_FEAT, T_GEOM, ConflictGraph, candidates, conflict_graph
from qfr.matching.descriptors import labelled_graph
from qfr.matching.points import TILTS
from qfr.optimize.problem import DEFAULT_PENALTY
from qfr.optimize.solvers import solve_problem, solver_name
from qfr.result import Result

#: Chance alone makes consistent sets of a few matches. This many mean the same object.
SAME_OBJECT_MATCHES = 12
_STEPS = ("find and describe interest points", "choose candidates, and build their conflict graph")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ImageMatch(Result):
    """A Result with the pictures, their conflict graph, and the vertices that were chosen."""

    pictures: tuple[np.ndarray, np.ndarray]
    graph: ConflictGraph
    chosen: np.ndarray

    @property
    def headline(self) -> str:
        facts = self.details
        return (
            f"{'The same object' if facts['same_object'] else 'No common object'}: "
            f"{facts['matches']} matches from {facts['candidates']} candidates, "
            f"score {facts['score']:.2f}"
        )


@resumable
def match_images(
    a: PathLike | ArrayLike,
    b: PathLike | ArrayLike,
    solver: Any = "qaoa",
    *,
    descriptor: str = "sift",
    points: int = 2000,
    tilts: int | None = None,
    t_feat: float = T_FEAT,
    t_geom: float = T_GEOM,
    limit: int = LIMIT,
    ranking: str = "ratio",
    penalty: float | str = DEFAULT_PENALTY,
    weighted: bool = False,
    **options: Any,
) -> ImageMatch:
    """The largest consistent set of matches between two pictures, as rows x1, y1, x2, y2.

    `details["score"]` is the share of the candidates in that set, and `details["same_object"]`
    says whether it is larger than chance makes. By default, tilted views are searched only if the
    pictures themselves give too few candidates that agree.

    The keywords go to `labelled_graph`, `candidates`, `conflict_graph` and its `qubo`. `solver`
    and `options` are as for `solve_qubo`.
    """
    solver_name(solver)
    pictures = _picture(a, "the first picture"), _picture(b, "the second picture")
    for views in (0, TILTS) if tilts is None else (tilts,):
        describe = partial(labelled_graph, descriptor=descriptor, points=points, tilts=views)
        with ThreadPoolExecutor(min(2, cv2.getNumThreads())) as pool:
            first, second = pool.map(describe, pictures)
        graph = conflict_graph(candidates(first, second, t_feat, limit, ranking), t_geom)
        # Tilted views take four times as long, and add nothing where candidates already agree.
        agreeing = np.sum(graph.adjacency.mean(axis=1) < 0.15) if len(graph.candidates) else 0
        if agreeing >= 0.75 * limit:
            break
    result = solve_problem(graph.problem(penalty, weighted), solver, **options)
    chosen, rows = np.flatnonzero(result.value), graph.candidates.coordinates
    details = {
        "matches": len(chosen),
        "score": len(chosen) / max(len(rows), 1),
        "same_object": len(chosen) >= SAME_OBJECT_MATCHES,
        "candidates": len(rows),
        "conflicts": int(graph.adjacency.sum()) // 2,
    }
    fields: dict[str, Any] = vars(result.after(*_STEPS)) | {
        "name": "match_images",
        "value": rows[chosen],
        "reference": None if result.reference is None else rows[result.reference > 0],
        "details": details | dict(result.details),
    }
    return ImageMatch(**fields, pictures=pictures, graph=graph, chosen=chosen)


def _picture(given: Any, name: str) -> np.ndarray:
    return read_image(given) if isinstance(given, str | os.PathLike) else as_grey(given, name)
