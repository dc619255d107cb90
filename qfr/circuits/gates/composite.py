"""Blocks that are made of other blocks, and built only when something looks inside them.

A solve can use one query of a block encoding thousands of times. So whatever is worked out about a
composite gate, such as its definition, its cost or its inverse, is worked out once.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.synthesis import synth_mcx_1_dirty_kg24

from qfr.circuits.costs import Tally, parts_cx, parts_tally
from qfr.circuits.gates.blocks import PhaseTable, circuit_of
from qfr.circuits.gates.control import controlled


class Composite(Gate):
    """A gate whose definition is built on demand, once, and shared by all its copies.

    `build` must be a named function, or a `partial` of one, so that circuits can be pickled.
    """

    def __init__(self, name: str, num_qubits: int, build: Callable[[], QuantumCircuit]) -> None:
        self._build = build
        #: What has been worked out about this gate. Its copies share this dictionary.
        self.cache: dict[Any, Any] = {}
        super().__init__(name, num_qubits, [])

    def _cached(self, key: str, make: Callable[[], Any]) -> Any:
        if key not in self.cache:
            self.cache[key] = make()
        return self.cache[key]

    def _define(self) -> None:
        self.definition = self._cached("definition", self._build)

    def __deepcopy__(self, memo: Any = None) -> Composite:
        # Qiskit would copy the definition, and with it thousands of queries.
        return copy.copy(self)

    def parts(self) -> list[tuple[Any, int]]:
        """Gates that together cost what this one does, each with its count."""
        return [(item.operation, 1) for item in self.definition.data]

    def cx_count(self) -> int:
        return int(self._cached("cx", lambda: parts_cx(self.parts())))

    def tally(self) -> Tally:
        return self._cached("tally", lambda: parts_tally(self.parts(), self.num_qubits))

    def inverse(self, annotated: bool = False) -> Composite:
        return self._cached("inverse", lambda: self._derived("dg", 0, QuantumCircuit.inverse))

    def controlled(self) -> Composite:
        return self._cached("controlled", lambda: self._derived("controlled", 1, controlled))

    def _derived(self, suffix: str, extra_qubits: int, change: Callable) -> Composite:
        """The gate whose definition is `change` of this one's."""
        build = partial(_changed_definition, self, change)
        return Composite(f"{self.name}_{suffix}", self.num_qubits + extra_qubits, build)


class Conjugated(Composite):
    """V^-1 U V, for the circuits V = `outer` and U = `inner`. V acts on the first qubits.

    Its controlled form and its inverse change only U, since V and V^-1 cancel without it.
    """

    def __init__(self, name: str, outer: QuantumCircuit, inner: QuantumCircuit) -> None:
        self.outer, self.inner = outer, inner
        super().__init__(name, inner.num_qubits, partial(_conjugate, outer, inner))

    def _derived(self, suffix: str, extra_qubits: int, change: Callable) -> Composite:
        return Conjugated(f"{self.name}_{suffix}", self.outer, change(self.inner))


class Flip(Composite):
    """A multi-controlled X: it flips the target where the controls hold `bits`.

    Qubits: the target, a `spare` (a borrowed qubit in any state) if there is one, the k controls.
    Cost: k CX for k < 2, and 12 k - 18 from there on. Without a spare, up to 2^(k+1) - 2.
    """

    def __init__(self, bits: Sequence[int] = (), spare: bool = False) -> None:
        self.bits, self.spare = tuple(bits), spare
        width = len(bits) + (2 if spare else 1)
        super().__init__("flip", width, partial(_flip, self.bits, spare))

    def inverse(self, annotated: bool = False) -> Flip:
        return self

    def controlled(self) -> Flip:
        return Flip((*self.bits, 1), self.spare)


class Counted(Gate):
    """A stand-in that has a cost and no definition, for what is planned from a size alone."""

    def __init__(self, num_qubits: int, cx: int, rotations: int | None = None) -> None:
        self.cx = cx
        self.rotations = cx if rotations is None else rotations
        super().__init__("counted", num_qubits, [])

    def cx_count(self) -> int:
        return self.cx

    def tally(self) -> Tally:
        return Tally(self.num_qubits, self.cx, self.rotations, singles=self.rotations)

    def inverse(self, annotated: bool = False) -> Counted:
        return self

    def controlled(self) -> Counted:
        # It is costed like multiplexed rotations, whose tables double with one more control.
        return Counted(self.num_qubits + 1, 2 * self.cx, 2 * self.rotations)


def reflection(count: int) -> Composite:
    """The reflection 2 |0><0| - 1 on `count` qubits.

    Qubits: those, then one spare that is borrowed in any state. Cost: an X with count - 1 controls.
    """
    outer = QuantumCircuit(count + 1)
    if not count:
        return Conjugated("reflection", outer, outer)
    outer.x(0)
    outer.h(0)
    flip = Flip([0] * (count - 1), spare=True), [0, count, *range(1, count)]
    return Conjugated("reflection", outer, circuit_of(count + 1, flip, phase=np.pi))


def _changed_definition(gate: Gate, change: Callable) -> QuantumCircuit:
    return change(gate.definition)


def _conjugate(outer: QuantumCircuit, inner: QuantumCircuit) -> QuantumCircuit:
    circuit = QuantumCircuit(inner.num_qubits)
    for part in (outer, inner, outer.inverse()):
        circuit.compose(part, range(part.num_qubits), inplace=True, copy=False)
    return circuit


def _flip(bits: tuple[int, ...], spare: bool) -> QuantumCircuit:
    """The definition of Flip. X gates around it turn each control on 0 into a control on 1."""
    first = 2 if spare else 1
    controls = list(range(first, first + len(bits)))
    outer, inner = QuantumCircuit(first + len(bits)), QuantumCircuit(first + len(bits))
    for qubit, bit in zip(controls, bits, strict=True):
        if not bit:
            outer.x(qubit)
    if not bits:
        inner.x(0)
    elif len(bits) <= 2:
        inner.mcx(controls, 0)
    elif spare:
        inner.compose(synth_mcx_1_dirty_kg24(len(bits)), [*controls, 0, 1], inplace=True)
    else:
        # Between Hadamard gates, X is a phase of pi on the state of all ones.
        outer.h(0)
        angles = np.zeros(2**inner.num_qubits)
        angles[-1] = np.pi
        inner.append(PhaseTable(angles), inner.qubits)
    return _conjugate(outer, inner)
