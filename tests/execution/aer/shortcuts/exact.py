"""Holding a shortcut equal to plain Qiskit's run of the synthesised gates."""

import numpy as np
from qiskit.quantum_info import Statevector

from qfr.circuits import (
    Reference,
)
from qfr.circuits.inversion import solution_circuit
from qfr.execution import synthesise
from qfr.execution.aer import shortcuts, simulator
from qfr.execution.aer.shortcuts.base import LOADED, SERIES
from qfr.execution.backends import ideal_aer
from qfr.execution.runner import register

HERMITIAN = np.array([[3, 1j, 0], [-1j, -2.5, 0.3], [0, 0.3, 3]])
SKEWED = np.array([[2, 0.5j], [0.2, -2]])


def names(circuit, keep, given):
    return tuple(shortcut.name for shortcut in shortcuts.taken(circuit, keep, given))


def assert_exact(circuit, readings):
    """Each reading is (keep, given, the shortcut that it should take)."""
    state = Statevector(synthesise(circuit))
    for keep, given, name in readings:
        assert set(names(circuit, keep, given)) - {LOADED} == {name} - {None}
        for shortcut in shortcuts.taken(circuit, keep, given):
            assert simulator.piece_error(ideal_aer(), shortcut.piece()) < 1e-12
        start = sum(bit << place for place, bit in enumerate(given.values(), len(keep)))
        wanted = state.probabilities([*keep, *given])[start : start + 2 ** len(keep)]
        found = simulator.probabilities(ideal_aer(), circuit, keep, given)
        np.testing.assert_allclose(found, wanted, atol=1e-9)
        if len(keep) + len(given) == circuit.num_qubits:
            bits = np.arange(2 ** len(keep))[:, None] >> np.arange(len(keep)) & 1
            places = bits @ 2 ** np.array(keep) + sum(bit << q for q, bit in given.items())
            found = simulator.amplitudes(ideal_aer(), circuit, keep, given)
            np.testing.assert_allclose(found, state.data[places], atol=1e-9)


def solving(inversion, b, pointer=False):
    """The circuit, and its reading on success."""
    state = np.eye(2**inversion.system_qubits)[0]
    circuit = solution_circuit(inversion, np.array(b), Reference(state, 0.4) if pointer else None)
    keep = register(circuit, "system") + register(circuit, "column")
    given = dict(enumerate(inversion.success, len(keep)))
    if pointer:
        circuit.h(-1)
    return circuit, (keep + register(circuit, "pointer"), given, SERIES)
