"""The rule for strangers of gallery format 2, so that a stored gallery keeps its thresholds.

Such a file holds a rule only for the doses that were asked for before it was saved, and rules for
other doses are made here. The numbers are those of qfr 0.2 and are part of the format, so they must
not be tuned. With fewer than about ten people, this rule accepts too many strangers.
"""

import math
from dataclasses import replace

import numpy as np

from qfr.faces.comparison import Comparison, without_owners
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.strangers.derivation import with_no_face_limits
from qfr.faces.strangers.holdout import HeldOut
from qfr.faces.strangers.rule import Rule, scores

# The share of strangers that its limits aim to accept.
_FALSE_ACCEPTS = 0.05


def derive_rule(held: HeldOut, exposure: Exposure) -> Rule:
    """The rule that accepts 5% of the held-out pictures as strangers, or fewer in a small set."""
    from scipy.stats.mstats import hdquantiles  # slow to import

    power = _best_power(held)
    own, others = scores(held.genuine.values, power), scores(held.strangers.values, power)
    # The cut is at least this share of the way from a stranger's median score to a person's own.
    share = 1 / (2 * math.sqrt(held.people))
    if not held.altered:
        share = max(share, 0.27)
    cautious = (1 - share) * np.median(others) + share * np.median(own)
    cut = min(float(hdquantiles(others, _FALSE_ACCEPTS)[0]), cautious)
    rule = with_no_face_limits(Rule(math.exp(cut), power), held, likelihoods=exposure.noisy)
    if held.altered or exposure.noisy:
        return rule
    return _with_joint_limit(rule, held.genuine)


def pair_factor(ratios: np.ndarray, owners: np.ndarray) -> float:
    """The limit on the ratio of two pictures of one person; see `derivation.pair_factor`."""
    limit = float(np.quantile(without_owners(ratios, owners), _FALSE_ACCEPTS))
    people = ratios.shape[1]
    # Two or three people make too few pairs for their quantile to be trusted.
    return limit if people > 3 else 0.7 * limit


def _best_power(held: HeldOut) -> float:
    """The power of the cohort that best separates people's own scores from strangers'."""

    def separation(power: float) -> float:
        own, others = scores(held.genuine.values, power), scores(held.strangers.values, power)
        return float((others.mean() - own.mean()) / (own.std() + others.std() + 1e-9))

    if held.people <= 2:
        return 0.0  # one who acts as a stranger has no cohort
    if held.people < 8 or held.altered:
        return max((1.0, 0.7), key=separation)
    return max((1.0, 0.7, 1.1, 1.2), key=separation)


def _with_joint_limit(rule: Rule, genuine: Comparison) -> Rule:
    """`rule` with a looser limit by the background model, and the `joint` limit in exchange.

    A wide lead over the cohort then makes up for a narrow one over the background model.
    """
    smallest, limits = genuine.values.min(axis=1), rule.cohort_limits(genuine)
    # The product of the smallest divergence's two ratios: to its limit, and to the background's.
    products = smallest**2 / limits / np.maximum(genuine.background, 1e-9)
    named = smallest <= limits
    joint = 0.65
    if named.any():
        joint = max(joint, 1.05 * float(np.quantile(products[named], 0.98)))
    return replace(rule, background_factor=max(rule.background_factor, 1.15), joint=joint)
