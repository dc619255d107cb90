"""Compiling for a device, and the cost of what comes out."""

import numpy as np
import pytest
from qiskit.transpiler import PassManager, generate_preset_pass_manager
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qfr
from qfr import circuits as qc
from qfr.execution.compile.timeline import FEED_FORWARD_SECONDS

MANILA = FakeManilaV2()


def test_the_users_pass_manager_is_used_and_its_output_checked():
    own = generate_preset_pass_manager(1, MANILA, initial_layout=[4, 3], scheduling_method="alap")
    result = qfr.encode([1, 2, 3, 4], backend=qfr.Device(MANILA, pass_manager=own), seed=0)
    assert result.circuits.compiled[0].layout.final_index_layout() == [4, 3]
    assert result.passed
    with pytest.raises(qfr.InputError, match="has no u on qubits"):
        qfr.encode([1, 2], backend=qfr.Device(MANILA, pass_manager=PassManager()))


@pytest.mark.parametrize("choices", [{"dynamic": True}, {"dynamic": False, "twirl": True}])
def test_the_estimate_foretells_how_often_a_sum_is_right(choices):
    matrix, device = np.diag([50, 77, 33, 66]), qfr.Device("fake_torino", **choices)
    cost = qfr.estimate(qfr.trace, matrix, backend=device)
    (counts,) = qfr.trace(matrix, backend=device, seed=0).raw
    assert max(counts.values()) / sum(counts.values()) == pytest.approx(cost.fidelity, rel=0.3)
    # The measurements of a dynamic circuit come one after another.
    made = device.compiler().compile(qc.qft_adder([500, 200]), range(11))
    assert (made.timeline.seconds > 11 * 1.56e-6 + 10 * FEED_FORWARD_SECONDS) == choices["dynamic"]
