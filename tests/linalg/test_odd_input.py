"""In every routine, odd input gives an answer or one clear line."""

import numpy as np
import pytest

import qfr
from qfr.linalg import expectation, overlap

pytestmark = pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
A, B = np.array([[2.0, 0.6], [0.6, 1.2]]), np.array([1.0, -2])
QUICK = {"method": "histogram", "tol": 1e-3}
ROUTINES = {
    "encode": lambda M: qfr.encode(M),
    "solve": lambda M: qfr.solve(M, M[:, :1]),
    "inv": lambda M: qfr.inv(M),
    "trotter": lambda M: qfr.inv(M, oracle="trotter", tol=1e-3),
    "eigh": lambda M: qfr.eigh(M, seed=0),
    "eigh from counts": lambda M: qfr.eigh(M, shots=2000, seed=0),
    "trace": lambda M: qfr.trace(M, tol=1e-3),
    "det": lambda M: qfr.det(M, **QUICK),
    "logdet": lambda M: qfr.logdet(M, **QUICK),
    "divergence": lambda M: qfr.divergence(M, M, shots=20_000, seed=0, method="histogram"),
    "divergence from 1": lambda M: qfr.divergence(M, np.eye(len(M)), **QUICK),
    "expectation": lambda M: expectation(M, M[0], M),
    "large expectation": lambda M: expectation(np.eye(len(M)), M[0], M),
    "overlap": lambda M: overlap(M, M[0], M[1]),
    "large overlap": lambda M: overlap(np.eye(len(M)), M[0], M[1]),
    "QPCA": lambda M: qfr.QPCA(1, seed=0).fit(M).checks_,
    "QICA": lambda M: qfr.QICA(1, seed=0).fit(M).checks_,
}


@pytest.mark.parametrize("form", ["huge", "tiny", "matrix", "float32"])
@pytest.mark.parametrize("routine", ROUTINES)
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_odd_input_gives_an_answer_or_one_clear_line(routine, form):
    single = A.astype(np.float32)
    single[0, 1] = np.nextafter(single[0, 1], np.float32(1))
    matrix = {"huge": A * 1e200, "tiny": A * 1e-200, "matrix": np.matrix(A), "float32": single}[
        form
    ]
    try:
        assert ROUTINES[routine](matrix).passed
    except qfr.InputError as error:
        assert form in ("huge", "tiny")
        assert "rescale" in str(error) or "use logdet" in str(error)
        assert "\n" not in str(error)


@pytest.mark.parametrize("routine", ROUTINES)
def test_a_mask_is_never_ignored(routine):
    with pytest.raises(qfr.InputError, match="masked"):
        ROUTINES[routine](np.ma.masked_greater(A, 1.5))
