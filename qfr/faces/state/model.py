"""The people of a "state" gallery, and how probes are compared with them.

The gallery has an entry for the background model, numbered 0, and entry p + 1 for person p. Each is
a matrix Y = Z^T Z + r I, where the ridge r grows with the probe's photon noise.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from qfr.checks import Checks
from qfr.circuits import Isometry
from qfr.execution import is_dry_run
from qfr.faces.comparison import Comparison
from qfr.faces.engines import ClassicalEngine, Engine, QuantumEngine
from qfr.faces.pictures.amplitudes import Pictures, separable, unit_rows
from qfr.faces.pictures.exposure import Exposure, amplitude_variance, rounded
from qfr.faces.pictures.poses import mirrored
from qfr.faces.probes import Probe
from qfr.faces.state import qsvt, rows, votes, woodbury
from qfr.faces.state.circuits import PersonFilter, eigenbasis_filter, on_grid, to_eigenbasis
from qfr.faces.state.flags import FlagReader, sources_of
from qfr.faces.state.source import heralded_rows
from qfr.faces.state.spectra import Spectra, Sums, estimate_spectra, find_spectra, sum_spectra
from qfr.linalg.qpca import NULL_VARIANCE

# In a dimmer picture, a second view is mostly a second chance for the noise. At 300 photons,
# five views name 3 points fewer of ORL than one does.
_MIN_PHOTONS_FOR_VIEWS = 2000


@dataclass(frozen=True, eq=False)
class StateModel:
    """The model of descriptor="state". See `qfr.faces.models` for its methods.

    Attributes:
        settings: How pictures become the rows of Z.
        pictures: The enrolled pictures.
        shared: The rows that everyone's Z has, from QPCA.
        measured: Each entry's spectrum, as circuits found it. The classical twin has none.
    """

    settings: rows.StateSettings
    pictures: Pictures
    shared: np.ndarray
    measured: Spectra | None = None
    # What has been made for a ridge, kept for the next probes.
    _sums: dict[float, Sums] = field(default_factory=dict, init=False)
    _votes: dict[float, votes.Vote] = field(default_factory=dict, init=False)
    _filters: dict[tuple, list[PersonFilter]] = field(default_factory=dict, init=False)

    @classmethod
    def enrol(
        cls, engine: Engine, settings: rows.StateSettings, pictures: Pictures
    ) -> "StateModel":
        """Find the shared directions, and then each entry's spectrum."""
        engine.progress("shared directions", 0, 1)
        deviations = rows.deviations(pictures, settings)
        count = min(settings.components, *deviations.shape)
        variances, axes = engine.pca(deviations, count, center=False)
        real = variances > NULL_VARIANCE * variances[0]
        shared = axes[real] * np.sqrt(settings.shared * variances[real])[:, None]
        if settings.symmetric:
            shared = np.vstack([shared, mirrored(shared)]) / np.sqrt(2)
        engine.progress("shared directions", 1, 1)
        entries = range(pictures.people + 1)
        return cls(settings, pictures, shared)._with_spectra(engine, entries)

    def extended(self, engine: Engine, pictures: Pictures, changed: np.ndarray) -> "StateModel":
        """The shared directions stay, so only the people who changed are measured."""
        entries = (changed + 1).tolist()
        return replace(self, pictures=pictures)._with_spectra(engine, entries)

    @property
    def eigenfaces(self) -> np.ndarray:
        """The shared directions as unit rows, without their mirror images."""
        if self.settings.symmetric:
            return unit_rows(self.shared[: len(self.shared) // 2])
        return unit_rows(self.shared)

    def measure(self, engine: QuantumEngine, probes: Sequence[Probe]) -> Comparison:
        return _by_exposure(partial(self._measure, engine), probes)

    def calculate(self, probes: Sequence[Probe]) -> Comparison:
        """The exact divergences, even of probes whose photons would be counted."""

        def at_one_dose(group: Sequence[Probe]) -> Comparison:
            exposure = group[0].exposure
            flags, sums = self._exact(exposure, self._states(group))
            values = flags / self.ridge(exposure) + self._offsets(exposure, sums)
            return Comparison.of(values[:, 1:], values[:, 0])

        return _by_exposure(at_one_dose, probes)

    def draw_counts(
        self, probes: Sequence[Probe], rng: np.random.Generator, absent: np.ndarray | None = None
    ) -> Comparison:
        """The twin of `measure` with no camera, in which NumPy draws the votes and the flags.

        The person who is `absent` for each probe gets no flags, as if they were not enrolled.
        """
        exposure, states = probes[0].exposure, self._states(probes)
        budget = probes[0].photon_budget
        vote, (flags, sums) = self._vote(budget), self._exact(exposure, states)
        tallies = rng.multinomial(votes.voting_photons(budget), vote.chances(states))
        by_votes = vote.divergences(tallies)
        if absent is not None:
            by_votes[np.arange(len(absent)), absent] = by_votes.max() + 1
        photons = votes.flag_photons(by_votes, budget)
        raised = rng.binomial(photons, np.clip(flags, 0, 1))
        offsets = self._offsets(exposure, sums)
        values, _ = votes.join_flags(by_votes, photons, raised, self.ridge(exposure), offsets)
        return Comparison.of(values[:, 1:], values[:, 0], photons=photons[:, 1:])

    def ridge(self, exposure: Exposure) -> float:
        """The ridge of Y. Doses within a factor of three share it, and so their circuits."""
        if not exposure.noisy:
            return self.settings.ridge
        if exposure.camera:
            return self.settings.ridge + amplitude_variance(rounded(exposure.photons, 2))
        return self.settings.ridge + counting_ridge(exposure.photons)

    def matrices(self, entries: Iterable[int] | None = None) -> list[np.ndarray]:
        """The Z of these entries or of all, in the frequencies that the lens passes."""
        own = self._all_own_rows if entries is None else map(self._own_rows, entries)
        shared = rows.low_frequencies(self.shared, self.settings.resolution)
        return [np.vstack([rows.low_frequencies(z, self.settings.resolution), shared]) for z in own]

    def filters(self, ridge: float, tol: float | None = None) -> list[PersonFilter]:
        """The circuit of each entry. Only the latest are kept, as they are large."""
        if (ridge, tol) not in self._filters:
            if self.settings.solver == "qsvt":
                accuracy = tol or qsvt.POLYNOMIAL_TOL
                made = [qsvt.qsvt_filter(z, ridge, accuracy) for z in self.matrices()]
            else:
                pairs = zip(self._spectra.values, self._isometries, strict=True)
                made = [eigenbasis_filter(values, gates, ridge) for values, gates in pairs]
            self._filters.clear()
            self._filters[ridge, tol] = made
        return self._filters[ridge, tol]

    def _measure(self, engine: QuantumEngine, probes: Sequence[Probe]) -> Comparison:
        exposure, states = probes[0].exposure, self._states(probes)
        budget = probes[0].photon_budget
        ridge, views = self.ridge(exposure), self._views(exposure)
        offsets = self._offsets(exposure, self._measured_sums(engine, ridge))
        filters = self.filters(ridge, engine.given.tol)
        reader = FlagReader(engine, self.settings, filters, ridge, offsets)
        sources = sources_of(probes, states, sampled=bool(budget or engine.shots))
        flags = self._exact(exposure, states)[0] if engine.check else None
        if exposure.camera:
            return reader.measure(sources, views, flags)
        vote = self._vote(budget)
        exact = None if flags is None else (vote.chances(states), flags)
        return reader.count(sources, views[0], vote, budget, exact)

    def _exact(self, exposure: Exposure, states: list[np.ndarray]) -> tuple[np.ndarray, Sums]:
        """By NumPy: r Tr(X Y^-1) for each probe and entry in its best view, and the Sums."""
        ridge, views, stacked = self.ridge(exposure), self._views(exposure), np.vstack(states)
        viewed = np.vstack([separable(down, across, stacked) for down, across in views])
        if self.settings.rank is None:
            flags, sums = woodbury.flags_and_sums(self._all_own_rows, self.shared, ridge, viewed)
        else:
            flags = self._spectra.flags(ridge, viewed)
            sums = Sums.exact(self._spectra.values, ridge)
        # Each probe is the mixture of its rows, given that its photon got through the lens.
        starts = np.cumsum([0, *map(len, states * len(views))])[:-1]
        passed = np.add.reduceat(np.sum(np.abs(viewed) ** 2, axis=1), starts)
        flags = np.add.reduceat(flags, starts) / np.maximum(passed, 1e-300)[:, None]
        return flags.reshape(len(views), len(states), -1).min(axis=0), sums

    def _offsets(self, exposure: Exposure, sums: Sums) -> np.ndarray:
        ridge = self.ridge(exposure)
        # What Y's ridge gains for a camera's noise is in the probe's state, and not in X's ridge.
        return sums.offsets(ridge, self.settings.ridge if exposure.camera else ridge)

    def _views(self, exposure: Exposure) -> list[rows.Lens]:
        views = rows.lenses(self.pictures.size, self.settings)
        if exposure.camera and exposure.photons >= _MIN_PHOTONS_FOR_VIEWS:
            return views
        return views[:1]

    def _states(self, probes: Sequence[Probe]) -> list[np.ndarray]:
        """For each probe, rows whose mixture is its photon's state. A picture has one."""
        size = self.pictures.size
        return [
            probe.amplitudes() if probe.circuit is None else heralded_rows(probe.circuit, size)
            for probe in probes
        ]

    def _vote(self, budget: int) -> votes.Vote:
        ridge = self.settings.ridge + amplitude_variance(rounded(votes.voting_photons(budget), 2))
        if ridge not in self._votes:
            lens = rows.lenses(self.pictures.size, self.settings)[0]
            self._votes[ridge] = votes.Vote.fit(self.matrices()[1:], lens, ridge)
        return self._votes[ridge]

    def _own_rows(self, entry: int) -> np.ndarray:
        """The rows of one entry's Z that are not shared."""
        if entry == 0:
            return rows.background_rows(self.pictures.size, self.settings)
        return rows.own_rows(self.pictures.of(entry - 1), self.settings)

    @cached_property
    def _all_own_rows(self) -> list[np.ndarray]:
        return [self._own_rows(entry) for entry in range(self.pictures.people + 1)]

    @cached_property
    def _spectra(self) -> Spectra:
        """For the solver "eigenbasis": as circuits found them, or in the twin from NumPy."""
        if self.measured:
            return self.measured
        assert self.settings.rank is not None
        return find_spectra(ClassicalEngine(), self.matrices(), self.settings.rank, self._own_ridge)

    @cached_property
    def _isometries(self) -> list[list[Isometry]]:
        pairs = zip(self._spectra.values, self._spectra.vectors, strict=True)
        return [to_eigenbasis(on_grid(vectors[values > 0])) for values, vectors in pairs]

    @property
    def _own_ridge(self) -> float:
        """The ridge at the dose that the gallery expects, for which enrolment finds the Sums."""
        return self.ridge(Exposure.of(self.settings.photons))

    def _with_spectra(self, engine: Engine, entries: Sequence[int]) -> "StateModel":
        """A copy in which circuits have measured these entries. The twin waits for a probe."""
        if engine.classical:
            return self
        people, rank, ridge = self.matrices(entries), self.settings.rank, self._own_ridge
        if rank is None:
            found = estimate_spectra(engine, people, self.settings.ridge, ridge)
        else:
            found = find_spectra(engine, people, rank, ridge)
        if self.measured:
            found = self.measured.updated(entries, found)
        return replace(self, measured=found)

    def _measured_sums(self, engine: QuantumEngine, ridge: float) -> Sums:
        """Another dose needs only the multiplier and the adder again, on the same eigenvalues."""
        assert self.measured is not None
        if ridge == self._own_ridge:
            return Sums(self.measured.logdets, self.measured.traces)
        if ridge in self._sums:
            return self._sums[ridge]
        values = self.measured.values
        histograms = engine.runner.fork() if self.settings.rank is None else None
        sums = sum_spectra(engine, self.matrices(), values, ridge, histograms)
        # Later calls would not repeat these two checks, so only sums that passed are kept.
        if Checks(engine.checks[-2:]).passed and not is_dry_run():
            self._sums[ridge] = sums
        return sums


def counting_ridge(photons: float) -> float:
    """What the ridge grows by where flags are counted, so that enough of them rise.

    One flag among this many photons then moves a divergence by only 1/5.
    """
    return 5 / rounded(photons, 2)


def _by_exposure(
    compare: Callable[[Sequence[Probe]], Comparison], probes: Sequence[Probe]
) -> Comparison:
    """Compare the probes in groups that share a dose, and so a ridge."""
    groups: dict[Exposure, list[int]] = {}
    for index, probe in enumerate(probes):
        groups.setdefault(probe.exposure, []).append(index)
    found = Comparison.concatenate(compare([probes[i] for i in group]) for group in groups.values())
    return found.take(np.argsort(np.concatenate(list(groups.values()))))
