"""Learning the channels' weights: a structured SVM, trained by cutting planes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from qfr._util.progress import Progress
from qfr.matching.graphs.examples import Example, trial_examples
from qfr.matching.graphs.objective import matching_of, matching_problem, term_costs
from qfr.optimize.assignment.classical import quick_search

# The working set's maximum is smoothed by this much, in units of the Hamming loss.
_SMOOTHING = 0.004
# A truth that loses by this many times the margin asked for is taken to be mislabelled. If that
# leaves less than the second share of the examples, the weights are at fault instead.
_RAMP, _MIN_SHARE_TRUSTED = 1.5, 0.8
_DEFAULT_C = 10.0
# Validation is noisy, so another C must bring the errors down to this share of the default's.
_REQUIRED_GAIN = 0.9
# These keep validation about as quick as one training.
_FOLDS, _PAIRS_PER_FOLD, _TRIAL_ROUNDS = 3, 8, 3


class SvmRound(NamedTuple):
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
        self.history: list[SvmRound] = []
        # Plane 0 of each example is the truth itself. A repeated plane is switched off by its loss.
        self.slopes = np.zeros((len(examples), 1, len(scales)))
        self.losses = np.zeros((len(examples), 1))
        self.trusted = np.ones(len(examples), bool)

    @property
    def weights(self) -> np.ndarray:
        vector = self.vector if self.vector.any() else np.ones_like(self.vector)
        return vector / vector.sum()

    def train(self, C: float, rounds: int, tol: float) -> None:
        """Add cuts until the objective is within `tol` of the working set's."""
        self.history = []
        if self.losses.shape[1] > 1:
            self.vector = self._minimiser(self.trusted, C)
        for done in range(rounds):
            self.progress("cutting planes", done, rounds)
            vector, first = self.vector, self.losses.shape[1] == 1
            slope, loss = map(np.array, zip(*map(self._cut, self.examples), strict=True))
            old, fresh = (self.losses - self.slopes @ vector).max(axis=1), loss - slope @ vector
            new, penalty = fresh > old + 1e-9, vector @ vector / (2 * C)
            objective = float(penalty + np.maximum(old, fresh).mean())
            self.history.append(SvmRound(objective, float(penalty + old.mean()), int(new.sum())))
            if not first and objective - self.history[-1].working_objective <= tol * objective:
                break
            self.slopes = np.hstack([self.slopes, slope[:, None]])
            self.losses = np.column_stack([self.losses, np.where(new, loss, -np.inf)])
            beyond = self.losses - self.slopes @ vector - _RAMP * np.maximum(self.losses, 0)
            self.trusted = beyond.max(axis=1) <= 1e-12
            if first or self.trusted.mean() < _MIN_SHARE_TRUSTED:
                self.trusted[:] = True
            self.vector = self._minimiser(self.trusted, C)
        self.progress("cutting planes", len(self.history), len(self.history))

    def train_validated(self, rounds: int, tol: float) -> float:
        """Train with the C that errs least on held-out graphs, and return it.

        C leaves 10 only to remove a tenth of the errors. A trial of 1,000 shows which way to look.
        """
        self.train(_DEFAULT_C, rounds, tol)
        errors = {_DEFAULT_C: self._held_out_error(_DEFAULT_C)}
        if not errors[_DEFAULT_C]:
            return _DEFAULT_C
        errors[_DEFAULT_C] *= _REQUIRED_GAIN
        if (trial := self._held_out_error(1000)) < errors[_DEFAULT_C]:
            # Cuts from a small C say little about a large one.
            self.train(1000, min(rounds, _TRIAL_ROUNDS), tol)
            errors |= {C: self._held_out_error(C) for C in (100.0, 1000.0, 10_000.0)}
        elif _REQUIRED_GAIN * trial > errors[_DEFAULT_C]:
            errors[1.0] = self._held_out_error(1)
        best = min(errors, key=errors.__getitem__)
        if best != _DEFAULT_C or trial < errors[_DEFAULT_C]:
            self.train(best, rounds, tol)
        return best

    def _held_out_error(self, C: float) -> float:
        """The share of wrong nodes in pairs that hold a graph that the weights have not seen."""
        folds, errors = np.array([example.groups for example in self.examples]) % _FOLDS, []
        for fold in range(_FOLDS):
            held = (folds == fold).any(axis=1)
            if (self.trusted & ~held).any() and (self.trusted & held).any():
                vector = self._minimiser(self.trusted & ~held, C)
                unseen = list(compress(self.examples, self.trusted & held))
                for example in trial_examples(unseen, _PAIRS_PER_FOLD):
                    errors.append(
                        np.mean(self._best_matching(example, vector, 0) != example.matching)
                    )
        return float(np.mean(errors)) if errors else 0.0

    def _best_matching(self, example: Example, vector: np.ndarray, loss: float) -> np.ndarray:
        """The cheapest matching, where each wrong node earns its share of `loss`."""
        first, second, truth = example.first, example.second, example.matching
        problem = matching_problem(first, second, vector / (self.scales * first.size**2))
        linear = problem.linear.copy()
        linear[np.arange(first.size), truth] += loss / first.size
        seed = int(self.rng.integers(2**31))
        return matching_of(quick_search(replace(problem, linear=linear), seed), first, second)

    def _cut(self, example: Example) -> tuple[np.ndarray, float]:
        first, second, truth = example.first, example.second, example.matching
        found = self._best_matching(example, self.vector, 1)
        excess = term_costs(first, second, found) - term_costs(first, second, truth)
        return excess / (self.scales * first.size**2), float(np.mean(found != truth))

    def _minimiser(self, chosen: np.ndarray, C: float) -> np.ndarray:
        """The working set's minimum on the chosen examples."""
        live = np.isfinite(self.losses) & chosen[:, None]
        slopes, losses, counts = self.slopes[live], self.losses[live], live.sum(axis=1)[chosen]
        starts = np.cumsum(counts) - counts

        def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
            violations = losses - slopes @ vector
            worst = np.maximum.reduceat(violations, starts)
            shares = np.exp((violations - worst.repeat(counts)) / _SMOOTHING)
            totals = np.add.reduceat(shares, starts)
            value = vector @ vector / (2 * C) + np.mean(worst + _SMOOTHING * np.log(totals))
            return value, vector / C - shares / totals.repeat(counts) @ slopes / len(counts)

        bounds = [(0, None)] * len(self.vector)
        return minimize(objective, self.vector, jac=True, method="L-BFGS-B", bounds=bounds).x
