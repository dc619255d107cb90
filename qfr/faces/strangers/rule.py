"""The rule that calls a probe unknown. It needs only divergences, of any descriptor.

A probe's smallest divergence alone is a poor test, as a dim or badly framed picture is far from
everybody. So its *score* is the log of that divergence, less the logs of two others that rise with
it in such a picture. One is the mean of the next few smallest, its *cohort*. The other is its
divergence from the *background model*, which holds flat and gently shaded pictures. Speaker
verification calls these cohort and background normalisation. A lower score is a better match.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from qfr.faces.comparison import Comparison
from qfr.faces.strangers.rates import Rate

#: How many runners-up make a probe's cohort. Stored rules were made for this number.
COHORT = 3
# A perfect match has a divergence of zero, which has no logarithm.
_TINY = 1e-9


@dataclass(frozen=True)
class Rule:
    """When a probe's smallest divergence is small enough for it to be named.

    With C its cohort's mean and B its divergence from the background model, it must be within
    three limits. The first keeps out strangers, and the other two pictures of no face:

        factor C^power B^background_power,    ceiling,    background_factor B - margin.

    Attributes:
        joint: Only in rules of gallery format 2, which have a fourth limit: sqrt(joint B L), where
            L is the first.
        false_rejects: The share of enrolled people's pictures that it called unknown, among
            those that it was made from. None if there were none, or only altered copies.
        false_accepts: The share of strangers' pictures that it named, likewise.
        false_rejects_interval: The 95% interval of that share, for other people like these.
        false_accepts_interval: Likewise.
    """

    factor: float
    power: float = 1.0
    ceiling: float = math.inf
    background_factor: float = 1.0
    margin: float = 0.0
    joint: float | None = None
    false_rejects: float | None = None
    false_accepts: float | None = None
    background_power: float = 0.0
    false_rejects_interval: tuple[float, float] | None = None
    false_accepts_interval: tuple[float, float] | None = None

    def scores(self, found: Comparison) -> np.ndarray:
        """Each probe's score. It is within the first limit if this is at most log(factor)."""
        return scores(found.values, self.power) - self.background_power * safe_log(found.background)

    def cohort_limits(self, found: Comparison) -> np.ndarray:
        """For each probe, the first limit: the divergence past which it is taken for a stranger."""
        background = np.maximum(found.background, _TINY) ** self.background_power
        limits = self.factor * cohort(found.values) ** self.power * background
        if self.joint:
            joint_limits = np.sqrt(self.joint * limits * np.maximum(found.background, 0))
            return np.minimum(limits, joint_limits)
        return limits

    def face_limits(self, found: Comparison) -> np.ndarray:
        """For each probe, the third limit: the divergence past which it is taken for no face."""
        limits = self.background_factor * found.background - self.margin
        return np.where(found.blank, -math.inf, limits)

    def limits(self, found: Comparison) -> np.ndarray:
        """The largest divergence at which each probe is named."""
        limits = np.minimum(self.cohort_limits(found), self.face_limits(found))
        return np.minimum(limits, self.ceiling)

    def accepts(self, found: Comparison) -> np.ndarray:
        """Whether each probe is named."""
        return found.values.min(axis=1) <= self.limits(found)

    def with_rates(self, rejects: Rate, accepts: Rate | None) -> "Rule":
        """A copy with these error rates."""
        return replace(
            self,
            false_rejects=rejects.share,
            false_rejects_interval=rejects.interval,
            false_accepts=accepts.share if accepts else None,
            false_accepts_interval=accepts.interval if accepts else None,
        )

    def __str__(self) -> str:
        """Its error rates, as the end of a sentence that begins "The rule"."""
        parts = []
        if self.false_rejects is not None and self.false_rejects_interval:
            rate = Rate(self.false_rejects, self.false_rejects_interval)
            parts.append(f"rejects {rate} of enrolled people's pictures")
        if self.false_accepts is not None and self.false_accepts_interval:
            rate = Rate(self.false_accepts, self.false_accepts_interval)
            parts.append(f"accepts {rate} of strangers'")
        if not parts:
            return "has error rates that were not measured with their uncertainty"
        return " and ".join(parts)


#: For a gallery of format 1, which kept no pictures to derive a rule from.
UNTRAINED = Rule(0.7)


def cohort(table: np.ndarray) -> np.ndarray:
    """The mean of each row's few smallest divergences after the very smallest, or 1 if none."""
    if table.shape[1] < 2:
        return np.ones(len(table))
    return np.maximum(np.sort(table, axis=1)[:, 1 : COHORT + 1].mean(axis=1), _TINY)


def scores(table: np.ndarray, power: float = 1.0) -> np.ndarray:
    """For each row of divergences, log(smallest / cohort^power): a score with no background."""
    return safe_log(table.min(axis=1)) - power * np.log(cohort(table))


def safe_log(divergences: np.ndarray) -> np.ndarray:
    """The logarithm, kept finite for a perfect match."""
    return np.log(np.maximum(divergences, _TINY))
