"""Sums of Pauli strings, as a linear combination of unitaries.

The ancillas are prepared with the roots of the weights, and their value selects a string.
"""

from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from qfr._util.validation import qubits_for
from qfr.circuits.block_encodings.designs import Design, conjugation, constant
from qfr.circuits.gates.blocks import PhaseTable, RotationTable, circuit_of, rz_table
from qfr.circuits.states.encoding import Encoding


def pauli_design(terms: SparsePauliOp, factor: float, shifted: bool) -> Design:
    """`factor` times a sum with real weights. The scale is the sum of the weights' sizes.

    Cost for L strings, rounded up to a power of two, on n qubits: (2 n + 3) L CX at most.
    """
    width, weights = terms.num_qubits, terms.coeffs.real * factor
    x, z = terms.paulis.x, terms.paulis.z
    kept, shift = weights != 0, 0.0
    if shifted:
        is_identity = ~(x | z).any(axis=1)
        kept, shift = kept & ~is_identity, float(weights[is_identity].sum())
    if not kept.any():
        return constant(width, shift)
    ancillas, scale = qubits_for(int(kept.sum())), float(np.abs(weights[kept]).sum())
    build, cx = partial(_select, x[kept], z[kept], weights[kept]), (2 * width + 3) * 2**ancillas
    return Design("Pauli sum", width, ancillas, scale, build, cx, shift)


def _select(x: np.ndarray, z: np.ndarray, weights: np.ndarray) -> QuantumCircuit:
    """The query, for strings with these X and Z bits. Qubits: the system, then the selectors."""
    width, count = x.shape[1], qubits_for(len(weights))
    selectors, padding = range(width, width + count), (0, 2**count - len(weights))
    inner = QuantumCircuit(width + count)
    # RZ(pi) is -iZ, RY(pi) is -iY, and one after the other they are -iX.
    for qubit in range(width):
        needs_z, needs_y = x[:, qubit] ^ z[:, qubit], x[:, qubit]
        if needs_z.any():
            inner.append(rz_table(np.pi * np.pad(needs_z, padding)), [qubit, *selectors])
        if needs_y.any():
            inner.append(RotationTable(np.pi * np.pad(needs_y, padding)), [qubit, *selectors])
    # Each of those factors of -i is made up for by a quarter turn, and a negative weight by two.
    quarters = ((x | z).sum(axis=1) + np.where(weights < 0, 2, 0)) % 4
    inner.append(PhaseTable(np.pi / 2 * np.pad(quarters, padding)), selectors)
    outer = circuit_of(width + count, (Encoding([np.sqrt(np.abs(weights))], count), selectors))
    return conjugation(outer, inner)
