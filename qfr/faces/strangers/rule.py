"""Telling strangers from the people who are enrolled. It needs only divergences, of any descriptor.

A probe's smallest divergence alone is a poor test, as a hard picture is far from everybody. Its
score sets that against the next few divergences, its cohort, and against its divergence from the
background model, which the same hardship raises too.

The limit on the score is a prediction bound for a stranger, who is like an enrolled person but for
not being enrolled. So each held-out picture plays one, with its own person left out. A few people
cannot show how near a stranger may come: two are a single pair. A Gaussian model then stands in,
with a wide spread and the error of its own estimated mean, and gives way as the gallery grows.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from qfr.errors import InputError
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.probes import Comparison
from qfr.faces.strangers.rates import Rate

#: How many runners-up make a probe's cohort.
COHORT = 3
#: The share of strangers that a rule aims to accept. It is under the 5% that is promised, as
#: held-out pictures meet a smaller gallery than probes do, and real tails are not Gaussian.
TARGET_FALSE_ACCEPTS = 0.03
# In a score, the background model weighs as much as this many members of the cohort.
_BACKGROUND_WEIGHT = 2
# The part of a divergence that comes from being another person is a sum of squares. Its relative
# spread from pair to pair is taken as that of only about five terms, sqrt(2 / 5).
_IDENTITY_SPREAD = 0.62
# Altered copies of one picture show nothing of how light and pose vary, which can spread the log
# of a divergence by this share of the gap between people.
_GAP_SPREAD = 0.27
# Real strangers come nearer than those that a discriminant was fitted to, by this share of the
# gap. Without it, up to 17% of them are accepted.
_DISCRIMINANT_BIAS = 0.2
# The Gaussian model weighs as much as this many people beyond the first two.
_MODEL_WEIGHT = 5
_MODEL_DRAWS = 10_000
# Under photon noise a divergence is twice a log-likelihood, so these are odds of 3 million
# to 1. They must be long, as a bright blob is much like a dim face and unlike the background.
_FACE_MARGIN = 30.0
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
        return scores(found.values, self.power) - self.background_power * _log(found.background)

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
        rule = replace(self, false_rejects=rejects.share, false_rejects_interval=rejects[1:])
        if accepts is None:
            return replace(rule, false_accepts=None, false_accepts_interval=None)
        return replace(rule, false_accepts=accepts.share, false_accepts_interval=accepts[1:])

    def __str__(self) -> str:
        parts = []
        if self.false_rejects is not None and self.false_rejects_interval:
            rate = Rate(self.false_rejects, *self.false_rejects_interval)
            parts.append(f"rejects {rate} of enrolled people's pictures")
        if self.false_accepts is not None and self.false_accepts_interval:
            rate = Rate(self.false_accepts, *self.false_accepts_interval)
            parts.append(f"accepts {rate} of strangers'")
        return (
            " and ".join(parts) or "has error rates that were not measured with their uncertainty"
        )


#: For a gallery that kept no pictures to derive a rule from.
UNTRAINED = Rule(0.7)


def cohort(table: np.ndarray) -> np.ndarray:
    """The mean of each row's few smallest divergences, after the very smallest."""
    if table.shape[1] < 2:
        return np.ones(len(table))
    return np.maximum(np.sort(table, axis=1)[:, 1 : COHORT + 1].mean(axis=1), _TINY)


def scores(table: np.ndarray, power: float = 1.0) -> np.ndarray:
    """The log of each row's smallest divergence over its cohort's. Smaller is more alike."""
    return _log(table.min(axis=1)) - power * np.log(cohort(table))


