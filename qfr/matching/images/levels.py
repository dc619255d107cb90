"""From two pictures to their conflict graph, by the cheapest views that settle the match.

All of this is classical. A greedy search of each level's graph decides whether to go on, and which
parts the scene has. `solving.py` then has the solver choose the matches in the last graph.

A *view* is a shrunk or foreshortened copy of a picture, in which keypoints (*blobs*) are sought.
A *level* is a set of views, and each costs more than the one before. A match is *settled* when its
largest consistent set is large and far beyond chance, or nearly fills the limit on candidates. The
*dense search* looks for many more blobs at full size, and the *guided search* (`guidance.py`) looks
closely at promising regions.

Each attempt has two graphs. In the first, a consistent set is one smooth surface, and the largest
is the *main* set. The *scene* (`scene.py`) adds the other surfaces and depths that chance cannot
explain, its *parts*, and its graph lets them all be chosen together.
"""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from qfr._util.progress import Progress, silent
from qfr._util.validation import as_choice, as_count, as_number
from qfr.errors import InputError
from qfr.matching.images.conflicts import ConflictGraph, conflict_graph, require_geometry
from qfr.matching.images.descriptors import DESCRIPTORS
from qfr.matching.images.guidance import guided_candidates
from qfr.matching.images.labelled import Picture
from qfr.matching.images.pairing import Candidates, candidates, checked_limit
from qfr.matching.images.points import POINTS, TILTS, base_views
from qfr.matching.images.scene import Scene, dominant_plane, whole_scene
from qfr.matching.images.significance import (
    PROMISING_FALSE_ALARMS,
    Odds,
    greedy_set,
    odds,
    rival_size,
    separate_matches,
)
from qfr.matching.images.views import View, ring
from qfr.optimize.restarts import distinct_sets

# Level 1 is the smallest copy on which moderate changes of view still give plenty of matches.
_SMALL_COPY = View(max_blobs=700, pixels=130_000)
# Level 4 adds two steeper rings. Each has its foreshortening, its number of directions, and how
# many times fewer blobs each view takes than the full picture.
_STEEP_RINGS = ((4.5, 12, 4), (8, 20, 8))
# Leaves and curved walls give few matches each, so a scene with depth needs many more blobs.
_DENSE_VIEW = View(max_blobs=8000)
# With this share of `limit` in one set, no later level has room to add much.
_FULL_SHARE = 0.75
# Matches that cover less of what both pictures show may be one patch of a scene with depth.
_MIN_COVERAGE = 0.8
# The dense search takes ten times as long. A scene with depth is spared it if this many matches lie
# off the dominant plane already, and neither picture was shrunk by more than this factor.
_ENOUGH_OFF_PLANE, _MAX_SHRINK = 100, 2.0


class Level(NamedTuple):
    """What to search in each picture.

    Attributes:
        number: From 1 to 4, or None if the user fixed the views.
        groups: The views, in the groups that levels share. The first group is not tilted.
        enough_matches: A consistent set of this size needs no further level.
    """

    number: int | None
    groups: tuple[tuple[View, ...], ...]
    enough_matches: int = 20


class MatchAttempt(NamedTuple):
    """A conflict graph, with what a greedy search finds in it.

    Attributes:
        graph: The graph in which an independent set is one smooth surface.
        main: Its largest consistent set.
        scene: The scene around that set.
        odds: How easily chance would make that set. Its evidence is the `separate` matches, whose
            patches do not overlap. Against it counts the size of a `rival` set that contradicts it.
        level: The number of the level that gave the candidates, if they came from one.
        dense: Whether they came from the dense search.
        guided: Whether a guided search added to them.
    """

    graph: ConflictGraph
    main: np.ndarray
    scene: Scene
    odds: Odds
    level: int | None
    dense: bool
    guided: bool = False

    def odds_of(self, chosen: np.ndarray) -> Odds:
        """The odds of a set that was chosen in the scene's graph, whose vertices are the same.

        If the scene has parts, only the set's matches that are in `main` count.
        The other parts are no evidence. They may rest on an epipolar geometry, which the mirror
        image of a symmetric building fits too.
        """
        shared = np.intersect1d(chosen, self.main)
        surface = shared if self.scene.has_parts else chosen
        # If it holds most of the main set, what was measured for that set still applies.
        if 2 * len(shared) > len(self.main):
            return replace(self.odds, separate=len(separate_matches(self.graph, surface)))
        rival = rival_size(self.graph, surface, self.scene.supported)
        return replace(odds(self.graph, surface), rival=rival)


