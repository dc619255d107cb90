"""Telling strangers from the people who are enrolled.

A probe's smallest divergence alone is a poor test, as a hard picture is far from everybody. It is
measured against the next few divergences, its cohort, which the same hardship raises too.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats.mstats import hdquantiles

from qfr.errors import InputError
from qfr.faces.exposure import Exposure
from qfr.faces.probes import Comparison

COHORT = 3
#: A derived rule accepts at most this share of the strangers that it was made from.
FALSE_ACCEPTS = 0.05
# It also stays this share of the way from a usual stranger's score to a usual enrolled person's.
_ROOM = 0.27
# How fast the limit may rise with the cohort. Photon noise favours a low power, and hard light,
# which raises a person's own divergence most, a high one. Few people can tell only two apart.
_POWERS, _MANY = (1.0, 0.7, 1.1, 1.2), 8
# Under photon noise a divergence is twice a log-likelihood, so these are odds of 3 million
# to 1. They must be long, as a bright blob is much like a dim face and unlike "nobody".
_ODDS = 30.0
_LOOSE_PLAIN, _LEAST_JOINT = 1.15, 0.65
_TINY = 1e-9


@dataclass(frozen=True)
class Rule:
    """When a probe's smallest divergence is small enough for it to be named.

    It must be within three limits: `factor` times its cohort's mean to the `power`; `ceiling`;
    and `plain` times its divergence from a picture of nobody, less `margin`. With `joint`, it
    may not come near both the first and the last: its square is at most `joint` times the first
    limit times the divergence from nobody.

    Attributes:
        false_rejects: The share of enrolled people's pictures that it called unknown, among
            those that it was made from. None if there were none.
        false_accepts: The share of strangers' pictures that it named, likewise.
    """

    factor: float
    power: float = 1.0
    ceiling: float = math.inf
    plain: float = 1.0
    margin: float = 0.0
    joint: float | None = None
    false_rejects: float | None = None
    false_accepts: float | None = None

    def limits(self, found: Comparison) -> np.ndarray:
        """The largest divergence at which each probe is named."""
        relative = self.factor * cohort(found.values) ** self.power
        if self.joint:
            both = np.sqrt(self.joint * relative * np.maximum(found.plain, 0))
            relative = np.minimum(relative, both)
        return np.minimum(np.minimum(relative, self.ceiling), self.face_limits(found))

    def face_limits(self, found: Comparison) -> np.ndarray:
        """The divergence past which a probe shows no face at all."""
        return self.plain * found.plain - self.margin

    def joined(self, genuine: Comparison, share: float, least: float) -> "Rule":
        """A copy whose `joint`, at least `least`, keeps this share of those it names without."""
        best, relative = (
            genuine.values.min(axis=1),
            self.factor * cohort(genuine.values) ** self.power,
        )
        products = (best**2 / relative / np.maximum(genuine.plain, _TINY))[best <= relative]
        needed = 1.05 * float(np.quantile(products, share)) if len(products) else least
        return replace(self, joint=max(needed, least))

    def measured(self, genuine: Comparison, strangers: Comparison) -> "Rule":
        """A copy with its error rates on these probes."""
        named = [
            float(np.mean(part.values.min(axis=1) <= self.limits(part)))
            if part.values.size
            else None
            for part in (genuine, strangers)
        ]
        rejects = None if named[0] is None else 1 - named[0]
        return replace(self, false_rejects=rejects, false_accepts=named[1])

    def __str__(self) -> str:
        rates = {
            "rejects {:.1%} of enrolled people's pictures": self.false_rejects,
            "accepts {:.1%} of strangers'": self.false_accepts,
        }
        known = [text.format(rate) for text, rate in rates.items() if rate is not None]
        return " and ".join(known) or "has error rates that were not measured"


#: For a gallery that kept no pictures to derive a rule from.
UNTRAINED = Rule(0.7)


def cohort(table: np.ndarray) -> np.ndarray:
    """The mean of each row's few smallest divergences, after the very smallest."""
    if table.shape[1] < 2:
        return np.ones(len(table))
    return np.maximum(np.sort(table, axis=1)[:, 1 : COHORT + 1].mean(axis=1), _TINY)


def scores(table: np.ndarray, power: float = 1.0) -> np.ndarray:
    """The log of each row's smallest divergence over its cohort's. Smaller is more alike."""
    return np.log(np.maximum(table.min(axis=1), _TINY)) - power * np.log(cohort(table))


def without_owners(table: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The divergences that the same probes would have as strangers."""
    return table[np.arange(table.shape[1]) != owners[:, None]].reshape(len(table), -1)


def derive(found: Comparison, owners: np.ndarray, exposure: Exposure, altered: bool) -> Rule:
    """A rule from enrolled pictures that were held out. Each also plays a stranger.

    `altered` says that they are only altered copies, and so easier than new pictures.
    """
    people = found.values.shape[1]
    strangers = found._replace(values=without_owners(found.values, owners))

    def separation(power: float) -> float:
        own, other = scores(found.values, power), scores(strangers.values, power)
        return float((other.mean() - own.mean()) / (own.std() + other.std() + _TINY))

    # With two people a stranger has no cohort, so only the divergence itself is left.
    powers = _POWERS if people >= _MANY and not altered else _POWERS[:2]
    power = max(powers, key=separation) if people > 2 else 0.0
    own, other = scores(found.values, power), scores(strangers.values, power)
    # Few people show little of how near a stranger can come, so they get more room.
    room = max(_ROOM * (not altered), 1 / (2 * math.sqrt(people)))
    cautious = (1 - room) * np.median(other) + room * np.median(own)
    cut = min(float(hdquantiles(other, FALSE_ACCEPTS)[0]), cautious)
    best = found.values.min(axis=1)
    ceiling = max(1.4 * best.max(), np.median(strangers.values.min(axis=1)))
    plain = max(1.05 * np.quantile(best / found.plain, 0.99), 0.9)
    margin = _ODDS if exposure.noisy and exposure.camera else 0.0
    if margin:
        plain = min(plain + margin / np.median(found.plain), 1)
    rule = Rule(math.exp(cut), power, float(ceiling), float(plain), margin)
    if not (altered or exposure.noisy):
        # A smooth face can be as near to nobody as to its own person, but it then leads its cohort
        # by far. A scene that just passes one of the two tests only just passes the other.
        rule = replace(rule, plain=max(rule.plain, _LOOSE_PLAIN)).joined(found, 0.98, _LEAST_JOINT)
    return rule.measured(found, strangers)


def calibrated(
    rule: Rule, found: Comparison, enrolled: np.ndarray, false_rejects: float | None
) -> Rule:
    """`rule` refitted to new probes, of which those marked `enrolled` show somebody enrolled.

    It rejects at most the share `false_rejects` of those. Without that, it minimises the sum of
    the two error rates, or with no strangers rejects at most 5%.
    """
    if not enrolled.any():
        raise InputError("calibration needs pictures of enrolled people; no label matches one")
    genuine, strangers = (
        Comparison(*(part[kept] for part in found)) for kept in (enrolled, ~enrolled)
    )
    every = scores(found.values, rule.power)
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
    best = genuine.values.min(axis=1)
    ceiling = max(1.1 * best.max(), rule.ceiling if rule.ceiling < math.inf else 0)
    plain = max(rule.plain, 1.001 * np.max((best + rule.margin) / genuine.plain))
    refitted = replace(rule, factor=math.exp(cut), ceiling=float(ceiling), plain=float(plain))
    if rule.joint:
        refitted = refitted.joined(genuine, 1, rule.joint)
    return refitted.measured(genuine, strangers)
