"""Short hashes that recognise the same circuit, or the same call, in a later process."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping

_PRIMITIVE = {*get_standard_gate_name_mapping(), "unitary", "barrier"}
# Rounding error can differ with the number of threads, and no device resolves angles this finely.
_DECIMALS = 6


def fingerprint(item: Any) -> str:
    """A hash of numbers, text, arrays, containers and plain objects. Functions are left out."""
    digest = hashlib.sha256()
    for part in _parts(item):
        digest.update(part + b"\0")
    return digest.hexdigest()[:12]


def circuit_key(circuit: QuantumCircuit, *extras: Any) -> str:
    """A hash of a logical circuit, which no calibration or layout changes."""
    return fingerprint([list(_gates(circuit, range(circuit.num_qubits))), extras])


def _gates(circuit: QuantumCircuit, wires: Any) -> Iterator[Any]:
    index = dict(zip(circuit.qubits, wires, strict=True))
    for item in circuit.data:
        gate, qubits = item.operation, [index[qubit] for qubit in item.qubits]
        if gate.name in _PRIMITIVE:
            yield gate.name, qubits, np.round(np.array(gate.params, complex), _DECIMALS) + 0
        else:
            yield from _gates(gate.definition, qubits)


def _parts(item: Any) -> Iterator[bytes]:
    if isinstance(item, os.PathLike):
        item = os.fspath(item)
    elif hasattr(item, "toarray"):
        item = item.toarray()
    elif hasattr(item, "__array__"):
        item = np.asarray(item)
        item = item.tolist() if item.dtype.kind in "OU" or not item.ndim else item
    if isinstance(item, np.ndarray):
        yield from (f"{item.dtype}{item.shape}".encode(), item.tobytes())
    elif isinstance(item, Mapping):
        yield from _parts(sorted(item.items(), key=lambda pair: str(pair[0])))
    elif isinstance(item, list | tuple):
        yield f"[{len(item)}".encode()
        for entry in item:
            yield from _parts(entry)
    elif hasattr(item, "__dict__") and not callable(item):
        yield from _parts([type(item).__name__, vars(item)])
    elif not callable(item):
        yield repr(item).encode()
