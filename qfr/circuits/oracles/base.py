"""What phase estimation needs from a matrix.

Only `evolve` has to be written. The other methods are hooks with defaults: `enter` and `leave` add
gates around the powers, `cx_count` and `frame_cx` give costs by formula, and those from `table` to
`as_one_block` let an oracle such as `BlockOracle` have phases that are not linear in the matrix.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qfr.circuits.costs import circuit_cx
from qfr.circuits.estimation.clock import Clock
from qfr.circuits.estimation.compact_tables import compact_table
from qfr.circuits.estimation.tables import Table, inverse_table, log_table
from qfr.circuits.operators.bounds import Bounds
from qfr.circuits.operators.hamiltonian import Hamiltonian
from qfr.errors import InputError

# A tolerance this coarse is what a device asks for, so its table is chosen for its gate count.
_COMPACT_TOL = 5e-3
# With a fixed unitary, the spectrum's phases span at most this share of a turn. The rest keeps the
# peaks at its two ends apart.
_MAX_SPAN = 0.8


class Oracle(ABC):
    """Controlled powers of U = exp(2 pi i time A), for one matrix A.

    A subclass supplies `evolve`. Pass the class as `oracle`, and each routine makes one for its own
    matrix with `of`; or pass an instance that was made for that matrix.

    Args:
        hamiltonian: The matrix, in any form that a Hamiltonian takes.

    Attributes:
        name: What the provenance calls it.
        classical_steps: The classical work that goes into its gates.
        exact: False if it only approximates U. It is then left half of the tolerance.
        unitary: False if it resets qubits. It then cannot be undone, which rules out HHL.
        ancillas: The qubits that it needs beside the system's. They start in |0>, and a unitary
            oracle's outputs are read where they are 0 again.
        diagonal: True if it diagonalises A, so that its powers act on eigenvector indices.
        encoded: True if it queries a block encoding, and so needs no dense or factorised matrix.
        mirrored: True if each eigenvalue shows as two peaks, at a phase and at its negative.
        unit_time: If it has only whole powers of one U, the `time` of that U.

    Examples:
        >>> import numpy as np, qfr
        >>> class Diagonal(qfr.circuits.Oracle):  # for diagonal 2x2 matrices
        ...     def evolve(self, circuit, clock, system, ticks):
        ...         angle = 2 * np.pi * clock.time * clock.zoom
        ...         low, high = angle * self.hamiltonian.matrix.diagonal()
        ...         for bit, tick in enumerate(ticks):
        ...             circuit.p(low * 2**bit, tick)
        ...             circuit.cp((high - low) * 2**bit, tick, system[0])
        >>> qfr.solve(np.diag([1, 4]), [1, 1], oracle=Diagonal).value.round(4)
        array([1.  , 0.25])
    """

    name: str = "custom"
    classical_steps: tuple[str, ...] = ()
    exact = True
    unitary = True
    ancillas = 0
    diagonal = False
    encoded = False
    mirrored = False
    unit_time: float | None = None

    def __init__(self, hamiltonian: Hamiltonian | ArrayLike) -> None:
        if not isinstance(hamiltonian, Hamiltonian):
            hamiltonian = Hamiltonian(hamiltonian)
        self.hamiltonian = hamiltonian

    @classmethod
    def of(cls, hamiltonian: Hamiltonian, accuracy: float) -> Oracle:
        """An oracle for `hamiltonian` that moves no eigenvalue by more than `accuracy`."""
        return cls(hamiltonian)

    @abstractmethod
    def evolve(self, circuit: QuantumCircuit, clock: Clock, system: list, ticks: list) -> None:
        """Append U^(clock.zoom t), where U has `clock.time` and the qubits `ticks` hold t.

        `system` lists the system's qubits and then the ancillas. `ticks[0]` is t's lowest bit.
        """

    def enter(self, circuit: QuantumCircuit, system: list) -> None:  # noqa: B027
        """Append whatever must come before the first power."""

    def leave(self, circuit: QuantumCircuit, system: list) -> None:  # noqa: B027
        """Append whatever must come after the last power. It undoes `enter`."""

    def cx_count(self, clock: Clock) -> int:
        """The CX gates that `evolve` appends."""
        width = self.hamiltonian.num_qubits + self.ancillas
        circuit = QuantumCircuit(width + clock.bits)
        self.evolve(circuit, clock, circuit.qubits[:width], circuit.qubits[width:])
        return circuit_cx(circuit)

    def frame_cx(self) -> int:
        """The CX gates that `enter` and `leave` append."""
        circuit = QuantumCircuit(self.hamiltonian.num_qubits + self.ancillas)
        self.enter(circuit, circuit.qubits)
        self.leave(circuit, circuit.qubits)
        return circuit_cx(circuit)

    def table(
        self,
        bounds: Bounds,
        tol: float,
        *,
        efficiency: float | None = None,
        bits: int | None = None,
        flat: bool = False,
    ) -> Table:
        """The table for 1/x with a success amplitude of `efficiency`, or without it for log|x|.

        An oracle whose phases are not proportional to the eigenvalues fits its own.
        """
        time = None
        if self.unit_time and bounds.sign:  # a definite matrix
            time = self.usable_time(_MAX_SPAN / bounds.upper, bounds.upper - bounds.lower)
        elif self.unit_time:
            time = self.usable_time(_MAX_SPAN / (2 * bounds.upper), 2 * bounds.upper)
        elif tol >= _COMPACT_TOL and not flat:
            return compact_table(bounds, tol, inverse=efficiency is not None, bits=bits)
        if efficiency is None:
            return log_table(bounds, tol, bits=bits, flat=flat, time=time)
        return inverse_table(bounds, tol, bits=bits, flat=flat, time=time, efficiency=efficiency)

    def usable_time(self, wanted: float, width: float) -> float:
        """The longest time up to `wanted` that it can evolve for, if the spectrum spans `width`."""
        if not self.unit_time:
            return wanted
        unit = abs(self.unit_time)
        if unit * width >= 1:
            raise InputError(
                f"the unitary spreads the eigenvalues' phases over {unit * width:.2g} turns, so "
                "they cannot be told apart; evolve for a shorter time, or give tighter bounds"
            )
        return unit * max(math.floor(wanted / unit), 1)

    def phases(self, eigenvalues: np.ndarray) -> np.ndarray:
        """The phases of these eigenvalues, in turns per unit of time. Their order is kept."""
        return eigenvalues

    def eigenvalues(self, phases: np.ndarray) -> np.ndarray:
        """The inverse of `phases`."""
        return phases

    def halved(self) -> Oracle:
        """The oracle that HHL uses; by default, itself.

        HHL undoes the powers, so U^(t - t0) serves as well as U^t, and may take half the gates.
        """
        return self

    def loosened(self) -> Oracle:
        """The oracle that the search for eigenvectors uses; by default, itself.

        A `mirrored` oracle gives up some resolution here, to keep each peak far from its image.
        """
        return self

    def as_one_block(
        self, hhl: QuantumCircuit, table: Table, success: tuple[int, ...]
    ) -> QuantumCircuit:
        """HHL's circuit on this oracle, which may wrap it in a block that a simulator knows."""
        return hhl

    def run_key(self) -> Any:
        """What tells this oracle from others in the job ledger: by default, all its attributes."""
        return vars(self)
