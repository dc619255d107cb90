"""What enrolment leaves behind: the people's pictures, their model, and the rules for strangers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from qfr.checks import Check, Checks
from qfr.errors import InputError
from qfr.execution.calls import off_the_device
from qfr.faces.choosing import choose_reduced
from qfr.faces.comparison import Comparison
from qfr.faces.engines import ClassicalEngine, Engine
from qfr.faces.matrix.model import MatrixModel
from qfr.faces.models import Model, Settings, enrol_model
from qfr.faces.pictures.amplitudes import Pictures
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.pictures.framing import Framing
from qfr.faces.probes import Probe
from qfr.faces.reduced.model import ReducedModel
from qfr.faces.state.model import StateModel
from qfr.faces.strangers import format_2
from qfr.faces.strangers.derivation import bounded_rule, flag_rule
from qfr.faces.strangers.holdout import hold_out
from qfr.faces.strangers.rule import UNTRAINED, Rule


@dataclass(frozen=True, eq=False)
class Gallery:
    """The enrolled people. It is never changed, so a change that fails loses nobody.

    Attributes:
        people: Their labels, in the order of enrolment, which every index here follows.
        model: Their matrices.
        intensities: Their pictures at the gallery's size. A gallery of format 1 has none.
        owners: Whose each picture is.
        founders: How many of the first pictures the shared directions or eigenfaces come from.
        aspect: The usual height of a face's picture over its width.
        classical: Whether NumPy stood in for the circuits.
        checks: The verdicts of enrolment.
        calibration: A rule for strangers that `calibrate` set, with the exposure that it is for.
        rules: The rules derived so far, for each exposure.
        format_2_rules: Whether it was stored in format 2 and is unchanged, so keeps those rules.
    """

    people: np.ndarray
    model: Model
    intensities: np.ndarray
    owners: np.ndarray
    founders: int
    aspect: float
    classical: bool
    checks: Checks
    calibration: tuple[Exposure, Rule] | None = None
    rules: dict[Exposure, Rule] = field(default_factory=dict, compare=False)
    format_2_rules: bool = False
    _reduced: dict[Any, "Gallery"] = field(default_factory=dict, init=False)

    @classmethod
    def enrol(
        cls,
        engine: Engine,
        settings: Settings,
        people: np.ndarray,
        pictures: Pictures,
        aspect: float,
    ) -> "Gallery":
        with engine.enrolling(settings.descriptor) as enrolling:
            model = enrol_model(enrolling, settings, pictures)
        founders, checks = len(pictures.owners), Checks(engine.checks)
        return cls(people, model, *pictures, founders, aspect, engine.classical, checks)

    def added(self, engine: Engine, intensities: np.ndarray, labels: np.ndarray) -> "Gallery":
        """A gallery with these pictures too, whose shared directions stay as they are."""
        people = list(dict.fromkeys([*self.people.tolist(), *labels.tolist()]))
        new = [people.index(label) for label in labels.tolist()]
        pictures = Pictures(np.vstack([self.intensities, intensities]), np.append(self.owners, new))
        with engine.enrolling(self.descriptor) as enrolling:
            model = self.model.extended(enrolling, pictures, np.unique(new))
        grown = replace(self, people=np.array(people), model=model, **pictures._asdict())
        checks = Checks(self.checks + engine.checks)
        return replace(grown, checks=checks, rules={}, format_2_rules=False)

    def reduced(self, engine: Engine) -> "Gallery":
        """The same people with descriptor="reduced", enrolled once from the stored pictures."""
        key = engine.given, engine.check
        if key not in self._reduced:
            settings = choose_reduced(self.pictures, {"photons": self.model.settings.photons})
            with off_the_device():
                self._reduced[key] = self.enrol(
                    engine.ideal(), settings, self.people, self.pictures, self.aspect
                )
        return self._reduced[key]

    def compare(self, engine: Engine, probes: Sequence[Probe]) -> Comparison:
        """Every probe against everyone, in the order of `people`. Checks go to the engine."""
        unread = any(probe.photon_budget or probe.intensity is None for probe in probes)
        if unread and self.descriptor != "state":
            raise InputError(
                f'descriptor="{self.descriptor}" reads each probe\'s picture, so it takes neither '
                'a circuit nor camera=False; use descriptor="state" on ideal Aer'
            )
        if engine.classical:
            if probes[0].photon_budget and isinstance(self.twin, StateModel):
                return self.twin.draw_counts(probes, engine.rng)
            return self.twin.calculate(probes)
        if self.classical:
            raise InputError("this gallery was enrolled classically; enrol again to use circuits")
        if self.checks.passed is False:
            worst = next(one for one in self.checks.merged() if one.status == self.checks.status)
            reason = f"{worst.name}: {worst.reason}"
            engine.checks.append(Check("enrolment", worst.status, reason=reason))
        return self.model.measure(engine, probes)

    def rule(self, exposure: Exposure) -> Rule:
        """The rule for strangers at an exposure: as calibrated, or from held-out pictures."""
        if self.calibration and self.calibration[0] == exposure:
            return self.calibration[1]
        return self.derived_rule(exposure)

    def derived_rule(self, exposure: Exposure) -> Rule:
        if not self.has_pictures:
            return UNTRAINED
        if exposure not in self.rules:
            held = hold_out(self.model.settings, self.pictures, exposure)
            if self.format_2_rules and exposure.camera:
                self.rules[exposure] = format_2.derive_rule(held, exposure)
            elif isinstance(self.model, ReducedModel) and not held.altered:
                self.rules[exposure] = flag_rule(held, self.model)
            else:
                self.rules[exposure] = bounded_rule(held, exposure, self.descriptor)
        return self.rules[exposure]

    @cached_property
    def twin(self) -> Model:
        """The model that NumPy makes from the same pictures, with the same settings."""
        # A model of format 1 can be its own twin, as `calculate` uses nothing that circuits found.
        if self.classical or not self.has_pictures:
            return self.model
        engine, founders = ClassicalEngine(), self.pictures.take(slice(self.founders))
        model = enrol_model(engine, self.model.settings, founders)
        changed = np.unique(self.owners[self.founders :])
        return model.extended(engine, self.pictures, changed) if len(changed) else model

    @cached_property
    def framing(self) -> Framing:
        if self.has_pictures:
            return Framing(self.intensities, self.aspect)
        assert isinstance(self.model, MatrixModel)
        mean_face = self.model.descriptor.origin**2
        return Framing(mean_face[None], self.aspect)

    @property
    def has_pictures(self) -> bool:
        return self.founders > 0

    @property
    def pictures(self) -> Pictures:
        return Pictures(self.intensities, self.owners)

    @property
    def size(self) -> int:
        return self.pictures.size

    @property
    def labels(self) -> np.ndarray:
        return self.people[self.owners]

    @property
    def descriptor(self) -> str:
        return self.model.settings.descriptor
