"""The people of a "state" gallery, and how probes are compared with them.

The gallery has an entry for the background model, numbered 0, and entry p + 1 for person p. Each is
a matrix Y = Z^T Z + r I, where the ridge r grows with the probe's photon noise. The background
model holds only featureless pictures, so a probe that is as near to it as to anybody shows no face.

An entry's divergence from a probe X is Tr(X Y^-1) plus an offset that no probe affects. Its circuit
raises a flag qubit with probability r Tr(X Y^-1), and `flags` here are those probabilities.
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
from qfr.faces.state import qsvt, rows, spectra, votes
from qfr.faces.state.circuits import PersonFilter, eigenbasis_filter, pad_pictures, to_eigenbasis
from qfr.faces.state.flags import FlagReader, sources_of
from qfr.faces.state.source import heralded_rows
from qfr.faces.state.spectra import Spectra, Sums
from qfr.linalg.qpca import NULL_VARIANCE

# In a dimmer picture, a second view is mostly a second chance for the noise. At 300 photons,
# five views are 3 points less accurate on ORL than one is.
_MIN_PHOTONS_FOR_VIEWS = 2000
# For the ridge, doses are rounded to this many steps in a factor of ten. Probes within a factor of
# three then share a ridge, and so their circuits.
_RIDGE_STEPS = 2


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
    # Caches, by ridge, for the next probes.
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
        nonzero = variances > NULL_VARIANCE * variances[0]
        shared = axes[nonzero] * np.sqrt(settings.shared * variances[nonzero])[:, None]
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

        To make each probe play a stranger, give its own person as `absent`. They then come last in
        its vote and get no photons, as if they were not enrolled.
        """
        exposure, states = probes[0].exposure, self._states(probes)
        budget = probes[0].photon_budget
        vote = self._vote(budget)
        flags, sums = self._exact(exposure, states)
        tallies = rng.multinomial(votes.voting_photons(budget), vote.probabilities(states))
        by_votes = vote.divergences(tallies)
        if absent is not None:
            by_votes[np.arange(len(absent)), absent] = by_votes.max() + 1
        photons = votes.flag_photons(by_votes, budget)
        raised = rng.binomial(photons, np.clip(flags, 0, 1))
        offsets = self._offsets(exposure, sums)
        values, _ = votes.join_flags(by_votes, photons, raised, self.ridge(exposure), offsets)
        return Comparison.of(values[:, 1:], values[:, 0], photons=photons[:, 1:])

    def ridge(self, exposure: Exposure) -> float:
        """The ridge r of Y for probes of this exposure, which allows for their photon noise."""
        if not exposure.noisy:
            return self.settings.ridge
        if exposure.camera:
            return self.settings.ridge + amplitude_variance(rounded(exposure.photons, _RIDGE_STEPS))
        return self.settings.ridge + counting_ridge(exposure.photons)

    def matrices(self, entries: Iterable[int] | None = None) -> list[np.ndarray]:
        """The Z of these entries or of all, in the frequencies that the lens passes."""
        own = self._all_own_rows if entries is None else map(self._own_rows, entries)
        shared = rows.low_frequencies(self.shared, self.settings.resolution)
        return [np.vstack([rows.low_frequencies(z, self.settings.resolution), shared]) for z in own]

    def filters(self, ridge: float, tol: float | None = None) -> list[PersonFilter]:
        """The circuit that raises each entry's flag. They are large, so only one set is cached."""
        if (ridge, tol) not in self._filters:
            if self.settings.solver == "qsvt":
                accuracy = tol or qsvt.POLYNOMIAL_TOL
                filters = [qsvt.qsvt_filter(z, ridge, accuracy) for z in self.matrices()]
            else:
                pairs = zip(self._spectra.values, self._isometries, strict=True)
                filters = [eigenbasis_filter(values, gates, ridge) for values, gates in pairs]
            self._filters.clear()
            self._filters[ridge, tol] = filters
        return self._filters[ridge, tol]

    def _measure(self, engine: QuantumEngine, probes: Sequence[Probe]) -> Comparison:
        """`measure`, for probes that all have the same exposure."""
        exposure, states = probes[0].exposure, self._states(probes)
        budget = probes[0].photon_budget
        ridge, views = self.ridge(exposure), self._views(exposure)
        offsets = self._offsets(exposure, self._measured_sums(engine, ridge))
        filters = self.filters(ridge, engine.user_options.tol)
        reader = FlagReader(engine, self.settings, filters, ridge, offsets)
        sources = sources_of(probes, states, sampled=bool(budget or engine.shots))
        exact_flags = None
        if engine.check:
            exact_flags, _ = self._exact(exposure, states)
        if exposure.camera:
            return reader.measure_with_camera(sources, views, exact_flags)
        vote = self._vote(budget)
        exact = None if exact_flags is None else (vote.probabilities(states), exact_flags)
        return reader.measure_without_camera(sources, views[0], vote, budget, exact)

    def _exact(self, exposure: Exposure, states: list[np.ndarray]) -> tuple[np.ndarray, Sums]:
        """By NumPy: r Tr(X Y^-1) for each probe and entry in its best view, and the Sums."""
        ridge, views, stacked = self.ridge(exposure), self._views(exposure), np.vstack(states)
        viewed = np.vstack([separable(down, across, stacked) for down, across in views])
        if self.settings.rank is None:
            own_rows = self._all_own_rows
            flags, sums = spectra.flags_and_sums_by_woodbury(own_rows, self.shared, ridge, viewed)
        else:
            flags = self._spectra.flag_probabilities(ridge, viewed)
            sums = Sums.exact(self._spectra.values, ridge)
        # A probe is the mixture of its rows, so they are summed for each view and probe. The sum is
        # divided by the probability that the photon passed the lens.
        row_counts = [len(state) for _ in views for state in states]
        starts = np.cumsum([0, *row_counts[:-1]])
        passed = np.add.reduceat(np.sum(np.abs(viewed) ** 2, axis=1), starts)
        flags = np.add.reduceat(flags, starts) / np.maximum(passed, 1e-300)[:, None]
        return flags.reshape(len(views), len(states), -1).min(axis=0), sums

    def _offsets(self, exposure: Exposure, sums: Sums) -> np.ndarray:
        ridge = self.ridge(exposure)
        if exposure.camera:
            # A camera's noise is already in the probe's state, so only Y's ridge grows to match it.
            return sums.offsets(ridge, probe_ridge=self.settings.ridge)
        return sums.offsets(ridge, probe_ridge=ridge)

    def _views(self, exposure: Exposure) -> list[rows.Lens]:
        """The lenses that a probe is seen through. With no camera, a photon can take only one."""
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
        """The measurement in which photons vote, when a probe has this many photons in all."""
        voters = rounded(votes.voting_photons(budget), _RIDGE_STEPS)
        ridge = self.settings.ridge + amplitude_variance(voters)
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
        rank, ridge = self.settings.rank, self._enrolment_ridge
        return spectra.find_spectra(ClassicalEngine(), self.matrices(), rank, ridge)

    @cached_property
    def _isometries(self) -> list[list[Isometry]]:
        pairs = zip(self._spectra.values, self._spectra.vectors, strict=True)
        return [to_eigenbasis(pad_pictures(vectors[values > 0])) for values, vectors in pairs]

    @property
    def _enrolment_ridge(self) -> float:
        """The ridge at the dose that the gallery expects, for which enrolment finds the Sums."""
        return self.ridge(Exposure.of(self.settings.photons))

    def _with_spectra(self, engine: Engine, entries: Sequence[int]) -> "StateModel":
        """A copy in which circuits have measured these entries. The twin finds them on demand."""
        if engine.classical:
            return self
        matrices, rank, ridge = self.matrices(entries), self.settings.rank, self._enrolment_ridge
        if rank is None:
            measured = spectra.find_spectra_for_qsvt(engine, matrices, self.settings.ridge, ridge)
        else:
            measured = spectra.find_spectra(engine, matrices, rank, ridge)
        if self.measured:
            measured = self.measured.updated(entries, measured)
        return replace(self, measured=measured)

    def _measured_sums(self, engine: QuantumEngine, ridge: float) -> Sums:
        """The Sums at this ridge, from circuits.

        For any ridge but enrolment's, the multiplier and the adder run again on the stored s^2.
        """
        assert self.measured is not None
        if ridge == self._enrolment_ridge:
            return Sums(self.measured.logdets, self.measured.traces)
        if ridge in self._sums:
            return self._sums[ridge]
        runner = engine.runner.fork() if self.settings.rank is None else None
        values = self.measured.values
        sums = spectra.sum_spectra(engine, self.matrices(), values, ridge, histogram_runner=runner)
        # The last two checks are these sums'. Later calls would not repeat them, so only sums that
        # passed are cached.
        if Checks(engine.checks[-2:]).passed and not is_dry_run():
            self._sums[ridge] = sums
        return sums


def counting_ridge(photons: float) -> float:
    """What the ridge grows by where flags are counted, so that enough of them rise.

    One flag among this many photons then moves a divergence by only 1/5.
    """
    return 5 / rounded(photons, _RIDGE_STEPS)


def _by_exposure(
    compare: Callable[[Sequence[Probe]], Comparison], probes: Sequence[Probe]
) -> Comparison:
    """Compare the probes in groups that share a dose, and so a ridge."""
    groups: dict[Exposure, list[int]] = {}
    for index, probe in enumerate(probes):
        groups.setdefault(probe.exposure, []).append(index)
    parts = [compare([probes[index] for index in group]) for group in groups.values()]
    original_order = np.argsort(np.concatenate(list(groups.values())))
    return Comparison.concatenate(parts).take(original_order)
