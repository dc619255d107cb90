"""The learned graph matcher."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from qfr._util.progress import Progress, silent
from qfr._util.validation import as_array, as_choice, as_count, as_number, as_seed
from qfr.checks import Checks
from qfr.errors import InputError, about
from qfr.execution.calls import resumable
from qfr.io.files import PathLike
from qfr.matching.graphs.channels import CHANNELS, INVARIANT_CHANNELS, Bank
from qfr.matching.graphs.learning import Example, Round, learn
from qfr.matching.graphs.model_file import SavedModel, load_model, save_model
from qfr.matching.graphs.objective import (
    Graph,
    as_graph,
    as_matching,
    chance_costs,
    graph_in_frame,
    matching_of,
    matching_problem,
    misfit,
    term_names,
)
from qfr.optimize.assignment import Assignment, solve_assignment
from qfr.optimize.assignment.solvers import permutation_by
from qfr.result import Result

BANKS = {"all": CHANNELS, "invariant": INVARIANT_CHANNELS}
Pair = Sequence[Any]
_CALIBRATION_PAIRS = 40


class KBGMw(BaseEstimator):
    """Minimises sum_l w_l |A_l - X B_l X^T|_F^2 / scale_l, with w learned on the simplex.

    A pair is two (n, 2) keypoint arrays, two (channels, n, n) stacks, or two Graphs.

    channels: "all", "invariant" (to rotation), or a mapping from names to channel functions.
    solver: any solver of `solve_qap`, with `solver_options`. Training always uses tabu search.
    weights: fixed weights, or "equal", in place of learning.
    C, rounds, tol: the SVM's trust in the data, its most rounds, and its relative gap to stop at.
    outlier_cost: see `matching_problem`. By default it is learned if the training matchings leave
        nodes of both graphs unmatched.

    After `fit`: `weights_`, `channel_names_`, `scales_` (each term's cost under random matchings),
    `outlier_cost_` and `history_`. `checks_` holds the Results of the latest `predict`.
    """

    outlier_cost_: float | None

    def __init__(
        self,
        channels: str | Bank = "all",
        *,
        solver: Any = "tabu",
        solver_options: dict[str, Any] | None = None,
        weights: ArrayLike | str | None = None,
        C: float = 10.0,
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
        self.C = C
        self.rounds = rounds
        self.tol = tol
        self.outlier_cost = outlier_cost
        self.backend = backend
        self.shots = shots
        self.seed = seed
        self.check = check

    def fit(
        self, pairs: Iterable[Pair], matchings: Iterable[ArrayLike], progress: Progress = silent
    ) -> "KBGMw":
        """Learn from pairs, where matching[i] is the second graph's node for node i, or -1."""
        plan = (
            as_number(self.C, "C", above=True),
            as_count(self.rounds, "rounds"),
            as_number(self.tol, "tol"),
        )
        examples, names = self._examples(list(pairs), list(matchings))
        scales = np.mean([chance_costs(first, second) for first, second, _ in examples], axis=0)
        # A channel that never varies has nothing to be scaled by, and nothing to say.
        scales = np.where(scales > 1e-20 * scales.max(), scales, 1)
        rng = np.random.default_rng(as_seed(self.seed))
        history: list[Round] = []
        if self.weights is None:
            # Costs compare only among matchings of one size, so the first graph's outliers go.
            inliers = [
                Example(a.subgraph(np.flatnonzero(m >= 0)), b, m[m >= 0])
                if m.min() < 0
                else Example(a, b, m)
                for a, b, m in examples
            ]
            weights, history = learn(inliers, scales, *plan, rng, progress)
        else:
            weights = _as_weights(self.weights, len(names))
        self._adopt(names, weights, scales, self.outlier_cost, history)
        both_sides = [
            e for e in examples if np.sum(e.matching >= 0) < min(e.first.size, e.second.size)
        ]
        if self.outlier_cost is None and both_sides:
            self.outlier_cost_ = self._calibrate(
                examples[:_CALIBRATION_PAIRS] + both_sides[:1], rng
            )
        return self

    @resumable
    def match(self, first: Any, second: Any) -> Result:
        """One pair's matching, with the solver's accounts and the check."""
        graphs, steps = self._graphs((first, second))
        execution = {name: getattr(self, name) for name in ("backend", "shots", "seed", "check")}
        options = execution | (self.solver_options or {})
        result = solve_assignment(self._problem(*graphs), self.solver, **options)
        reference = None if result.reference is None else matching_of(result.reference, *graphs)
        value = matching_of(result.value, *graphs)
        return replace(result.after(*steps), name="match_graphs", value=value, reference=reference)

    @resumable
    def predict(self, pairs: Iterable[Pair]) -> list[np.ndarray]:
        """The matching of each pair."""
        check_is_fitted(self)
        self.checks_ = Checks(self.match(*_two(pair)) for pair in pairs)
        return [result.value for result in self.checks_]

    def score(self, pairs: Iterable[Pair], matchings: Iterable[ArrayLike]) -> float:
        """The share of the nodes with a partner that are given it."""
        found, truth = (
            np.concatenate(self.predict(pairs)),
            np.concatenate([*map(np.ravel, matchings)]),
        )
        if found.shape != truth.shape:
            raise InputError("there must be one matching for each pair, with an entry per node")
        return float(np.mean((found == truth)[truth >= 0]))

    def problem(self, first: Any, second: Any) -> Assignment:
        """The pair's assignment problem under the learned weights, for `assignment_qubo`."""
        return self._problem(*self._graphs((first, second))[0])

    def save(self, path: PathLike) -> None:
        """Write the model as JSON. Channel functions of your own are saved by name only."""
        check_is_fitted(self)
        channels = self.channels if isinstance(self.channels, str) else list(self.channels)
        settings = {"C": self.C, "rounds": self.rounds, "tol": self.tol}
        learned = self.channel_names_, self.weights_, self.scales_, self.outlier_cost_
        save_model(path, SavedModel(channels, settings, *learned, self.history_))

    @classmethod
    def load(cls, path: PathLike, channels: Bank = CHANNELS) -> "KBGMw":
        """A saved model. Pass `channels` again if it was trained with functions of your own."""
        saved = load_model(path)
        model = cls().set_params(channels=saved.channels, **saved.settings)
        if not isinstance(saved.channels, str):
            if missing := [name for name in saved.channels if name not in channels]:
                raise InputError(f"{path}: uses the channel {missing[0]!r}; pass it in channels")
            model.channels = {name: channels[name] for name in saved.channels}
        model._adopt(saved.names, saved.weights, saved.scales, saved.outlier_cost, saved.history)
        return model

    def _adopt(
        self,
        names: tuple[str, ...],
        weights: np.ndarray,
        scales: np.ndarray,
        outlier_cost: float | None,
        history: list[Round],
    ) -> None:
        self.outlier_cost_ = outlier_cost and as_number(outlier_cost, "outlier_cost")
        self.channel_names_, self.weights_, self.scales_ = names, weights, scales
        self.history_ = history
        self.checks_ = Checks()

    def _bank(self) -> Bank:
        given = self.channels
        return BANKS[as_choice(given, "channels", BANKS)] if isinstance(given, str) else given

    def _graphs(self, pair: Pair) -> tuple[tuple[Graph, Graph], list[str]]:
        """The pair's graphs, and any classical solving that went into them."""
        check_is_fitted(self)
        first, second = (as_graph(side, self._bank()) for side in pair)
        _require_same(term_names(first, second), self.channel_names_, "the model")
        whole = first.size == second.size and self.outlier_cost_ is None
        if whole or first.points is None or second.points is None:
            return (first, second), []
        # Outliers shift a graph's centre and scale, so take both from a first matching's nodes.
        matching = self._tabu_matching(first, second, self.outlier_cost_, 0)
        nodes = np.flatnonzero(matching >= 0)
        if len(nodes) < 3:
            return (first, second), []
        return (
            graph_in_frame(first.points, self._bank(), nodes),
            graph_in_frame(second.points, self._bank(), matching[nodes]),
        ), ["centre and scale the keypoints on a first, classical matching"]

    def _problem(self, first: Graph, second: Graph) -> Assignment:
        return matching_problem(first, second, self.weights_ / self.scales_, self.outlier_cost_)

    def _tabu_matching(
        self, first: Graph, second: Graph, outlier_cost: float | None, seed: int
    ) -> np.ndarray:
        problem = matching_problem(first, second, self.weights_ / self.scales_, outlier_cost)
        return matching_of(permutation_by(problem, "tabu", seed), first, second)

    def _examples(
        self, pairs: list[Pair], matchings: list
    ) -> tuple[list[Example], tuple[str, ...]]:
        if not pairs or len(pairs) != len(matchings):
            raise InputError(f"there are {len(pairs)} pairs and {len(matchings)} matchings")
        examples: list[Example] = []
        for index, (pair, matching) in enumerate(zip(pairs, matchings, strict=True)):
            with about(f"pair {index}"):
                first, second = (as_graph(side, self._bank()) for side in _two(pair))
                examples.append(Example(first, second, as_matching(matching, first, second)))
                names = term_names(first, second)
                _require_same(names, term_names(*examples[0][:2]), "pair 0")
                if examples[-1].matching.max() < 0:
                    raise InputError("its matching pairs no nodes")
        return examples, names

    def _calibrate(self, examples: list[Example], rng: np.random.Generator) -> float:
        """The multiple of the true matchings' own misfit that gets the most nodes right."""
        weights = self.weights_ / self.scales_
        typical = np.mean([misfit(*example, weights) for example in examples])
        seed = int(rng.integers(2**31))

        def right(cost: float) -> int:
            return sum(np.sum(self._tabu_matching(a, b, cost, seed) == m) for a, b, m in examples)

        return float(max(max(float(typical), 1e-3) * 1.4 ** np.arange(7), key=right))


def _two(pair: Pair) -> Pair:
    if not hasattr(pair, "__len__") or len(pair) != 2:
        raise InputError("a pair must be two graphs")
    return pair


def _require_same(names: tuple[str, ...], expected: tuple[str, ...], owner: str) -> None:
    if names != expected:
        raise InputError(
            f"these graphs' {len(names)} channels ({names[0]}, ...) are not the {len(expected)} "
            f"of {owner} ({expected[0]}, ...)"
        )


def _as_weights(given: ArrayLike | str, count: int) -> np.ndarray:
    if isinstance(given, str):
        as_choice(given, "weights", ("equal",))
        given = np.ones(count)
    weights = as_array(given, "weights", real=True)
    if weights.shape != (count,) or weights.min() < 0 or not weights.any():
        raise InputError(f"weights must be {count} numbers, none negative and not all zero")
    return weights / weights.sum()
