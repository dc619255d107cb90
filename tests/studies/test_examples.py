"""The top-level circuits/ folder, and exporting circuits."""

import json
from pathlib import Path

import numpy as np
import pytest
from qiskit import qasm3, qpy
from qiskit.quantum_info import Operator, hellinger_fidelity
from qiskit_aer import AerSimulator

import qfr
from qfr.studies.examples import write_examples

FOLDER = Path(__file__).parents[2] / "circuits"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
A = np.array([[2, 1j], [-1j, 3]])


@pytest.mark.parametrize("name", EXPECTED)
def test_each_file_runs_in_plain_qiskit(name):
    job = AerSimulator().run(qasm3.load(FOLDER / f"{name}.qasm"), shots=4000, seed_simulator=0)
    assert hellinger_fidelity(job.result().get_counts(), EXPECTED[name]) > 0.995


def test_the_folder_is_up_to_date(tmp_path):
    write_examples(tmp_path / "new")
    assert {p.name for p in (tmp_path / "new").iterdir()} == {p.name for p in FOLDER.iterdir()}
    for name, shares in json.loads((tmp_path / "new" / "expected.json").read_text()).items():
        assert shares == pytest.approx(EXPECTED[name], abs=1e-5)


@pytest.mark.parametrize("suffix", ["qasm", "qpy"])
@pytest.mark.parametrize(
    "run",
    [
        lambda: qfr.solve(A, [1, -2], tol=0.1, shots=1000, seed=0, amplify=1, check=False),
        lambda: qfr.solve(A, [1, -2], tol=0.1, oracle="trotter", steps=1, check=False),
        lambda: qfr.trace(A, tol=0.1),
        lambda: qfr.eigh(A, clock_bits=4, check=False),
        lambda: qfr.independent_set(np.eye(5, k=1), seed=0),
    ],
)
def test_exported_circuits_reload_to_the_same_operator(tmp_path, run, suffix):
    result = run()
    paths = qfr.export(result, tmp_path / f"run.{suffix}")
    if suffix == "qpy":
        with paths[0].open("rb") as file:
            loaded = qpy.load(file)
    else:
        loaded = map(qasm3.load, paths)
    for before, after in zip(result.circuits, loaded, strict=True):
        assert before.count_ops().get("measure") == after.count_ops().get("measure")
        first, second = (Operator(c.remove_final_measurements(False)) for c in (before, after))
        assert first.equiv(second, atol=1e-9)


def test_a_bad_export_is_refused(tmp_path):
    with pytest.raises(qfr.InputError, match=r"\.qasm or \.qpy"):
        qfr.export(qfr.encode([1, 2]), tmp_path / "a.txt")
    with pytest.raises(qfr.InputError, match="no circuits"):
        qfr.export(qfr.solve_qubo([[1]], "exact"), tmp_path / "a.qpy")