@dataclass
class CandidateFinder:
    """Searches two pictures for their conflict graph. The fields are `match_images`' keywords."""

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
        self.limit = checked_limit(self.t_feat, self.limit, self.ranking)
        require_geometry(self.t_geom, self.consistency)
        as_number(self.false_alarms, "false_alarms", 0, 1, above=True)

    def levels_to_try(self) -> list[Level]:
        """The levels to try, from cheap to costly.

        A ring's directions lie closer the steeper it is, so that foreshortening by a factor of up
        to about 12, in either picture, is within a descriptor's reach of some view.
        """
        points = POINTS if self.points is None else self.points
        tilts = TILTS if self.tilts is None else self.tilts
        full, *tilted = base_views(points, tilts)
        if self.tilts is not None:
            if self.levels is not None:
                raise InputError("tilts fixes the views, so there are no levels; give only one")
            return [Level(None, ((full, *tilted),))]
        small = _SMALL_COPY._replace(max_blobs=min(full.max_blobs, _SMALL_COPY.max_blobs))
        steep: list[View] = []
        for tilt, directions, divisor in _STEEP_RINGS:
            steep += ring(full.max_blobs // divisor, tilt, directions)
        levels = [
            Level(1, ((small,),), enough_matches=60),
            Level(2, ((full,),), enough_matches=40),
            Level(3, ((full,), tuple(tilted))),
            Level(4, ((full,), tuple(tilted), tuple(steep))),
        ]
        if self.levels is not None:
            levels = levels[: as_count(self.levels, "levels", 1, len(levels))]
        # Whoever names a number of points wants more than the small copy has.
        if self.points is not None and len(levels) > 1:
            return levels[1:]
        return levels

    def refuse_unused_keywords(self, *pictures: Picture) -> None:
        """Refuse the keywords for finding points, if all of these come with their own."""
        if not all(picture.has_own_points for picture in pictures):
            return
        for name in ("descriptor", "points", "tilts", "levels"):
            if getattr(self, name) is not None:
                raise InputError(f"{name} has no use here: the points and features are given")

    def run(
        self, first: Picture, second: Picture, levels: Sequence[Level], progress: Progress = silent
    ) -> MatchAttempt:
        """The first attempt that settles the match; or else the last, and then a guided search.

        An earlier attempt with better odds is not taken: it may just not have seen the rivals yet.
        """
        may_go_dense = self.points is None and self.tilts is None and self.levels != 1
        if first.has_own_points and second.has_own_points:
            # There are no views to search, so one attempt is all that can be made.
            levels, may_go_dense = [levels[0]._replace(number=None)], False
        dense = False
        for done, level in enumerate(levels):
            progress("levels of views", done, len(levels))
            if dense and level.number == 2:  # the dense search has stood in for it
                continue
            attempt, settled = self._search(first, second, level, dense)
            if may_go_dense and not dense and self._needs_dense_search(attempt, settled):
                dense = True
                attempt, settled = self._search(first, second, level, dense)
            if settled:
                break
        progress("levels of views", done + 1, done + 1)
        wants_guidance = self.guided
        if wants_guidance is None:
            wants_guidance = not settled
        if wants_guidance:
            pair = partial(candidates, t_feat=self.t_feat, ranking=self.ranking)
            if found := guided_candidates(attempt.graph, first, second, pair, self.limit):
                return self._attempt(found, attempt.level, dense)._replace(guided=True)
        return attempt

    def _search(
        self, first: Picture, second: Picture, level: Level, dense: bool
    ) -> tuple[MatchAttempt, bool]:
        """The attempt at one level, and whether it settles the match."""
        if dense:  # the dense view replaces the untilted one, and is full size like level 2's
            number = 2 if level.number == 1 else level.number
            # It has searched so much that the usual `enough_matches` will do at any level.
            level = Level(number, ((_DENSE_VIEW,), *level.groups[1:]))
        with ThreadPoolExecutor(min(2, cv2.getNumThreads())) as pool:
            one, other = pool.map(lambda picture: picture.graph(level.groups), (first, second))
        # A dense search spreads its candidates, or the one best surface would take them all.
        found = candidates(one, other, self.t_feat, self.limit, self.ranking, spread=dense)
        attempt = self._attempt(found, level.number, dense)
        plenty = len(attempt.main) >= min(level.enough_matches, self.limit / 2)
        # The final verdict allows `false_alarms`. Stopping early needs its square.
        certain = attempt.odds.is_significant(self.false_alarms**2)
        return attempt, self._is_full(attempt) or (plenty and certain)

    def _attempt(self, found: Candidates, level: int | None, dense: bool) -> MatchAttempt:
        """The conflict graph of these candidates, searched greedily for its scene and odds."""
        graph = conflict_graph(found, self.t_geom, consistency=self.consistency)
        main = greedy_set(graph.adjacency)
        # A larger set elsewhere has no room if this one holds half the candidates. Otherwise
        # greedy search is restarted, and the largest of its sets is taken.
        if 2 * len(main) < len(found):
            main = distinct_sets(graph.adjacency, 1)[0]
        main_odds = odds(graph, main)
        # Until other parts are found, the scene is the main set alone.
        scene = Scene(graph, supported=main, greedy=main)
        if self.consistency == "affine" and main_odds.is_significant(PROMISING_FALSE_ALARMS):
            scene = whole_scene(graph, main, self.false_alarms)
        main_odds = replace(main_odds, rival=rival_size(graph, main, scene.supported))
        return MatchAttempt(graph, main, scene, main_odds, level, dense)

    def _is_full(self, attempt: MatchAttempt) -> bool:
        """Whether the main set nearly fills the limit on candidates."""
        return len(attempt.main) >= _FULL_SHARE * self.limit

    def _needs_dense_search(self, attempt: MatchAttempt, settled: bool) -> bool:
        """Whether the pictures seem to share more of a scene than this attempt has matched."""
        if not settled:
            # Parts are a sign of a real scene with depth, where more blobs would help.
            return attempt.scene.has_parts
        # From level 3 on, the tilted views have brought as many blobs already.
        if self._is_full(attempt) or attempt.level not in (1, 2):
            return False
        off_plane, coverage = dominant_plane(attempt.scene)
        if coverage < _MIN_COVERAGE:
            return True
        found = attempt.graph.candidates
        # The pixels of the original that one pixel of the searched copy spans.
        shrink = max(found.first.points.pixel, found.second.points.pixel)
        return attempt.scene.has_parts and (off_plane < _ENOUGH_OFF_PLANE or shrink > _MAX_SHRINK)
