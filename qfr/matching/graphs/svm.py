"""Learning the channels' weights: a structured SVM, trained by cutting planes.

A *cut* is the constraint that one wrong matching of one example puts on the weights. The cuts found
so far are the *working set*. `KBGMw.fit` gives this module examples that have no outliers.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from qfr._util.progress import Progress
from qfr.matching.graphs.examples import Example, trial_examples
from qfr.matching.graphs.objective import matching_of, matching_problem, term_costs
from qfr.optimize.assignment.classical import quick_search

# L-BFGS needs a gradient, so the maximum over an example's cuts is a log-sum-exp. Its temperature
# is in units of the Hamming loss, and is an eighth of one node among 30.
_TEMPERATURE = 0.004
# An example whose violation is this many times its loss is left out as mislabelled, as it would
# pull the weights away from the rest.
_MAX_VIOLATION = 1.5
# If fewer of the examples would be left, the weights are at fault and none is left out. Without
# this, rotated points are learned less well.
_MIN_SHARE_TRUSTED = 0.8
# Validation is noisy, so C leaves its default only if the errors fall to this share.
_DEFAULT_C, _MAX_ERROR_RATIO = 10.0, 0.9
# These keep validation about as quick as one training.
_FOLDS, _PAIRS_PER_FOLD, _TRIAL_ITERATIONS = 3, 8, 3


class SvmIteration(NamedTuple):
    """The SVM's objective with fresh cuts, the same on the old cuts, and how many were new."""

    objective: float
    working_objective: float
    new_cuts: int


