import numpy as np
import pytest
from qiskit import QuantumCircuit

import qfr
from qfr.circuits import DensityOracle, Isometry
from qfr.circuits.storage import QPY_VERSION, StoredCircuits, stored
from qfr.execution import synthesise


def test_saved_circuits_are_in_a_version_that_qiskit_2_3_reads(tmp_path):
    result = qfr.encode([1, 2])
    result.save(tmp_path / "a.npz")
    qfr.export(result, tmp_path / "a.qpy")
    first = qfr.Result.load(tmp_path / "a.npz").circuits.logical[0]
    for content in (first, (tmp_path / "a.qpy").read_bytes()):
        assert content[:7] == b"QISKIT" + bytes([QPY_VERSION])
        assert content[6] <= 17
    with pytest.raises(qfr.InputError, match="upgrade Qiskit"):
        StoredCircuits([first[:6] + b"\xff" + first[7:]], [None], [{}], [])[0]


def test_powers_of_one_step_are_stored_apart(tmp_path):
    rows = np.random.default_rng(0).normal(size=(8, 2))
    oracle = DensityOracle(rows, steps=2)
    result = qfr.eigh(rows.T @ rows, oracle=oracle, clock_bits=3, zooms=0, check=False)
    result.save(tmp_path / "a.npz")
    loaded = qfr.Result.load(tmp_path / "a.npz")
    assert synthesise(loaded.circuits[0]) == synthesise(result.circuits[0])
    assert loaded.resources.gate_counts() == result.resources.gate_counts()


def test_copies_of_a_block_are_stored_once(rng):
    class Circuits(list):
        compiled, amplified, tallies = [], [], list

    gate, circuit = Isometry(np.linalg.qr(rng.normal(size=(32, 4)))[0]), QuantumCircuit(5)
    for block in (gate, gate.inverse(), gate):
        circuit.append(block, circuit.qubits)
    found = StoredCircuits(**stored(Circuits([circuit, circuit.copy()]), True))
    assert (len(found), len(found.blocks)) == (2, 2)
    assert synthesise(found[1]) == synthesise(circuit)
