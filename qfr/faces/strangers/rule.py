"""The rule that calls a probe unknown. It needs only divergences, of any descriptor.

A probe's smallest divergence alone is a poor test, as a hard picture is far from everybody. Its
score sets that against the next few divergences, its cohort, and against its divergence from the
background model, which the same hardship raises too. Speaker verification calls these cohort and
background normalisation.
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

    With C its cohort's mean and B its divergence from the background model, which holds flat and
    gently shaded pictures, it must be within three limits:

        factor C^power B^background_power,    ceiling,    background_factor B - margin.

    Attributes:
        joint: Only in rules of gallery format 2: a fourth limit, the root of `joint` times B times
            the first.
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
        """The log of each probe's smallest divergence over its first limit, but for `factor`."""
        return scores(found.values, self.power) - self.background_power * safe_log(found.background)

    def cohort_limits(self, found: Comparison) -> np.ndarray:
        """The divergence past which a probe does not lead its cohort by enough."""
        hardship = np.maximum(found.background, _TINY) ** self.background_power
        limits = self.factor * cohort(found.values) ** self.power * hardship
        if self.joint:
            both = np.sqrt(self.joint * limits * np.maximum(found.background, 0))
            return np.minimum(limits, both)
        return limits

    def face_limits(self, found: Comparison) -> np.ndarray:
        """The divergence past which a probe shows no face at all."""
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
        share, interval = (accepts.share, accepts.interval) if accepts else (None, None)
        rule = replace(self, false_rejects=rejects.share, false_rejects_interval=rejects.interval)
        return replace(rule, false_accepts=share, false_accepts_interval=interval)

    def __str__(self) -> str:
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
    """The mean of each row's few smallest divergences, after the very smallest."""
    if table.shape[1] < 2:
        return np.ones(len(table))
    return np.maximum(np.sort(table, axis=1)[:, 1 : COHORT + 1].mean(axis=1), _TINY)


def scores(table: np.ndarray, power: float = 1.0) -> np.ndarray:
    """The log of each row's smallest divergence over its cohort's. Smaller is more alike."""
    return safe_log(table.min(axis=1)) - power * np.log(cohort(table))


def safe_log(divergences: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(divergences, _TINY))
