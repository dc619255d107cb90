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
        owners: The index in `people` of each picture's person.
        initial_count: How many pictures there were at enrolment, before any `add`. The shared
            directions or eigenfaces come from those alone. Format 1 has 0.
        aspect: The usual height of a face's picture over its width.
        classical: Whether NumPy stood in for the circuits.
        checks: The verdicts of enrolment.
        calibration: A rule for strangers that `calibrate` set, with the exposure that it is for.
        rules: The rules derived so far, for each exposure.
        format_2_rules: Whether it was read from a file of format 2, and has not changed since. It
            then derives its rules as that version did, so that its limits stay the same.
    """

    people: np.ndarray
    model: Model
    intensities: np.ndarray
    owners: np.ndarray
    initial_count: int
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
        """A new gallery, in which `pictures.owners` are indices of the labels `people`."""
        with engine.for_enrolment(settings.descriptor) as enrolling:
            model = enrol_model(enrolling, settings, pictures)
        count, checks = len(pictures.owners), Checks(engine.checks)
        return cls(people, model, *pictures, count, aspect, engine.classical, checks)

    def added(self, engine: Engine, intensities: np.ndarray, labels: np.ndarray) -> "Gallery":
        """A gallery with these pictures too, whose shared directions stay as they are."""
        people = list(dict.fromkeys([*self.people.tolist(), *labels.tolist()]))
        new = [people.index(label) for label in labels.tolist()]
        pictures = Pictures(np.vstack([self.intensities, intensities]), np.append(self.owners, new))
        with engine.for_enrolment(self.descriptor) as enrolling:
            model = self.model.extended(enrolling, pictures, np.unique(new))
        return replace(
            self,
            people=np.array(people),
            model=model,
            intensities=pictures.intensities,
            owners=pictures.owners,
            checks=Checks(self.checks + engine.checks),
            rules={},
            format_2_rules=False,
        )

    def reduced(self, engine: Engine) -> "Gallery":
        """The same people with descriptor="reduced", enrolled once from the stored pictures."""
        key = engine.user_options, engine.check
        if key not in self._reduced:
            settings = choose_reduced(self.pictures, {"photons": self.model.settings.photons})
            with off_the_device():
                self._reduced[key] = self.enrol(
                    engine.on_ideal_aer(), settings, self.people, self.pictures, self.aspect
                )
        return self._reduced[key]

    def compare(self, engine: Engine, probes: Sequence[Probe]) -> Comparison:
        """Every probe against everyone, in the order of `people`. Checks go to the engine."""
        no_picture = any(probe.photon_budget or probe.intensity is None for probe in probes)
        if no_picture and self.descriptor != "state":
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
            # What rests on an enrolment that did not pass must not pass either.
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
        """The rule that cross-validation on the gallery's own pictures gives. It is cached."""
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
        engine, initial = ClassicalEngine(), self.pictures.take(slice(self.initial_count))
        model = enrol_model(engine, self.model.settings, initial)
        changed = np.unique(self.owners[self.initial_count :])
        if len(changed):
            return model.extended(engine, self.pictures, changed)
        return model

    @cached_property
    def framing(self) -> Framing:
        """What finds the face in a photograph, and crops it as the gallery's faces are cropped."""
        if self.has_pictures:
            return Framing(self.intensities, self.aspect)
        assert isinstance(self.model, MatrixModel)
        mean_face = self.model.descriptor.origin**2
        return Framing(mean_face[None], self.aspect)

    @property
    def has_pictures(self) -> bool:
        return self.initial_count > 0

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
