"""The people of a "state" gallery, and how a probe is compared with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import isqrt
from typing import Any

import numpy as np

from qfr._util.progress import Progress, silent
from qfr.checks import Checks
from qfr.circuits import Isometry
from qfr.execution import is_dry_run
from qfr.execution.runner import Runner
from qfr.faces.engines import ClassicalEngine, Engine, QuantumEngine
from qfr.faces.pictures.amplitudes import roots, unit_rows
from qfr.faces.pictures.exposure import Exposure, amplitudes_from_counts, rounded
from qfr.faces.probes import Comparison, Probe
from qfr.faces.state import twin
from qfr.faces.state.circuits import (
    PersonFilter,
    eigenbasis_filter,
    on_grid,
    qsvt_filter,
    to_eigenbasis,
)
from qfr.faces.state.flags import QSVT_TOL, FlagReader, sources_of
from qfr.faces.state.rows import (
    Lens,
    Settings,
    background_rows,
    deviations,
    lenses,
    low_frequencies,
    own_rows,
    shared_rows,
)
from qfr.faces.state.source import heralded_rows
from qfr.faces.state.spectra import estimate_spectra, find_eigenbases, sum_spectra
from qfr.faces.state.twin import Eigenbases, Spectral
from qfr.faces.state.votes import Ballot, flag_leaders, voting_photons
from qfr.linalg.qpca import NULL_VARIANCE

# In a dimmer picture, a second view is mostly a second chance for the noise.
_MIN_PHOTONS_FOR_VIEWS = 2000


def counting_ridge(photons: float) -> float:
    """What the ridge grows by where flags are counted, so that enough of them rise."""
    return 5 / rounded(photons, 2)


@dataclass(frozen=True, eq=False)
class StateModel:
    """Each person as Y = Z^T Z + r I. Entry 0 is the background model, and entry p + 1 person p.

    The last three attributes are what circuits measured, so the classical twin has none.

    Attributes:
        settings: How pictures become the rows of Z.
        intensities: The enrolled pictures.
        owners: Whose each is.
        shared: The rows that everyone's Z has, from QPCA.
        spectra: The squares of each Z's singular values, falling and padded with zeros.
        spectral: The determinants and traces at the enrolment's dose, from those.
        eigenvectors: For the solver "eigenbasis", a unit row for each of `spectra`.
    """

    settings: Settings
    intensities: np.ndarray
    owners: np.ndarray
    shared: np.ndarray
    spectra: np.ndarray | None = None
    spectral: Spectral | None = None
    eigenvectors: np.ndarray | None = None
    _other_doses: dict[float, Spectral] = field(default_factory=dict, init=False)
    _filters: dict[tuple, list[PersonFilter]] = field(default_factory=dict, init=False)
    _ballots: dict[float, Ballot] = field(default_factory=dict, init=False)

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
        if len(rows) == 1:
            # QPCA needs two rows, and a row twice over has the same covariance.
            rows = np.tile(rows, (2, 1))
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
        if self.settings.symmetric:
            return unit_rows(self.shared[: len(self.shared) // 2])
        return unit_rows(self.shared)

    @property
    def size(self) -> int:
        return isqrt(self.shared.shape[1])

    def own(self, entry: int) -> np.ndarray:
        """The rows of one entry's Z that are not shared."""
        if not entry:
            return background_rows(self.size, self.settings)
        return own_rows(self.intensities[self.owners == entry - 1], self.settings)

    @cached_property
    def everyone(self) -> list[np.ndarray]:
        """Each entry's own rows."""
        return [self.own(entry) for entry in range(self.owners.max() + 2)]

    def stacked(self, people: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each Z, from its own rows, in the frequencies that the lens passes."""
        shared = low_frequencies(self.shared, self.settings.resolution)
        return [
            np.vstack([low_frequencies(own, self.settings.resolution), shared]) for own in people
        ]

    @cached_property
    def eigenbases(self) -> Eigenbases:
        """The leading eigenpairs: as QPCA found them, or in the twin from NumPy."""
        if self.spectra is not None and self.eigenvectors is not None:
            return Eigenbases(self.spectra, self.eigenvectors)
        assert self.settings.rank is not None
        return find_eigenbases(ClassicalEngine(), self.stacked(self.everyone), self.settings.rank)

    def ridges(self, exposure: Exposure) -> tuple[float, float]:
        """The ridge of Y, and that of X. A camera's noise makes up the difference."""
        base = self.settings.ridge
        if not exposure.noisy:
            return base, base
        if exposure.camera:
            # The root of a Poisson count has variance 1/4, whatever its mean.
            return base + 1 / (4 * rounded(exposure.photons, 2)), base
        return (base + counting_ridge(exposure.photons),) * 2

    def measure(
        self,
        engine: QuantumEngine,
        probes: Sequence[Probe],
        progress: Progress = silent,
        budget: int | None = None,
    ) -> Comparison:
        """On circuits, the divergences of probes with one exposure, each in its best view.

        With a `budget`, each probe has only that many photons, which vote and raise flags.
        """
        ridge, floor = self.ridges(probes[0].exposure)
        views, states = self._views(probes[0].exposure), [self._state(probe) for probe in probes]
        offsets = self._spectral_at(engine, ridge, progress).offsets(ridge, floor)
        filters = self.filters(ridge, engine.asked)
        reader = FlagReader(engine, self.settings, filters, ridge, offsets)
        sources = sources_of(probes, states, alone=bool(budget or engine.shots))
        exact = self._exact_flags(ridge, states, views)[0] if engine.check else None
        if not budget:
            values, stderr = reader.measure(sources, views, progress)
            engine.checks.append(reader.measured_result(values, stderr, exact))
            return _comparison(values, stderr, np.zeros(values.shape, int))
        ballot = self.ballot(budget)
        tallies, found = reader.count(sources, views[0], ballot, budget, progress)
        chances = None if exact is None else (ballot.chances(states), exact)
        engine.checks.append(reader.counted_result(tallies, found, budget, chances))
        return _comparison(found.values, found.stderr, found.arrived)

    def calculate(
        self,
        probes: Sequence[Probe],
        budget: int | None = None,
        rng: np.random.Generator | None = None,
        absent: np.ndarray | None = None,
    ) -> Comparison:
        """The same by NumPy, which with a `budget` draws the votes and flags from `rng`.

        The person who is `absent` for each probe then gets no flags, as if they were a stranger.
        """
        ridge, floor = self.ridges(probes[0].exposure)
        views, states = self._views(probes[0].exposure), [self._state(probe) for probe in probes]
        flags, spectral = self._exact_flags(ridge, states, views)
        offsets, zeros = spectral.offsets(ridge, floor), np.zeros(flags.shape, int)
        if not budget:
            return _comparison(flags / ridge + offsets, zeros, zeros)
        generator = np.random.default_rng(rng)

        def send(photons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return photons, generator.binomial(photons, np.clip(flags, 0, 1))

        ballot, voters = self.ballot(budget), voting_photons(budget)
        by_votes = ballot.divergences(generator.multinomial(voters, ballot.chances(states)))
        if absent is not None:
            by_votes[np.arange(len(absent)), absent] = by_votes.max() + 1
        found = flag_leaders(by_votes, send, budget - voters, np.full(len(offsets), ridge), offsets)
        return _comparison(found.values, zeros, found.arrived)

    def filters(self, ridge: float, tol: float | None = None) -> list[PersonFilter]:
        """The circuit of each entry."""
        if (ridge, tol) not in self._filters:
            if self.settings.solver == "qsvt":
                people = self.stacked(self.everyone)
                made = [qsvt_filter(rows, ridge, tol or QSVT_TOL) for rows in people]
            else:
                pairs = zip(self.eigenbases.values, self._isometries, strict=True)
                made = [eigenbasis_filter(values, gates, ridge) for values, gates in pairs]
            self._filters.clear()
            self._filters[ridge, tol] = made
        return self._filters[ridge, tol]

    def ballot(self, budget: int) -> Ballot:
        """The measurement in which a photon votes among the people, for this many in all."""
        # The root of a tally's share has a variance of 1 / 4 over the number of votes.
        ridge = self.settings.ridge + 1 / (4 * rounded(voting_photons(budget), 2))
        if ridge not in self._ballots:
            [lens] = lenses(self.size, self.settings, 1)
            self._ballots[ridge] = Ballot.fit(self.stacked(self.everyone[1:]), lens, ridge)
        return self._ballots[ridge]

    @cached_property
    def _isometries(self) -> list[list[Isometry]]:
        pairs = zip(*self.eigenbases, strict=True)
        return [to_eigenbasis(on_grid(vectors[values > 0])) for values, vectors in pairs]

    def _exact_flags(
        self, ridge: float, states: Sequence[np.ndarray], views: Sequence[Lens]
    ) -> tuple[np.ndarray, Spectral]:
        """By NumPy: r Tr(X Y^-1) for each probe and entry in its best view, and their Spectral."""
        measure: Callable[[np.ndarray], Any]
        if self.settings.rank is None:
            measure = partial(twin.measure, self.everyone, self.shared, ridge)
        else:
            measure = partial(self.eigenbases.measure, ridge)
        table, spectral = twin.flags(measure, states, views)
        return table.min(axis=0), spectral

    def _views(self, exposure: Exposure) -> list[Lens]:
        bright = exposure.camera and exposure.photons >= _MIN_PHOTONS_FOR_VIEWS
        return lenses(self.size, self.settings, self.settings.views if bright else 1)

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
        """A copy in which circuits have measured these entries."""
        if not isinstance(engine, QuantumEngine):
            return self
        own = [self.own(entry) for entry in entries]
        runner, people, vectors = engine.runner.fork(), self.stacked(own), None
        if self.settings.rank is None:
            spectra = estimate_spectra(engine, runner, people, self.settings.ridge, progress)
        else:
            spectra, found = find_eigenbases(engine, people, self.settings.rank, progress)
            vectors = _updated(self.eigenvectors, entries, found)
        sums = self._sum(engine, runner, spectra, own, self._own_ridge, progress)
        before = None if self.spectral is None else np.transpose(self.spectral)
        spectral = Spectral(*_updated(before, entries, np.transpose(sums)).T)
        spectra = _updated(self.spectra, entries, spectra)
        return replace(self, spectra=spectra, spectral=spectral, eigenvectors=vectors)

    def _spectral_at(self, engine: QuantumEngine, ridge: float, progress: Progress) -> Spectral:
        """Another dose needs only the product and the adder again, on the same eigenvalues."""
        assert self.spectra is not None and self.spectral is not None
        if ridge == self._own_ridge:
            return self.spectral
        if ridge in self._other_doses:
            return self._other_doses[ridge]
        sums = self._sum(engine, engine.runner.fork(), self.spectra, self.everyone, ridge, progress)
        if Checks(engine.checks[-2:]).passed and not is_dry_run():
            self._other_doses[ridge] = sums
        return sums

    def _sum(
        self,
        engine: QuantumEngine,
        runner: Runner,
        spectra: np.ndarray,
        own: Sequence[np.ndarray],
        ridge: float,
        progress: Progress,
    ) -> Spectral:
        """The determinants and traces of the entries that have these spectra and `own` rows."""
        exact, rank = None, self.settings.rank
        if engine.check and rank is None:
            exact = twin.measure(own, self.shared, ridge, self.shared[:1])[1]
        elif engine.check and rank is not None:
            exact = find_eigenbases(ClassicalEngine(), self.stacked(own), rank).spectral(ridge)
        return sum_spectra(
            engine, runner, spectra, ridge, exact, progress, from_histograms=rank is None
        )


def _comparison(values: np.ndarray, stderr: np.ndarray, photons: np.ndarray) -> Comparison:
    """From tables whose first column is the background model's."""
    # No picture is looked at here. The background model tells a blank from a face.
    blank = np.zeros(len(values), bool)
    return Comparison(values[:, 1:], values[:, 0], photons[:, 1:], stderr[:, 1:], blank)


def _updated(table: np.ndarray | None, entries: Sequence[int], rows: np.ndarray) -> np.ndarray:
    """A copy of `table` with `rows` at these entries, grown with zeros where they need room."""
    if table is None:
        return rows
    shape = np.maximum(table.shape, (max(entries) + 1, *rows.shape[1:]))
    grown = np.zeros(shape)
    grown[: len(table), : table.shape[1]] = table
    grown[entries] = 0
    grown[entries, : rows.shape[1]] = rows
    return grown
