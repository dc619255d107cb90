"""What enrolment leaves behind, and how it changes as people come and go."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from qfr._util.progress import Progress
from qfr.checks import Checks
from qfr.errors import InputError
from qfr.faces import holdout, strangers, strangers_format_2
from qfr.faces.engines import ClassicalEngine, Engine
from qfr.faces.exposure import Exposure
from qfr.faces.framing import Framing
from qfr.faces.matrices import MatrixModel, MatrixSettings
from qfr.faces.probes import Comparison
from qfr.faces.state.model import StateModel
from qfr.faces.state.rows import Settings
from qfr.faces.strangers import Rule

Model = StateModel | MatrixModel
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

    @classmethod
    def enrol(
        cls,
        engine: Engine,
        settings: Settings | MatrixSettings,
        intensities: np.ndarray,
        labels: np.ndarray,
        aspect: float,
        progress: Progress,
    ) -> "Gallery":
        people, owners = np.unique(labels, return_inverse=True)
        model = _enrol(engine, settings, intensities, owners, progress)
        classical = isinstance(engine, ClassicalEngine)
        checks = Checks(engine.checks)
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
        model = self.model.extended(engine, intensities, owners, progress)
        changes: dict[str, Any] = {"intensities": intensities, "owners": owners}
        changes |= {"rules": {}, "format_2_rules": False}
        checks = Checks(self.checks + engine.checks)
        return replace(self, people=np.array(people), model=model, checks=checks, **changes)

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
            return strangers.UNTRAINED
        if exposure not in self.rules:
            engine, found, truths = ClassicalEngine(), [], []
            budget = None if exposure.camera else max(round(exposure.photons), len(self.people) + 1)
            for fold in holdout.folds(self.intensities, self.owners, exposure):
                model = _enrol(engine, self.model.settings, fold.intensities, fold.owners)
                found.append(model.compare(engine, fold.probes, budget=budget))
                truths.append(fold.truths)
            whole = Comparison(*map(np.concatenate, zip(*found, strict=True)))
            altered = not holdout.has_spares(self.owners)
            derive = strangers_format_2.derive if self.format_2_rules else strangers.derive
            self.rules[exposure] = derive(whole, np.concatenate(truths), exposure, altered)
        return self.rules[exposure]


def _enrol(engine: Engine, settings: Settings | MatrixSettings, *pictures: Any) -> Model:
    if isinstance(settings, Settings):
        return StateModel.enrol(engine, settings, *pictures)
    return MatrixModel.enrol(engine, settings, *pictures)
