"""From two pictures to their conflict graph, by the cheapest views that settle the match.

All of this is classical. A greedy search of each graph decides whether to go on, where a guided
round should look, and which parts the scene has. The solver then chooses the matches.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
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
from qfr.matching.images.points import POINTS, TILTS, base_views
from qfr.matching.images.scene import Scene, dominant_plane, greedy_set, one_surface, whole_scene
from qfr.matching.images.significance import Odds, odds, rival_size, separate_matches
from qfr.matching.images.views import View, ring
from qfr.optimize.restarts import distinct_sets

LEVELS = 4
# Level 1 is the smallest copy on which moderate changes of view still give plenty of matches.
_SMALL_COPY = View(700, pixels=130_000)
# With this share of `limit` in one set, no later level has room to add much.
_FULL_SHARE = 0.75
# Leaves and curved walls give few matches each, so a scene with depth needs many more points.
_DENSE_VIEW = View(8000)
# A match is complete if it covers this share of what both pictures show. In a scene with depth, so
# many matches must also lie off the dominant plane, found in copies shrunk at most so many times.
_MIN_COVERAGE, _ENOUGH_OFF_PLANE, _MAX_SHRINK = 0.8, 100, 2.0
# A set is worth following up if chance is expected to make at most this many as good.
_PROMISING_FALSE_ALARMS = 10
# Of this many of the largest sets, the most promising few guide.
_SETS, _GUIDES = 8, 3


class Level(NamedTuple):
    """Groups of views to search, and the number of matches with which there is no need for more."""

    number: int | None
    groups: tuple[tuple[View, ...], ...]
    enough: int

    def densified(self) -> Level:
        """This level with many more points from the full picture."""
        return Level(max(self.number or 0, 2), ((_DENSE_VIEW,), *self.groups[1:]), 20)


class Picture:
    """One side of a match: a picture whose views are each searched once, or its labelled graph."""

    def __init__(self, given: Any, name: str, descriptor: str | None) -> None:
        self.source, self.descriptor = _as_source(given, name), descriptor or "sift"
        self._graphs: dict[tuple, LabelledGraph] = {}

    @property
    def has_own_points(self) -> bool:
        return isinstance(self.source, LabelledGraph)

    def graph(self, groups: tuple[tuple[View, ...], ...]) -> LabelledGraph:
        if isinstance(self.source, LabelledGraph):
            return self.source
        for views in groups:
            if views not in self._graphs:
                self._graphs[views] = graph_of(self.source, views, self.descriptor)
        return merged([self._graphs[views] for views in groups])

    def close_up(self, local: np.ndarray, places: np.ndarray) -> LabelledGraph:
        if isinstance(self.source, LabelledGraph):
            return self.source
        return close_up(self.source, self.descriptor, local, places)


class Attempt(NamedTuple):
    """A conflict graph, with what a greedy search finds in it.

    Attributes:
        graph: The graph in which an independent set is one smooth surface.
        main: Its largest consistent set.
        scene: The scene around that set.
        odds: That set's odds.
    """

    graph: ConflictGraph
    main: np.ndarray
    scene: Scene
    odds: Odds
    level: int | None
    dense: bool = False
    guided: bool = False

    def odds_of(self, chosen: np.ndarray) -> Odds:
        """The odds of an independent set of the scene's graph: those of its largest surface.

        The epipolar geometry is no evidence here, as a symmetric building's mirror image fits one.
        """
        shared = np.intersect1d(chosen, self.main)
        surface = shared if self.scene.has_parts else chosen
        # On much the same surface, chance and the rival are as they were measured.
        if 2 * len(shared) > len(self.main):
            return replace(self.odds, separate=len(separate_matches(self.graph, surface)))
        rival = rival_size(self.graph, surface, self.scene.supported)
        return replace(odds(self.graph, surface), rival=rival)


@dataclass(frozen=True)
class CandidateFinder:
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
        self.levels_to_try()

    def levels_to_try(self) -> list[Level]:
        """The levels to try, from cheap to costly.

        A ring's directions lie closer the steeper it is, so that a slant of up to about 12 in
        either picture is within a descriptor's reach of some view.
        """
        count = POINTS if self.points is None else self.points
        whole, *tilted = base_views(count, TILTS if self.tilts is None else self.tilts)
        if self.tilts is not None:
            if self.levels is not None:
                raise InputError("tilts fixes the views, so there are no levels; give only one")
            return [Level(None, ((whole, *tilted),), 20)]
        steep = *ring(whole.points // 4, 4.5, 12), *ring(whole.points // 8, 8, 20)
        groups = (whole,), tuple(tilted), steep
        small = _SMALL_COPY._replace(points=min(whole.points, _SMALL_COPY.points))
        levels = [Level(1, ((small,),), 60), Level(2, groups[:1], 40)]
        levels += [Level(3, groups[:2], 20), Level(4, groups, 20)]
        most = LEVELS if self.levels is None else as_count(self.levels, "levels", 1, LEVELS)
        if self.points is not None and most > 1:
            # Whoever names a number of points wants more than the small copy has.
            return levels[1:most]
        return levels[:most]

    def require_used(self, *pictures: Picture) -> None:
        """Refuse the keywords for finding points, if all of these come with their own."""
        if not all(picture.has_own_points for picture in pictures):
            return
        for name in ("descriptor", "points", "tilts", "levels"):
            if getattr(self, name) is not None:
                raise InputError(f"{name} has no use here: the points and features are given")

    def run(
        self,
        first: Picture,
        second: Picture,
        levels: Sequence[tuple[Level, Level]],
        progress: Progress = silent,
    ) -> Attempt:
        """The first attempt that settles the match; or else the last, with a guided round after.

        An earlier one with better odds is not taken: it may just not have seen the rivals yet.
        """
        given = first.has_own_points and second.has_own_points
        views_fixed = given or self.points is not None or self.tilts is not None or self.levels == 1
        dense = False
        for done, step in enumerate(levels):
            progress("levels of views", done, len(levels))
            if dense and step[0].number == 2:  # the dense search has stood in for it
                continue
            last, settled = self._search(first, second, step, dense)
            may_densify = not (dense or views_fixed or self._is_full(last))
            if may_densify and _needs_more_points(last, settled):
                dense = True
                denser, still_settled = self._search(first, second, step, dense)
                if still_settled or not settled:
                    last, settled = denser, still_settled
            if settled or given:
                break
        progress("levels of views", done + 1, done + 1)
        wanted = not settled if self.guided is None else self.guided
        return self._guided(first, second, last) if wanted else last

    def _search(
        self, first: Picture, second: Picture, step: tuple[Level, Level], dense: bool
    ) -> tuple[Attempt, bool]:
        """The attempt at one level for each picture, and whether it settles the match."""
        mine, theirs = (level.densified() if dense else level for level in step)
        with ThreadPoolExecutor(min(2, cv2.getNumThreads())) as pool:
            one, other = pool.map(Picture.graph, (first, second), (mine.groups, theirs.groups))
        found = self._pair(one, other, limit=self.limit, spread=dense)
        level = None if first.has_own_points and second.has_own_points else mine.number
        attempt = self._attempt(found, level)._replace(dense=dense)
        plenty = len(attempt.main) >= min(mine.enough, self.limit / 2)
        certain = attempt.odds.beat(self.false_alarms**2)
        return attempt, self._is_full(attempt) or (plenty and certain)

    def _is_full(self, attempt: Attempt) -> bool:
        return len(attempt.main) >= _FULL_SHARE * self.limit

    def _pair(self, first: LabelledGraph, second: LabelledGraph, **more: Any) -> Candidates:
        return candidates(first, second, self.t_feat, ranking=self.ranking, **more)

    def _attempt(self, found: Candidates, level: int | None) -> Attempt:
        graph = conflict_graph(found, self.t_geom, consistency=self.consistency)
        main = _largest_set(graph.adjacency)
        chance, scene = odds(graph, main), one_surface(graph, main)
        if self.consistency == "affine" and chance.beat(_PROMISING_FALSE_ALARMS):
            scene = whole_scene(graph, main, self.false_alarms)
        chance = replace(chance, rival=rival_size(graph, main, scene.supported))
        return Attempt(graph, main, scene, chance, level)

    def _guided(self, first: Picture, second: Picture, earlier: Attempt) -> Attempt:
        # A small set of rare frames promises more than a large one in a repeated pattern.
        sets = distinct_sets(earlier.graph.adjacency, _SETS)
        chances = [(odds(earlier.graph, one), one) for one in sets]
        chances.sort(key=lambda entry: entry[0].log_false_alarms)
        guides = [one for chance, one in chances[:_GUIDES] if chance.beat(_PROMISING_FALSE_ALARMS)]
        if not guides:
            return earlier
        close_ups = first.close_up, second.close_up
        found = guided_candidates(
            earlier.graph.candidates, guides, close_ups, self._pair, self.limit
        )
        later = self._attempt(found, earlier.level)._replace(dense=earlier.dense, guided=True)
        same_before, same_now = (one.odds.beat(self.false_alarms) for one in (earlier, later))
        return earlier if same_before and not same_now else later


def _largest_set(adjacency: np.ndarray) -> np.ndarray:
    first = greedy_set(adjacency)
    # A set that holds half of the candidates leaves no room for a larger one elsewhere.
    if 2 * len(first) >= len(adjacency):
        return first
    return distinct_sets(adjacency, 1)[0]


def _needs_more_points(attempt: Attempt, settled: bool) -> bool:
    """Whether the pictures seem to share more of a scene than this attempt has matched."""
    if not settled:
        return attempt.scene.has_parts
    # The tilted views have brought as many points already.
    if attempt.level not in (1, 2):
        return False
    off_plane, coverage = dominant_plane(attempt.scene)
    if coverage < _MIN_COVERAGE:
        return True
    found = attempt.graph.candidates
    shrink = max(found.first.points.pixel, found.second.points.pixel)
    return attempt.scene.has_parts and (off_plane < _ENOUGH_OFF_PLANE or shrink > _MAX_SHRINK)


def _as_source(given: Any, name: str) -> np.ndarray | LabelledGraph:
    if isinstance(given, LabelledGraph):
        return given
    if isinstance(given, str | os.PathLike):
        return read_image(given)
    if isinstance(given, tuple | list) and len(given) == 2 and np.ndim(given[1]) != 1:
        with about(name):
            return LabelledGraph.from_keypoints(*given)
    return as_grey(given, name)
