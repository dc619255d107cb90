"""The people of a "state" gallery, and how a probe is compared with them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isqrt

import numpy as np

from qfr._util.progress import Progress, silent
from qfr.checks import Checks
from qfr.circuits.qsvt import Transform
from qfr.execution import is_dry_run
from qfr.faces.amplitudes import roots, unit_rows
from qfr.faces.engines import Engine, QuantumEngine
from qfr.faces.exposure import Exposure, amplitudes_from_counts, rounded
from qfr.faces.probes import Comparison, Probe
from qfr.faces.state import photons, twin
from qfr.faces.state.circuits import heralded_rows, person_filter
from qfr.faces.state.flags import FLAG_TOL, FlagReader
from qfr.faces.state.rows import (
    Settings,
    deviations,
    lenses,
    own_rows,
    plain_rows,
    shared_rows,
)
from qfr.faces.state.spectra import measure_people, sum_spectra
from qfr.faces.state.twin import Spectral
from qfr.linalg.qpca import NULL_VARIANCE

# In a dimmer picture, a second view is mostly a second chance for the noise.
_LEAST_FOR_VIEWS = 2000


def counting_ridge(photons: float) -> float:
    """What the ridge grows by where flags are counted, so that enough of them rise."""
    return 5 / rounded(photons, 2)


@dataclass(frozen=True, eq=False)
class StateModel:
    """Each person as Y = Z^T Z + r I. Entry 0 of each list is nobody, and entry p + 1 person p.

    Attributes:
        settings: How pictures become the rows of Z.
        intensities: The enrolled pictures.
        owners: Whose each is.
        shared: The rows that everyone's Z has, from QPCA.
        spectra: The squares of each Z's singular values, as phase estimation showed them, padded
            with zeros. The classical twin has none.
        spectral: The determinants and traces at the enrolment's dose, from those.
    """

    settings: Settings
    intensities: np.ndarray
    owners: np.ndarray
    shared: np.ndarray
    spectra: np.ndarray | None = None
    spectral: Spectral | None = None
    _other_doses: dict[float, Spectral] = field(default_factory=dict, init=False)
    _filters: dict[tuple[float, float], list[Transform]] = field(default_factory=dict, init=False)

    kind = "state"

    @classmethod
    def enrol(
        cls,
        engine: Engine,
        settings: Settings,
        intensities: np.ndarray,
        owners: np.ndarray,
        progress: Progress = silent,
    ) -> "StateModel":
        """Find the shared directions, and then each person's determinant and trace."""
        progress("shared directions", 0, 1)
        rows = deviations(intensities, owners, settings)
        # QPCA needs two rows, and a row twice over has the same covariance.
        rows = np.tile(rows, (1 + (len(rows) < 2), 1))
        variances, axes = engine.principal(
            rows, min(settings.components, *rows.shape), center=False
        )
        real = variances > NULL_VARIANCE * variances[0]
        progress("shared directions", 1, 1)
        model = cls(
            settings, intensities, owners, shared_rows(variances[real], axes[real], settings)
        )
        return model._with_spectra(engine, range(owners.max() + 2), progress)

    def extended(
        self,
        engine: Engine,
        intensities: np.ndarray,
        owners: np.ndarray,
        progress: Progress = silent,
    ) -> "StateModel":
        """The model of these pictures, which begin with its own. Only the new ones cost."""
        changed = np.unique(owners[len(self.owners) :]) + 1
        longer = replace(self, intensities=intensities, owners=owners)
        return longer._with_spectra(engine, changed.tolist(), progress)

    @property
    def faces(self) -> np.ndarray:
        """The shared directions, as unit rows."""
        return unit_rows(self.shared[: len(self.shared) // (1 + self.settings.symmetric)])

    @property
    def size(self) -> int:
        return isqrt(self.shared.shape[1])

    def own(self, entry: int) -> np.ndarray:
        """The rows of one entry's Z that are not shared."""
        if not entry:
            return plain_rows(self.size, self.settings)
        return own_rows(self.intensities[self.owners == entry - 1], self.settings)

    @cached_property
    def everyone(self) -> list[np.ndarray]:
        return [self.own(entry) for entry in range(self.owners.max() + 2)]

    def ridges(self, exposure: Exposure) -> tuple[float, float]:
        """The ridge of Y, and that of X. A camera's noise makes up the difference."""
        base = self.settings.ridge
        if not exposure.noisy:
            return base, base
        if exposure.camera:
            # The root of a Poisson count has variance 1/4, whatever its mean.
            return base + 1 / (4 * rounded(exposure.photons, 2)), base
        return (base + counting_ridge(exposure.photons),) * 2

    def compare(
        self,
        engine: Engine,
        probes: Sequence[Probe],
        progress: Progress = silent,
        budget: int | None = None,
    ) -> Comparison:
        """The divergences of probes with one exposure, each in its best view.

        With a `budget`, each probe has only that many photons, and flags are counted.
        """
        exposure = probes[0].exposure
        ridge, floor = self.ridges(exposure)
        bright = exposure.camera and exposure.photons >= _LEAST_FOR_VIEWS
        views = lenses(self.size, self.settings, self.settings.views if bright else 1)
        states = [self._state(probe) for probe in probes]
        spent = np.zeros((len(probes), len(self.everyone)), int)
        if not isinstance(engine, QuantumEngine):
            table, spectral = twin.flags(self.everyone, self.shared, ridge, states, views)
            offsets = spectral.offsets(ridge, floor)
            chances = table.min(axis=0)
            if budget:
                chances, spent = photons.simulate(chances, ridge * offsets, budget, engine.rng)
            values = chances / ridge + offsets
        else:
            offsets = self._spectral_at(engine, ridge, progress).offsets(ridge, floor)
            reader = FlagReader(engine, self.filters(ridge, engine.asked), ridge, offsets)
            sources = reader.sources(probes, states, alone=bool(budget or engine.runner.shots))
            if budget:
                values, stderr, spent = reader.count(sources, views[0], budget, progress)
            else:
                values, stderr = reader.measure(sources, views, progress)
            exact = None
            if engine.check:
                exact = twin.flags(self.everyone, self.shared, ridge, states, views)[0].min(axis=0)
            engine.checks.append(reader.result(values, stderr, exact, budget))
        return Comparison(values[:, 1:], values[:, 0], spent[:, 1:])

    def filters(self, ridge: float, tol: float | None = None) -> list[Transform]:
        """The gate of each entry."""
        key = ridge, tol or FLAG_TOL
        if key not in self._filters:
            self._filters.clear()
            tables = (np.vstack([own, self.shared]) for own in self.everyone)
            self._filters[key] = [person_filter(rows, *key) for rows in tables]
        return self._filters[key]

    def _state(self, probe: Probe) -> np.ndarray:
        if probe.intensity is None:
            return heralded_rows(probe.circuit, self.size)
        if probe.exposure.noisy and probe.exposure.camera:
            return amplitudes_from_counts(probe.intensity[None], probe.exposure.photons)
        return roots(probe.intensity[None], 0)

    @property
    def _own_ridge(self) -> float:
        return self.ridges(Exposure.of(self.settings.photons))[0]

    def _with_spectra(
        self, engine: Engine, entries: Sequence[int], progress: Progress
    ) -> "StateModel":
        if not isinstance(engine, QuantumEngine):
            return self
        own = [self.own(entry) for entry in entries]
        ridges = self.settings.ridge, self._own_ridge
        found, sums = measure_people(engine, own, self.shared, *ridges, progress)
        before = np.zeros((0, 0)) if self.spectra is None else self.spectra
        spectra = np.zeros((self.owners.max() + 2, max(before.shape[1], found.shape[1])))
        spectral = np.zeros((2, len(spectra)))
        if self.spectral is not None:
            spectra[: len(before), : before.shape[1]] = before
            spectral[:, : len(before)] = self.spectral
        spectra[entries] = np.pad(found, [(0, 0), (0, spectra.shape[1] - found.shape[1])])
        spectral[:, entries] = sums
        return replace(self, spectra=spectra, spectral=Spectral(*spectral))

    def _spectral_at(self, engine: QuantumEngine, ridge: float, progress: Progress) -> Spectral:
        """Another dose needs only the product and the adder again, on the same eigenvalues."""
        assert self.spectra is not None and self.spectral is not None
        if ridge == self._own_ridge:
            return self.spectral
        if ridge in self._other_doses:
            return self._other_doses[ridge]
        sums = sum_spectra(
            engine, engine.runner.fork(), self.spectra, self.everyone, self.shared, ridge, progress
        )
        if Checks(engine.checks[-2:]).passed and not is_dry_run():
            self._other_doses[ridge] = sums
        return sums
