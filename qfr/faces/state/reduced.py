"""The people of a "reduced" gallery: the state protocol on five qubits, for present-day devices.

A classical whitening makes each face a small state, and each person has rank 2. Enrolment runs on
ideal Aer, whatever the backend is. Only identification runs on the device.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isqrt

import numpy as np

from qfr._util.progress import Progress, silent
from qfr.checks import Objection
from qfr.errors import InputError
from qfr.faces.engines import ClassicalEngine, Engine, QuantumEngine
from qfr.faces.pictures.amplitudes import roots
from qfr.faces.pictures.exposure import amplitudes_from_counts
from qfr.faces.probes import MIN_SIZE_FOR_BLANKS, Comparison, Probe
from qfr.faces.state.device import (
    FINALISTS,
    MIN_CONTRAST,
    SHOTS,
    Flags,
    Person,
    person_circuit,
    read_flags,
)
from qfr.faces.state.spectra import find_eigenbases, sum_spectra
from qfr.faces.state.twin import Eigenbases, Spectral
from qfr.faces.state.whitening import ReducedSettings, Whitening, find_whitening
from qfr.faces.strangers.rates import Rate
from qfr.faces.strangers.rule import TARGET_FALSE_ACCEPTS, Rule, without_owners
from qfr.linalg.accuracy import ErrorBudget
from qfr.result import Result

# A third eigenvector would take 15 more CX, and adds 0.2 points of accuracy.
RANK = 2
#: How far the fitted gates can move a flag's probability: twice their distance from the exact ones.
FIT_TOL = 0.05
# The largest chance of a raised flag at which a probe is named, set so that under 5% of ORL's
# strangers are. The whitening is less sure with few people, and with one picture of each.
_MAX_FLAG, _MAX_FLAG_AMONG_FEW, _MAX_FLAG_WITHOUT_SPARES = 0.48, 0.42, 0.36
# Among fewer people, one who plays a stranger has shaped the whitening, and is too easy to reject.
_MANY_PEOPLE = 20
_STEPS = (
    "enrol on ideal Aer, which is not the device",
    "whiten each picture, subtract the mean face, and keep a few directions",
    "fit a line of gates to each probe, and to each person's eigenvectors from QPCA",
    "divide the flag's probability by the ridge, and add the determinant and the trace",
)
_CONTRAST_STEP = "correct for the loss of contrast that people's own u_1 showed in the same jobs"


@dataclass(frozen=True, eq=False)
class ReducedModel:
    """Each person as Y = sum_i s_i^2 |u_i><u_i| + r I, on the whitened state.

    Attributes:
        settings: How pictures become states.
        owners: Whose each enrolled picture is.
        whitening: The map from a picture to its state.
        eigenbases: Each person's s_i^2 and u_i.
        spectral: Their determinants and traces.
    """

    settings: ReducedSettings
    owners: np.ndarray
    whitening: Whitening
    eigenbases: Eigenbases
    spectral: Spectral
    _circuits: dict[int, Person] = field(default_factory=dict, init=False)

    kind = "reduced"

    @classmethod
    def enrol(
        cls,
        engine: Engine,
        settings: ReducedSettings,
        intensities: np.ndarray,
        owners: np.ndarray,
        progress: Progress = silent,
    ) -> "ReducedModel":
        """Find the whitening, and then each person's eigenpairs, determinant and trace."""
        whitening = find_whitening(intensities, owners, settings)
        people = [whitening.rows(intensities[owners == one], settings) for one in np.unique(owners)]
        return cls(settings, owners, whitening, *_spectra(engine, people, settings.ridge, progress))

    def extended(
        self,
        engine: Engine,
        intensities: np.ndarray,
        owners: np.ndarray,
        progress: Progress = silent,
    ) -> "ReducedModel":
        """The model of these pictures, which begin with its own.

        The kept directions are those in which the people differ, so everyone is enrolled afresh.
        """
        return self.enrol(engine, self.settings, intensities, owners, progress)

    @cached_property
    def faces(self) -> np.ndarray:
        """The kept directions, as unit rows of pixels."""
        return self.whitening.pictures()

    @property
    def size(self) -> int:
        return isqrt(len(self.whitening.origin))

    def measure(
        self,
        engine: QuantumEngine,
        probes: Sequence[Probe],
        progress: Progress = silent,
        budget: int | None = None,
    ) -> Comparison:
        """On circuits, every probe against every person."""
        exact, runner = self.calculate(probes, budget), engine.runner.fork()
        if not (runner.ideal or engine.asked_shots):
            runner.shots = SHOTS
        flags = read_flags(runner, self._whitened(probes)[1], self._people(progress), progress)
        # A flag's probability is at most 1/4 in variance, and this bounds 5 deviations.
        noise = 2.5 / math.sqrt(runner.shots or math.inf)
        allowance = ErrorBudget(runner, FIT_TOL, noise, engine.asked, averages=False)
        result = self._result(allowance, flags, exact.values if engine.check else None)
        engine.checks.append(result)
        return exact._replace(values=result.value, stderr=flags.stderr / self.settings.ridge)

    def calculate(
        self,
        probes: Sequence[Probe],
        budget: int | None = None,
        rng: np.random.Generator | None = None,
    ) -> Comparison:
        """The same by NumPy. The background model is one that explains nothing."""
        if budget or any(probe.intensity is None for probe in probes):
            raise InputError(
                'descriptor="reduced" whitens each probe\'s picture, so it takes neither a circuit '
                'nor camera=False; use descriptor="state" on ideal Aer'
            )
        ridge, (amplitudes, states) = self.settings.ridge, self._whitened(probes)
        values = self._divergences(self.eigenbases.measure(ridge, states)[0])
        background = np.full(len(probes), 1 / ridge - math.log1p(1 / ridge))
        blank = self.whitening.nearer_a_blank(amplitudes) & (self.size >= MIN_SIZE_FOR_BLANKS)
        zeros = np.zeros(values.shape, int)
        return Comparison(values, background, zeros, zeros, blank)

    def errors(self, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """For each probe, the worst error among its nearest people, as a share of 1 / r.

        That is the range of a divergence. A good match's is near 0, so it has no relative error.
        """
        nearest = np.argsort(values, axis=1)[:, : FINALISTS - 1]
        chosen = np.column_stack([nearest, reference.argmin(axis=1)])
        misses = np.take_along_axis(np.abs(values - reference), chosen, axis=1)
        return self.settings.ridge * misses.max(axis=1)

    def rule(self, held_out: Comparison, owners: np.ndarray, altered: bool) -> Rule:
        """The rule for strangers: one limit on the divergence, with its rates on these probes.

        `altered` says that they are only altered copies of the enrolled pictures.
        """
        many = held_out.values.shape[1] >= _MANY_PEOPLE
        if altered:
            flag = _MAX_FLAG_WITHOUT_SPARES
        elif many:
            flag = _MAX_FLAG
        else:
            flag = _MAX_FLAG_AMONG_FEW
        strangers = without_owners(held_out.values, owners).min(axis=1)
        # In a large gallery a stranger's nearest person is nearer.
        played = float(np.quantile(strangers, TARGET_FALSE_ACCEPTS))
        limit = min(float(self._divergences(np.array(flag)).mean()), played)
        accepts = Rate.of(strangers <= limit, owners) if many else None
        rule = Rule(limit, power=0.0, ceiling=limit)
        return rule.with_rates(Rate.of(~rule.accepts(held_out), owners), accepts)

    def _whitened(self, probes: Sequence[Probe]) -> tuple[np.ndarray, np.ndarray]:
        """The probes' amplitudes, and their small states."""
        photons = np.array([probe.exposure.photons for probe in probes])
        amplitudes = np.vstack([_amplitudes(probe) for probe in probes])
        return amplitudes, self.whitening.states(amplitudes, photons)

    def _divergences(self, chances: np.ndarray) -> np.ndarray:
        ridge = self.settings.ridge
        # Shot noise can take the best of matches below zero, where no divergence is.
        return np.maximum(chances / ridge + self.spectral.offsets(ridge, ridge), 0)

    def _people(self, progress: Progress) -> list[Person]:
        count = len(self.eigenbases.values)
        for person in range(len(self._circuits), count):
            progress("fitting circuits", person, count)
            values, vectors = (part[person] for part in self.eigenbases)
            self._circuits[person] = person_circuit(values, vectors, self.settings.ridge)
            progress("fitting circuits", person + 1, count)
        return list(self._circuits.values())

    def _result(self, allowance: ErrorBudget, flags: Flags, exact: np.ndarray | None) -> Result:
        """The check is of the run as a whole, so its error is the probes' root mean square."""
        ridge, values = self.settings.ridge, self._divergences(flags.chances)
        result = allowance.result(
            "divergence",
            values,
            stderr=flags.stderr / ridge,
            classical_steps=_STEPS[1:] if allowance.runner.ideal else [*_STEPS, _CONTRAST_STEP],
            ridge=ridge,
            rank=RANK,
            contrast=flags.contrasts,
        )
        if exact is None:
            return result
        objection = None
        if not min(flags.contrasts) >= MIN_CONTRAST:
            reason = f"noise left {max(min(flags.contrasts), 0):.0%} of the contrast"
            objection = Objection("inconclusive", f"{reason}; use a quieter backend")
        error = float(np.sqrt(np.mean(self.errors(values, exact) ** 2)))
        return allowance.check(result, exact, error, objection)


def _amplitudes(probe: Probe) -> np.ndarray:
    assert probe.intensity is not None
    if probe.exposure.noisy:
        return amplitudes_from_counts(probe.intensity[None], probe.exposure.photons)
    return roots(probe.intensity[None], 0)


def _spectra(
    engine: Engine, people: list[np.ndarray], ridge: float, progress: Progress
) -> tuple[Eigenbases, Spectral]:
    """By QPCA, the eigenvalue product and the adder."""
    exact = find_eigenbases(ClassicalEngine(), people, RANK)
    if not isinstance(engine, QuantumEngine):
        return exact, exact.spectral(ridge)
    found = find_eigenbases(engine, people, RANK, progress)
    reference = exact.spectral(ridge) if engine.check else None
    runner = engine.runner.fork()
    return found, sum_spectra(
        engine, runner, found.values, ridge, reference, progress, from_histograms=False
    )
