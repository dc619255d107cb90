"""The learned graph matcher. `model_file.py` stores it.

`fit` learns the channels' weights in `svm.py`, and the rest in `training.py`. `match` has
`builder.py` write a pair as an assignment problem, which `qfr.optimize.assignment` solves.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from qfr._util.keywords import explicit, require_known
from qfr._util.progress import Progress, silent
from qfr._util.validation import as_array, as_choice, as_count, as_number, as_seed
from qfr.checks import Checks
from qfr.errors import InputError
from qfr.execution.submissions import resumable
from qfr.io.files import PathLike
from qfr.matching.graphs.builder import PreparedPair, ProblemBuilder, on_all_nodes
from qfr.matching.graphs.channels import CHANNELS, INVARIANT_CHANNELS, Families
from qfr.matching.graphs.cues import Cues
from qfr.matching.graphs.examples import as_examples
from qfr.matching.graphs.inputs import Graph, as_pair, centred_graph, node_names, require_pair
from qfr.matching.graphs.model_file import read_model, write_model
from qfr.matching.graphs.objective import (
    as_outlier_cost,
    as_scales,
    chance_costs,
    require_terms,
    term_names,
)
from qfr.matching.graphs.svm import Svm, SvmIteration
from qfr.matching.graphs.training import learn_cues, learn_outlier_cost, without_outliers
from qfr.optimize.assignment import Assignment, solve_assignment
from qfr.optimize.assignment.solvers import SOLVER_KEYWORDS
from qfr.result import Result

_NAMED_FAMILIES = {"all": CHANNELS, "invariant": INVARIANT_CHANNELS}
# The settings of the model that go to the solver, unless `solver_options` has its own.
_EXECUTION_SETTINGS = ("backend", "shots", "seed", "check")


class KBGMw(BaseEstimator):
    """Finds which node of one graph corresponds to which of another, and can learn how.

    It minimises sum_l w_l |A_l - X B_l X^T|_F^2 / scale_l over matchings X, where A_l and B_l are
    the graphs' channels: adjacency matrices that each describe them in one way.

    A graph is (n, 2) or (n, 3) keypoints, a dense or sparse adjacency matrix, a networkx graph, a
    (channels, n, n) stack or a `Graph`. A matching lists the second graph's node for each node of
    the first, or -1.

    Args:
        channels: How keypoints become channels: "all", "invariant" (to rotation), or a mapping from
            names to functions of the points.
        solver: Any solver of `solve_qap`, by name or as an object. Training uses tabu search.
        solver_options: That solver's keywords of `solve_qap`, such as `{"candidates": 2}`.
        weights: "equal", or one for each channel, in place of learning. Then `fit` is optional.
        cues: Whether `fit` may also learn the cues for flat keypoints: a turn in depth, and a shape
            that all the training graphs share.
        C: How far the SVM trusts the data. By default it is chosen on held-out training graphs.
        rounds: The most iterations of cutting planes for one value of C.
        tol: The SVM's relative gap to stop at.
        outlier_cost: See `matching_problem`. By default it is learned if the training matchings
            leave nodes of both graphs unmatched.
        backend: Where a solver's circuits run; ideal Aer by default.
        shots: Samples from each circuit.
        seed: Makes training and matching repeatable.
        check: Whether to compare each matching's cost with an independent classical reference.

    Attributes:
        weights_: The channels' weights, which add up to 1.
        channel_names_: What each weight is for.
        scales_: Each channel's cost under random matchings.
        cues_: The cues' `weights`, and the learned `shape` if there is one.
        C_: The C that was used.
        outlier_cost_: The outlier cost in use, or None.
        history_: The SVM's iterations at that C.
        checks_: The Results of the latest `predict`.

    Examples:
        >>> import numpy as np
        >>> points = np.random.default_rng(0).random((12, 2))
        >>> KBGMw(weights="equal").match(3 * points[[7, 2, 9, 4, 0]], points).value
        array([7, 2, 9, 4, 0])
    """

    @explicit
    def __init__(
        self,
        channels: str | Families = "all",
        *,
        solver: Any = "tabu",
        solver_options: dict[str, Any] | None = None,
        weights: ArrayLike | str | None = None,
        cues: bool = True,
        C: float | None = None,
        rounds: int = 25,
        tol: float = 0.02,
        outlier_cost: float | None = None,
        backend: Any = None,
        shots: int | None = None,
        seed: int | None = None,
        check: bool = True,
    ) -> None:
        self.channels = channels
        self.solver = solver
        self.solver_options = solver_options
        self.weights = weights
        self.cues = cues
        self.C = C
        self.rounds = rounds
        self.tol = tol
        self.outlier_cost = outlier_cost
        self.backend = backend
        self.shots = shots
        self.seed = seed
        self.check = check

    @explicit
    def fit(
        self,
        pairs: Iterable[Sequence[Any]],
        matchings: Iterable[ArrayLike],
        progress: Progress = silent,
    ) -> KBGMw:
        """Learn from pairs whose matchings are known. No circuit runs.

        Args:
            pairs: Pairs of graphs.
            matchings: For each pair, the second graph's node for each node of the first, or -1.
            progress: Called with a stage's name, the steps done and their total.

        Returns:
            This model.

        Examples:
            >>> import numpy as np
            >>> from qfr.matching.graphs import shuffled_pairs
            >>> rng = np.random.default_rng(0)
            >>> shapes = list(rng.random((6, 2)) + rng.normal(0, 0.01, (5, 6, 2)))
            >>> model = KBGMw(seed=0).fit(*shuffled_pairs(shapes[:3], seed=0))
            >>> model.score(*shuffled_pairs(shapes[3:], seed=1))
            1.0
        """
        C = None if self.C is None else as_number(self.C, "C", above=True)
        max_iterations, tol = as_count(self.rounds, "rounds"), as_number(self.tol, "tol")
        self._refuse_unused_svm_settings()
        as_choice(self.cues, "cues", (True, False))
        families, outlier_cost = self._families(), as_outlier_cost(self.outlier_cost)
        examples = as_examples(list(pairs), list(matchings), families)
        names = term_names(*examples[0].graphs)
        scales = as_scales(np.mean([chance_costs(*one.graphs) for one in examples], axis=0))
        history, cues = list[SvmIteration](), Cues()
        if self.weights is None:
            inliers = [without_outliers(example, families) for example in examples]
            svm = Svm(inliers, scales, np.random.default_rng(as_seed(self.seed)), progress)
            if C is None:
                C = svm.train_validated(max_iterations, tol)
            else:
                svm.train(C, max_iterations, tol)
            weights, history = svm.weights, svm.history
        else:
            weights = _as_weights(self.weights, len(names))
        builder = ProblemBuilder(families, weights / scales)
        if outlier_cost is None:
            outlier_cost = learn_outlier_cost(examples, builder)
        if self.weights is None and self.cues and outlier_cost is None:
            cues = learn_cues(inliers, builder, upright=families is not INVARIANT_CHANNELS)
        self.channel_names_, self.weights_, self.scales_ = names, weights, scales
        self.outlier_cost_, self.cues_ = outlier_cost, cues
        self.history_, self.C_, self.checks_ = history, C, Checks()
        return self

    @resumable
    def match(self, first: Any, second: Any) -> Result:
        """Match one pair of graphs.

        Args:
            first: A graph.
            second: Another, of the same kind.

        Returns:
            A Result like that of `solve_qap`, whose value is the matching. Its check is of the
            cost, and cannot know the true partners. For networkx graphs, `details["partners"]` maps
            the nodes by name.

        Examples:
            >>> import networkx as nx
            >>> trip = nx.DiGraph([("home", "shop"), ("shop", "park")])
            >>> KBGMw(weights="equal").match(trip, nx.DiGraph([(2, 3), (1, 2)])).details["partners"]
            {'home': 1, 'shop': 2, 'park': 3}
        """
        options = dict(self.solver_options or {})
        require_known(
            options, (*SOLVER_KEYWORDS, *_EXECUTION_SETTINGS, "progress"), "solver_options"
        )
        options = {name: getattr(self, name) for name in _EXECUTION_SETTINGS} | options
        problem, pair, sizes = self._prepare(first, second)
        result = solve_assignment(problem, self.solver, **options)
        value, reference = result.value, result.reference
        if value is not None:
            value = pair.given_matching(value, sizes[0])
        if reference is not None:
            reference = pair.given_matching(reference, sizes[0])
        details = dict(result.details)
        if pair.step:
            result = result.after(pair.step)
            details["summary"] = f"Classical work came first: {pair.step}.\n{details['summary']}"
        first_names, second_names = node_names(first), node_names(second)
        if value is not None and first_names and second_names:
            details["partners"] = {
                name: second_names[partner]
                for name, partner in zip(first_names, value, strict=True)
                if partner >= 0
            }
        return replace(
            result, name="match_graphs", value=value, reference=reference, details=details
        )

    @resumable
    def predict(self, pairs: Iterable[Sequence[Any]]) -> list[np.ndarray]:
        """Match several pairs, and keep their Results in `checks_`.

        Args:
            pairs: Pairs of graphs.

        Returns:
            The matching of each pair.

        Examples:
            >>> corner = [[0, 0], [4, 0], [0, 3]]
            >>> KBGMw(weights="equal").predict([(corner, corner[::-1])])
            [array([2, 1, 0])]
        """
        self.checks_ = Checks(self.match(*require_pair(pair)) for pair in pairs)
        return [result.value for result in self.checks_]

    @explicit
    def score(self, pairs: Iterable[Sequence[Any]], matchings: Iterable[ArrayLike]) -> float:
        """Measure accuracy on pairs whose matchings are known.

        Args:
            pairs: Pairs of graphs.
            matchings: Their true matchings.

        Returns:
            The share of the nodes with a partner that are given it.

        Examples:
            >>> corner = [[0, 0], [4, 0], [0, 3]]
            >>> KBGMw(weights="equal").score([(corner, corner[::-1])], [[2, 1, 0]])
            1.0
        """
        found, truth = self.predict(pairs), [np.ravel(matching) for matching in matchings]
        if not found or list(map(len, found)) != list(map(len, truth)):
            raise InputError("there must be one matching for each pair, with an entry per node")
        predicted, true = np.concatenate(found), np.concatenate(truth)
        if not np.any(true >= 0):
            raise InputError("the matchings pair no nodes, so there is nothing to score")
        return float(np.mean((predicted == true)[true >= 0]))

    @explicit
    def problem(self, first: Any, second: Any) -> Assignment:
        """Write a pair's problem without solving it, for `assignment_qubo` or a solver of your own.

        Args:
            first: A graph.
            second: Another, of the same kind.

        Returns:
            The Assignment. Nodes and places past the graphs' sizes are dummies.

        Examples:
            >>> corner = [[0, 0], [4, 0], [0, 3]]
            >>> KBGMw(weights="equal").problem(corner, corner).size
            3
        """
        problem, pair, sizes = self._prepare(first, second)
        return on_all_nodes(problem, pair, max(sizes))

    @explicit
    def save(self, path: PathLike) -> None:
        """Write the fitted model as JSON. Channel functions of your own are saved by name only.

        Args:
            path: The file to write.

        Examples:
            >>> corner = [[0, 0], [4, 0], [0, 3]]
            >>> KBGMw(seed=0).fit([(corner, corner)], [[0, 1, 2]]).save("model.json")
            >>> KBGMw.load("model.json").match(corner, corner[::-1]).value
            array([2, 1, 0])
        """
        check_is_fitted(self, "weights_")
        write_model(self, path)

    @classmethod
    def load(cls, path: PathLike, channels: Families = CHANNELS) -> KBGMw:
        """Read a model that `save` wrote, in this or an earlier version. See `save` for an example.

        Args:
            path: The file.
            channels: The channel functions again, if it was trained with some of your own.

        Returns:
            The fitted model.
        """
        return read_model(cls, path, channels)

    def _refuse_unused_svm_settings(self) -> None:
        """Refuse settings of the SVM if the weights are given."""
        if self.weights is None:
            return
        default = KBGMw()
        if (self.C, self.rounds, self.tol) != (default.C, default.rounds, default.tol):
            raise InputError(
                "C, rounds and tol are for learning weights; leave them or weights out"
            )

    def _families(self) -> Families:
        """The channel families that the setting `channels` stands for."""
        given = self.channels
        if isinstance(given, Mapping) and given and all(map(callable, given.values())):
            return given
        if not isinstance(given, str) or given not in _NAMED_FAMILIES:
            raise InputError(
                'channels must be "all", "invariant" or a mapping of names to functions'
            )
        return _NAMED_FAMILIES[given]

    def _prepare(self, first: Any, second: Any) -> tuple[Assignment, PreparedPair, list[int]]:
        """A pair's problem, the graphs that it is about, and the sizes of the given graphs."""
        if self.weights is None:
            advice = 'Call fit first, or use KBGMw(weights="equal"), which needs no training.'
            check_is_fitted(self, "weights_", msg=advice)
        families = self._families()
        sides = as_pair((first, second))
        graphs = [s if isinstance(s, Graph) else centred_graph(s, families) for s in sides]
        names = term_names(*graphs)
        if hasattr(self, "weights_"):
            require_terms(names, self.channel_names_, "the model")
            cues = self.cues_ if self.cues else Cues()
            builder = ProblemBuilder(
                families, self.weights_ / self.scales_, self.outlier_cost_, cues
            )
        else:
            self._refuse_unused_svm_settings()
            weights = _as_weights(self.weights, len(names)) / as_scales(chance_costs(*graphs))
            builder = ProblemBuilder(families, weights, as_outlier_cost(self.outlier_cost))
        pair = builder.prepare(*graphs)
        return builder.problem(pair.first, pair.second, pair.costs), pair, [g.size for g in graphs]


def _as_weights(given: Any, count: int) -> np.ndarray:
    if isinstance(given, str):
        as_choice(given, "weights", ("equal",))
        given = np.ones(count)
    weights = as_array(given, "weights", real=True)
    if weights.shape != (count,) or weights.min() < 0 or not weights.any():
        raise InputError(f"weights must be {count} numbers, none negative and not all zero")
    return weights / weights.sum()
