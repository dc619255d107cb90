import dataclasses
import json
import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

import qfr
from qfr.execution import synthesise
from qfr.io.archive import read_archive, write_archive
from qfr.io.files import replacing


def test_result_views():
    result = qfr.solve([[2, 1j], [0, 1]], [1, 1], seed=3)
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    np.testing.assert_allclose(document["value"]["imag"], [-0.5, 0], atol=1e-6)
    assert document["passed"] is True
    assert document["provenance"]["seed"] == 3
    assert "passed" in repr(result)
    assert len(repr(qfr.inv(np.eye(9)))) < 120
    assert "&lt;b&gt;" in dataclasses.replace(result, name="<b>")._repr_html_()
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.value = 0


def test_importing_the_command_line_loads_nothing_heavy():
    code = "import sys, qfr.cli; print({'numpy', 'qiskit', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_command_with_no_circuit_needs_no_qiskit():
    code = "import sys, qfr.result, qfr.imaging; print('qiskit' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_every_public_name_resolves():
    assert all(getattr(qfr, name) for name in qfr.__all__)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "kept"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


SAVED = {
    "amplitudes": lambda: qfr.solve([[2, 1j], [0, 1]], [1, 1]),
    "counts": lambda: qfr.eigh([[2, 1], [1, 3]], shots=2000, seed=1),
    "arithmetic": lambda: qfr.trace([[2, 1], [1, 3]], tol=0.05),
    "block": lambda: qfr.solve([[2.5, -1], [-1, 2.5]], [1, 2], solver="qsvt", tol=0.01),
    "labels": lambda: qfr.independent_set(nx.grid_2d_graph(2, 3), seed=0),
    "no circuit": lambda: qfr.solve_qap(*np.arange(18).reshape(2, 3, 3), seed=0),
    "unchecked": lambda: qfr.encode([1, 2, 3], check=False),
    "device": lambda: qfr.encode([3, 4], backend=qfr.Device("fake_manila", zne=True), seed=0),
}


def unitary(circuit):
    return circuit.remove_final_measurements(inplace=False)


@pytest.mark.parametrize("kind", SAVED)
def test_a_saved_result_comes_back_whole(kind, tmp_path):
    result = SAVED[kind]()
    result.save(tmp_path / "first")
    qfr.Result.load(tmp_path / "first").save(tmp_path / "second")
    loaded = qfr.Result.load(tmp_path / "second")
    for name in ("value", "reference", "stderr", "raw", "details", "status", "provenance"):
        np.testing.assert_equal(getattr(loaded, name), getattr(result, name))
        assert isinstance(getattr(result, name), np.generic | type(getattr(loaded, name)))
    assert loaded.to_dict() == result.to_dict()
    assert loaded.provenance.versions["qfr"] == qfr.__version__
    assert loaded.circuits.compiled == result.circuits.compiled
    assert loaded.circuits.amplified == result.circuits.amplified
    assert loaded.circuits.tallies() == result.circuits.tallies()
    assert len(loaded.circuits) == len(result.circuits)
    for new, old in zip(loaded.circuits[:2], result.circuits[:2], strict=True):
        assert new.num_clbits == old.num_clbits
        assert Statevector(unitary(new)) == Statevector(synthesise(unitary(old)))


def test_a_result_without_its_circuits_keeps_its_cost(tmp_path, monkeypatch):
    result, path = qfr.solve([[3, 1], [1, 2]], [1, 0], tol=0.01), tmp_path / "result"
    monkeypatch.setattr("qfr.circuits.storage.MAX_STORED_CX", 5)
    with pytest.raises(qfr.InputError, match="circuits=False"):
        result.save(path)
    result.save(path, circuits=False)
    loaded = qfr.Result.load(path)
    assert not loaded.circuits
    assert loaded.resources.fault_tolerant() == result.resources.fault_tolerant()
    assert loaded.resources.gate_counts()["cx"] >= result.resources.gate_counts()["cx"] > 0


def test_files_that_hold_no_result_are_refused(tmp_path):
    path = tmp_path / "result.npz"
    qfr.encode([3, 4]).save(path)
    whole = path.read_bytes()
    for write in (
        lambda: path.write_bytes(whole[: len(whole) // 2]),
        lambda: path.write_bytes(pickle.dumps({})),
        lambda: np.savez(path, header=np.array([{}], dtype=object)),
        lambda: write_archive(path, "qfr-result", 1, {"value": 1}),
    ):
        write()
        with pytest.raises(qfr.InputError, match="is no qfr-result file, or is damaged"):
            qfr.Result.load(path)
    write_archive(path, "qfr-result", 3, {})
    with pytest.raises(qfr.InputError, match="upgrade qfr"):
        qfr.Result.load(path)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
NESTED = st.recursive(
    SCALARS | st.complex_numbers(allow_nan=False),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.text() | st.integers(), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(NESTED)
def test_an_archive_keeps_any_nested_value(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "archive"
    write_archive(path, "test", 1, {"value": value})
    with read_archive(path, "test", 1) as content:
        assert repr(content["value"]) == repr(value)


@pytest.mark.parametrize(
    "call",
    [
        lambda small: qfr.trace(np.diag([1, 0.3, small * 1e-8 - 1.3])),
        lambda small: qfr.linalg.overlap(np.eye(2), [3, 4], [4, small - 3], shots=5000, seed=1),
        lambda small: qfr.linalg.expectation(
            np.eye(2), [3, 4], np.diag([16, small - 9]), shots=5000, seed=1
        ),
    ],
    ids=["trace", "overlap", "expectation"],
)
def test_a_sum_that_nearly_cancels_is_held_to_its_own_size(call):
    with pytest.warns(qfr.CheckWarning, match="nearly cancel"):
        assert call(1e-3).status == "inconclusive"
    assert call(0).passed
