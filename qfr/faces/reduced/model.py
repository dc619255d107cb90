"""The people of a "reduced" gallery, and how probes are compared with them.

The module `whitening` makes each face a state v of a few qubits, classically. Each person is a
matrix Y of rank 2, plus a ridge r I. Enrolment runs on ideal Aer, whatever the backend is. Only
identification runs on it: the module `device` measures r <v|Y^-1|v>, the probability of a flag.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from qfr._util.progress import tracked
from qfr.checks import Objection
from qfr.faces.comparison import Comparison
from qfr.faces.engines import Engine, QuantumEngine
from qfr.faces.pictures.amplitudes import Pictures
from qfr.faces.pictures.framing import MIN_FACE_SIZE
from qfr.faces.probes import Probe
from qfr.faces.reduced import device
from qfr.faces.reduced.whitening import ReducedSettings, Whitening
from qfr.faces.state.spectra import Spectra, Sums, find_spectra
from qfr.linalg.accuracy import ErrorBudget

#: The eigenvectors kept for each person. A third would take 15 more CX, for 0.2 points of accuracy.
RANK = 2
#: How far the fitted gates can move a flag's probability: twice their distance from the exact ones.
FIT_TOL = 0.05
_STEPS = (
    "whiten each picture, subtract the mean face, and keep a few directions",
    "fit a line of gates to each probe, and to each person's eigenvectors from QPCA",
    "divide the flag's probability by the ridge, and add the determinant and the trace",
)
_STEPS_UNDER_NOISE = (
    "enrol on ideal Aer, which is not the device",
    *_STEPS,
    "correct for the loss of contrast that people's own u_1 showed in the same jobs",
)


@dataclass(frozen=True, eq=False)
class ReducedModel:
    """The model of descriptor="reduced". See `qfr.faces.models` for its methods.

    Attributes:
        settings: How pictures become states.
        whitening: The map from a picture to its state.
        spectra: Each person's Y = sum_i s_i^2 |u_i><u_i| + r I, on those states.
    """

    settings: ReducedSettings
    whitening: Whitening
    spectra: Spectra
    _circuits: list[device.PersonCircuit] = field(default_factory=list, init=False)

    @classmethod
    def enrol(cls, engine: Engine, settings: ReducedSettings, pictures: Pictures) -> "ReducedModel":
        """Find the whitening, and then each person's spectrum."""
        whitening = Whitening.fit(pictures, settings)
        people = [whitening.rows(pictures.of(one), settings) for one in range(pictures.people)]
        spectra = find_spectra(engine, people, RANK, settings.ridge)
        return cls(settings, whitening, spectra)

    def extended(self, engine: Engine, pictures: Pictures, changed: np.ndarray) -> "ReducedModel":
        """The kept directions are those in which people differ, so everyone is enrolled afresh."""
        return self.enrol(engine, self.settings, pictures)

    @property
    def eigenfaces(self) -> np.ndarray:
        return self.whitening.eigenfaces()

    def measure(self, engine: QuantumEngine, probes: Sequence[Probe]) -> Comparison:
        runner, ridge = engine.runner.fork(), self.settings.ridge
        exact = self.calculate(probes)  # for the check, and to say which pictures are blank
        if not runner.ideal and engine.user_shots is None:
            runner.shots = device.FINALIST_SHOTS
        states, people = self._states(probes), self._person_circuits(engine)
        flags, flag_errors, contrasts = device.read_flags(runner, states, people, engine.progress)
        values, stderr = self.divergences(flags), flag_errors / ridge

        # One flag has a standard deviation of at most 1/2, so this bounds 5 standard errors.
        noise = 2.5 / math.sqrt(runner.shots or math.inf)
        budget = ErrorBudget(runner, FIT_TOL, noise, engine.user_options.tol, averages=False)
        steps = _STEPS if runner.ideal else _STEPS_UNDER_NOISE
        details = {"ridge": ridge, "rank": RANK, "contrast": contrasts}
        result = budget.result(
            "divergence", values, stderr=stderr, classical_steps=steps, **details
        )
        if engine.check:
            objection = None
            if not min(contrasts) >= device.MIN_CONTRAST:  # NaN is too little as well
                reason = f"noise left {max(min(contrasts), 0):.0%} of the contrast"
                objection = Objection("inconclusive", f"{reason}; use a quieter backend")
            # This check is of the run as a whole, so its error is the probes' root mean square.
            error = float(np.sqrt(np.mean(self.errors(values, exact.values) ** 2)))
            result = budget.check(result, exact.values, error, objection)
        engine.checks.append(result)
        return Comparison.of(values, exact.background, stderr, blank=exact.blank)

    def calculate(self, probes: Sequence[Probe]) -> Comparison:
        ridge, blank = self.settings.ridge, np.zeros(len(probes), bool)
        values = self.divergences(self.spectra.flag_probabilities(ridge, self._states(probes)))
        if len(self.whitening.origin) >= MIN_FACE_SIZE**2:
            blank = self.whitening.nearer_a_blank(np.vstack([one.amplitudes() for one in probes]))
        # The background model is Y = r I, from which every probe has the same divergence.
        background = 1 / ridge - math.log1p(1 / ridge)
        return Comparison.of(values, background, blank=blank)

    def divergences(self, flags: np.ndarray | float) -> np.ndarray:
        """The divergences, from the probability of each person's flag."""
        ridge, sums = self.settings.ridge, Sums(self.spectra.logdets, self.spectra.traces)
        # Shot noise can take the best of matches below zero, where no divergence is.
        return np.maximum(flags / ridge + sums.offsets(ridge, ridge), 0)

    def errors(self, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """For each probe, the worst error among its nearest people, as a share of 1 / r.

        That is the range of a divergence. A good match's is near 0, so it has no relative error.
        """
        nearest_two = np.argsort(values, axis=1)[:, :2]
        chosen = np.column_stack([nearest_two, reference.argmin(axis=1)])
        misses = np.take_along_axis(np.abs(values - reference), chosen, axis=1)
        return self.settings.ridge * misses.max(axis=1)

    def _states(self, probes: Sequence[Probe]) -> np.ndarray:
        photons = np.array([probe.exposure.photons for probe in probes])
        return self.whitening.states(np.vstack([probe.amplitudes() for probe in probes]), photons)

    def _person_circuits(self, engine: Engine) -> list[device.PersonCircuit]:
        """Each person's gates, which are fitted once."""
        if not self._circuits:
            pairs = list(zip(self.spectra.values, self.spectra.vectors, strict=True))
            self._circuits[:] = [
                device.person_circuit(values, vectors, self.settings.ridge)
                for values, vectors in tracked(pairs, "fitting circuits", engine.progress)
            ]
        return self._circuits
