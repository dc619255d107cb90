"""The record of what ran."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits.arithmetic import Template
from qfr.execution.aer.simulator import measured


@dataclass
class Run:
    """One circuit that ran, and what was read from it.

    An arithmetic circuit is kept as its template and operands, as there can be thousands.
    """

    source: QuantumCircuit | Template
    raw: Any
    shots: int | None = None
    measured_qubits: Sequence[int] | None = None
    operands: np.ndarray | None = None
    mitigated: bool = False
    arithmetic: bool = False
    #: What `evidence` made of the counts, once it has looked.
    finding: Any = None

    @property
    def name(self) -> str:
        source = self.source
        return str((source.circuit if isinstance(source, Template) else source).name)

    @property
    def num_qubits(self) -> int:
        source = self.source
        return int((source.circuit if isinstance(source, Template) else source).num_qubits)

    def circuit(self) -> QuantumCircuit:
        """The bound logical circuit, with its measurements if counts were taken."""
        circuit = self.source
        if isinstance(circuit, Template):
            assert self.operands is not None
            circuit = circuit.bind(self.operands)
        if self.measured_qubits is None:
            return circuit.copy()
        return measured(circuit, self.measured_qubits)


class Circuits(Sequence[QuantumCircuit]):
    """The circuits of some runs, each built when it is asked for."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Circuits(self.runs[index])
        return self.runs[index].circuit()

    def __iter__(self) -> Iterator[QuantumCircuit]:
        return (run.circuit() for run in self.runs)

    def __repr__(self) -> str:
        return f"<{len(self)} circuits>"
