"""A call has the same key in every process, and another call has another."""

from dataclasses import dataclass, field
from functools import partial

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import RYGate
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator

import qfr
from qfr._util.progress import silent
from qfr.execution import is_dry_run
from qfr.execution.calls import Call
from qfr.execution.hashing.fingerprints import fingerprint

REHEARSAL = "ibm:fake_manila"


@dataclass(frozen=True)
class Solver:
    depth: int
    callback: object = field(default=None, compare=False)


class Oracle:
    def __init__(self, time):
        self.time, self.cache = time, object()

    def run_key(self):
        return self.time


def circuit(angle, phase=0.0):
    made = QuantumCircuit(2, global_phase=phase)
    made.append(RYGate(angle).control(1, annotated=True), [0, 1])
    made.rx(Parameter("t"), 0)
    return made


def unitary(n):
    made = QuantumCircuit(1)
    made.unitary(RYGate(n).to_matrix(), 0)
    return made


MAKERS = {
    "operator": lambda n: LinearOperator((3, 3), lambda v: n * v, dtype=float),
    "circuit": circuit,
    "global phase": partial(circuit, 1),
    "unitary": unitary,
    "paulis": lambda n: SparsePauliOp(["X" * 40, "Z" * 40], [n, 1]),
    "sparse": lambda n: n * sparse.eye(10**5),
    "graph": nx.path_graph,
    "dataclass": lambda n: Solver(n, callback=object()),
    "declared": Oracle,
    "optimiser": lambda n: partial(minimize, options={"maxiter": n}),
    "function": lambda n: circuit if n == 1 else unitary,
    "mask": lambda n: np.ma.masked_equal([1, 2, 3], n),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_equal_objects_share_a_key_and_others_do_not(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


@given(st.dictionaries(st.text(max_size=3), st.integers() | st.floats(allow_nan=False)))
def test_a_mappings_order_plays_no_part(mapping):
    assert fingerprint(mapping) == fingerprint(dict(reversed(mapping.items())))


def test_an_unknown_type_is_an_error():
    class Mine:
        pass

    with pytest.raises(qfr.InputError, match=r"Mine.*run_key"):
        fingerprint({"solver": Mine()})


def test_a_calls_key_depends_on_no_parameters_name():
    def routine(progress, options, where, tell=silent, depth=2): ...

    def key(*args, **keywords):
        return Call(routine, args, keywords).key

    first = key(1, 2, REHEARSAL)
    assert first == key(1, 2, qfr.Device(REHEARSAL, budget=5), print, depth=2)
    assert first == Call(partial(routine, 1, where=REHEARSAL), (2,), {}).key
    assert first not in (key(0, 2, REHEARSAL), key(1, 0, REHEARSAL), key(1, 2, "ibm:fake_lima"))


def test_what_was_learned_counts_except_for_fitting(rng):
    data = rng.normal(size=(9, 2))
    fitted = qfr.QPCA(1).fit(data).set_params(backend=REHEARSAL)
    fresh = qfr.QPCA(1, backend=REHEARSAL)
    assert Call(fitted.fit, (data,), {}).key == Call(fresh.fit, (data,), {}).key
    assert Call(fitted.transform, (data,), {}).key != Call(fresh.transform, (data,), {}).key


def test_an_estimate_finds_the_backend_wherever_it_is_given():
    seen = []

    def script():
        seen.append(is_dry_run())
        return qfr.encode([1, 2], backend="fake_manila")

    assert qfr.estimate(script).backend == "fake_manila"
    assert seen == [True]


def test_qfrs_own_objects_all_have_keys(lfw):
    def objects():
        matrix = np.diag([1.0, 2])
        return [
            qfr.optimize.Qaoa(depth=2, optimizer=minimize, callback=[].append),
            qfr.linalg.Hhl(),
            qfr.circuits.DenseOracle(matrix),
            qfr.circuits.Bounds(1, 2, 1),
            qfr.KBGMw(),
            *(
                qfr.FaceRecognizer(4, classical=True, descriptor=kind, seed=0).fit(
                    lfw[:4], [*"AABB"]
                )
                for kind in ("weights", "image", "state")
            ),
        ]

    keys = [*map(fingerprint, objects())]
    assert keys == [*map(fingerprint, objects())]
    assert len(set(keys)) == len(keys)
