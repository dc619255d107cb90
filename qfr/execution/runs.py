"""The record of each circuit that ran, from which a Result takes its circuits and evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from qiskit import QuantumCircuit

from qfr.circuits.costs import Tally, tally
from qfr.execution.aer.shortcuts import Shortcut
from qfr.execution.rounds import measured


class Finding(Enum):
    """What one circuit's counts show."""

    WORKING = "only a working backend gives such counts"
    UNINFORMATIVE = "a dead backend could give the same"
    BROKEN = "they are not what this circuit gives"


@dataclass
class CircuitRun:
    """One circuit that ran, and what was read from it."""

    #: The logical circuit, without measurements.
    source: QuantumCircuit
    #: Amplitudes, exact probabilities, or counts by bit string.
    raw: Any
    shots: int | None = None
    measured_qubits: Sequence[int] | None = None
    #: Thousands of sums can share one parameterised `source`. This builds the circuit of this one.
    bind: Callable[[], QuantumCircuit] | None = None
    mitigated: bool = False
    arithmetic: bool = False
    #: The exact shortcuts that ideal Aer took, if any.
    shortcuts: tuple[Shortcut, ...] = ()
    #: The package `evidence` fills in these two when a result is checked. `signal` is the share of
    #: the counts that is not noise.
    finding: Finding | None = None
    signal: float = 1.0
    #: What the backend was sent, unless that was ideal Aer.
    compiled: QuantumCircuit | None = None
    #: For zero-noise extrapolation: the counts at each larger scale of the noise.
    amplified: dict[int, dict[str, int]] = field(default_factory=dict)
    #: The standard error after extrapolation, over that of a plain histogram.
    stderr_factor: float = 1.0

    @property
    def name(self) -> str:
        return str(self.source.name)

    @property
    def all_shots(self) -> int:
        """Those at amplified noise included."""
        return (self.shots or 0) + sum(sum(counts.values()) for counts in self.amplified.values())

    @property
    def num_qubits(self) -> int:
        return int(self.source.num_qubits)

    def circuit(self) -> QuantumCircuit:
        """The bound logical circuit, with its measurements if counts were taken."""
        circuit = self.bind() if self.bind else self.source
        if self.measured_qubits is None:
            return circuit.copy()
        return measured(circuit, self.measured_qubits)


class Circuits(Sequence[QuantumCircuit]):
    """The circuits of some runs, each built when it is asked for.

    Indexing gives the logical circuits, which mean the same on every backend.
    """

    def __init__(self, runs: Sequence[CircuitRun]) -> None:
        self.runs = runs

    @property
    def compiled(self) -> list[QuantumCircuit | None]:
        """Each circuit as the backend was sent it, before twirling; None on ideal Aer."""
        return [run.compiled for run in self.runs]

    @property
    def amplified(self) -> list[dict[int, dict[str, int]]]:
        """With `Device(zne=True)`, each circuit's raw counts at two and three times the noise."""
        return [run.amplified for run in self.runs]

    def tallies(self) -> list[tuple[Tally, int]]:
        """Each circuit's gates, and how often it ran. Runs of one source are counted once."""
        known: dict[int, Tally] = {}
        for run in self.runs:
            if id(run.source) not in known:
                known[id(run.source)] = tally(run.circuit())
        return [(known[id(run.source)], run.shots or 1) for run in self.runs]

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Circuits(self.runs[index])
        return self.runs[index].circuit()

    def __repr__(self) -> str:
        return f"<{len(self)} circuits>"
