"""Running a "state" gallery's circuits on probes, and decoding and checking what comes back.

A person's circuit raises its flag with probability r Tr(X Y^-1), the one term of the divergence
that involves the probe. Tables have a row for each probe and a column for each entry of the
gallery: the background model, and then the people.
"""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.progress import tracked
from qfr.checks import Objection
from qfr.execution import gate_by_gate
from qfr.execution.runner import register
from qfr.faces.comparison import Comparison
from qfr.faces.engines import QuantumEngine
from qfr.faces.probes import Probe
from qfr.faces.state import circuits
from qfr.faces.state.qsvt import POLYNOMIAL_TOL
from qfr.faces.state.rows import Lens, StateSettings
from qfr.faces.state.source import as_source
from qfr.faces.state.votes import Vote, flag_photons, join_flags, voting_photons
from qfr.linalg.accuracy import DEFAULT_TOL, ErrorBudget
from qfr.result import Result, worst_error

# With amplitudes, probes share a circuit, and an index register tells them apart. The pixels and
# the index then take 16 qubits, which Aer still runs in milliseconds.
_BATCHED_PIXELS = 2**16
# Aer's own sampler takes a second for this many shots.
_MAX_SAMPLED_SHOTS = 500_000
# A count that is this many standard deviations from its mean is no accident.
_MAX_DEVIATIONS = 8
_COMPILING_STEPS = {
    "eigenbasis": "compile the probe, the lens, and each person's eigenpairs from QPCA into gates",
    "qsvt": "compute the rotation angles that load the probe and the rows of Z",
}
_DECODING_STEP = "divide the flag's probability by the ridge, and add the determinant and the trace"
_VOTING_STEPS = (
    "fit the vote's isometry to the enrolled pictures, by ridge regression",
    "rank the people by how well they explain the tally of votes, and join that with the flags",
)


class Source(NamedTuple):
    """A circuit that prepares this many `probes`, in the share `herald_rate` of its shots."""

    circuit: QuantumCircuit
    probes: int = 1
    herald_rate: float = 1.0


