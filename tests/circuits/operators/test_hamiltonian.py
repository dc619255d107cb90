import numpy as np
import pytest

import qfr
from tests.matrices import KINDS, random_matrix


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_the_quick_condition_number_is_a_lower_bound(rng, kind):
    matrix = random_matrix(rng, 40, 1e4, kind)
    assert 1e3 < qfr.circuits.Hamiltonian(matrix).least_condition() <= 1e4
    with pytest.raises(qfr.InputError, match="singular"):
        qfr.circuits.Hamiltonian(np.outer(matrix[0], matrix[1])).least_condition()
