import numpy as np
import pytest

import qfr
from qfr import circuits as qc
from tests.matrices import random_matrix


@pytest.mark.parametrize("seed", range(12))
def test_compact_tables_meet_their_tolerance(seed):
    rng = np.random.default_rng(seed)
    matrix = random_matrix(
        rng, 8, rng.uniform(1, 9), ("definite", "negative", "indefinite")[seed % 3]
    )
    tol = (0.01, 0.03, 0.1, 0.4)[seed % 4]
    assert qfr.solve(matrix, np.linalg.eigh(matrix)[1], tol=tol).passed
    assert qfr.det(matrix[:1, :1], tol=tol).passed
    assert qfr.logdet(matrix, absolute=True, tol=0.5).passed


@pytest.mark.parametrize(("size", "most"), [(4, 242), (8, 440)])
def test_hhl_has_few_gates(rng, size, most):
    result = qfr.solve(random_matrix(rng, size, 10), rng.normal(size=size), tol=1e-2)
    assert result.resources.gate_counts()["cx"] <= most


@pytest.mark.parametrize("quarter_octaves", [8, 12, 14, 15])
def test_few_gates_are_not_bought_with_a_rare_success(quarter_octaves):
    assert qc.compact_table(qc.Bounds(1, 2 ** (quarter_octaves / 4), 1), 1e-2).scale > 0.7


def test_a_table_with_a_faint_signal_gives_way_to_a_larger_clock():
    assert qc.compact_table(qc.Bounds(1, 100, 1), 0.1).scale > 0.9
