"""A Result says truly who found what."""

import numpy as np
import pytest

import qfr
from qfr.optimize import Problem, Qaoa
from tests.optimize.problems import RING, graph, states

pytestmark = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")
PATHS = np.kron(np.eye(8), np.eye(3, k=1))


def test_the_accounts_are_what_the_samples_show():
    adjacency = graph(3, 12)
    result = qfr.independent_set(adjacency, seed=0, shots=4000)
    facts, (counts,) = result.details, result.raw
    best = sum(n for bits, n in counts.items() if bits.count("1") == len(result.value)) / 4000
    assert (
        facts["optimum_frequency"] == best == pytest.approx(facts["optimum_probability"], abs=0.03)
    )
    assert "".join(str(int(v in result.value)) for v in range(12))[::-1] in counts
    assert facts["repair_gain"] == 0
    matrix, controls = Problem.from_graph(adjacency).qubo(), facts["controls"]
    rows = np.array([[int(bit) for bit in bits[::-1]] for bits in counts])
    marginals, every = np.average(rows, 0, list(counts.values())), states(12)
    energies = np.sum(every @ matrix * every, axis=1)
    product = np.where(every, marginals, 1 - marginals).prod(axis=1) @ energies
    assert controls["product_before_repair"] == pytest.approx(product)
    assert controls["uniform_before_repair"] == pytest.approx(energies.mean())
    assert facts["mean_energy"] == pytest.approx(facts["predicted_energy"], abs=0.05)
    assert controls["greedy_restarts_before_repair"] > controls["greedy_restarts"]
    assert (
        controls["uniform"] == controls["product"] == controls["greedy_restarts"] == energies.min()
    )
    paper = qfr.independent_set(adjacency, mixer="standard", penalty="paper", seed=0).details
    assert facts["optimum_probability"] > 5 * paper["optimum_probability"]
    assert facts["optimum_probability"] > 5 * facts["uniform_probability"]


def test_the_summary_says_who_found_what():
    result = qfr.independent_set(PATHS, seed=0)
    facts = result.details
    assert result.passed
    assert (facts["sampled_energy"], facts["reduction_energy"], facts["repair_gain"]) == (
        -14,
        -2,
        0,
    )
    assert "the circuits' samples found -14, reductions -2 and repair 0" in facts["summary"]
    idle = Qaoa(angles=[0, 0], train=False)
    assert (
        "found 0, reductions 0 and repair -3" in qfr.independent_set(RING, idle).details["summary"]
    )


def test_a_run_without_circuits_says_so():
    result = qfr.solve_qubo(np.eye(30), seed=0)
    assert (result.status, result.resources.runs, result.error) == ("inconclusive", 0, 0)
    assert "no circuit ran" in result.reason
    assert result.details["summary"].startswith("No circuit ran")
