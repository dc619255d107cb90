"""Equal objects have one fingerprint in every process, and others have another."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import cv2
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
from qfr.execution.hashing.fingerprints import fingerprint, request_keys
from qfr.execution.rounds import Request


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


def conditioned(n):
    made = QuantumCircuit(1, 2)
    made.measure(0, n - 1)
    with made.if_test((0, 1)):
        made.x(0)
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
    "set": lambda n: {"a", n},
    "path": lambda n: Path(f"{n}.csv"),
    "method": lambda n: Oracle(n).run_key,
    "result": lambda n: qfr.encode([1, n], seed=0),
    "keypoint": lambda n: cv2.KeyPoint(n, 0, 1),
    "control flow": conditioned,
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


def test_the_keys_that_ledgers_hold_stay_as_they_are():
    bell = QuantumCircuit(2)
    bell.ry(0.5, 0)
    bell.cx(0, 1)
    request = Request(bell, [1, 0], 100, seed=0)
    requests = [request, request._replace(seed=1), request._replace(noise_scale=3)]
    assert request_keys(requests) == ["81b1eab7373c-1", "81b1eab7373c-2", "a5ad0a072413-1"]
    assert fingerprint([bell, np.arange(3.0), {"a": {1, 2}}]) == "659f2aff06f4"
