"""Running a "state" gallery's circuits on probes, and decoding and checking what comes back.

A person's circuit sets its flag qubit to 1, or raises it, with probability r Tr(X Y^-1), for the
probe's density matrix X and the person's Y = Z^T Z + r I. That is the one term of the divergence
that involves the probe. Tables have a row for each probe and a column for each entry of the
gallery: the background model, and then the people. A photon has arrived if it was heralded and
passed the lens, and shots in which it did not are discarded.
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

# With amplitudes, probes of this many pixels in all share a circuit, and an index register tells
# them apart. The pixels and the index then take 16 qubits, which Aer runs in milliseconds.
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
_WRONG_FLAGS = "the flags rose at other rates than these photons give"
_WRONG_VOTES = "the votes fell otherwise than these photons give"


class Source(NamedTuple):
    """A circuit that prepares this many `probes`, in the share `herald_rate` of its shots."""

    circuit: QuantumCircuit
    probes: int = 1
    herald_rate: float = 1.0


def sources_of(
    probes: Sequence[Probe], states: Sequence[np.ndarray], sampled: bool
) -> list[Source]:
    """The circuits that prepare the probes, whose `states` NumPy has worked out.

    Pictures share circuits, unless these will be `sampled` and so would share their shots.
    """
    pixels = states[0].shape[1]
    if not sampled and all(probe.circuit is None for probe in probes):
        rows, step = np.vstack(states), max(_BATCHED_PIXELS // pixels, 1)
        parts = [rows[start : start + step] for start in range(0, len(rows), step)]
        return [Source(circuits.loading_circuit(part), len(part)) for part in parts]
    sources = []
    for probe, state in zip(probes, states, strict=True):
        if probe.circuit is None:
            sources.append(Source(circuits.loading_circuit(state)))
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
        flag_scale: What a unit of divergence adds to the probability of each entry's flag.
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
        self.flag_scale = ridge * np.array([person.gain for person in filters])

    def measure_with_camera(
        self, sources: list[Source], views: list[Lens], exact_flags: np.ndarray | None
    ) -> Comparison:
        """Every probe against every entry, in the view that suits that entry best.

        `exact_flags` is NumPy's r Tr(X Y^-1) for the check, or None to skip it.
        """
        shots = self.runner.shots
        steps = [(source, lens) for source in sources for lens in views]
        with self._simulation(shots or 0):
            tables = [
                self._flags(source, lens)
                for source, lens in tracked(steps, "identifying", self.engine.progress)
            ]
        by_view = [np.hstack(tables[view :: len(views)]) for view in range(len(views))]
        lowered, raised = np.stack(by_view, axis=1)  # each is indexed by view, probe and entry
        arrived = lowered + raised
        # Where no photon arrived, the probability is that of the worst possible match.
        rates = np.divide(raised, arrived, out=np.ones_like(raised), where=arrived > 0)
        best_view = rates.argmin(axis=0, keepdims=True)
        rates = np.take_along_axis(rates, best_view, axis=0)[0]
        arrived = np.take_along_axis(arrived, best_view, axis=0)[0]
        values, stderr = rates / self.flag_scale + self.offsets, np.zeros(rates.shape)
        if shots:
            photons = np.maximum(arrived * shots, 1)
            # One flag is added, so that a count of none still has an error.
            stderr = np.sqrt((rates + 1 / photons) * (1 - rates) / photons) / self.flag_scale

        budget = self._error_budget(shots or math.inf)
        result = self._result(budget, values, stderr)
        if exact_flags is not None:
            reference = exact_flags / self.ridge + self.offsets
            result = budget.check(result, reference[:, 1:], worst_error(values, reference, floor=1))
        self.engine.checks.append(result)
        return Comparison.of(values[:, 1:], values[:, 0], stderr[:, 1:])

    def measure_without_camera(
        self,
        sources: list[Source],
        lens: Lens,
        vote: Vote,
        photons: int,
        exact: tuple[np.ndarray, np.ndarray] | None,
    ) -> Comparison:
        """Of each probe's heralded `photons`, some vote and the rest test the leaders. See `votes`.

        `exact` is NumPy's probabilities of the votes and its r Tr(X Y^-1), or None for no check.
        """
        with self._simulation(photons / min(source.herald_rate for source in sources)):
            counts = [
                self._votes_and_flags(source, lens, vote, photons)
                for source in tracked(sources, "identifying", self.engine.progress)
            ]
        tallies, arrived, raised = map(np.array, zip(*counts, strict=True))
        by_votes = vote.divergences(tallies)
        values, stderr = join_flags(by_votes, arrived, raised, self.flag_scale, self.offsets)

        result = self._result(self._error_budget(photons), values, stderr, _VOTING_STEPS)
        # A runner that reads amplitudes by default drops `stderr`, but here counts were taken.
        result = replace(result, stderr=stderr[:, 1:], details={**result.details, "votes": tallies})
        if exact is not None:
            exact_votes, exact_flags = exact
            objection = None
            if _implausible(raised, exact_flags * arrived * self.flag_scale / self.ridge):
                objection = Objection("failed", _WRONG_FLAGS)
            elif _implausible(tallies, exact_votes * tallies.sum(axis=1, keepdims=True)):
                objection = Objection("failed", _WRONG_VOTES)
            reference = (exact_flags / self.ridge + self.offsets)[:, 1:]
            # The photons go to the leaders, so only the smallest divergence is precise.
            error = worst_error(values[:, 1:].min(axis=1), reference.min(axis=1), floor=1)
            result = result.checked(
                reference, error, noise=math.inf, advice="allow more photons", objection=objection
            )
        self.engine.checks.append(result)
        return Comparison.of(values[:, 1:], values[:, 0], stderr[:, 1:], arrived[:, 1:])

    def _flags(self, source: Source, lens: Lens) -> np.ndarray:
        """Two tables: how likely the photon is to arrive with the flag down, and with it up."""
        photon = circuits.through_lens(source.circuit, lens)
        tests = [circuits.flag_circuit(photon, person) for person in self.filters]
        keep = register(tests[0], "flag") + register(tests[0], "index")
        distributions = self.runner.each(
            lambda test: self.runner.distribution(test, keep, photon.postselection), tests
        )
        by_entry_probe_and_flag = np.reshape(distributions, (len(tests), -1, 2))
        return by_entry_probe_and_flag.T[:, : source.probes]

    def _votes_and_flags(
        self, source: Source, lens: Lens, vote: Vote, photons: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One probe's tally of votes, and each entry's photons that arrived and flags that rose."""

        def send(
            photon: circuits.Photon, circuit: QuantumCircuit, qubits: list[int], count: int
        ) -> np.ndarray:
            """Send `count` heralded photons, and count each value of `qubits` where one arrives."""
            shots = round(count / source.herald_rate)
            counts = self.runner.counts(circuit, [*qubits, *photon.postselection], shots)
            # The postselected qubits are the high bits of each outcome.
            bits = enumerate(photon.postselection.values(), start=len(qubits))
            arrived = sum(bit << position for position, bit in bits)
            return np.array([counts.get(arrived + value, 0) for value in range(2 ** len(qubits))])

        voter, people = circuits.through_lens(source.circuit, vote.lens), len(vote.matrix)
        voting = circuits.vote_circuit(voter, vote.gate)
        outcomes = send(voter, voting, voter.qubits, voting_photons(photons))
        tally = np.append(outcomes[:people], outcomes[people:].sum())  # the last is for nobody
        [allotted] = flag_photons(vote.divergences(tally[None]), photons)
        photon = circuits.through_lens(source.circuit, lens)

        def test(entry: int) -> np.ndarray:
            if not allotted[entry]:
                return np.zeros(2, int)
            circuit = circuits.flag_circuit(photon, self.filters[entry])
            return send(photon, circuit, register(circuit, "flag"), allotted[entry])

        lowered, raised = np.transpose(self.runner.each(test, range(len(allotted))))
        return tally, lowered + raised, raised

    def _simulation(self, shots: float) -> AbstractContextManager:
        """A context in which Aer runs every gate, if it can do so in reasonable time.

        Outside it, NumPy may stand in for a large gate or for the sampling, and the check says so.
        """
        if self.settings.solver == "eigenbasis" and shots <= _MAX_SAMPLED_SHOTS:
            return gate_by_gate()
        return nullcontext()

    def _error_budget(self, shots: float) -> ErrorBudget:
        # A flag of probability p adds p / r to a divergence, with a standard error under
        # sqrt(p / shots) / r. As a share of the divergence or of 1, that is at most
        # 1 / sqrt(shots r). This allows 2.5 sqrt(entries) of those, which is over four for the
        # smallest gallery, and more for the worst of many entries.
        noise = 2.5 * math.sqrt(len(self.filters) / (shots * self.ridge))
        tol, asked = DEFAULT_TOL, self.engine.user_options.tol
        if self.settings.solver == "qsvt":
            # A flag's probability has twice the polynomial's error, and twice that is allowed.
            tol = 4 * (asked or POLYNOMIAL_TOL)
        return ErrorBudget(self.runner, tol, noise, asked)

    def _result(
        self, budget: ErrorBudget, values: np.ndarray, stderr: np.ndarray, steps: Sequence[str] = ()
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
    """Whether any count is too far from its mean for shot noise to explain."""
    # The root of a Poisson count has a standard deviation of 1/2.
    deviations = 2 * np.abs(np.sqrt(counts) - np.sqrt(np.maximum(means, 0)))
    return bool(deviations.max() > _MAX_DEVIATIONS)
