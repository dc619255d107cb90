"""Short hashes that recognise the same circuit, or the same call, in a later process.

An object says what identifies it. A dataclass does so by its fields, leaving out those with
`compare=False` or `init=False`. Any other class has a `run_key`: an attribute, property or method
that gives the values which define it. Nothing is guessed, so an unknown type is an error.

Code counts by its name alone. No hash can tell an edit that changes the circuits from one that does
not, so `calls.py` settles that by the circuits themselves.
"""

import hashlib
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import partial
from numbers import Number
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, Instruction, ParameterExpression
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse

from qfr.checks import Checks
from qfr.errors import InputError
from qfr.execution.rounds import Request
from qfr.result import Result

# Beside Qiskit's standard gates, these are hashed as they are and not unfolded.
_PRIMITIVE = {"unitary", "barrier", "measure", "reset"}
# Gates' parameters are rounded to this many decimals. Rounding error can differ with the number of
# threads, and no device resolves angles this finely.
_DECIMALS = 6


def fingerprint(item: Any) -> str:
    """A hash of data, circuits, operators, and objects that declare their key."""
    digest = hashlib.sha256()
    for part in _parts(item):
        if isinstance(part, bytes):
            digest.update(part + b"\0")
    return digest.hexdigest()[:12]


def functions_in(item: Any) -> list[FunctionType]:
    """The functions that `fingerprint(item)` knows only by their names."""
    return [part for part in _parts(item) if not isinstance(part, bytes)]


def request_keys(requests: Iterable[Request]) -> list[str]:
    """A key for each logical circuit, which no calibration or layout changes. Ledgers store them.

    Equal circuits are numbered, so that each gets its own counts.
    """
    seen: Counter[str] = Counter()
    keys = []
    for request in requests:
        settings: list[Any] = [list(request.qubits), request.shots]
        # Ledgers of format 1 had no noise scale, and their keys must still match.
        if request.noise_scale != 1:
            settings.append(request.noise_scale)
        gates = list(_gates(request.circuit, range(request.circuit.num_qubits)))
        key = fingerprint([gates, settings])
        seen[key] += 1
        keys.append(f"{key}-{seen[key]}")
    return keys


def _parts(item: Any) -> Iterator[bytes | FunctionType]:
    """The bytes that are hashed, and each function that is met on the way."""
    # NumPy's scalars, and its arrays of objects or text, count as the Python values that they hold.
    if isinstance(item, np.generic | np.ndarray) and (item.ndim == 0 or item.dtype.kind in "OU"):
        item = item.tolist()
    if isinstance(item, np.ndarray):
        yield from (f"{item.dtype}{item.shape}".encode(), item.tobytes())
        if np.ma.is_masked(item):
            yield from _parts(np.ma.getmaskarray(item))
    elif item is None or item is ... or isinstance(item, str | bytes | Number | Enum | range):
        yield repr(item).encode()
    elif isinstance(item, list | tuple) and not isinstance(item, Checks):
        yield f"[{len(item)}".encode()
        for entry in item:
            yield from _parts(entry)
    else:
        if isinstance(item, FunctionType):
            yield item
        yield from _parts(_defining_values(item))


def _defining_values(item: Any) -> Any:
    """Simpler values that identify `item`."""
    if isinstance(item, type | BuiltinFunctionType | np.ufunc):
        return "named", item.__name__
    kind = type(item).__qualname__
    if hasattr(item, "run_key"):
        return kind, item.run_key() if isinstance(item.run_key, MethodType) else item.run_key
    # Checks tell how an earlier run went, which changes no later one.
    if isinstance(item, Checks):
        return kind
    if isinstance(item, Result):
        return kind, item.value
    if is_dataclass(item):
        return kind, {f.name: getattr(item, f.name) for f in fields(item) if f.init and f.compare}
    if isinstance(item, Mapping):
        return "mapping", sorted(item.items(), key=lambda pair: fingerprint(pair[0]))
    if isinstance(item, Set):
        return "set", sorted(map(fingerprint, item))
    if isinstance(item, os.PathLike):
        return os.fspath(item)
    if isinstance(item, partial):
        return "partial", item.func, item.args, item.keywords
    if isinstance(item, MethodType):
        return "method", item.__self__, item.__name__
    if isinstance(item, FunctionType):
        return "function", item.__qualname__
    for describe in (_qiskit_values, _matrix_values, _library_values):
        if (found := describe(item)) is not None:
            return found
    raise InputError(
        f"cannot tell one {kind} from another, so an interrupted run could be paid for twice; "
        "make it a dataclass, or give it a `run_key` with the values that define it"
    )


