"""Replaying a solve in plain Qiskit, and barring what a block encoding must not need."""

from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import scipy.linalg
import scipy.sparse.linalg
from qiskit import transpile
from qiskit.quantum_info import Statevector
from scipy import sparse


def barred(owners, names):
    """A context in which each of these routines raises."""
    stack = ExitStack()
    for owner in owners:
        for name in names:
            if hasattr(owner, name):
                stack.enter_context(patch.object(owner, name, side_effect=AssertionError(name)))
    return stack


def no_factorising():
    names = "eig eigh eigvals eigvalsh eigs eigsh svd svds svdvals solve spsolve splu inv lstsq"
    names += " eigh_tridiagonal lu_factor cholesky qr lsmr cg"
    return barred([np.linalg, scipy.linalg, scipy.sparse.linalg], names.split())


def nothing_dense():
    return barred([sparse.csr_array, sparse.coo_array, sparse.csr_matrix], ["toarray", "todense"])


def replayed(result, b):
    """The solution from the Result's circuit in CX and U gates, and that circuit."""
    gates = transpile(
        result.circuits[0],
        basis_gates=["cx", "u"],
        optimization_level=1,
        qubits_initially_zero=False,
    )
    success = result.details["success"]
    start = sum(bit << qubit for qubit, bit in success.items())
    system = Statevector(gates).data[start : start + 2 ** min(success)]
    # A dilated matrix leaves its solution in the upper half.
    top = len(system) // 2 * (len(system) >= 2 * len(b))
    return system[top : top + len(b)] * np.linalg.norm(b) / result.details["scale"], gates
