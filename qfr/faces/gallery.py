"""What enrolment leaves behind, and how it changes as people come and go."""

import logging
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from qfr._util.progress import Progress
from qfr.checks import Checks
from qfr.errors import InputError
from qfr.execution.calls import is_dry_run, off_the_device
from qfr.faces.engines import ClassicalEngine, Engine, QuantumEngine
from qfr.faces.matrix.model import MatrixModel, MatrixSettings
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.pictures.framing import Framing
from qfr.faces.probes import Comparison
from qfr.faces.state.choosing import choose_reduced
from qfr.faces.state.model import StateModel
from qfr.faces.state.reduced import ReducedModel
from qfr.faces.state.rows import Settings
from qfr.faces.state.whitening import ReducedSettings
from qfr.faces.strangers import format_2, holdout
from qfr.faces.strangers.rule import UNTRAINED, Rule, derive

Model = StateModel | ReducedModel | MatrixModel
AnySettings = Settings | ReducedSettings | MatrixSettings
_ON_IDEAL_AER = "Enrolment runs on ideal Aer, and only identification on the noisy backend."
_NO_PICTURES = (
    "this gallery is of format 1, which kept no pictures, only eigenfaces that mix everyone's; "
    "enrol again from the pictures"
)


@dataclass(frozen=True, eq=False)
class Gallery:
    """The enrolled people.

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
        settings: AnySettings,
        intensities: np.ndarray,
        labels: np.ndarray,
        aspect: float,
        progress: Progress,
    ) -> "Gallery":
        people, owners = np.unique(labels, return_inverse=True)
        with _enrolling(engine, settings) as used:
            model = _enrol(used, settings, intensities, owners, progress)
        classical, checks = engine.classical, Checks(engine.checks)
        return cls(people, model, intensities, owners, len(owners), aspect, classical, checks)

    def added(
        self, engine: Engine, intensities: np.ndarray, labels: np.ndarray, progress: Progress
    ) -> "Gallery":
        """A gallery with these pictures too, whose shared directions stay as they are."""
        self.require_pictures()
        known = self.people.tolist()
        people = known + [one for one in dict.fromkeys(labels.tolist()) if one not in known]
        owners = np.concatenate([self.owners, [people.index(one) for one in labels.tolist()]])
        intensities = np.vstack([self.intensities, intensities])
        with _enrolling(engine, self.model.settings) as used:
            model = self.model.extended(used, intensities, owners, progress)
        changes: dict[str, Any] = {"intensities": intensities, "owners": owners}
        changes |= {"rules": {}, "format_2_rules": False}
        checks = Checks(self.checks + engine.checks)
        return replace(self, people=np.array(people), model=model, checks=checks, **changes)

    def reduced(self, engine: Engine, progress: Progress) -> "Gallery":
        """The same people with descriptor="reduced", enrolled once from the stored pictures."""
        key = engine.chosen, engine.check
        if key not in self._reduced:
            pictures = self.intensities, self.owners
            settings = choose_reduced(*pictures, {"photons": self.model.settings.photons})
            with off_the_device():
                made = self.enrol(engine.ideal(), settings, *pictures, self.aspect, progress)
            self._reduced[key] = replace(made, people=self.people)
        return self._reduced[key]

    def require_pictures(self) -> None:
        if not self.founders:
            raise InputError(_NO_PICTURES)

    @property
    def labels(self) -> np.ndarray:
        return self.people[self.owners]

    @cached_property
    def twin(self) -> Model:
        """The model that NumPy makes from the same pictures, with the same settings."""
        if self.classical:
            return self.model
        if not self.founders:
            assert isinstance(self.model, MatrixModel)
            return self.model.exact()
        engine, first = ClassicalEngine(), slice(self.founders)
        model = _enrol(engine, self.model.settings, self.intensities[first], self.owners[first])
        grown = self.founders < len(self.owners)
        return model.extended(engine, self.intensities, self.owners) if grown else model

    @cached_property
    def framing(self) -> Framing:
        if self.founders:
            return Framing(self.intensities, self.aspect)
        assert isinstance(self.model, MatrixModel)
        return Framing(self.model.descriptor.origin[None] ** 2, self.aspect)

    def rule(self, exposure: Exposure) -> Rule:
        """The rule for strangers at an exposure: as calibrated, or from held-out pictures."""
        if self.calibration and self.calibration[0] == exposure:
            return self.calibration[1]
        return self.derived_rule(exposure)

    def derived_rule(self, exposure: Exposure) -> Rule:
        if not self.founders:
            return UNTRAINED
        if exposure not in self.rules:
            self.rules[exposure] = self._derive_rule(exposure)
        return self.rules[exposure]

    def _derive_rule(self, exposure: Exposure) -> Rule:
        engine, found, played, truths = ClassicalEngine(), [], [], []
        for fold in holdout.folds(self.intensities, self.owners, exposure):
            model = _enrol(engine, self.model.settings, fold.intensities, fold.owners)
            truths.append(fold.truths)
            if isinstance(model, StateModel) and not exposure.camera:
                # Who gets flags depends on who is enrolled, so a stranger takes a run of its own.
                count = partial(model.calculate, fold.probes, round(exposure.photons), engine.rng)
                found.append(count())
                played.append(count(absent=fold.truths))
            else:
                found.append(model.calculate(fold.probes))
                played.append(found[-1])
        genuine, as_strangers = (
            Comparison(*map(np.concatenate, zip(*parts, strict=True))) for parts in (found, played)
        )
        owners, altered = np.concatenate(truths), not holdout.has_spares(self.owners)
        if isinstance(self.model, ReducedModel):
            return self.model.rule(genuine, owners, altered)
        if self.format_2_rules and exposure.camera:
            return format_2.derive(genuine, owners, exposure, altered)
        discriminant = self.model.kind == "weights"
        return derive(genuine, as_strangers, owners, exposure, altered, discriminant)


def _enrol(engine: Engine, settings: AnySettings, *pictures: Any) -> Model:
    if isinstance(settings, Settings):
        return StateModel.enrol(engine, settings, *pictures)
    if isinstance(settings, ReducedSettings):
        return ReducedModel.enrol(engine, settings, *pictures)
    return MatrixModel.enrol(engine, settings, *pictures)


def _enrolling(engine: Engine, settings: AnySettings) -> AbstractContextManager[Engine]:
    """The engine that enrols. Only "weights" and "image" are small enough to do so under noise."""
    if not isinstance(engine, QuantumEngine) or isinstance(settings, MatrixSettings):
        return nullcontext(engine)
    if engine.runner.ideal and isinstance(settings, Settings):
        return nullcontext(engine)
    if not (engine.runner.ideal or is_dry_run()):
        logging.getLogger("qfr").warning(_ON_IDEAL_AER)
    return engine.on_ideal_aer()
