"""The curves and tables by which face recognizers are compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qfr.faces.comparison import without_owners
from qfr.faces.identification import Identification
from qfr.faces.labels import UNKNOWN
from qfr.faces.strangers.rates import Rate
from qfr.faces.strangers.rule import scores

#: An evaluation says how often the right person is among this many nearest.
NEAREST_FEW = 5


@dataclass(frozen=True, eq=False)
class Trials:
    """What became of each probe of an evaluation.

    Attributes:
        people: Everybody's label.
        truths: Each probe's person, as an index of `people`.
        answers: Whom it was taken for, or -1 for "unknown".
        ranks: Its own person's place among the divergences, from 1; 0 for a stranger.
        genuine: The scores of enrolled people's probes. A score is the log of a probe's smallest
            divergence over the mean of its next few, or cohort. Smaller is more alike.
        impostors: The scores of strangers' probes. If nobody was left out, those that the same
            probes have without their own person.
    """

    people: np.ndarray
    truths: np.ndarray
    answers: np.ndarray
    ranks: np.ndarray
    genuine: np.ndarray
    impostors: np.ndarray

    @classmethod
    def of(cls, people: np.ndarray, splits: Sequence[tuple[Identification, np.ndarray]]) -> Trials:
        """From each split's identification and true people, all as indices of `people`."""
        parts = []
        for found, truths in splits:
            table, enrolled = found.divergences, np.isin(truths, found.classes)
            own = np.searchsorted(found.classes, truths[enrolled])
            ranks = np.zeros(len(truths), int)
            order = table[enrolled].argsort(kind="stable")
            ranks[enrolled] = 1 + np.argmax(order == own[:, None], axis=1)
            others = without_owners(table, own) if enrolled.all() else table[~enrolled]
            # A stranger to a single person has no cohort, so then nobody's score uses one.
            power = 1.0 if others.shape[1] > 1 else 0.0
            genuine, impostors = scores(table[enrolled], power), scores(others, power)
            answers = np.where(found.known, found.nearest, -1)
            parts.append((truths, answers, ranks, genuine, impostors))
        return cls(people, *map(np.concatenate, zip(*parts, strict=True)))

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """As the threshold rises: the shares of strangers and of enrolled people accepted."""
        from sklearn.metrics import roc_curve  # slow to import

        is_genuine = np.repeat([1, 0], [len(self.genuine), len(self.impostors)])
        likeness = -np.concatenate([self.genuine, self.impostors])
        false_accepts, true_accepts, _ = roc_curve(is_genuine, likeness)
        return false_accepts, true_accepts

    @property
    def equal_error_rate(self) -> float:
        """The error rate at the threshold that accepts as many strangers as it rejects others."""
        false_accepts, true_accepts = self.roc()
        # The two errors are equal where these shares add up to 1.
        return float(np.interp(1, false_accepts + true_accepts, false_accepts))

    def rank_curve(self) -> np.ndarray:
        """Entry k: the share of probes whose person is among the nearest k + 1.

        It has at least ten entries, or one for each person if they are fewer.
        """
        tally = np.bincount(self.ranks, minlength=min(len(self.people), 10) + 1)[1:]
        return np.cumsum(tally) / tally.sum()

    def confusion(self) -> tuple[list[Any], list[Any], np.ndarray]:
        """Who was shown (rows), whom they were taken for (columns), and how often.

        With strangers, the last row is theirs and the last column is "unknown".
        """
        names, size = self.people.tolist(), len(self.people)
        counts = np.zeros((size + 1, size + 1), int)
        shown = np.where(self.ranks > 0, self.truths, -1)  # -1 is the last row or column
        np.add.at(counts, (shown, self.answers), 1)
        if self.ranks.all():
            return names, names, counts[:-1, :-1]
        return [*names, "stranger"], [*names, UNKNOWN], counts

    @property
    def named_rightly(self) -> float:
        """The share of enrolled people's probes that got their own name, and not "unknown"."""
        return float(np.mean((self.answers == self.truths)[self.ranks > 0]))

    @property
    def strangers_accepted(self) -> float | None:
        """The share of strangers' probes that got a name. None if there were none."""
        strangers = self.ranks == 0
        if not strangers.any():
            return None
        return float(np.mean(self.answers[strangers] >= 0))

    def rates(self) -> dict[str, Rate]:
        """The rates above with their intervals, and how often the person is `among_nearest` 5."""
        enrolled = self.ranks > 0
        own = self.truths[enrolled]
        others = self.truths if enrolled.all() else self.truths[~enrolled]
        equal = self.equal_error_rate
        # Its interval is that of both kinds of error together, at the threshold that gives it.
        cut = np.quantile(self.impostors, equal)
        errors = np.concatenate([self.genuine > cut, self.impostors <= cut])
        low, high = Rate.of(errors, np.concatenate([own, others])).interval
        rates = {
            "among_nearest": Rate.of(self.ranks[enrolled] <= NEAREST_FEW, own),
            "equal_error_rate": Rate(equal, (min(low, equal), max(high, equal))),
            "named_rightly": Rate.of(self.answers[enrolled] == own, own),
        }
        if not enrolled.all():
            rates["strangers_accepted"] = Rate.of(self.answers[~enrolled] >= 0, others)
        return rates

    def by_person(self) -> tuple[dict[Any, float], dict[Any, int]]:
        """How often each enrolled person was the nearest, and how many probes they had."""
        probed = np.bincount(self.truths, weights=self.ranks > 0)
        first = np.bincount(self.truths, weights=self.ranks == 1)
        names = {self.people[one].item(): one for one in np.flatnonzero(probed)}
        shares = {name: float(first[one] / probed[one]) for name, one in names.items()}
        return shares, {name: int(probed[one]) for name, one in names.items()}

    def to_dict(self) -> dict[str, Any]:
        """The curves, tables and rates."""
        rates = ("equal_error_rate", "named_rightly", "strangers_accepted")
        return {name: getattr(self, name) for name in rates} | {
            "intervals": {name: rate.interval for name, rate in self.rates().items()},
            "roc": dict(zip(("false_accepts", "true_accepts"), self.roc(), strict=True)),
            "rank_curve": self.rank_curve(),
            "confusion": dict(zip(("shown", "named", "counts"), self.confusion(), strict=True)),
        }
