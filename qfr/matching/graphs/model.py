"""The learned graph matcher."""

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
from qfr.execution.calls import resumable
from qfr.io.files import PathLike
from qfr.matching.graphs.builder import ProblemBuilder, on_all_nodes
from qfr.matching.graphs.channels import CHANNELS, INVARIANT_CHANNELS, Bank
from qfr.matching.graphs.cues import Cues
from qfr.matching.graphs.examples import as_examples
from qfr.matching.graphs.inputs import Graph, as_pair, graph_in_frame, node_names, require_pair
from qfr.matching.graphs.model_file import SavedModel, load_model, save_model
from qfr.matching.graphs.objective import (
    as_scales,
    chance_costs,
    matching_of,
    require_terms,
    term_names,
)
from qfr.matching.graphs.svm import Svm, SvmRound
from qfr.matching.graphs.training import learn_cues, learn_outlier_cost, without_outliers
from qfr.optimize.assignment import Assignment, solve_assignment
from qfr.optimize.assignment.solvers import SOLVER_KEYWORDS
from qfr.result import Result

BANKS = {"all": CHANNELS, "invariant": INVARIANT_CHANNELS}
_EXECUTION = ("backend", "shots", "seed", "check")
_DEFAULT_ROUNDS, _DEFAULT_TOL = 25, 0.02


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
        rounds: The most rounds of cutting planes for one value of C.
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
        history_: The SVM's rounds at that C.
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
        channels: str | Bank = "all",
        *,
        solver: Any = "tabu",
        solver_options: dict[str, Any] | None = None,
        weights: ArrayLike | str | None = None,
        cues: bool = True,
        C: float | None = None,
        rounds: int = _DEFAULT_ROUNDS,
        tol: float = _DEFAULT_TOL,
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
        rounds, tol = as_count(self.rounds, "rounds"), as_number(self.tol, "tol")
        learns, cues = self._learns(), Cues({})
        as_choice(self.cues, "cues", (True, False))
        bank, outlier_cost = self._bank(), self._outlier_cost()
        examples = as_examples(list(pairs), list(matchings), bank)
        names, history = term_names(*examples[0].graphs), list[SvmRound]()
        scales = as_scales(np.mean([chance_costs(*one.graphs) for one in examples], axis=0))
        if learns:
            inliers = [without_outliers(example, bank) for example in examples]
            svm = Svm(inliers, scales, np.random.default_rng(as_seed(self.seed)), progress)
            if C is None:
                C = svm.train_validated(rounds, tol)
            else:
                svm.train(C, rounds, tol)
            weights, history = svm.weights, svm.history
        else:
            weights = _as_weights(self.weights, len(names))
        builder = ProblemBuilder(bank, weights / scales)
        if outlier_cost is None:
            outlier_cost = learn_outlier_cost(examples, builder)
        if learns and self.cues and outlier_cost is None:
            upright = bank is not INVARIANT_CHANNELS
            cues = learn_cues(inliers, builder, upright)
        return self._adopt(names, weights, scales, outlier_cost, history, C, cues)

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
        require_known(options, (*SOLVER_KEYWORDS, *_EXECUTION, "progress"), "solver_options")
        options = {name: getattr(self, name) for name in _EXECUTION} | options
        builder, graphs = self._prepared(first, second)
        problem, pair = builder.build(*graphs)
        result = solve_assignment(problem, self.solver, **options).after(*pair.steps)
        value, reference = (
            None
            if order is None
            else pair.to_given(matching_of(order, pair.first, pair.second), graphs[0].size)
            for order in (result.value, result.reference)
        )
        details = dict(result.details)
        if pair.steps:
            details["summary"] = (
                f"Classical work came first: {'; '.join(pair.steps)}.\n{details['summary']}"
            )
        if value is not None and (ours := node_names(first)) and (theirs := node_names(second)):
            details["partners"] = {n: theirs[k] for n, k in zip(ours, value, strict=True) if k >= 0}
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
        found, truth = self.predict(pairs), [*map(np.ravel, matchings)]
        if not found or [*map(len, found)] != [*map(len, truth)]:
            raise InputError("there must be one matching for each pair, with an entry per node")
        right = np.concatenate(found) == np.concatenate(truth)
        return float(np.mean(right[np.concatenate(truth) >= 0]))

    @explicit
    def problem(self, first: Any, second: Any) -> Assignment:
        """Pose a pair without solving it, for `assignment_qubo` or a solver of your own.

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
        builder, graphs = self._prepared(first, second)
        return on_all_nodes(*builder.build(*graphs), max(graph.size for graph in graphs))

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
        channels = self.channels if isinstance(self.channels, str) else list(self.channels)
        settings = {"C": self.C, "rounds": self.rounds, "tol": self.tol, "cues": self.cues}
        learned = self.channel_names_, self.weights_, self.scales_, self.outlier_cost_
        save_model(
            path, SavedModel(channels, settings, *learned, self.history_, self.C_, self.cues_)
        )

    @classmethod
    def load(cls, path: PathLike, channels: Bank = CHANNELS) -> KBGMw:
        """Read a model that `save` wrote, in this or an earlier version. See `save` for an example.

        Args:
            path: The file.
            channels: The channel functions again, if it was trained with some of your own.

        Returns:
            The fitted model.
        """
        saved = load_model(path)
        model = cls().set_params(channels=saved.channels, **saved.settings)
        if not isinstance(saved.channels, str):
            if missing := [name for name in saved.channels if name not in channels]:
                raise InputError(f"{path}: uses the channel {missing[0]!r}; pass it in channels")
            model.channels = {name: channels[name] for name in saved.channels}
        learned = saved.names, saved.weights, saved.scales, saved.outlier_cost
        return model._adopt(*learned, saved.history, saved.C, saved.cues)

    def _adopt(
        self,
        names: tuple[str, ...],
        weights: np.ndarray,
        scales: np.ndarray,
        outlier_cost: float | None,
        history: list[SvmRound],
        C: float | None,
        cues: Cues,
    ) -> KBGMw:
        if outlier_cost:
            outlier_cost = as_number(outlier_cost, "outlier_cost")
        self.outlier_cost_ = outlier_cost
        self.channel_names_, self.weights_, self.scales_ = names, weights, scales
        self.history_, self.C_, self.cues_, self.checks_ = history, C, cues, Checks()
        return self

    def _learns(self) -> bool:
        """Whether there are weights to learn. If not, the SVM's settings are refused."""
        usual = (self.C, self.rounds, self.tol) == (None, _DEFAULT_ROUNDS, _DEFAULT_TOL)
        if self.weights is not None and not usual:
            raise InputError(
                "C, rounds and tol are for learning weights; leave them or weights out"
            )
        return self.weights is None

    def _outlier_cost(self) -> float | None:
        return None if self.outlier_cost is None else as_number(self.outlier_cost, "outlier_cost")

    def _bank(self) -> Bank:
        given = self.channels
        if isinstance(given, Mapping) and given and all(map(callable, given.values())):
            return given
        if not isinstance(given, str) or given not in BANKS:
            raise InputError(
                'channels must be "all", "invariant" or a mapping of names to functions'
            )
        return BANKS[given]

    def _prepared(self, *pair: Any) -> tuple[ProblemBuilder, list[Graph]]:
        """The pair's graphs, and a builder from the fit, or else from the given weights."""
        if self.weights is None:
            advice = 'Call fit first, or use KBGMw(weights="equal"), which needs no training.'
            check_is_fitted(self, "weights_", msg=advice)
        bank = self._bank()
        graphs = [g if isinstance(g, Graph) else graph_in_frame(g, bank) for g in as_pair(pair)]
        names = term_names(*graphs)
        if hasattr(self, "weights_"):
            require_terms(names, self.channel_names_, "the model")
            cues = self.cues_ if self.cues else Cues({})
            return ProblemBuilder(
                bank, self.weights_ / self.scales_, self.outlier_cost_, cues
            ), graphs
        self._learns()
        weights = _as_weights(self.weights, len(names)) / as_scales(chance_costs(*graphs))
        return ProblemBuilder(bank, weights, self._outlier_cost()), graphs


def _as_weights(given: Any, count: int) -> np.ndarray:
    if isinstance(given, str):
        as_choice(given, "weights", ("equal",))
        given = np.ones(count)
    weights = as_array(given, "weights", real=True)
    if weights.shape != (count,) or weights.min() < 0 or not weights.any():
        raise InputError(f"weights must be {count} numbers, none negative and not all zero")
    return weights / weights.sum()
