"""Making a rule for strangers: from a gallery's held-out pictures, or from a user's calibration.

The limit on a probe's score is a prediction bound for a stranger, who is like an enrolled person
but for not being enrolled. So each held-out picture plays one. A few people cannot show how near a
stranger may come: two are a single pair. A Gaussian model of the log-divergences then stands in,
with a wide spread and the error of its own estimated mean, and gives way as the gallery grows.

The constants were chosen on ORL, Georgia Tech and Extended Yale B. The figures in their comments
are the worst over those sets and over galleries of 2 to 20 people, by the classical twin.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from qfr.faces.comparison import Comparison, without_owners
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.reduced.model import ReducedModel
from qfr.faces.strangers.holdout import HeldOut
from qfr.faces.strangers.rates import Rate
from qfr.faces.strangers.rule import COHORT, Rule, safe_log, scores

# The share of strangers that a rule aims to accept. It is under the 5% that is promised, as
# held-out pictures meet a smaller gallery than probes do, and real tails are not Gaussian.
_TARGET_FALSE_ACCEPTS = 0.03
# In a score, the background model weighs as much as this many members of the cohort. With none,
# two people accept over 5% of strangers.
_BACKGROUND_WEIGHT = 2
# The part of a divergence that comes from being another person is a sum of squares. Its relative
# spread is taken as that of only about five terms, sqrt(2 / 5). Without it, 8% are accepted.
_IDENTITY_SPREAD = 0.62
# Altered copies of one picture show nothing of how light and pose vary, which can spread the log
# of a divergence by this share of the gap between people. Without it, over 5% are accepted.
_GAP_SPREAD = 0.27
# Real strangers come nearer than those that a discriminant was fitted to, by this share of the
# gap. Without it, up to 20% of them are accepted.
_DISCRIMINANT_BIAS = 0.2
# The Gaussian model weighs as much as this many people beyond the first two. Without the model,
# three people accept 17%. With it alone, twenty name 16 points fewer of their own.
_MODEL_WEIGHT = 5
# So many draws fix the model's 3% quantile to a fortieth of its standard deviation.
_MODEL_DRAWS = 10_000
# Under photon noise a divergence is twice a log-likelihood, so these are odds of 3 million
# to 1. They must be long, as a bright blob is much like a dim face and unlike the background.
_FACE_MARGIN = 30.0
# For "reduced": the largest chance of a raised flag at which a probe is named, set so that about
# 5% of ORL's strangers are. The whitening is less sure among fewer than `_MANY_PEOPLE`.
_MAX_FLAG, _MAX_FLAG_AMONG_FEW, _MANY_PEOPLE = 0.48, 0.42, 20


def bounded_rule(held: HeldOut, exposure: Exposure, descriptor: str) -> Rule:
    """The usual rule, by the prediction bound."""
    genuine, strangers, owners, _ = held
    people = genuine.values.shape[1]
    runners_up = min(COHORT, people - 1)
    power = runners_up / (runners_up + _BACKGROUND_WEIGHT)
    slope, unexplained = _background_fit(strangers, owners)
    rule = Rule(1.0, power, background_power=(1 - power) * slope)

    # Log-divergences, less the hardship that the background model accounts for.
    own = safe_log(genuine.values[np.arange(len(owners)), owners]) - slope * safe_log(
        genuine.background
    )
    others = safe_log(strangers.values) - slope * safe_log(genuine.background)[:, None]
    gap = max(others.mean() - own.mean(), 0)
    cut = _modelled_cut(others.mean(), _spread(others, gap, unexplained), people, power)
    cut = _blended_cut(cut, rule.scores(strangers), people)
    # These descriptors are fitted to tell the very people apart who then play the strangers.
    discriminant = descriptor in ("weights", "reduced")
    if discriminant:
        cut -= _DISCRIMINANT_BIAS * gap
    noisy = exposure.noisy_picture and descriptor == "state"
    rule = with_outer_limits(replace(rule, factor=math.exp(cut)), held, noisy)
    # With two people, one who plays a stranger has no cohort to be scored against.
    return _with_rates(rule, held, fair_strangers=people > 2 and not discriminant)


def flag_rule(held: HeldOut, model: ReducedModel) -> Rule:
    """For "reduced" with real held-out pictures: one limit on the divergence, set by its flag.

    Among 40 people of ORL it names 92% of their pictures, where `bounded_rule` names 80%.
    """
    many = held.genuine.values.shape[1] >= _MANY_PEOPLE
    by_flag = model.divergences(_MAX_FLAG if many else _MAX_FLAG_AMONG_FEW).mean()
    # In a large gallery a stranger's nearest person is nearer.
    by_strangers = np.quantile(held.strangers.values.min(axis=1), _TARGET_FALSE_ACCEPTS)
    limit = float(min(by_flag, by_strangers))
    # Among few, one who plays a stranger has shaped the whitening, and is too easy to reject.
    return _with_rates(Rule(limit, power=0.0, ceiling=limit), held, fair_strangers=many)


def pair_factor(ratios: np.ndarray, owners: np.ndarray) -> float:
    """The limit for two pictures of one person, as a share of the probe's cohort.

    `ratios` has held-out pictures' divergences from one picture of each person, in those units.
    """
    logs, people = safe_log(ratios), ratios.shape[1]
    others = without_owners(logs, owners)
    gap = max(others.mean() - logs[np.arange(len(owners)), owners].mean(), 0)
    # The mean is itself estimated, from about people / 2 independent pairs.
    spread = _spread(others, gap, unexplained=1) * math.sqrt(1 + 2 / people)
    modelled = others.mean() + ndtri(_TARGET_FALSE_ACCEPTS) * spread
    return math.exp(_blended_cut(modelled, others, people))


def with_outer_limits(rule: Rule, held: HeldOut, noisy: bool) -> Rule:
    """`rule` with the two limits that keep out pictures of no face, just past the held-out ones.

    `noisy` says that the divergences are likelihoods of photon counts. Galleries of format 2 make
    their rules with these same numbers, so they must not change.
    """
    best, background = held.genuine.values.min(axis=1), held.genuine.background
    ceiling = max(1.4 * best.max(), np.median(held.strangers.values.min(axis=1)))
    factor, margin = max(1.05 * np.quantile(best / background, 0.99), 0.9), 0.0
    if noisy:
        factor, margin = min(factor + _FACE_MARGIN / np.median(background), 1), _FACE_MARGIN
    return replace(rule, ceiling=float(ceiling), background_factor=float(factor), margin=margin)


def calibrated_rule(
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
    # A limit is set this far above a probe, so that a repeat run's rounding cannot reject it.
    hair = 1e-3
    every = rule.scores(found)
    own, others = every[enrolled], every[~enrolled]
    if false_rejects is None and len(others):
        levels = np.sort(every)
        cuts = np.append((levels[1:] + levels[:-1]) / 2, levels[-1] + hair)
        errors = (own > cuts[:, None]).mean(axis=1) + (others <= cuts[:, None]).mean(axis=1)
        cut = cuts[errors.argmin()]
    else:
        share = 0.05 if false_rejects is None else false_rejects
        cut = np.quantile(own, 1 - share, method="higher") + hair
    # The other two limits are widened until they reject none of the enrolled people's probes.
    best, background = found.values[enrolled].min(axis=1), found.background[enrolled]
    ceiling = max(1.1 * best.max(), rule.ceiling if rule.ceiling < math.inf else 0)
    factor = max(rule.background_factor, (1 + hair) * np.max((best + rule.margin) / background))
    rule = replace(rule, factor=math.exp(cut), joint=None)
    rule = replace(rule, ceiling=float(ceiling), background_factor=float(factor))
    named = rule.accepts(found)
    accepts = Rate.of(named[~enrolled], labels[~enrolled]) if len(others) else None
    return rule.with_rates(Rate.of(~named[enrolled], labels[enrolled]), accepts)


def _with_rates(rule: Rule, held: HeldOut, fair_strangers: bool) -> Rule:
    """`rule` with those of its error rates on the held-out pictures that would hold for others."""
    if held.altered:
        return rule
    accepts = Rate.of(rule.accepts(held.strangers), held.owners) if fair_strangers else None
    return rule.with_rates(Rate.of(~rule.accepts(held.genuine), held.owners), accepts)


def _background_fit(strangers: Comparison, owners: np.ndarray) -> tuple[float, float]:
    """How other people's log-divergences follow the background's from picture to picture.

    Returns the slope, from 0 to 1, and the share of their spread that it leaves unexplained. No
    fixed slope does as well: under hard light, a small gallery names up to 45 points fewer of its
    own people with 0, and 10 points fewer with 1.
    """
    logs = np.column_stack(
        [safe_log(strangers.background), safe_log(strangers.values).mean(axis=1)]
    )
    # Between a few people any slope can appear, so it is fitted within them where they repeat.
    groups = owners if np.bincount(owners).max() > 1 else np.zeros_like(owners)
    for group in np.unique(groups):
        logs[groups == group] -= logs[groups == group].mean(axis=0)
    x, y = logs.T
    slope = float(np.clip(x @ y / (x @ x + 1e-3), 0, 1))
    return slope, float(np.std(y - slope * x) / np.std(y)) if slope else 1.0


def _spread(others: np.ndarray, gap: float, unexplained: float) -> float:
    """The standard deviation to allow a stranger's log-divergence.

    The held-out pictures' log-divergences from `others` are higher by `gap` than from their own
    people. Where that gap is too small to go by, their own spread serves.
    """
    identity_share = 1 - math.exp(-gap)
    assumed = max(_IDENTITY_SPREAD * identity_share, _GAP_SPREAD * gap)
    # Half of the assumed variance is hardship, of which the background model leaves only a part.
    return max(assumed * math.sqrt((1 + unexplained) / 2), others.std(ddof=1))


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
    return float(np.quantile(scores(drawn, power), _TARGET_FALSE_ACCEPTS))


def _blended_cut(modelled: float, played: np.ndarray, people: int) -> float:
    """A limit between the Gaussian model's and that of the scores of those who played strangers."""
    trust = (people - 2) / (people - 2 + _MODEL_WEIGHT)
    # Weibull's k / (n + 1) is the chance that one more score falls below the k-th of n.
    measured = np.quantile(played, _TARGET_FALSE_ACCEPTS, method="weibull")
    return float((1 - trust) * modelled + trust * measured)
