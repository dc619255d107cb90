import pytest

import qfr
from qfr.circuits.storage import QPY_VERSION, StoredCircuits


def test_saved_circuits_are_in_a_version_that_qiskit_2_3_reads(tmp_path):
    result = qfr.encode([1, 2])
    result.save(tmp_path / "a.npz")
    qfr.export(result, tmp_path / "a.qpy")
    stored = qfr.Result.load(tmp_path / "a.npz").circuits.logical[0]
    for content in (stored, (tmp_path / "a.qpy").read_bytes()):
        assert content[:7] == b"QISKIT" + bytes([QPY_VERSION])
        assert content[6] <= 17
    with pytest.raises(qfr.InputError, match="upgrade Qiskit"):
        StoredCircuits([stored[:6] + b"\xff" + stored[7:]], [None], [{}], [])[0]
