import numpy as np
import pytest
from qiskit.quantum_info import Statevector
from scipy.stats import ortho_group

import qfr
from qfr.faces.reduced.device import flag_circuit, person_circuit, probe_circuit


def test_the_flag_stays_down_as_the_formula_says_on_50_cx():
    u, values = ortho_group.rvs(32, random_state=0), np.array([0.8, 0.1])
    probe = u[:3].T @ [0.6, 0.48, 0.64]
    circuit = flag_circuit(probe_circuit(probe), person_circuit(values, u[:2], 0.05))
    down = Statevector(circuit).probabilities(range(1, 6))[0]
    assert down == pytest.approx(values / (values + 0.05) @ [0.36, 0.2304], abs=0.02)
    assert (qfr.circuits.tally(circuit).cx, circuit.count_ops()["barrier"]) == (50, 1)
