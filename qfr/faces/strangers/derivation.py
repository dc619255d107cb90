"""Making a rule for strangers: from a gallery's held-out pictures, or from a user's calibration.

The limit on a probe's score (see `rule`) is a prediction bound: a new stranger's score should
rarely fall below it. A gallery has no pictures of strangers, so each held-out picture acts as one,
by being compared with everyone but its own person. A small gallery gives too few such scores: two
people are a single pair. So their quantile is averaged with that of a cautious Gaussian model of
the log-divergences, whose weight falls as the gallery grows.

Two terms recur. A *cut* is a limit on the score, and so the log of a rule's `factor`. The *gap* is
how much higher a picture's log-divergence is from other people than from its own, on average.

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
# spread is taken as that of a chi-square of only five terms, sqrt(2 / 5). Without this spread, 8%
# of strangers are accepted.
_IDENTITY_SPREAD = 0.62
# Altered copies of one picture show nothing of how light and pose vary, which can spread the log
# of a divergence by this share of the gap between people. Without it, over 5% are accepted.
_GAP_SPREAD = 0.27
# A discriminant is fitted to separate the enrolled people, so real strangers come nearer than they
# do, by this share of the gap. Without this correction, up to 20% of strangers are accepted.
_DISCRIMINANT_BIAS = 0.2
# The Gaussian model weighs as much as this many people beyond the first two. Without the model,
# three people accept 17% of strangers. With it alone, twenty recognise 16 points fewer pictures.
_MODEL_WEIGHT = 5
# So many draws fix the model's 3% quantile to a fortieth of its standard deviation.
_MODEL_DRAWS = 10_000
# How far a noisy probe's divergence must be under the background model's. Under photon noise a
# divergence is twice a negative log-likelihood, so this asks for odds of 3 million to 1 that it is
# a face. Lower odds let in a bright blob, which is like a dim face and unlike the background.
_FACE_MARGIN = 30.0
# "reduced" measures a divergence by the chance that a flag qubit reads 1. A probe is named up to
# this chance, which about 5% of ORL's strangers are within.
_MAX_FLAG = 0.48
# With fewer people than this, its whitening is estimated less well, and the limit is stricter.
_MANY_PEOPLE = 20
_MAX_FLAG_AMONG_FEW = 0.42

# The limits that keep out pictures of no face lie just past what the held-out faces reach. Stored
# galleries make their rules with these same numbers, so they must not change.
# The ceiling is at least this many times the worst of the held-out faces' smallest divergences.
_CEILING_SLACK = 1.4
# The limit on a smallest divergence over the background model's is this quantile of the held-out
# faces' ratios, times this slack, and at least this factor.
_BACKGROUND_QUANTILE = 0.99
_BACKGROUND_SLACK = 1.05
_MIN_BACKGROUND_FACTOR = 0.9

# With no strangers and no share given, a calibration rejects at most this share of its probes.
_DEFAULT_FALSE_REJECTS = 0.05
# A calibrated ceiling leaves room for new probes, at this many times the worst that it was shown.
_CALIBRATED_CEILING_SLACK = 1.1
# A calibrated limit lies this share above a probe, so that a repeat run's rounding still names it.
_ROUNDING_SLACK = 1e-3


def bounded_rule(held: HeldOut, exposure: Exposure, descriptor: str) -> Rule:
    """The usual rule, whose limit on the score is the prediction bound."""
    genuine, strangers, owners, people = held.genuine, held.strangers, held.owners, held.people
    cohort_size = min(COHORT, people - 1)
    power = cohort_size / (cohort_size + _BACKGROUND_WEIGHT)
    slope, unexplained = _background_fit(strangers, owners)
    rule = Rule(1.0, power, background_power=(1 - power) * slope)

    # A poor picture is far from everybody, and the background model shows by how much.
    difficulty = slope * safe_log(genuine.background)
    own = safe_log(genuine.values[np.arange(len(owners)), owners]) - difficulty
    others = safe_log(strangers.values) - difficulty[:, None]
    gap = max(others.mean() - own.mean(), 0)
    spread = _stranger_spread(others, gap, unexplained)
    modelled = _modelled_cut(others.mean(), spread, people, power)
    cut = _blended_cut(modelled, rule.scores(strangers), people)
    # These descriptors are fitted to tell apart the very people who then act as strangers.
    discriminant = descriptor in ("weights", "reduced")
    if discriminant:
        cut -= _DISCRIMINANT_BIAS * gap
    likelihoods = exposure.noisy_picture and descriptor == "state"
    rule = with_no_face_limits(replace(rule, factor=math.exp(cut)), held, likelihoods)
    # With two people, one who acts as a stranger has no cohort to be scored against.
    return _with_held_out_rates(rule, held, typical_strangers=people > 2 and not discriminant)


def flag_rule(held: HeldOut, model: ReducedModel) -> Rule:
    """For "reduced" with real held-out pictures: one limit on the divergence, set by its flag.

    Among 40 people of ORL it names 92% of their pictures, where `bounded_rule` names 80%.
    """
    many = held.people >= _MANY_PEOPLE
    by_flag = model.divergences(_MAX_FLAG if many else _MAX_FLAG_AMONG_FEW).mean()
    # The larger a gallery, the nearer a stranger comes to somebody, so that is a limit too.
    by_strangers = np.quantile(held.strangers.values.min(axis=1), _TARGET_FALSE_ACCEPTS)
    limit = float(min(by_flag, by_strangers))
    rule = Rule(limit, power=0.0, ceiling=limit)
    # Among few, one who acts as a stranger has shaped the whitening, and is too easy to reject.
    return _with_held_out_rates(rule, held, typical_strangers=many)


def pair_factor(ratios: np.ndarray, owners: np.ndarray) -> float:
    """For verifying that two pictures show one person: the limit on their ratio.

    A ratio is a probe's divergence from a single picture, over the mean of the probe's cohort.
    `ratios` has a row for each held-out picture, and a column for one picture of each person.
    `owners` gives the column of each row's own person.
    """
    logs, people = safe_log(ratios), ratios.shape[1]
    own, others = logs[np.arange(len(owners)), owners], without_owners(logs, owners)
    gap = max(others.mean() - own.mean(), 0)
    # The mean is itself estimated, from about people / 2 independent pairs.
    spread = _stranger_spread(others, gap, unexplained=1) * math.sqrt(1 + 2 / people)
    modelled = others.mean() + ndtri(_TARGET_FALSE_ACCEPTS) * spread
    return math.exp(_blended_cut(modelled, others, people))


def with_no_face_limits(rule: Rule, held: HeldOut, likelihoods: bool) -> Rule:
    """`rule` with its ceiling and its limit by the background model, which keep out non-faces.

    `likelihoods` says that the divergences are twice the negative log-likelihoods of photon counts.
    """
    smallest, background = held.genuine.values.min(axis=1), held.genuine.background
    usual_stranger = np.median(held.strangers.values.min(axis=1))
    ceiling = max(_CEILING_SLACK * smallest.max(), usual_stranger)
    high_ratio = np.quantile(smallest / background, _BACKGROUND_QUANTILE)
    factor = max(_BACKGROUND_SLACK * high_ratio, _MIN_BACKGROUND_FACTOR)
    margin = 0.0
    if likelihoods:
        margin = _FACE_MARGIN
        # The factor grows to make up for the margin, as far as it can without undoing those odds.
        factor = min(factor + margin / np.median(background), 1)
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
    scored = rule.scores(found)
    own, others = scored[enrolled], scored[~enrolled]
    if false_rejects is None and len(others):
        cut = _least_error_cut(own, others)
    else:
        share = _DEFAULT_FALSE_REJECTS if false_rejects is None else false_rejects
        cut = np.quantile(own, 1 - share, method="higher") + _ROUNDING_SLACK

    # The other two limits are widened until they reject none of the enrolled people's probes.
    smallest, background = found.values[enrolled].min(axis=1), found.background[enrolled]
    ceiling = _CALIBRATED_CEILING_SLACK * smallest.max()
    if math.isfinite(rule.ceiling):
        ceiling = max(ceiling, rule.ceiling)
    needed_factor = (1 + _ROUNDING_SLACK) * np.max((smallest + rule.margin) / background)
    rule = replace(
        rule,
        factor=math.exp(cut),
        ceiling=float(ceiling),
        background_factor=float(max(rule.background_factor, needed_factor)),
        joint=None,
    )
    named = rule.accepts(found)
    accepts = Rate.of(named[~enrolled], labels[~enrolled]) if len(others) else None
    return rule.with_rates(Rate.of(~named[enrolled], labels[enrolled]), accepts)


def _least_error_cut(own: np.ndarray, others: np.ndarray) -> float:
    """The cut with the least sum of the shares of `own` scores above it and of `others` below."""
    ordered = np.sort(np.concatenate([own, others]))
    # The cuts to try lie halfway between neighbouring scores, and just past the last.
    cuts = np.append((ordered[1:] + ordered[:-1]) / 2, ordered[-1] + _ROUNDING_SLACK)
    errors = (own > cuts[:, None]).mean(axis=1) + (others <= cuts[:, None]).mean(axis=1)
    return float(cuts[errors.argmin()])


def _with_held_out_rates(rule: Rule, held: HeldOut, typical_strangers: bool) -> Rule:
    """`rule` with those of its error rates on the held-out pictures that would hold for new ones.

    Altered copies give no rate. The rate of false accepts needs `typical_strangers`: that the
    pictures which acted as strangers were as hard to reject as real strangers are.
    """
    if held.altered:
        return rule
    accepts = Rate.of(rule.accepts(held.strangers), held.owners) if typical_strangers else None
    return rule.with_rates(Rate.of(~rule.accepts(held.genuine), held.owners), accepts)


def _background_fit(strangers: Comparison, owners: np.ndarray) -> tuple[float, float]:
    """Regress each picture's mean log-divergence from other people on that from the background.

    Returns the slope, from 0 to 1, and the share of the standard deviation that it leaves
    unexplained. No fixed slope does as well: under hard light, a small gallery recognises up to 45
    points fewer pictures with 0, and 10 points fewer with 1.
    """
    x = safe_log(strangers.background)
    y = safe_log(strangers.values).mean(axis=1)
    if np.bincount(owners).max() > 1:
        # Between a few people any slope can appear, so it is fitted within each one's pictures.
        for person in np.unique(owners):
            theirs = owners == person
            x[theirs] -= x[theirs].mean()
            y[theirs] -= y[theirs].mean()
    else:
        x, y = x - x.mean(), y - y.mean()
    # The small ridge gives a slope of 0 where the background's divergence hardly varies.
    slope = float(np.clip(x @ y / (x @ x + 1e-3), 0, 1))
    if slope == 0:
        return 0.0, 1.0
    return slope, float(np.std(y - slope * x) / np.std(y))


def _stranger_spread(others: np.ndarray, gap: float, unexplained: float) -> float:
    """The standard deviation to allow a stranger's log-divergence.

    A small gallery understates it, so it is inferred from the gap. It is never less than that of
    `others`, the held-out pictures' log-divergences from other people.
    """
    # The share of a divergence from another person that is due to their being another person.
    identity_share = 1 - math.exp(-gap)
    assumed = max(_IDENTITY_SPREAD * identity_share, _GAP_SPREAD * gap)
    # Half of that variance is put down to how poor the picture is. Of this half, the fit to the
    # background model leaves only the part `unexplained`.
    return max(assumed * math.sqrt((1 + unexplained) / 2), others.std(ddof=1))


def _modelled_cut(mean: float, spread: float, people: int, power: float) -> float:
    """The score that few strangers would fall below if their log-divergences were Gaussian.

    It is found by simulation. Half of the variance is common to all of a stranger's divergences,
    and half is each one's own.
    """
    rng = np.random.default_rng(0)
    # A score needs only the smallest few of `people` draws. Renyi's representation gives those of
    # exponential draws, in order, and the two distribution functions turn them into Gaussians.
    remaining = people - np.arange(min(COHORT + 1, people))
    spacings = rng.exponential(size=(_MODEL_DRAWS, len(remaining))) / remaining
    uniforms = -np.expm1(-np.cumsum(spacings, axis=1))
    nearest = spread * math.sqrt(1 / 2) * ndtri(uniforms)
    # The mean is itself estimated, from about people / 2 independent pairs.
    common = rng.normal(0, spread * math.sqrt(1 / 2 + 2 / people), (_MODEL_DRAWS, 1))
    divergences = np.exp(mean + common + nearest)
    return float(np.quantile(scores(divergences, power), _TARGET_FALSE_ACCEPTS))


def _blended_cut(modelled: float, stranger_scores: np.ndarray, people: int) -> float:
    """A weighted mean of the Gaussian model's cut and the one that the held-out scores give."""
    weight = (people - 2) / (people - 2 + _MODEL_WEIGHT)
    # Weibull's k / (n + 1) is the chance that one more score falls below the k-th of n.
    measured = np.quantile(stranger_scores, _TARGET_FALSE_ACCEPTS, method="weibull")
    return float((1 - weight) * modelled + weight * measured)
