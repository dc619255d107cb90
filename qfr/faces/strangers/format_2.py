"""The rule for strangers of gallery format 2, so that a stored gallery keeps its thresholds.

Such a file holds a rule only for the doses that were asked for before it was saved. The constants
are part of the format. With fewer than about ten people, this rule accepts too many strangers.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.stats.mstats import hdquantiles

from qfr.faces.pictures.exposure import Exposure
from qfr.faces.probes import Comparison
from qfr.faces.strangers.rule import Rule, scores, with_outer_limits, without_owners


def derive(found: Comparison, owners: np.ndarray, exposure: Exposure, altered: bool) -> Rule:
    """As `rule.derive`. `altered` says that the held-out pictures are only altered copies."""
    people = found.values.shape[1]
    strangers = found._replace(values=without_owners(found.values, owners))

    def separation(power: float) -> float:
        own, other = scores(found.values, power), scores(strangers.values, power)
        return float((other.mean() - own.mean()) / (own.std() + other.std() + 1e-9))

    powers = (1.0, 0.7, 1.1, 1.2) if people >= 8 and not altered else (1.0, 0.7)
    power = max(powers, key=separation) if people > 2 else 0.0
    own, other = scores(found.values, power), scores(strangers.values, power)
    room = max(0 if altered else 0.27, 1 / (2 * math.sqrt(people)))
    cautious = (1 - room) * np.median(other) + room * np.median(own)
    cut = min(float(hdquantiles(other, 0.05)[0]), cautious)
    rule = with_outer_limits(Rule(math.exp(cut), power), found, strangers, exposure)
    if altered or exposure.noisy:
        return rule
    best, limits = found.values.min(axis=1), rule.cohort_limits(found)
    products = (best**2 / limits / np.maximum(found.background, 1e-9))[best <= limits]
    joint = max(1.05 * float(np.quantile(products, 0.98)), 0.65) if len(products) else 0.65
    return replace(rule, background_factor=max(rule.background_factor, 1.15), joint=joint)


def pair_factor(ratios: np.ndarray, owners: np.ndarray) -> float:
    """As `rule.pair_factor`."""
    unlike = float(np.quantile(without_owners(ratios, owners), 0.05))
    return unlike if ratios.shape[1] > 3 else 0.7 * unlike
