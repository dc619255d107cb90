"""Hardware-sized circuits, under the noise of fake devices."""

import numpy as np
import pytest
from qiskit.quantum_info import hellinger_fidelity

import qfr
from tests.device_cases import conflict_graph, hard_system, sparse_picture

HERON = {"backend": "fake_torino", "seed": 0}


def test_a_system_is_solved_on_a_heron(rng):
    system = hard_system(rng)
    result = qfr.solve(*system, check=False, **HERON)
    x, true = result.value, np.linalg.solve(*system)
    assert (x @ true) ** 2 / (x @ x) / (true @ true) > 0.95
    assert result.provenance.readout == "counts"


def test_a_picture_is_encoded_on_a_heron(rng):
    picture = sparse_picture(rng)
    wanted = {f"{pixel:04b}": value**2 for pixel, value in enumerate(picture.flat)}
    assert hellinger_fidelity(qfr.encode(picture, check=False, **HERON).raw[0], wanted) > 0.85


def test_qaoa_beats_uniform_sampling_on_a_heron(rng):
    graph = conflict_graph(rng)
    sizes = -qfr.optimize.ConstrainedObjective(-np.eye(8), graph, 1).energies
    uniform = np.sum(sizes == sizes.max()) / 256
    assert qfr.independent_set(graph, **HERON).details["optimum_frequency"] > 3 * uniform


@pytest.mark.parametrize("backend", ["fake_torino", "fake_miami"])
def test_a_trace_is_exact_under_noise(backend):
    result = qfr.trace(np.diag([5, 7, 3, 6]), backend=backend, seed=0)
    assert result.value == 21
    assert len(result.raw[0]) > 1


@pytest.mark.filterwarnings("ignore:.*inconclusive:qfr.CheckWarning")
def test_two_people_are_recognised_on_a_heron(lfw):
    model = qfr.FaceRecognizer(size=4, descriptor="weights", shots=1024, **HERON).fit(
        lfw[:2], ["A", "B"]
    )
    assert model.gallery_.model.templates.shape == (2, 2, 2)
    assert model.predict(lfw[:2]).tolist() == ["A", "B"]


def test_other_routines_run_under_noise(rng):
    run = {"backend": "fake_fez", "seed": 0, "shots": 4096}
    matrix, b = np.array([[2.0, 1], [1, 3]]), [1, -1]
    assert qfr.linalg.overlap(matrix, b, [1, 0], **run).passed
    assert qfr.linalg.expectation(matrix, b, np.diag([1, -1]), **run).passed
    assert qfr.solve_qap(*rng.random((2, 2, 2)), "adiabatic", **run).passed
    sources = rng.uniform(-1, 1, (200, 2))
    found = qfr.QICA(2, check=False, **run).fit_transform(sources @ matrix)
    assert np.abs(np.corrcoef(found.T, sources.T)[:2, 2:]).max(axis=1).min() > 0.9
