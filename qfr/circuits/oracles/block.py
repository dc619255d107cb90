"""The oracle that needs no eigenvectors and makes no error: a block encoding's walk operator."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qfr.circuits.block_encodings import designs, hamiltonian_encoding
from qfr.circuits.block_encodings.choice import ENCODING_STEP
from qfr.circuits.estimation.clock import Clock
from qfr.circuits.estimation.tables import Table
from qfr.circuits.operators.bounds import Bounds
from qfr.circuits.operators.hamiltonian import Hamiltonian
from qfr.circuits.oracles.base import Oracle
from qfr.circuits.oracles.walk import WalkHhl, WalkPowers
from qfr.circuits.oracles.walk_tables import walk_table
from qfr.errors import InputError


class BlockOracle(Oracle):
    """Powers of the walk operator of a block encoding, which is made from the entries alone.

    An eigenvalue x shows as two peaks, at plus and minus arccos((x - shift) / scale) radians. The
    walk has no evolution time to choose, so a clock's `time` must be 1.
    Cost on m clock qubits: 2^m - 1 queries, and in HHL half as many for each of its two passes.

    Args:
        hamiltonian: The matrix, or a BlockEncoding of it.

    Attributes:
        encoding: The block encoding that it walks on.

    Examples:
        >>> from qiskit.quantum_info import Statevector
        >>> from qfr.circuits import BlockOracle, Clock, phase_estimation
        >>> oracle = BlockOracle([[1, 2], [2, 1]])
        >>> circuit = phase_estimation(oracle, [1, -1], Clock(3, 1))
        >>> tick = Statevector(circuit).probabilities([1, 2, 3]).argmax()
        >>> float(oracle.eigenvalues(tick / 8))
        -1.0
    """

    name = "block"
    classical_steps = (ENCODING_STEP,)
    encoded = mirrored = True
    #: Whether the powers are centred on 0, in place of starting there. `halved` sets it.
    centred = False

    def __init__(self, hamiltonian: Hamiltonian | ArrayLike) -> None:
        super().__init__(hamiltonian)
        self.encoding = hamiltonian_encoding(self.hamiltonian).redesigned(designs.involution)
        self.ancillas = self.encoding.ancillas

    def evolve(self, circuit: QuantumCircuit, clock: Clock, system: list, ticks: list) -> None:
        """Append W^(clock.zoom t), where the qubits `ticks` hold t."""
        if clock.time != 1:
            raise InputError(
                f"a walk takes whole steps: a clock's time must be 1, not {clock.time}"
            )
        circuit.append(
            WalkPowers(self.encoding, clock.bits, clock.zoom, self.centred), system + ticks
        )

    def table(
        self,
        bounds: Bounds,
        tol: float,
        *,
        efficiency: float | None = None,
        bits: int | None = None,
        flat: bool = False,
    ) -> Table:
        """The table for 1/x if there is an `efficiency`, and otherwise for log|x|."""
        return walk_table(self.encoding.interval, bounds, tol, efficiency is not None, bits, flat)

    def usable_time(self, wanted: float, width: float) -> float:
        """Always 1: one step of the walk."""
        return 1.0

    def phases(self, eigenvalues: np.ndarray) -> np.ndarray:
        """The turns, from -1/2 to 0, of the lower of each eigenvalue's two peaks."""
        block = (eigenvalues - self.encoding.shift) / self.encoding.scale
        return -np.arccos(np.clip(block, -1, 1)) / (2 * np.pi)

    def eigenvalues(self, phases: np.ndarray) -> np.ndarray:
        """The eigenvalues that have peaks at these turns of the clock."""
        return self.encoding.shift + self.encoding.scale * np.cos(2 * np.pi * phases)

    def as_one_block(
        self, hhl: QuantumCircuit, table: Table, success: tuple[int, ...]
    ) -> QuantumCircuit:
        """HHL on a walk applies a polynomial of the matrix, and its block says which."""
        whole = hhl.copy_empty_like()
        whole.append(WalkHhl(hhl, self.encoding, table, success), whole.qubits)
        return whole

    def run_key(self) -> Any:
        """The matrix, and what `loosened` and `halved` change."""
        return self.hamiltonian, self.ancillas, self.centred

    def halved(self) -> BlockOracle:
        """The same oracle with centred powers, which take half the queries."""
        changed = copy.copy(self)
        changed.centred = True
        return changed

    def loosened(self) -> BlockOracle:
        """The same at sqrt(2) times the scale, so that no peak comes near its mirror image.

        Every peak then lies within 1/8 of a turn of +1/4 or -1/4.
        """
        changed = copy.copy(self)
        changed.encoding = self.encoding.redesigned(designs.loosened)
        changed.ancillas = changed.encoding.ancillas
        return changed
