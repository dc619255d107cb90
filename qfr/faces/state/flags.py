"""Sending probes through the people's circuits, and reading one flag from each."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.progress import Progress, batches
from qfr.checks import Objection
from qfr.circuits.qsvt import Transform
from qfr.execution.runner import register
from qfr.faces.engines import QuantumEngine
from qfr.faces.probes import Probe
from qfr.faces.state import photons
from qfr.faces.state.circuits import as_source, flag_circuit, loaded, through_lens
from qfr.faces.state.source import HERALD
from qfr.linalg.accuracy import Allowance
from qfr.result import Result, worst_error

FLAG_TOL = 1e-3
# With amplitudes, one circuit holds this many pixels' worth of probes, told apart by an index.
_BATCHED_PIXELS = 2**16
_STEPS = (
    "compute the rotation angles that load the probe and the rows of Z",
    "divide the flag's probability by the ridge, and add the determinant and the trace",
)
Lens = tuple[np.ndarray, np.ndarray]


class Source(NamedTuple):
    """A circuit that sends in some `probes`, and the share of its shots that are heralded."""

    circuit: QuantumCircuit
    probes: int
    rate: float = 1.0


class FlagReader:
    """Measures r Tr(X Y^-1) with one filter for each person, and checks the divergences."""

    def __init__(
        self, engine: QuantumEngine, filters: Sequence[Transform], ridge: float, offsets: np.ndarray
    ) -> None:
        self.engine, self.runner = engine, engine.runner.fork()
        self.filters, self.ridge, self.offsets = filters, ridge, offsets
        self.gains = np.array([gate.gain**2 for gate in filters])

    def sources(
        self, probes: Sequence[Probe], states: Sequence[np.ndarray], alone: bool
    ) -> list[Source]:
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

    def measure(
        self, sources: Sequence[Source], views: Sequence[Lens], progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each probe's divergences in its best views, and their standard errors."""
        tables, shots = [], self.runner.shots or math.inf
        steps = [(source, lens) for source in sources for lens in views]
        for part in batches(len(steps), 1, "identifying", progress):
            [(source, lens)] = steps[part]
            read = partial(self._distribution, through_lens(source.circuit, lens))
            tables.append(np.stack(self.runner.each(read, self.filters), -1)[: source.probes])
        by_view = [np.concatenate(tables[view :: len(views)]) for view in range(len(views))]
        lowered, raised = np.moveaxis(np.array(by_view), 2, 0)
        arrived = np.maximum(lowered + raised, np.finfo(float).tiny)
        chances = np.where(lowered + raised > 0, raised / arrived, 1)
        best = chances.argmin(axis=0)[None]
        chances, arrived = (np.take_along_axis(part, best, 0)[0] for part in (chances, arrived))
        return self._decoded(chances, np.maximum(arrived * shots, 1))

    def count(
        self, sources: Sequence[Source], lens: Lens, budget: int, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The same from `budget` heralded photons for each probe, and how many each person got."""
        decoded = []
        for part in batches(len(sources), 1, "identifying", progress):
            [source] = sources[part]
            fire = partial(self._fire, through_lens(source.circuit, lens), source.rate)
            arrived, flags = photons.share_out(
                fire, self.gains * self.ridge * self.offsets, 1, budget
            )
            decoded.append(
                [*self._decoded(photons.frequencies(arrived, flags), arrived + 2), arrived]
            )
        values, stderr, arrived = np.concatenate(decoded, axis=1)
        return values, stderr, arrived.astype(int)

    def result(
        self, values: np.ndarray, stderr: np.ndarray, exact: np.ndarray | None, budget: int | None
    ) -> Result:
        """The divergences as a Result, checked against those from NumPy's `exact` flags."""
        shots = budget or self.runner.shots or math.inf
        # A divergence is at least 1 and at least its flag's share, so this bounds 5 deviations.
        noise = 2.5 * math.sqrt(len(self.filters) / (shots * self.ridge))
        allowance = Allowance(
            self.runner, 4 * (self.engine.asked or FLAG_TOL), noise, self.engine.asked
        )
        result = allowance.result(
            "divergence",
            values[:, 1:],
            stderr=stderr[:, 1:],
            oracle="block",
            classical_steps=_STEPS + ("share the photons among the people",) * bool(budget),
            queries=self.filters[-1].queries,
            ridge=self.ridge,
        )
        if budget:  # counts were taken, whatever the runner's own readout is
            result = replace(result, stderr=stderr[:, 1:])
        if exact is None:
            return result
        reference = exact / self.ridge + self.offsets
        if not budget:
            return allowance.check(result, reference[:, 1:], worst_error(values, reference, 1))
        objection = None
        if np.any(np.abs(values - reference) > 8 * stderr + 0.1 * reference):
            objection = Objection("failed", "the flags rose at other rates than these photons give")
        error = nearest_error(values[:, 1:], reference[:, 1:])
        advice = "allow more photons"
        return result.checked(
            reference[:, 1:], error, noise=math.inf, advice=advice, objection=objection
        )

    def _decoded(self, chances: np.ndarray, arrived: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        unit = self.gains * self.ridge
        variance = (chances + 1 / arrived) * (1 - chances) / arrived
        return chances / unit + self.offsets, np.sqrt(variance) / unit

    def _distribution(self, arriving: QuantumCircuit, gate: Transform) -> np.ndarray:
        """For each probe, the chances that its photon arrives with the flag down, and up."""
        circuit = flag_circuit(arriving, gate)
        keep = register(circuit, "flag") + register(circuit, "index")
        return self.runner.distribution(circuit, keep, _arrival(circuit)).reshape(-1, 2)

    def _fire(
        self, arriving: QuantumCircuit, rate: float, shares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        def fire(entry: int) -> list[int]:
            circuit = flag_circuit(arriving, self.filters[entry])
            given = _arrival(circuit)
            qubits, shots = [*register(circuit, "flag"), *given], round(shares[0, entry] / rate)
            counts = self.runner.counts(circuit, qubits, shots)
            down = sum(bit << place for place, bit in enumerate(given.values(), 1))
            return [counts.get(down, 0) + counts.get(down + 1, 0), counts.get(down + 1, 0)]

        tallies, chosen = np.zeros((2, *shares.shape)), np.flatnonzero(shares[0]).tolist()
        tallies[:, 0, chosen] = np.reshape(self.runner.each(fire, chosen), (-1, 2)).T
        return tallies[0], tallies[1]


def nearest_error(values: np.ndarray, reference: np.ndarray) -> float:
    """The worst relative error of a probe's smallest divergence, where only that one is precise."""
    return worst_error(values.min(axis=1), reference.min(axis=1), 1)


def _arrival(circuit: QuantumCircuit) -> dict[int, int]:
    """The bits that say that a photon was heralded and got through the lens."""
    return dict.fromkeys(register(circuit, HERALD), 1) | dict.fromkeys(register(circuit, "lens"), 0)
