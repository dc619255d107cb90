"""Sending probes through the gallery's circuits, and reading their flags and votes."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.progress import Progress, batches
from qfr.checks import Objection
from qfr.execution import gate_by_gate
from qfr.execution.runner import register
from qfr.faces.engines import QuantumEngine
from qfr.faces.probes import Probe
from qfr.faces.state.circuits import (
    PersonFilter,
    Photon,
    flag_circuit,
    loaded,
    through_lens,
    vote_circuit,
)
from qfr.faces.state.rows import Lens, Settings
from qfr.faces.state.source import as_source
from qfr.faces.state.votes import Ballot, Count, flag_leaders, voting_photons
from qfr.linalg.accuracy import DEFAULT_TOL, ErrorBudget
from qfr.result import Result, worst_error

#: The relative error of QSVT's polynomial.
QSVT_TOL = 1e-3
# With amplitudes, one circuit holds this many pixels' worth of probes, told apart by an index.
_BATCHED_PIXELS = 2**16
# Aer's own sampler takes a second for this many shots.
_MAX_SAMPLED_SHOTS = 500_000
# A tally that is this many standard deviations from its mean is no accident.
_MAX_DEVIATIONS = 8
_STEPS = {
    "eigenbasis": "compile the probe, the lens, and each person's eigenpairs from QPCA into gates",
    "qsvt": "compute the rotation angles that load the probe and the rows of Z",
}
_DECODING_STEP = "divide the flag's probability by the ridge, and add the determinant and the trace"
_VOTING_STEPS = (
    "fit the vote's isometry to the enrolled pictures, by ridge regression",
    "rank the people by how well they explain the tally of votes, and join that with the flags",
)


class Source(NamedTuple):
    """A circuit that sends in some `probes`, and the share of its shots that are heralded."""

    circuit: QuantumCircuit
    probes: int
    rate: float = 1.0


def sources_of(probes: Sequence[Probe], states: Sequence[np.ndarray], alone: bool) -> list[Source]:
    """The circuits that prepare the probes. The twin's state only says how rare heralds are."""
    pixels, size = states[0].shape[1], math.isqrt(states[0].shape[1])
    if not alone and all(probe.circuit is None for probe in probes):
        rows, step = np.vstack(states), max(_BATCHED_PIXELS // pixels, 1)
        parts = [rows[start : start + step] for start in range(0, len(rows), step)]
        return [Source(loaded(part), len(part)) for part in parts]
    return [
        Source(loaded(state), 1)
        if probe.circuit is None
        else Source(as_source(probe.circuit, size), 1, float(np.sum(np.abs(state) ** 2)))
        for probe, state in zip(probes, states, strict=True)
    ]


class FlagReader:
    """Measures r Tr(X Y^-1) with one filter for each entry, and checks the divergences.

    Entry 0 is the background model, and entry p + 1 is person p.
    """

    def __init__(
        self,
        engine: QuantumEngine,
        settings: Settings,
        filters: Sequence[PersonFilter],
        ridge: float,
        offsets: np.ndarray,
    ) -> None:
        self.engine, self.runner, self.settings = engine, engine.runner.fork(), settings
        self.filters, self.ridge, self.offsets = filters, ridge, offsets
        #: The flag's probability for each unit of divergence.
        self.units = ridge * np.array([person.gain for person in filters])

    def measure(
        self, sources: Sequence[Source], views: Sequence[Lens], progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each probe's divergences in its best views, and their standard errors."""
        steps = [(source, lens) for source in sources for lens in views]
        with self._simulation(self.runner.shots or 0):
            tables = []
            for part in batches(len(steps), 1, "identifying", progress):
                tables += self.runner.each(self._flags, steps[part])
        by_view = [np.concatenate(tables[view :: len(views)]) for view in range(len(views))]
        lowered, raised = np.moveaxis(np.array(by_view), 2, 0)
        arrived = np.maximum(lowered + raised, np.finfo(float).tiny)
        chances = np.where(lowered + raised > 0, raised / arrived, 1)
        best = chances.argmin(axis=0)[None]
        chances, arrived = (np.take_along_axis(part, best, 0)[0] for part in (chances, arrived))
        photons = np.maximum(arrived * (self.runner.shots or math.inf), 1)
        variance = (chances + 1 / photons) * (1 - chances) / photons
        return chances / self.units + self.offsets, np.sqrt(variance) / self.units

    def count(
        self, sources: Sequence[Source], lens: Lens, ballot: Ballot, budget: int, progress: Progress
    ) -> tuple[np.ndarray, Count]:
        """The tallies of votes and the divergences, from `budget` heralded photons for each."""

        def identify(source: Source) -> tuple[np.ndarray, Count]:
            voters = voting_photons(budget)
            tally = self._vote(source, ballot, voters)
            send = partial(self._send, through_lens(source.circuit, lens), source.rate)
            by_votes = ballot.divergences(tally)
            return tally, flag_leaders(by_votes, send, budget - voters, self.units, self.offsets)

        found = []
        with self._simulation(budget / min(source.rate for source in sources)):
            for part in batches(len(sources), 1, "identifying", progress):
                found += self.runner.each(identify, sources[part])
        tallies, counts = zip(*found, strict=True)
        return np.vstack(tallies), Count(*map(np.vstack, zip(*counts, strict=True)))

    def measured_result(
        self, values: np.ndarray, stderr: np.ndarray, exact: np.ndarray | None
    ) -> Result:
        """What `measure` found, checked against NumPy's `exact` r Tr(X Y^-1), if that is given."""
        allowance = self._allowance(self.runner.shots or math.inf)
        result = self._result(allowance, values, stderr, ())
        if exact is None:
            return result
        reference = exact / self.ridge + self.offsets
        return allowance.check(result, reference[:, 1:], worst_error(values, reference, 1))

    def counted_result(
        self,
        tallies: np.ndarray,
        found: Count,
        budget: int,
        exact: tuple[np.ndarray, np.ndarray] | None,
    ) -> Result:
        """What `count` found, checked against NumPy's `exact` chances of votes and r Tr(X Y^-1)."""
        result = self._result(self._allowance(budget), found.values, found.stderr, _VOTING_STEPS)
        # Counts were taken, whatever the runner's own readout is.
        details = {**result.details, "votes": tallies}
        result = replace(result, stderr=found.stderr[:, 1:], details=details)
        if exact is None:
            return result
        votes, flags = exact
        objection = None
        if _implausible(tallies, votes * tallies.sum(axis=1, keepdims=True)):
            objection = Objection("failed", "the votes fell otherwise than these photons give")
        if _implausible(found.raised, flags * found.arrived * self.units / self.ridge):
            objection = Objection("failed", "the flags rose at other rates than these photons give")
        reference = (flags / self.ridge + self.offsets)[:, 1:]
        error = nearest_error(found.values[:, 1:], reference)
        advice = "allow more photons"
        return result.checked(reference, error, noise=math.inf, advice=advice, objection=objection)

    def _simulation(self, shots: float) -> AbstractContextManager:
        """Compiled eigenbases need no shortcut, unless the shots alone would take too long."""
        if self.settings.solver == "eigenbasis" and shots <= _MAX_SAMPLED_SHOTS:
            return gate_by_gate()
        return nullcontext()

    def _allowance(self, shots: float) -> ErrorBudget:
        # A divergence is at least 1 and at least its flag's share, so this bounds 5 deviations.
        noise = 2.5 * math.sqrt(len(self.filters) / (shots * self.ridge))
        tol = DEFAULT_TOL
        if self.settings.solver == "qsvt":
            tol = 4 * (self.engine.asked or QSVT_TOL)
        return ErrorBudget(self.runner, tol, noise, self.engine.asked)

    def _result(
        self, allowance: ErrorBudget, values: np.ndarray, stderr: np.ndarray, steps: Sequence[str]
    ) -> Result:
        solver = self.settings.solver
        details: dict[str, Any] = {"ridge": self.ridge, "solver": solver}
        if solver == "qsvt":
            details |= {"oracle": "block", "queries": self.filters[-1].queries}
        else:
            details |= {"rank": self.settings.rank, "resolution": self.settings.resolution}
        return allowance.result(
            "divergence",
            values[:, 1:],
            stderr=stderr[:, 1:],
            classical_steps=[_STEPS[solver], _DECODING_STEP, *steps],
            **details,
        )

    def _flags(self, step: tuple[Source, Lens]) -> np.ndarray:
        """For each probe, the chances that its photon arrives with each flag down, and up."""
        source, lens = step
        photon = through_lens(source.circuit, lens)
        circuits = [flag_circuit(photon, person) for person in self.filters]
        keep = register(circuits[0], "flag") + register(circuits[0], "index")
        found = self.runner.distributions(circuits, keep, photon.arrived)
        return np.stack(found, axis=-1).reshape(-1, 2, len(circuits))[: source.probes]

    def _vote(self, source: Source, ballot: Ballot, photons: int) -> np.ndarray:
        """One row: the votes for each person, and last the photons that arrived and gave none."""
        photon, people = through_lens(source.circuit, ballot.lens), len(ballot.matrix)
        circuit = vote_circuit(photon, ballot.gate)
        counts = self._arrivals(circuit, photon.qubits, photon, round(photons / source.rate))
        return np.append(counts[:people], counts[people:].sum())[None]

    def _send(self, photon: Photon, rate: float, sent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def send(entry: int) -> np.ndarray:
            circuit = flag_circuit(photon, self.filters[entry])
            shots = round(sent[0, entry] / rate)
            return self._arrivals(circuit, register(circuit, "flag"), photon, shots)

        counts, tested = np.zeros((*sent.shape, 2), int), np.flatnonzero(sent[0]).tolist()
        counts[0, tested] = np.reshape(self.runner.each(send, tested), (-1, 2))
        return counts.sum(axis=-1), counts[..., 1]

    def _arrivals(
        self, circuit: QuantumCircuit, qubits: list[int], photon: Photon, shots: int
    ) -> np.ndarray:
        """The count of each value of `qubits`, among the shots in which the photon arrived."""
        counts = self.runner.counts(circuit, [*qubits, *photon.arrived], shots)
        first = sum(bit << place for place, bit in enumerate(photon.arrived.values(), len(qubits)))
        return np.array([counts.get(first + value, 0) for value in range(2 ** len(qubits))])


def nearest_error(values: np.ndarray, reference: np.ndarray) -> float:
    """The worst relative error of a probe's smallest divergence, where only that one is precise."""
    return worst_error(values.min(axis=1), reference.min(axis=1), 1)


def _implausible(counts: np.ndarray, means: np.ndarray) -> bool:
    # The root of a Poisson count has a standard deviation of 1/2.
    deviations = 2 * np.abs(np.sqrt(counts) - np.sqrt(np.maximum(means, 0)))
    return bool(deviations.max() > _MAX_DEVIATIONS)
