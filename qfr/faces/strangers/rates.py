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
        owners = np.unique(people, return_inverse=True)[1]
        share, count = float(np.mean(events)), int(owners.max()) + 1
        trials = float(count)
        if count > 1 and 0 < share < 1:
            # The share's variance, from how the people differ, widened for how few they are.
            residuals = np.bincount(owners, events - share)
            variance = np.sum(residuals**2) / len(events) ** 2 * count / (count - 1)
            variance *= (stdtrit(count - 1, _TAIL) / ndtri(_TAIL)) ** 2
            trials = float(np.clip(share * (1 - share) / max(variance, 1e-12), count, len(events)))
        hits = share * trials
        low = betaincinv(hits, trials - hits + 1, _TAIL) if share > 0 else 0
        high = betaincinv(hits + 1, trials - hits, 1 - _TAIL) if share < 1 else 1
        return cls(share, (float(low), float(high)))

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.share:.1%} (95% interval {100 * low:.1f} to {high:.1%})"


def binomial_error(share: float, trials: int) -> float:
    """The standard error of a share. Half a trial is added each way, so that it is never zero."""
    smoothed = (share * trials + 0.5) / (trials + 1)
    return float(np.sqrt(smoothed * (1 - smoothed) / trials))
