"""`match_images`: from two photographs to their matches, by way of `levels` and `solving`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qfr._util.progress import Progress, silent
from qfr.execution.submissions import resumable
from qfr.matching.images.conflicts import T_GEOM
from qfr.matching.images.labelled import Picture
from qfr.matching.images.levels import CandidateFinder
from qfr.matching.images.pairing import LIMIT
from qfr.matching.images.significance import FALSE_ALARMS
from qfr.matching.images.solving import GraphSolver, ImageMatch
from qfr.optimize.solvers.choice import given_keywords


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
    """The matches between two pictures, on every surface that they share.

    Candidates are sought at up to four levels, from a small copy of each picture to steeply tilted
    views, until the match is settled. The solver then finds the largest independent set of their
    conflict graph. `solver`, `penalty` and the keywords from `depth` on are those of
    `independent_set`.

    Args:
        a: A path, a grey or colour array, a `LabelledGraph`, or the tuple of keypoints and
            descriptors that OpenCV's `detectAndCompute` returns.
        b: The other picture, in any of these forms.
        descriptor: "sift" (the default) or "gabor".
        points: The most blobs in each full picture: 2,000. Giving it skips the first level, and
            the dense search of a scene with depth.
        tilts: Search only the picture and this many views squeezed 2.2 times, with no levels.
        levels: The last level to try, from 1 to 4.
        guided: Whether the first consistent sets guide a search for more candidates. By default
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
    # The solver's own keywords, from `depth` to `sampler_options`, that the caller gave.
    keywords = given_keywords(locals())
    execution = {"backend": backend, "shots": shots, "seed": seed, "check": check}
    execution |= {"progress": progress, "name": "match_images"}
    graph_solver = GraphSolver(solver, keywords, penalty, weighted, execution)
    view_settings = descriptor, points, tilts, levels, guided
    graph_settings = t_feat, t_geom, limit, ranking, consistency
    finder = CandidateFinder(*view_settings, *graph_settings, false_alarms)
    levels_to_try = finder.levels_to_try()
    first = Picture(a, "the first picture", descriptor)
    second = Picture(b, "the second picture", descriptor)
    finder.refuse_unused_keywords(first, second)
    return graph_solver.match(finder.run(first, second, levels_to_try, progress), false_alarms)
