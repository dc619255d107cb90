"""A user's own solver."""

from dataclasses import dataclass

import pytest
from qiskit import QuantumCircuit

import qfr
from qfr.circuits.qaoa.qubo import ising
from qfr.optimize import QuboSolver, Samples
from tests.optimize.problems import RING, TWO


@dataclass(frozen=True)
class Leaning(QuboSolver):
    """A user's solver: each qubit leans the way that its own Ising field points."""

    qubits: int = 3
    rounds: int = 2

    def sample(self, problem, runner):
        circuit = QuantumCircuit(problem.size, name="leaning")
        for qubit, field in enumerate(ising(problem.qubo())[1]):
            circuit.ry(2.2 if field > 0 else 0.9, qubit)
        return Samples.measure(circuit, runner)


def test_a_users_solver_gets_parts_accounts_devices_and_estimates():
    result = qfr.independent_set(RING, Leaning(), shots=500, seed=0)
    assert (result.passed, result.details["solver"], result.resources.qubits) == (
        True,
        "Leaning",
        3,
    )
    assert result.resources.shots == 500 * result.details["subproblems"] > 500
    assert 0 < result.details["optimum_frequency"] < 1
    run = {"backend": "fake_manila", "shots": 500, "seed": 0}
    assert qfr.solve_qubo(TWO, Leaning(), **run).passed
    assert qfr.estimate(qfr.solve_qubo, TWO, Leaning(), **run).circuits == 1


@pytest.mark.parametrize(
    "returned", [lambda: [[0, 1]], lambda: Samples([[0]]), lambda: Samples([[1, -1]])]
)
def test_a_solver_that_breaks_the_protocol_is_told(returned):
    class Broken(QuboSolver):
        def sample(self, problem, runner):
            return returned()

    with pytest.raises(qfr.InputError, match="solver"):
        qfr.solve_qubo(TWO, Broken())