def _qiskit_values(item: Any) -> Any:
    """The defining values of one of Qiskit's objects; None for anything else."""
    if isinstance(item, QuantumCircuit):
        return "circuit", item.num_qubits, list(_gates(item, range(item.num_qubits), phases=True))
    if isinstance(item, AnnotatedOperation):
        return "annotated", item.base_op, item.modifiers
    if isinstance(item, Instruction):
        return item.definition or (item.name, item.params, getattr(item, "condition", None))
    if isinstance(item, ParameterExpression):
        return "parameter", str(item)
    if isinstance(item, SparsePauliOp):
        terms = item.simplify(atol=0, rtol=0).sort()
        return "paulis", terms.paulis.to_labels(), _without_negative_zeros(terms.coeffs)
    return None


def _matrix_values(item: Any) -> Any:
    """The defining values of a sparse matrix, a LinearOperator or anything like an array."""
    if sparse.issparse(item):
        entries = sparse.coo_array(item, copy=True)
        entries.sum_duplicates()
        entries.eliminate_zeros()
        return "sparse", item.shape, np.array([entries.row, entries.col], np.int64), entries.data
    if isinstance(item, sparse.linalg.LinearOperator):
        # Two operators that agree on a random vector are equal. Single precision hides rounding.
        image = item @ np.random.RandomState(0).normal(size=item.shape[1])
        size = np.abs(image).max() or 1.0
        direction = _without_negative_zeros((image / size).astype(np.complex64))
        return "operator", item.shape, f"{size:.6e}", direction
    if hasattr(item, "__array__") or hasattr(item, "__array_interface__"):
        return np.asarray(item)
    return None


def _library_values(item: Any) -> Any:
    """The defining values of a keypoint, a graph, a dimod model or a scikit-learn estimator."""
    # A package that has not been imported has made none of the arguments.
    networkx, dimod, cv2 = map(sys.modules.get, ("networkx", "dimod", "cv2"))
    if cv2 and isinstance(item, cv2.KeyPoint):
        return "keypoint", item.pt, item.size, item.angle
    if networkx and isinstance(item, networkx.Graph):
        return "graph", item.is_directed(), list(item.nodes.data()), dict(item.adjacency())
    if dimod and isinstance(item, dimod.BinaryQuadraticModel):
        couplings = {frozenset(pair): bias for pair, bias in item.quadratic.items()}
        return item.vartype.name, list(item.linear.items()), couplings, item.offset
    if hasattr(item, "get_params"):
        # By scikit-learn's convention, what was learned has a name that ends in an underscore.
        fitted = {k: v for k, v in vars(item).items() if k.endswith("_") and not k.startswith("_")}
        learned = {name: value for name, value in fitted.items() if not isinstance(value, Checks)}
        return type(item).__qualname__, item.get_params(deep=False), learned
    return None


def _gates(circuit: QuantumCircuit, wires: Any, phases: bool = False) -> Iterator[Any]:
    """Each primitive gate once all blocks are unfolded, and with `phases` each global phase.

    `wires` numbers the circuit's qubits as in the outermost circuit. Blocks' names play no part.
    """
    index = dict(zip(circuit.qubits, wires, strict=True))
    if phases and circuit.global_phase:
        yield _rounded([circuit.global_phase])
    for item in circuit.data:
        qubits = [index[qubit] for qubit in item.qubits]
        if item.clbits:
            yield [circuit.find_bit(bit).index for bit in item.clbits]
        if item.is_standard_gate() or item.name in _PRIMITIVE:
            yield item.name, qubits, _rounded(item.operation.params)
        elif item.is_control_flow():
            condition = str(getattr(item.operation, "condition", ""))
            yield item.name, qubits, item.operation.params, condition
        elif getattr(item.operation, "definition", None) is None:
            yield item.operation, qubits
        else:
            yield from _gates(item.operation.definition, qubits, phases)


def _rounded(parameters: list) -> Any:
    if any(isinstance(one, ParameterExpression) and one.parameters for one in parameters):
        return parameters
    return _without_negative_zeros(np.round(np.array(parameters, complex), _DECIMALS))


def _without_negative_zeros(values: np.ndarray) -> np.ndarray:
    """-0.0 equals 0.0, but has other bytes."""
    return values + 0
