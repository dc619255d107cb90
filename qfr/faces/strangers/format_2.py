"""The rule for strangers of gallery format 2, so that a stored gallery keeps its thresholds.

Such a file holds a rule only for the doses that were asked for before it was saved. The numbers
here are part of the format. With fewer than about ten people, this rule accepts too many strangers.
"""

import math
from dataclasses import replace

import numpy as np

from qfr.faces.comparison import without_owners
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.strangers.derivation import with_outer_limits
from qfr.faces.strangers.holdout import HeldOut
from qfr.faces.strangers.rule import Rule, scores


def derive_rule(held: HeldOut, exposure: Exposure) -> Rule:
    """The cohort's power that best separates the held-out scores, and a cut at 5% of strangers."""
    from scipy.stats.mstats import hdquantiles  # slow to import

    genuine, strangers, _, altered = held
    people = genuine.values.shape[1]

    def separation(power: float) -> float:
        own, other = scores(genuine.values, power), scores(strangers.values, power)
        return float((other.mean() - own.mean()) / (own.std() + other.std() + 1e-9))

    powers = (1.0, 0.7, 1.1, 1.2) if people >= 8 and not altered else (1.0, 0.7)
    power = max(powers, key=separation) if people > 2 else 0.0
    own, other = scores(genuine.values, power), scores(strangers.values, power)
    # The cut stays this share of the way from a usual stranger's score to a usual person's.
    room = max(0 if altered else 0.27, 1 / (2 * math.sqrt(people)))
    cautious = (1 - room) * np.median(other) + room * np.median(own)
    cut = min(float(hdquantiles(other, 0.05)[0]), cautious)
    rule = with_outer_limits(Rule(math.exp(cut), power), held, exposure.noisy)
    if altered or exposure.noisy:
        return rule
    # A wide lead over the cohort makes up for a narrow one over the background model.
    best, limits = genuine.values.min(axis=1), rule.cohort_limits(genuine)
    products = (best**2 / limits / np.maximum(genuine.background, 1e-9))[best <= limits]
    joint = max(1.05 * float(np.quantile(products, 0.98)), 0.65) if len(products) else 0.65
    return replace(rule, background_factor=max(rule.background_factor, 1.15), joint=joint)


def pair_factor(ratios: np.ndarray, owners: np.ndarray) -> float:
    """As `derivation.pair_factor`."""
    unlike = float(np.quantile(without_owners(ratios, owners), 0.05))
    return unlike if ratios.shape[1] > 3 else 0.7 * unlike