def without_owners(table: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The divergences that the same probes would have as strangers."""
    return table[np.arange(table.shape[1]) != owners[:, None]].reshape(len(table), -1)


def derive(
    found: Comparison,
    played: Comparison,
    owners: np.ndarray,
    exposure: Exposure,
    altered: bool,
    discriminant: bool = False,
) -> Rule:
    """A rule from enrolled pictures that were held out, and the same as they `played` strangers.

    Their own people's columns of `played` are ignored. `altered` says that the pictures are only
    altered copies, and so easier than new ones. `discriminant` says that the descriptor was fitted
    to tell these very people apart, so that they make easier strangers than real ones.
    """
    people = found.values.shape[1]
    strangers = played._replace(values=without_owners(played.values, owners))
    runners_up = min(COHORT, people - 1)
    power = runners_up / (runners_up + _BACKGROUND_WEIGHT)
    slope, unexplained = _background_fit(strangers, owners)
    rule = Rule(1.0, power, background_power=(1 - power) * slope)
    own = np.arange(people) == owners[:, None]
    logs = _log(np.where(own, found.values, played.values))
    levels = logs - slope * _log(found.background)[:, None]
    mean, spread = (
        without_owners(levels, owners).mean(),
        _assumed_spread(levels, owners, unexplained),
    )
    cut = _modelled_cut(mean, spread, people, power)
    if people > 2:
        cut = _blended_cut(cut, rule.scores(strangers), people)
    if discriminant:
        cut -= _DISCRIMINANT_BIAS * _gap(levels, owners)
    rule = with_outer_limits(replace(rule, factor=math.exp(cut)), found, strangers, exposure)
    if altered:
        return rule  # rates on altered copies would say little of new pictures
    # With two people, one who plays a stranger has no cohort to be scored against.
    accepts = Rate.of(rule.accepts(strangers), owners) if people > 2 and not discriminant else None
    return rule.with_rates(Rate.of(~rule.accepts(found), owners), accepts)


def pair_factor(ratios: np.ndarray, owners: np.ndarray) -> float:
    """The limit for two pictures of one person, as a share of the probe's cohort.

    `ratios` has held-out pictures' divergences from one picture of each person, in those units.
    """
    levels, people = _log(ratios), ratios.shape[1]
    others = without_owners(levels, owners)
    spread = _assumed_spread(levels, owners) * math.sqrt(1 + 2 / people)
    modelled = others.mean() + ndtri(TARGET_FALSE_ACCEPTS) * spread
    return math.exp(_blended_cut(modelled, others, people))


def with_outer_limits(
    rule: Rule, found: Comparison, strangers: Comparison, exposure: Exposure
) -> Rule:
    """`rule` with the limits that keep out pictures of no face, just past the held-out ones."""
    best = found.values.min(axis=1)
    ceiling = max(1.4 * best.max(), np.median(strangers.values.min(axis=1)))
    factor, margin = max(1.05 * np.quantile(best / found.background, 0.99), 0.9), 0.0
    if exposure.noisy and exposure.camera:
        margin = _FACE_MARGIN
        factor = min(factor + margin / np.median(found.background), 1)
    return replace(rule, ceiling=float(ceiling), background_factor=float(factor), margin=margin)


def calibrated(
    rule: Rule,
    found: Comparison,
    labels: np.ndarray,
    enrolled: np.ndarray,
    false_rejects: float | None,
) -> Rule:
    """`rule` refitted to new probes, of which those marked `enrolled` show somebody enrolled.

    It rejects at most the share `false_rejects` of those. Without that, it minimises the sum of
    the two error rates, or with no strangers rejects at most 5%.
    """
    if not enrolled.any():
        raise InputError("calibration needs pictures of enrolled people; no label matches one")
    every = rule.scores(found)
    own, other = every[enrolled], every[~enrolled]
    if false_rejects is None and len(other):
        levels = np.sort(every)
        cuts = np.append((levels[1:] + levels[:-1]) / 2, levels[-1] + 1e-3)
        errors = (own > cuts[:, None]).mean(axis=1) + (other <= cuts[:, None]).mean(axis=1)
        cut = cuts[errors.argmin()]
    else:
        # A hair above, so that a repeat run's rounding cannot reject the probe that set it.
        share = 0.05 if false_rejects is None else false_rejects
        cut = np.quantile(own, 1 - share, method="higher") + 1e-3
    best, background = found.values[enrolled].min(axis=1), found.background[enrolled]
    ceiling = max(1.1 * best.max(), rule.ceiling if rule.ceiling < math.inf else 0)
    factor = max(rule.background_factor, 1.001 * np.max((best + rule.margin) / background))
    rule = replace(rule, factor=math.exp(cut), joint=None)
    rule = replace(rule, ceiling=float(ceiling), background_factor=float(factor))
    named = rule.accepts(found)
    accepts = Rate.of(named[~enrolled], labels[~enrolled]) if len(other) else None
    return rule.with_rates(Rate.of(~named[enrolled], labels[enrolled]), accepts)


def _assumed_spread(levels: np.ndarray, owners: np.ndarray, unexplained: float = 1.0) -> float:
    """The standard deviation to allow a stranger's log-divergence, from held-out pictures' own.

    Half of the assumed variance is hardship, of which the background model leaves `unexplained`.
    """
    others = without_owners(levels, owners)
    gap = _gap(levels, owners)
    identity_share = 1 - math.exp(-gap)
    assumed = max(_IDENTITY_SPREAD * identity_share, _GAP_SPREAD * gap) ** 2 * (1 + unexplained) / 2
    repeats = max(len(owners) - len(np.unique(owners)), 1)
    within = np.sum(_deviations(others, owners) ** 2, axis=0).mean() / repeats
    # Where people are hard to tell apart, they still add as much variance as their pictures do.
    return math.sqrt(max(assumed, 2 * within, others.var(ddof=1)))


def _gap(levels: np.ndarray, owners: np.ndarray) -> float:
    """How much higher pictures' log-divergences are from other people than from their own."""
    own = levels[np.arange(len(levels)), owners]
    return max(float(without_owners(levels, owners).mean() - own.mean()), 0.0)


def _deviations(rows: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each row less the mean of its owner's."""
    people, places = np.unique(owners, return_inverse=True)
    return rows - np.array([rows[owners == person].mean(axis=0) for person in people])[places]


def _blended_cut(modelled: float, played: np.ndarray, people: int) -> float:
    """A limit between the Gaussian model's and that of the scores of those who played strangers."""
    trust = (people - 2) / (people - 2 + _MODEL_WEIGHT)
    # Weibull's k / (n + 1) is the chance that one more score falls below the k-th of n.
    measured = np.quantile(played, TARGET_FALSE_ACCEPTS, method="weibull")
    return float((1 - trust) * modelled + trust * measured)


def _background_fit(strangers: Comparison, owners: np.ndarray) -> tuple[float, float]:
    """How other people's log-divergences follow the background's from picture to picture.

    Returns the slope, from 0 to 1, and the share of their spread that it leaves unexplained.
    """
    logs = np.column_stack([_log(strangers.background), _log(strangers.values).mean(axis=1)])
    # Between a few people any slope can appear, so it is fitted within them where they repeat.
    repeated = len(np.unique(owners)) < len(owners)
    x, y = _deviations(logs, owners if repeated else np.zeros_like(owners)).T
    slope = float(np.clip(x @ y / (x @ x + 1e-3), 0, 1))
    return slope, float(np.std(y - slope * x) / np.std(y)) if slope else 1.0


def _modelled_cut(mean: float, spread: float, people: int, power: float) -> float:
    """The score that few strangers would get, if their log-divergences were Gaussian.

    Half of the variance is common to all of a stranger's divergences, and half is each one's own.
    """
    rng = np.random.default_rng(0)
    # The smallest few of `people` Gaussians, in order, by Renyi's representation.
    left = people - np.arange(min(COHORT + 1, people))
    waits = np.cumsum(rng.exponential(size=(_MODEL_DRAWS, len(left))) / left, axis=1)
    nearest = spread * math.sqrt(1 / 2) * ndtri(-np.expm1(-waits))
    # The mean is itself estimated, from about people / 2 independent pairs.
    common = rng.normal(0, spread * math.sqrt(1 / 2 + 2 / people), (_MODEL_DRAWS, 1))
    drawn = np.exp(mean + common + nearest)
    return float(np.quantile(scores(drawn, power), TARGET_FALSE_ACCEPTS))


def _log(divergences: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(divergences, _TINY))