class Svm:
    """Minimises |v|^2 / (2 C) + mean max_p [loss(p) - v . (cost(p) - cost(truth))] over v >= 0.

    The loss is Hamming's, and the costs are divided by `scales`. The weights are v / sum(v), and
    1 / sum(v) is the margin that they reach. Examples that no weights can fit are left out of each
    step, as under a ramp loss. A cut holds for any C, so all the values of C share them.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        scales: np.ndarray,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        self.examples, self.scales, self.rng, self.progress = examples, scales, rng, progress
        self.vector = np.full(len(scales), 1 / len(scales))
        self.history: list[SvmIteration] = []
        # Cut k of example i has the violation losses[i, k] - slopes[i, k] @ vector. Cut 0 is the
        # truth itself, and a cut that was not new has a loss of minus infinity.
        self.slopes = np.zeros((len(examples), 1, len(scales)))
        self.losses = np.zeros((len(examples), 1))
        # False for the examples that are left out as mislabelled.
        self.trusted = np.ones(len(examples), bool)

    @property
    def weights(self) -> np.ndarray:
        """The vector scaled to add up to 1, or equal weights if it is all zeros."""
        if not self.vector.any():
            return np.full(len(self.vector), 1 / len(self.vector))
        return self.vector / self.vector.sum()

    @property
    def _has_cuts(self) -> bool:
        return self.losses.shape[1] > 1

    def train(self, C: float, max_iterations: int, tol: float) -> None:
        """Add cuts until the objective is within `tol` of the working set's."""
        self.history = []
        if self._has_cuts:
            self.vector = self._minimiser(self.trusted, C)
        for done in range(max_iterations):
            self.progress("cutting planes", done, max_iterations)
            vector, is_first = self.vector, not self._has_cuts
            cuts = [self._worst_cut(example) for example in self.examples]
            slopes = np.array([slope for slope, _ in cuts])
            losses = np.array([loss for _, loss in cuts])
            # Each example's worst violation among its old cuts, and that of its fresh cut.
            old = (self.losses - self.slopes @ vector).max(axis=1)
            fresh = losses - slopes @ vector
            is_new = fresh > old + 1e-9
            penalty = vector @ vector / (2 * C)
            objective, working = penalty + np.maximum(old, fresh).mean(), penalty + old.mean()
            self.history.append(SvmIteration(float(objective), float(working), int(is_new.sum())))
            if not is_first and objective - working <= tol * objective:
                break
            self.slopes = np.hstack([self.slopes, slopes[:, None]])
            self.losses = np.column_stack([self.losses, np.where(is_new, losses, -np.inf)])
            allowed = _MAX_VIOLATION * np.maximum(self.losses, 0) + 1e-12
            self.trusted = (self.losses - self.slopes @ vector <= allowed).all(axis=1)
            if is_first or self.trusted.mean() < _MIN_SHARE_TRUSTED:
                self.trusted[:] = True
            self.vector = self._minimiser(self.trusted, C)
        self.progress("cutting planes", len(self.history), len(self.history))

    def train_validated(self, max_iterations: int, tol: float) -> float:
        """Train with the C from 1 to 10,000 that errs least on held-out graphs, and return it."""
        self.train(_DEFAULT_C, max_iterations, tol)
        # The default's error is discounted, so that another C must do clearly better.
        errors = {_DEFAULT_C: _MAX_ERROR_RATIO * self._held_out_error(_DEFAULT_C)}
        if errors[_DEFAULT_C] == 0:
            return _DEFAULT_C
        # One large value shows on which side of the default to look.
        error_at_1000 = self._held_out_error(1000.0)
        look_higher = error_at_1000 < errors[_DEFAULT_C]
        if look_higher:
            # The cuts of a small C say little about a large one. Without a few of its own,
            # validation chooses too large a C.
            self.train(1000.0, min(max_iterations, _TRIAL_ITERATIONS), tol)
            errors |= {C: self._held_out_error(C) for C in (100.0, 1000.0, 10_000.0)}
        elif _MAX_ERROR_RATIO * error_at_1000 > errors[_DEFAULT_C]:
            errors[1.0] = self._held_out_error(1.0)
        best = min(errors, key=errors.__getitem__)
        if best != _DEFAULT_C or look_higher:
            self.train(best, max_iterations, tol)
        return best

    def _held_out_error(self, C: float) -> float:
        """The share of wrong nodes in pairs that hold a graph that the weights have not seen."""
        folds = np.array([example.groups for example in self.examples]) % _FOLDS
        errors = []
        for fold in range(_FOLDS):
            in_fold = (folds == fold).any(axis=1)
            seen, unseen = self.trusted & ~in_fold, self.trusted & in_fold
            if not (seen.any() and unseen.any()):
                continue
            vector = self._minimiser(seen, C)
            for example in trial_examples(list(compress(self.examples, unseen)), _PAIRS_PER_FOLD):
                found = self._best_matching(example, vector, loss=0)
                errors.append(np.mean(found != example.matching))
        return float(np.mean(errors)) if errors else 0.0

    def _best_matching(self, example: Example, vector: np.ndarray, loss: float) -> np.ndarray:
        """The cheapest matching, where each wrong node earns its share of `loss`."""
        first, second, truth = example.first, example.second, example.matching
        problem = matching_problem(first, second, vector / (self.scales * first.size**2))
        # Charging for each right node is the same as rewarding each wrong one.
        problem.linear[np.arange(first.size), truth] += loss / first.size
        return matching_of(quick_search(problem, int(self.rng.integers(2**31))), first, second)

    def _worst_cut(self, example: Example) -> tuple[np.ndarray, float]:
        """The slope and the loss of the cut that the present weights violate most."""
        first, second, truth = example.first, example.second, example.matching
        found = self._best_matching(example, self.vector, loss=1)
        excess = term_costs(first, second, found) - term_costs(first, second, truth)
        return excess / (self.scales * first.size**2), float(np.mean(found != truth))

    def _minimiser(self, chosen: np.ndarray, C: float) -> np.ndarray:
        """The working set's minimum on the examples that the mask `chosen` picks."""
        # The examples' cuts are laid end to end, and `starts` has the first of each example.
        in_use = np.isfinite(self.losses) & chosen[:, None]
        slopes, losses, counts = (
            self.slopes[in_use],
            self.losses[in_use],
            in_use.sum(axis=1)[chosen],
        )
        starts = np.cumsum(counts) - counts

        def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
            """The value with each maximum smoothed to a log-sum-exp, and its gradient."""
            violations = losses - slopes @ vector
            worst = np.maximum.reduceat(violations, starts)
            exponentials = np.exp((violations - worst.repeat(counts)) / _TEMPERATURE)
            totals = np.add.reduceat(exponentials, starts)
            value = vector @ vector / (2 * C) + np.mean(worst + _TEMPERATURE * np.log(totals))
            return value, vector / C - exponentials / totals.repeat(counts) @ slopes / len(counts)

        bounds = [(0, None)] * len(self.vector)
        return minimize(objective, self.vector, jac=True, method="L-BFGS-B", bounds=bounds).x