def sources_of(
    probes: Sequence[Probe], states: Sequence[np.ndarray], sampled: bool
) -> list[Source]:
    """The circuits that prepare the probes. Unless they are `sampled`, pictures share circuits."""
    pixels = states[0].shape[1]
    if not sampled and all(probe.circuit is None for probe in probes):
        rows, step = np.vstack(states), max(_BATCHED_PIXELS // pixels, 1)
        parts = [rows[start : start + step] for start in range(0, len(rows), step)]
        return [Source(circuits.loaded(part), len(part)) for part in parts]
    sources = []
    for probe, state in zip(probes, states, strict=True):
        if probe.circuit is None:
            sources.append(Source(circuits.loaded(state)))
        else:
            # The twin's state of a circuit serves here only to say how rare its heralds are.
            rate = float(np.sum(np.abs(state) ** 2))
            sources.append(Source(as_source(probe.circuit, math.isqrt(pixels)), 1, rate))
    return sources


class FlagReader:
    """Measures divergences at one ridge, and adds the Result "divergence" to the engine's checks.

    Attributes:
        filters: Each entry's circuit.
        offsets: Each entry's terms that involve no probe.
        unit: The probability of each entry's flag, for each unit of divergence.
    """

    def __init__(
        self,
        engine: QuantumEngine,
        settings: StateSettings,
        filters: Sequence[circuits.PersonFilter],
        ridge: float,
        offsets: np.ndarray,
    ) -> None:
        self.engine, self.runner, self.settings = engine, engine.runner.fork(), settings
        self.filters, self.ridge, self.offsets = filters, ridge, offsets
        self.unit = ridge * np.array([person.gain for person in filters])

    def measure(
        self, sources: list[Source], views: list[Lens], exact: np.ndarray | None
    ) -> Comparison:
        """With a camera: every probe against every entry, in the view that suits that entry best.

        `exact` is NumPy's r Tr(X Y^-1), for the check.
        """
        shots = self.runner.shots
        steps = [(source, lens) for source in sources for lens in views]
        with self._simulation(shots or 0):
            each = tracked(steps, "identifying", self.engine.progress)
            tables = [self._flags(source, lens) for source, lens in each]
        by_view = [np.hstack(tables[view :: len(views)]) for view in range(len(views))]
        lowered, raised = np.stack(by_view, axis=1)
        arrived = lowered + raised
        # Where no photon arrived, nothing is explained.
        chances = np.divide(raised, arrived, out=np.ones_like(raised), where=arrived > 0)
        best = chances.argmin(axis=0, keepdims=True)
        [chances], [arrived] = (np.take_along_axis(part, best, 0) for part in (chances, arrived))
        values, stderr = chances / self.unit + self.offsets, np.zeros(chances.shape)
        if shots:
            photons = np.maximum(arrived * shots, 1)
            # One flag is added, so that a count of none still has an error.
            stderr = np.sqrt((chances + 1 / photons) * (1 - chances) / photons) / self.unit

        budget = self._error_budget(shots or math.inf)
        result = self._result(budget, values, stderr, ())
        if exact is not None:
            reference = exact / self.ridge + self.offsets
            result = budget.check(result, reference[:, 1:], worst_error(values, reference, 1))
        self.engine.checks.append(result)
        return Comparison.of(values[:, 1:], values[:, 0], stderr[:, 1:])

    def count(
        self,
        sources: list[Source],
        lens: Lens,
        vote: Vote,
        photons: int,
        exact: tuple[np.ndarray, np.ndarray] | None,
    ) -> Comparison:
        """With no camera: each probe's heralded `photons` vote, and then test the leaders.

        `exact` is NumPy's chances of the votes and its r Tr(X Y^-1), for the check.
        """
        with self._simulation(photons / min(source.herald_rate for source in sources)):
            each = tracked(sources, "identifying", self.engine.progress)
            counts = [self._votes_and_flags(source, lens, vote, photons) for source in each]
        tallies, arrived, raised = map(np.array, zip(*counts, strict=True))
        by_votes = vote.divergences(tallies)
        values, stderr = join_flags(by_votes, arrived, raised, self.unit, self.offsets)

        result = self._result(self._error_budget(photons), values, stderr, _VOTING_STEPS)
        # Counts were taken, whatever the runner's own readout is.
        result = replace(result, stderr=stderr[:, 1:], details={**result.details, "votes": tallies})
        if exact is not None:
            (votes, flags), fault = exact, ""
            if _implausible(raised, flags * arrived * self.unit / self.ridge):
                fault = "the flags rose at other rates than these photons give"
            elif _implausible(tallies, votes * tallies.sum(axis=1, keepdims=True)):
                fault = "the votes fell otherwise than these photons give"
            objection = Objection("failed", fault) if fault else None
            reference = (flags / self.ridge + self.offsets)[:, 1:]
            # The photons go to the leaders, so only the smallest divergence is precise.
            error = worst_error(values[:, 1:].min(axis=1), reference.min(axis=1), 1)
            result = result.checked(
                reference, error, noise=math.inf, advice="allow more photons", objection=objection
            )
        self.engine.checks.append(result)
        return Comparison.of(values[:, 1:], values[:, 0], stderr[:, 1:], arrived[:, 1:])

    def _flags(self, source: Source, lens: Lens) -> np.ndarray:
        """Two tables: the chances that the photon arrives with the flag down, and with it up."""
        photon = circuits.through_lens(source.circuit, lens)
        tests = [circuits.flag_circuit(photon, person) for person in self.filters]
        keep = register(tests[0], "flag") + register(tests[0], "index")
        found = self.runner.each(
            lambda one: self.runner.distribution(one, keep, photon.arrived), tests
        )
        return np.reshape(found, (len(tests), -1, 2)).T[:, : source.probes]

    def _votes_and_flags(
        self, source: Source, lens: Lens, vote: Vote, photons: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One probe's tally of votes, and each entry's photons that arrived and flags that rose."""

        def send(
            photon: circuits.Photon, circuit: QuantumCircuit, qubits: list[int], count: int
        ) -> np.ndarray:
            """The count of each value of `qubits`, among the shots in which the photon arrived."""
            shots = round(count / source.herald_rate)
            counts = self.runner.counts(circuit, [*qubits, *photon.arrived], shots)
            first = sum(bit << at for at, bit in enumerate(photon.arrived.values(), len(qubits)))
            return np.array([counts.get(first + value, 0) for value in range(2 ** len(qubits))])

        voter, people = circuits.through_lens(source.circuit, vote.lens), len(vote.matrix)
        ballot = circuits.vote_circuit(voter, vote.gate)
        outcomes = send(voter, ballot, voter.qubits, voting_photons(photons))
        tally = np.append(outcomes[:people], outcomes[people:].sum())
        [shares] = flag_photons(vote.divergences(tally[None]), photons)
        photon = circuits.through_lens(source.circuit, lens)

        def test(entry: int) -> np.ndarray:
            if not shares[entry]:
                return np.zeros(2, int)
            circuit = circuits.flag_circuit(photon, self.filters[entry])
            return send(photon, circuit, register(circuit, "flag"), shares[entry])

        lowered, raised = np.transpose(self.runner.each(test, range(len(shares))))
        return tally, lowered + raised, raised

    def _simulation(self, shots: float) -> AbstractContextManager:
        """Compiled eigenbases need no shortcut, unless the shots alone would take too long."""
        if self.settings.solver == "eigenbasis" and shots <= _MAX_SAMPLED_SHOTS:
            return gate_by_gate()
        return nullcontext()

    def _error_budget(self, shots: float) -> ErrorBudget:
        # A flag of probability p adds p / r to a divergence, with a standard error under
        # sqrt(p / shots) / r. As a share of the divergence or of 1, that is at most
        # 1 / sqrt(shots r). Over four of those are allowed, and more for the worst of many entries.
        noise = 2.5 * math.sqrt(len(self.filters) / (shots * self.ridge))
        tol, asked = DEFAULT_TOL, self.engine.given.tol
        if self.settings.solver == "qsvt":
            # A flag's probability has twice the polynomial's error, and twice that is allowed.
            tol = 4 * (asked or POLYNOMIAL_TOL)
        return ErrorBudget(self.runner, tol, noise, asked)

    def _result(
        self, budget: ErrorBudget, values: np.ndarray, stderr: np.ndarray, steps: Sequence[str]
    ) -> Result:
        solver = self.settings.solver
        details: dict[str, Any] = {"ridge": self.ridge, "solver": solver}
        if solver == "qsvt":
            details |= {"oracle": "block", "queries": self.filters[-1].queries}
        else:
            details |= {"rank": self.settings.rank, "resolution": self.settings.resolution}
        steps = [_COMPILING_STEPS[solver], _DECODING_STEP, *steps]
        return budget.result(
            "divergence", values[:, 1:], stderr=stderr[:, 1:], classical_steps=steps, **details
        )


def _implausible(counts: np.ndarray, means: np.ndarray) -> bool:
    # The root of a Poisson count has a standard deviation of 1/2.
    deviations = 2 * np.abs(np.sqrt(counts) - np.sqrt(np.maximum(means, 0)))
    return bool(deviations.max() > _MAX_DEVIATIONS)
