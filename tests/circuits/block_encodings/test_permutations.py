import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import Operator

from qfr.circuits.block_encodings.permutations import permutation


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 4).flatmap(lambda width: st.permutations(range(2**width))))
def test_any_permutation_is_routed(targets):
    found = Operator(permutation(np.array(targets))).data
    np.testing.assert_allclose(found, np.eye(len(targets))[:, targets], atol=1e-12)
