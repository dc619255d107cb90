"""From two photographs to their correspondences."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qfr._util.progress import Progress, silent
from qfr._util.validation import as_choice
from qfr.execution.calls import resumable
from qfr.matching.images.conflicts import T_GEOM, ConflictGraph
from qfr.matching.images.levels import FrontEnd, Round, Subject
from qfr.matching.images.pairing import LIMIT
from qfr.matching.images.quick_search import contenders
from qfr.matching.images.significance import FALSE_ALARMS, odds
from qfr.optimize import Problem
from qfr.optimize.solvers import as_solver
from qfr.optimize.solvers.accounts import summary
from qfr.optimize.solvers.solving import solve_problem
from qfr.result import Result

# Above the widest default circuit, so that what is left is still reduced before it is sampled.
_LEAST_KEPT = 32


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ImageMatch(Result):
    """The Result of `match_images`, whose value has a row x1, y1, x2, y2 for each match.

    Attributes:
        pictures: The two grey pictures. None stands for one that was given only as keypoints.
        graph: The conflict graph, with its candidates.
        chosen: The vertices of that graph that are the matches.

    Examples:
        >>> import qfr
        >>> from skimage.data import coins
        >>> a, b = coins()[:150, :200], coins()[20:170, :200]
        >>> match = qfr.match_images(a, b, limit=40, seed=0)
        >>> match.headline
        'The same object: ...'
    """

    pictures: tuple[np.ndarray | None, np.ndarray | None]
    graph: ConflictGraph
    chosen: np.ndarray

    @property
    def headline(self) -> str:
        """The verdict and its figures, in one line."""
        facts = self.details
        return (
            f"{'The same object' if facts['same_object'] else 'No common object'}: "
            f"{facts['matches']} matches from {facts['candidates']} candidates, "
            f"score {facts['score']:.2f}"
        )

    @property
    def odds(self) -> str:
        """The grounds for the verdict, in one line."""
        facts = self.details
        return (
            f"{facts['separate_matches']} of the matches are separate, and a rival set has "
            f"{facts['rival_matches']}. False alarms expected: 1e{facts['log10_false_alarms']:.0f}."
        )


@resumable
def match_images(
    a: Any,
    b: Any,
    solver: Any = "qaoa",
    *,
    descriptor: str | None = None,
    points: int | None = None,
    tilts: int | None = None,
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
    depth: int | None = None,
    mixer: str | None = None,
    cvar: float | None = None,
    effort: float | None = None,
    steps: int | None = None,
    qubits: int | None = None,
    rounds: int | None = None,
    reads: int | None = None,
    sweeps: int | None = None,
    time_limit: float | None = None,
    sampler_options: Mapping[str, Any] | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    progress: Progress = silent,
) -> ImageMatch:
    """The largest consistent set of matches between two pictures.

    Candidates are sought at up to four levels, from a small copy of each picture to steeply tilted
    views, until the match is settled. The solver then finds the largest independent set of their
    conflict graph. `solver`, `penalty` and the keywords from `depth` on are those of
    `independent_set`.

    Args:
        a: A path, a grey or colour array, a `LabelledGraph`, or the tuple of keypoints and
            descriptors that OpenCV's `detectAndCompute` returns.
        b: The other picture, in any of these forms.
        descriptor: "sift" (the default) or "gabor".
        points: The most blobs in each full picture: 2,000. Giving it skips the first level.
        tilts: Search only the picture and this many views squeezed 2.2 times, with no levels.
        levels: The last level to try, from 1 to 4.
        guided: Whether the first consistent sets guide a second round of candidates. By default
            they do if the last level has not settled the match.
        t_feat: As for `candidates`.
        t_geom: As for `conflict_graph`.
        limit: The most candidates, which are the problem's variables.
        ranking: As for `candidates`.
        consistency: As for `conflict_graph`.
        false_alarms: The pictures show the same object if chance is expected to make at most this
            many sets as good as the one found.
        weighted: Whether a match counts by its similarity, and not as 1.

    Returns:
        An ImageMatch. Look at `details["same_object"]` first: between different scenes, chance
        leaves a few rows in the value. `status` says only whether the solver did its job.

    Examples:
        >>> import numpy as np, qfr
        >>> from skimage.data import coins
        >>> a = coins()[:150, :200]
        >>> match = qfr.match_images(a, np.rot90(a), limit=40, seed=0)
        >>> match.details["same_object"], match.value.shape[1], match.status
        (True, 4, 'passed')
    """
    keywords: dict[str, Any] = {"depth": depth, "mixer": mixer, "cvar": cvar, "effort": effort}
    keywords.update(steps=steps, qubits=qubits, rounds=rounds, reads=reads, sweeps=sweeps)
    keywords.update(time_limit=time_limit, sampler_options=sampler_options)
    run = {"backend": backend, "shots": shots, "seed": seed, "check": check, "progress": progress}
    back = BackEnd(solver, keywords, penalty, weighted, run | {"name": "match_images"})
    views = descriptor, points, tilts, levels, guided
    front = FrontEnd(*views, t_feat, t_geom, limit, ranking, consistency, false_alarms)
    first = Subject(a, "the first picture", descriptor)
    second = Subject(b, "the second picture", descriptor)
    front.require_used(first, second)
    ladder = [(level, level) for level in front.ladder()]
    return back.match(front.run(first, second, ladder, progress), false_alarms)


class BackEnd:
    """The solver with its settings. Bad ones are refused before any picture is searched."""

    def __init__(
        self,
        solver: Any,
        keywords: Mapping[str, Any],
        penalty: float | str | None,
        weighted: bool,
        run: Mapping[str, Any],
    ) -> None:
        self.solver = as_solver(solver, keywords, penalised=penalty is not None)
        self.penalty, self.run = penalty, run
        self.weighted = as_choice(weighted, "weighted", (False, True))
        nothing = Problem.from_graph(np.zeros((0, 0)), None, penalty)
        solve_problem(nothing, self.solver, **{**run, "check": False})

    def match(self, found: Round, false_alarms: float) -> ImageMatch:
        """Solve a round's conflict graph, and judge the solver's own set against chance."""
        graph, pairs = found.graph, found.graph.candidates
        whole = graph.problem(self.penalty, self.weighted)
        kept = self._worth_qubits(whole, found)
        result = solve_problem(whole.restrict(kept), self.solver, **self.run)
        chosen, rows, facts = kept[result.value > 0], pairs.coordinates, dict(result.details)
        facts["reduced_variables"] += whole.size - len(kept)
        if "controls" in facts:
            facts["controls"] = facts["controls"] | {"greedy": whole.energy(whole.greedy())}
        chance = found.odds if np.array_equal(chosen, found.sets[0]) else odds(graph, chosen)
        details = {
            "matches": len(chosen),
            "score": len(chosen) / max(len(rows), 1),
            "same_object": chance.beat(false_alarms),
            "log10_false_alarms": chance.log_false_alarms,
            "separate_matches": chance.separate,
            "rival_matches": chance.rival,
            "candidates": len(rows),
            "conflicts": int(graph.adjacency.sum()) // 2,
            "level": found.level,
            "guided": found.guided,
            "circuit_share": _circuit_share(result),
            **facts,
            "summary": summary(facts, "weight" if self.weighted else "size", -1),
        }
        steps = _classical_steps(found, pruned=len(kept) < whole.size)
        fields: dict[str, Any] = vars(result.after(*steps)) | {
            "value": rows[chosen],
            "reference": None if result.reference is None else rows[kept[result.reference > 0]],
            "details": details,
        }
        pictures = pairs.first.picture, pairs.second.picture
        return ImageMatch(**fields, pictures=pictures, graph=graph, chosen=chosen)

    def _worth_qubits(self, problem: Problem, found: Round) -> np.ndarray:
        """The vertices to solve for. Circuits are spared most that no largest set can hold."""
        if not self.solver.uses_circuits or problem.size <= _LEAST_KEPT:
            return np.arange(problem.size)
        kept = contenders(found.graph.adjacency, -problem.matrix.diagonal(), found.sets[0])
        kept[np.flatnonzero(~kept)[: max(_LEAST_KEPT - kept.sum(), 0)]] = True
        return np.flatnonzero(kept)


def _circuit_share(result: Result) -> float:
    """The share of the set that came from the circuits' samples, and not reductions or repair."""
    energy = result.details["energy"]
    if not (result.resources.runs and -np.inf < energy < 0):
        return 0.0
    return float(abs(np.clip(result.details["sampled_energy"] / energy, 0, 1)))


def _classical_steps(found: Round, pruned: bool) -> list[str]:
    steps = ["choose candidates, and build their conflict graph"]
    if found.graph.candidates.first.points.patches is not None:
        steps.insert(0, "find and describe interest points, until a greedy search sees a match")
    if found.guided:
        steps.append("add candidates around the consistent sets that a greedy search found")
    if pruned:
        steps.append("drop candidates that can be in no set as large as the greedy search's")
    return steps
