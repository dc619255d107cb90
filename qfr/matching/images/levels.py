"""From two pictures to their conflict graph, by the cheapest views that settle the match.

All of this is classical. A quick search of each graph only decides whether to go on, and where a
guided round should look. The matches are the solver's.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from qfr._util.progress import Progress, silent
from qfr._util.validation import as_choice, as_count, as_number
from qfr.errors import InputError, about
from qfr.imaging import read_image
from qfr.imaging.pictures import as_grey
from qfr.matching.images.conflicts import ConflictGraph, conflict_graph, require_geometry
from qfr.matching.images.descriptors import DESCRIPTORS
from qfr.matching.images.guidance import close_up, guided_candidates
from qfr.matching.images.labelled import LabelledGraph, graph_of, merged
from qfr.matching.images.pairing import Candidates, candidates, checked_limit
from qfr.matching.images.points import POINTS, TILTS, plain_views
from qfr.matching.images.quick_search import consistent_sets
from qfr.matching.images.significance import Odds, odds
from qfr.matching.images.views import View, ring

LEVELS = 4
# With this share of `limit` in one set, no later level has room to add much.
_FULL = 0.75
_QUICK_POINTS, _QUICK_PIXELS = 700, 130_000
# Of the largest sets, a few guide: those of which chance is expected to make at most ten.
_SETS, _GUIDES, _PROMISING = 8, 3, 10


class Level(NamedTuple):
    """Groups of views to search, and the number of matches with which there is no need for more."""

    number: int | None
    groups: tuple[tuple[View, ...], ...]
    enough: int


class Subject:
    """One side of a match: a picture whose views are each searched once, or a ready graph."""

    def __init__(self, given: Any, name: str, descriptor: str | None) -> None:
        self.source, self.descriptor = _as_source(given, name), descriptor or "sift"
        self._graphs: dict[tuple, LabelledGraph] = {}

    @property
    def ready(self) -> bool:
        return isinstance(self.source, LabelledGraph)

    def graph(self, groups: tuple[tuple[View, ...], ...]) -> LabelledGraph:
        if isinstance(self.source, LabelledGraph):
            return self.source
        if groups not in self._graphs:
            earlier = [self.graph(groups[:-1])] if groups[:-1] else []
            added = graph_of(self.source, groups[-1], self.descriptor)
            self._graphs[groups] = merged([*earlier, added])
        return self._graphs[groups]

    def look(self, local: np.ndarray, places: np.ndarray) -> LabelledGraph:
        if isinstance(self.source, LabelledGraph):
            return self.source
        return close_up(self.source, self.descriptor, local, places)


class Round(NamedTuple):
    """A conflict graph, the sets that a quick search finds in it, and the odds of the first."""

    graph: ConflictGraph
    sets: list[np.ndarray]
    odds: Odds
    level: int | None
    guided: bool


@dataclass(frozen=True)
class FrontEnd:
    """The keywords of `match_images` that lead to a conflict graph."""

    descriptor: str | None
    points: int | None
    tilts: int | None
    levels: int | None
    guided: bool | None
    t_feat: float | None
    t_geom: float
    limit: int
    ranking: str
    consistency: str
    false_alarms: float

    def __post_init__(self) -> None:
        if self.descriptor is not None:
            as_choice(self.descriptor, "descriptor", DESCRIPTORS)
        as_choice(self.guided, "guided", (None, True, False))
        object.__setattr__(self, "limit", checked_limit(self.t_feat, self.limit, self.ranking))
        require_geometry(self.t_geom, self.consistency)
        as_number(self.false_alarms, "false_alarms", 0, 1, above=True)
        self.ladder()

    def ladder(self) -> list[Level]:
        """The levels to try, from cheap to costly.

        A ring's directions lie closer the steeper it is, so that a slant of up to about 12 in
        either picture is within a descriptor's reach of some view.
        """
        count = POINTS if self.points is None else self.points
        whole, *tilted = plain_views(count, TILTS if self.tilts is None else self.tilts)
        if self.tilts is not None:
            if self.levels is not None:
                raise InputError("tilts fixes the views, so there are no levels; give only one")
            return [Level(None, ((whole, *tilted),), 20)]
        steep = *ring(whole.points // 4, 4.5, 12), *ring(whole.points // 8, 8, 20)
        groups = (whole,), tuple(tilted), steep
        quick = View(min(whole.points, _QUICK_POINTS), pixels=_QUICK_PIXELS)
        levels = [Level(1, ((quick,),), 60), Level(2, groups[:1], 40)]
        levels += [Level(3, groups[:2], 20), Level(4, groups, 20)]
        most = LEVELS if self.levels is None else as_count(self.levels, "levels", 1, LEVELS)
        # Whoever names a number of points wants more than a glance.
        return levels[int(self.points is not None and most > 1) : most]

    def require_used(self, *subjects: Subject) -> None:
        """Refuse the keywords for finding points, if all of these come with their own."""
        for name in ("descriptor", "points", "tilts", "levels"):
            if getattr(self, name) is not None and all(subject.ready for subject in subjects):
                raise InputError(f"{name} has no use here: the points and features are given")

    def run(
        self,
        first: Subject,
        second: Subject,
        levels: Sequence[tuple[Level, Level]],
        progress: Progress = silent,
    ) -> Round:
        """The first round that settles the match; or else the last, with a guided round after.

        An earlier round with better odds is not taken: it may just not have seen the rivals yet.
        """
        given = first.ready and second.ready
        for done, (mine, theirs) in enumerate(levels):
            progress("levels of views", done, len(levels))
            with ThreadPoolExecutor(min(2, cv2.getNumThreads())) as pool:
                one, other = pool.map(Subject.graph, (first, second), (mine.groups, theirs.groups))
            found = self._pair(one, other, limit=self.limit)
            last = self._round(found, None if given else mine.number)
            if (settled := self._settles(last, mine.enough)) or given:
                break
        progress("levels of views", done + 1, done + 1)
        wanted = not settled if self.guided is None else self.guided
        return self._guided(first, second, last) if wanted else last

    def _pair(self, first: LabelledGraph, second: LabelledGraph, **more: Any) -> Candidates:
        return candidates(first, second, self.t_feat, ranking=self.ranking, **more)

    def _round(self, found: Candidates, level: int | None, guided: bool = False) -> Round:
        graph = conflict_graph(found, self.t_geom, consistency=self.consistency)
        sets = consistent_sets(graph.adjacency, _SETS) or [np.zeros(0, int)]
        return Round(graph, sets, odds(graph, sets[0]), level, guided)

    def _settles(self, found: Round, enough: int) -> bool:
        matches = len(found.sets[0])
        if matches >= _FULL * self.limit:
            return True
        plenty = matches >= min(enough, self.limit / 2)
        return plenty and found.odds.beat(self.false_alarms, times=2)

    def _guided(self, first: Subject, second: Subject, earlier: Round) -> Round:
        # A small set of rare frames promises more than a large one in a repeated pattern.
        chances = [(odds(earlier.graph, one, rivalled=False), one) for one in earlier.sets]
        chances.sort(key=lambda entry: entry[0].log_false_alarms)
        guides = [one for chance, one in chances[:_GUIDES] if chance.beat(_PROMISING)]
        if not guides:
            return earlier
        looks = first.look, second.look
        found = guided_candidates(earlier.graph.candidates, guides, looks, self._pair, self.limit)
        later = self._round(found, earlier.level, guided=True)
        lost = earlier.odds.beat(self.false_alarms) and not later.odds.beat(self.false_alarms)
        return earlier if lost else later


def _as_source(given: Any, name: str) -> np.ndarray | LabelledGraph:
    if isinstance(given, LabelledGraph):
        return given
    if isinstance(given, str | os.PathLike):
        return read_image(given)
    if isinstance(given, tuple | list) and len(given) == 2 and np.ndim(given[1]) != 1:
        with about(name):
            return LabelledGraph.from_keypoints(*given)
    return as_grey(given, name)
