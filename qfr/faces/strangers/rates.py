"""An error rate with its uncertainty, from pictures that come several to a person."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

# Each end of a 95% interval leaves this much outside.
_TAIL = 0.025


class Rate(NamedTuple):
    """A share of pictures, and its 95% interval for other people like those who were tried."""

    share: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, events: np.ndarray, people: np.ndarray) -> "Rate":
        """The share of `events` that are true, where `people` says whose picture each was.

        One person's pictures succeed or fail together, so they count for fewer than their number.
        This is Clopper and Pearson's interval for that effective number, after Korn and Graubard.
        """
        share, trials = float(np.mean(events)), _effective_trials(events, people)
        hits = share * trials
        low = betaincinv(hits, trials - hits + 1, _TAIL) if share > 0 else 0
        high = betaincinv(hits + 1, trials - hits, 1 - _TAIL) if share < 1 else 1
        return cls(share, (float(low), float(high)))

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.share:.1%} (95% interval {100 * low:.1f} to {high:.1%})"


def _effective_trials(events: np.ndarray, people: np.ndarray) -> float:
    """How many independent trials the events are worth: from one a person to one a picture."""
    distinct, owners = np.unique(people, return_inverse=True)
    share, count = float(np.mean(events)), len(distinct)
    if count == 1 or share in (0, 1):
        return float(count)  # nothing shows how people differ
    # The share's variance, from how the people differ.
    residuals = np.bincount(owners, weights=events - share)
    variance = np.sum(residuals**2) / len(events) ** 2 * count / (count - 1)
    # It is widened for how few they are, by Student's quantile over the Gaussian one.
    variance *= (stdtrit(count - 1, _TAIL) / ndtri(_TAIL)) ** 2
    return float(np.clip(share * (1 - share) / max(variance, 1e-12), count, len(events)))


def binomial_error(share: float, trials: int) -> float:
    """The standard error of a share. Half a trial is added each way, so that it is never zero."""
    smoothed = (share * trials + 0.5) / (trials + 1)
    return float(np.sqrt(smoothed * (1 - smoothed) / trials))
