"""`search`: looking for one picture's object among many, with the stages of `match_images`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qfr._util.progress import Progress, silent
from qfr.checks import Checks
from qfr.errors import InputError
from qfr.execution.submissions import resumable
from qfr.io.pictures.folders import pictures_in
from qfr.io.tidy import TidyTable
from qfr.matching.images.conflicts import T_GEOM
from qfr.matching.images.labelled import Picture
from qfr.matching.images.levels import CandidateFinder
from qfr.matching.images.pairing import LIMIT
from qfr.matching.images.significance import FALSE_ALARMS
from qfr.matching.images.solving import GraphSolver, ImageMatch

# The classical step that a Hit lists before those of its match.
_SCREENING = "pass over pictures in which a greedy search sees no more than chance"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Hit(ImageMatch):
    """The match of the query with one of the pictures that were searched.

    Attributes:
        index: The picture's place among them, from 0.
        picture: Its path, or its key in a dictionary; otherwise the same as `index`.

    Examples:
        >>> import qfr
        >>> from skimage.data import coins
        >>> a, b = coins()[:150, :200], coins()[20:170, :200]
        >>> qfr.matching.search(a, {"lower": b}, limit=40, seed=0)[0].picture
        'lower'
    """

    index: int
    picture: Any


class Hits(Checks):
    """A list of Hits, the best first. `status` is that of all the solver's runs together.

    Examples:
        >>> import qfr
        >>> from skimage.data import coins
        >>> a, b = coins()[:150, :200], coins()[20:170, :200]
        >>> hits = qfr.matching.search(a, [b], limit=40, seed=0)
        >>> len(hits), hits.searched, hits.status
        (1, 1, 'passed')
    """

    #: How many pictures were searched.
    searched = 0

    def table(self) -> TidyTable:
        """A row for each hit."""
        facts = "matches", "log10_false_alarms", "circuit_share", "undecided_matches"
        return TidyTable(
            {"picture": str(hit.picture)}
            | {name: hit.details[name] for name in facts}
            | {"status": hit.status}
            for hit in self
        )

    def to_dict(self) -> dict[str, Any]:
        """The hits and the verdict, in types that JSON can hold."""
        hits = [{"picture": str(hit.picture), "index": hit.index} | hit.to_dict() for hit in self]
        return {
            "searched": self.searched,
            "hits": hits,
            "status": self.status,
            "passed": self.passed,
        }


@resumable
def search(
    query: Any,
    pictures: Any,
    solver: Any = "qaoa",
    *,
    descriptor: str | None = None,
    points: int | None = None,
    levels: int | None = None,
    guided: bool | None = None,
    t_feat: float | None = None,
    t_geom: float = T_GEOM,
    limit: int = LIMIT,
    ranking: str = "ratio",
    consistency: str = "affine",
    false_alarms: float = FALSE_ALARMS,
    penalty: float | str | None = None,
    weighted: bool = False,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    progress: Progress = silent,
) -> Hits:
    """The pictures that show the query's object, the best first.

    Pictures are taken one at a time, and no view of any is searched twice. Only the query
    is tilted, so it should face its object. Pictures in which a greedy search sees no more than
    chance are passed over, and the solver runs on the rest. The keywords are those of
    `match_images`; for a solver's own settings, give a solver object such as `Qaoa(depth=2)`.

    Args:
        query: A picture, in any form that `match_images` takes.
        pictures: A folder, with its sub-folders; or a list or a dictionary of such pictures. To
            search one collection for many queries, give each picture's `labelled_graph`.

    Returns:
        A list of Hits: ImageMatches that also have the picture's `index`, and its path or key as
        `picture`. Those found at an earlier level come first, and among them those that chance is
        least able to explain.

    Examples:
        >>> from skimage.data import camera, coins
        >>> from qfr.matching import search
        >>> album = {"camera": camera()[::3, ::3], "coins": coins()[::2, ::2]}
        >>> hits = search(coins()[50:250, 100:300], album, levels=1, limit=60, seed=0)
        >>> [hit.picture for hit in hits], hits.status
        (['coins'], 'passed')
    """
    execution = {"backend": backend, "shots": shots, "seed": seed, "check": check, "name": "search"}
    graph_solver = GraphSolver(solver, {}, penalty, weighted, execution)
    view_settings = descriptor, points, None, levels, guided
    graph_settings = t_feat, t_geom, limit, ranking, consistency
    finder = CandidateFinder(*view_settings, *graph_settings, false_alarms)
    all_levels = finder.levels_to_try()
    named, query_picture = _named(pictures), Picture(query, "the query", descriptor)
    # The query's tilted views are searched only once for all the pictures, which makes them cheap.
    # So the untilted levels are followed at once by the last level, which has them all.
    levels_to_try = [level for level in all_levels if len(level.groups) == 1]
    if len(all_levels) > len(levels_to_try) and not query_picture.has_own_points:
        levels_to_try.append(all_levels[-1])
    hits, all_have_points = [], True
    for index, (name, given) in enumerate(named):
        progress("pictures", index, len(named))
        picture = Picture(given, f"picture {name!r}", descriptor, untilted=True)
        all_have_points &= picture.has_own_points
        # Only at the last picture is it known that no picture needs its points found.
        if all_have_points and index == len(named) - 1:
            finder.refuse_unused_keywords(query_picture)
        attempt = finder.run(query_picture, picture, levels_to_try)
        if attempt.odds.is_significant(false_alarms):
            match = graph_solver.match(attempt, false_alarms).after(_SCREENING)
            hits.append(Hit(**vars(match), index=index, picture=name))
    progress("pictures", len(named), len(named))
    # A solver that failed its check may have missed the object, which the user must see.
    kept = [hit for hit in hits if hit.details["same_object"] or hit.passed is False]
    ranked = Hits(sorted(kept, key=_rank))
    ranked.searched = len(named)
    return ranked


def _rank(hit: Hit) -> tuple[bool, int, float]:
    """The key that sorts the best hit first."""
    # Later levels have more points, so their odds compare only with each other's.
    facts = hit.details
    level = 0 if facts["level"] is None else facts["level"]
    return not facts["same_object"], level, facts["log10_false_alarms"]


def _named(pictures: Any) -> list[tuple[Any, Any]]:
    """Pairs of the name by which the user knows a picture, and that picture."""
    if isinstance(pictures, str | os.PathLike):
        pictures = pictures_in(pictures) if Path(pictures).is_dir() else [pictures]
    if isinstance(pictures, Mapping):
        return list(pictures.items())
    is_one_picture = isinstance(pictures, np.ndarray) and pictures.ndim < 3
    if is_one_picture or not isinstance(pictures, Iterable):
        raise InputError("pictures must be a folder, or a list or a dictionary of pictures")
    return [
        (given if isinstance(given, str | os.PathLike) else index, given)
        for index, given in enumerate(pictures)
    ]
