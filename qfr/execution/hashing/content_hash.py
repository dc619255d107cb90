"""A hash of any Python value, functions and classes included, that shows whether it has changed.

It covers what cloudpickle would send to another process, as it does for a study's workers. So code
from a script or a notebook counts in full, with every value that it uses, and code that can be
imported counts by its name. A pickle itself cannot be hashed, as it holds random ids, caches and
line numbers. Only those are left out: values with one hash behave alike, though values that behave
alike may have two.
"""

import dis
import hashlib
import io
import pickle
import re
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from types import CodeType, FunctionType
from typing import Any

import cloudpickle
import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, ParameterExpression
from qiskit_aer.noise import QuantumError

from qfr.errors import InputError

#: The flag of a class that was not compiled into the interpreter or an extension.
_HEAP_TYPE = 1 << 9
# The types that contain no other objects.
_ATOMS = (type(None), bool, int, float, complex, str, bytes)
#: What Python itself keeps in a class: caches, the line number, and a docstring that it may write.
_CLASS_BOOKKEEPING = {"_abc_impl", "__slotnames__", "__firstlineno__", "__doc__", "__dict__"}
#: Qiskit numbers the circuits that have no name, in the order in which a process makes them.
_UNNAMED_CIRCUIT = re.compile(r"^circuit-[\d-]+")


def content_hash(item: Any) -> str:
    """The hash, as 16 hexadecimal digits. What cannot be pickled is an InputError."""
    try:
        return _Hasher().digest(item).hex()[:16]
    except Exception as error:  # an object's own __reduce__ may raise anything
        raise InputError(f"cannot be compared with an earlier one ({error})") from error


def variables(function: FunctionType) -> dict[str, Any]:
    """The global and enclosed variables that a function reads."""
    names = function.__globals__.keys() & _global_names(function.__code__)
    found = {name: function.__globals__[name] for name in sorted(names)}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    return found


def is_importable(code: FunctionType | type) -> bool:
    """Whether another process gets this function or class by importing it."""
    if isinstance(code, type) and not code.__flags__ & _HEAP_TYPE:
        return True  # such as the type of None, which cloudpickle handles apart
    # Cloudpickle leaves what can be imported to plain pickle, which stores the name.
    return cloudpickle.Pickler(io.BytesIO()).reducer_override(code) is NotImplemented


class _Hasher:
    """Hashes each object from the digests of its contents, and remembers those it has met."""

    def __init__(self) -> None:
        # Each object is kept beside its digest, so that no other can take its id.
        self.seen: dict[int, tuple[bytes, Any]] = {}
        self.depth = 0

    def digest(self, item: Any) -> bytes:
        if type(item) is str:
            item = _UNNAMED_CIRCUIT.sub("circuit", item)
        if type(item) in _ATOMS:
            return hashlib.sha256(pickle.dumps(item, protocol=4)).digest()
        if id(item) not in self.seen:
            # Until its digest is known, this stands in for an object that contains itself.
            self.seen[id(item)] = f"enclosing object {self.depth}".encode(), item
            self.depth += 1
            if type(item) in (set, frozenset):
                parts = sorted(map(self.digest, item))
            else:
                parts = list(map(self.digest, _contents(item)))
            self.depth -= 1
            kind = type(item).__name__.encode()
            self.seen[id(item)] = hashlib.sha256(b"".join([kind, *parts])).digest(), item
        return self.seen[id(item)][0]


def _contents(item: Any) -> Any:
    """The values that `item` is made of."""
    if type(item) in (list, tuple):
        return item
    if type(item) is dict:
        return item.items()
    if type(item) is np.ndarray and not item.dtype.hasobject:
        return str(item.dtype), item.shape, item.tobytes()
    if isinstance(item, FunctionType | type | CodeType):
        return _code_contents(item)
    if isinstance(item, Enum):
        return type(item), item.name, item.value, _without_caches(item, vars(item))
    if isinstance(item, QuantumCircuit):
        return _circuit_contents(item)
    # These two have a random id in their state.
    if isinstance(item, ParameterExpression):
        return [str(item)]
    if isinstance(item, QuantumError):
        return item.circuits, item.probabilities
    if str(type(item).__module__).startswith("qfr.") and hasattr(item, "run_key"):
        return type(item), item.run_key()  # qfr's own classes hold caches too
    return _pickled_contents(item)


def _code_contents(item: FunctionType | type | CodeType) -> Any:
    if isinstance(item, CodeType):
        signature = item.co_argcount, item.co_posonlyargcount, item.co_kwonlyargcount, item.co_flags
        names = item.co_names, item.co_varnames, item.co_freevars, item.co_cellvars
        return item.co_code, item.co_exceptiontable, item.co_consts, signature, names
    name = item.__module__, item.__qualname__
    if is_importable(item):
        return name
    if isinstance(item, type):
        members = {key: value for key, value in vars(item).items() if key not in _CLASS_BOOKKEEPING}
        return name, type(item), item.__bases__, members
    return name, item.__code__, item.__defaults__, item.__kwdefaults__, vars(item), variables(item)


def _global_names(code: CodeType) -> set[str]:
    """The global names that the code uses, also in the functions and classes that it defines."""
    steps = dis.get_instructions(code)
    own = {step.argval for step in steps if "GLOBAL" in step.opname or step.opname == "LOAD_NAME"}
    return own.union(*(_global_names(one) for one in code.co_consts if isinstance(one, CodeType)))


def _circuit_contents(circuit: QuantumCircuit) -> Any:
    """Its pickle has random ids, so its parts are listed instead."""

    def instruction(item: CircuitInstruction) -> Any:
        wires = [circuit.find_bit(bit).index for bit in (*item.qubits, *item.clbits)]
        if item.is_standard_gate():
            return item.name, item.params, item.label, wires
        return item.operation, wires

    registers = [(one.name, one.size) for one in (*circuit.qregs, *circuit.cregs)]
    about = circuit.name, circuit.num_qubits, registers, circuit.metadata, circuit.layout
    return type(circuit), about, circuit.global_phase, list(map(instruction, circuit.data))


def _pickled_contents(item: Any) -> Any:
    """What pickle would rebuild the object from."""
    reducer = cloudpickle.Pickler.dispatch_table.get(type(item))
    recipe = reducer(item) if reducer else item.__reduce_ex__(4)
    if isinstance(recipe, str):  # a name to import
        return getattr(item, "__module__", None), recipe
    return [
        list(part) if isinstance(part, Iterator) else _without_caches(item, part) for part in recipe
    ]


def _without_caches(item: Any, state: Any) -> Any:
    """An object's attributes, less the cached properties that merely looking at it fills in."""
    if type(state) is not dict:
        return state
    return {
        name: value
        for name, value in state.items()
        if not isinstance(getattr(type(item), str(name), None), cached_property)
    }
