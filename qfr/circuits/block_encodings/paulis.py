"""Sums of Pauli strings: prepare the roots of the weights, and select a string."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from qfr._util.validation import qubits_for
from qfr.circuits.block_encodings.designs import Design, conjugation, constant
from qfr.circuits.gates.blocks import PhaseTable, RotationTable, circuit_of
from qfr.circuits.gates.composite import turn_table
from qfr.circuits.states.encoding import Encoding


def pauli_design(terms: SparsePauliOp, factor: float, shifted: bool) -> Design:
    """`factor` times a sum with real weights. The scale is the sum of the weights' sizes.

    Cost for L strings, rounded up to a power of two, on n qubits: (2 n + 3) L CX at most.
    """
    width, weights = terms.num_qubits, terms.coeffs.real * factor
    identity = shifted & ~(terms.paulis.x | terms.paulis.z).any(axis=1)
    kept = ~identity & (weights != 0)
    design = constant(width, float(weights[identity].sum()))
    if not kept.any():
        return design
    choosers = qubits_for(int(kept.sum()))
    return replace(
        design,
        kind="Pauli sum",
        ancillas=choosers,
        scale=float(np.abs(weights[kept]).sum()),
        build=partial(_select, terms.paulis.x[kept], terms.paulis.z[kept], weights[kept]),
        most_cx=(2 * width + 3) * 2**choosers,
    )


def _select(x: np.ndarray, z: np.ndarray, weights: np.ndarray) -> QuantumCircuit:
    width, count = x.shape[1], qubits_for(len(weights))
    choosers, spare = range(width, width + count), (0, 2**count - len(weights))
    inner = QuantumCircuit(width + count)
    # RZ(pi) is -iZ, RY(pi) is -iY, and one after the other they are -iX.
    for qubit in range(width):
        for table, used in [(turn_table, x[:, qubit] ^ z[:, qubit]), (RotationTable, x[:, qubit])]:
            if used.any():
                inner.append(table(np.pi * np.pad(used, spare)), [qubit, *choosers])
    quarters = ((x | z).sum(axis=1) + np.where(weights < 0, 2, 0)) % 4
    inner.append(PhaseTable(np.pi / 2 * np.pad(quarters, spare)), choosers)
    outer = circuit_of(width + count, (Encoding([np.sqrt(np.abs(weights))], count), choosers))
    return conjugation(outer, inner)
