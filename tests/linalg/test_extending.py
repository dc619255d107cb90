"""What docs/extending.md adds from outside the package goes through IBM's client and the ledger."""

import re

import pytest

import qfr
from qfr.execution import list_runs
from tests.stand_in.ordeal import Killed, mortal
from tests.test_docs import EXAMPLES

CALLS = {
    "oracle": "qfr.solve(A, b, oracle=Exponential, tol=0.2, shots=500, seed=0, backend=device)",
    "linear solver": "qfr.solve(A, b, solver=Neumann(), shots=500, seed=0, backend=device)",
    "QUBO solver": "qfr.independent_set(path, LinearRamp(), shots=500, seed=0, backend=device)",
    "task": "accuracy(Neumann(), 500, 0, backend=device)",
}


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
@pytest.mark.parametrize("addition", CALLS)
def test_an_interrupted_run_is_paid_for_once(addition, ibm):
    page = re.sub(r"^(print|testing\.).*", "", "\n".join(EXAMPLES["extending.md"]), flags=re.M)
    scope = {"__name__": __name__}
    exec(page, scope)
    scope["device"] = qfr.Device("ibm:ibm_manila", budget=1e4, twirl=False, decouple=False)
    with mortal(lambda step: step == "after POST jobs"), pytest.raises(Killed):
        eval(CALLS[addition], scope)
    eval(CALLS[addition], scope)
    assert len(ibm.jobs) == len(list_runs()) == 1
