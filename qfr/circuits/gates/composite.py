"""The gates that block encodings are made of."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.synthesis import synth_mcx_1_dirty_kg24
from scipy import sparse

from qfr.circuits.costs import Tally, gate_cx, parts_tally
from qfr.circuits.gates.blocks import PhaseTable, RotationTable, circuit_of
from qfr.circuits.gates.control import controlled

#: A gate, and the indices of its qubits.
PlacedGate = tuple[Any, list[int]]


class Composite(Gate):
    """A gate whose definition is built on demand, once, and shared by all its copies."""

    def __init__(self, name: str, num_qubits: int, build: Callable[[], QuantumCircuit]) -> None:
        self._build = build
        #: What has been worked out about this gate.
        self.known: dict[Any, Any] = {}
        super().__init__(name, num_qubits, [])

    def _once(self, key: str, make: Callable[[], Any]) -> Any:
        if key not in self.known:
            self.known[key] = make()
        return self.known[key]

    def _define(self) -> None:
        self.definition = self._once("definition", self._build)

    def __deepcopy__(self, memo: Any = None) -> Composite:
        # Qiskit would copy the definition, and with it thousands of queries.
        return copy.copy(self)

    def parts(self) -> list[tuple[Any, int]]:
        """Gates that together cost what this one does, each with its count."""
        return [(item.operation, 1) for item in self.definition.data]

    def cx_count(self) -> int:
        return int(self._once("cx", lambda: sum(gate_cx(g) * n for g, n in self.parts())))

    def tally(self) -> Tally:
        return self._once("tally", lambda: parts_tally(self.parts(), self.num_qubits))

    def inverse(self, annotated: bool = False) -> Composite:
        return self._once("inverse", partial(self._derived, "dg", 0, QuantumCircuit.inverse))

    def controlled(self) -> Composite:
        return self._once("controlled", partial(self._derived, "controlled", 1, controlled))

    def _derived(self, suffix: str, extra: int, change: Callable) -> Composite:
        build = partial(_changed, self, change)
        return Composite(f"{self.name}_{suffix}", self.num_qubits + extra, build)


class Conjugated(Composite):
    """`outer`, then `inner`, then `outer` undone. Only `inner` ever needs a control."""

    def __init__(self, name: str, outer: QuantumCircuit, inner: QuantumCircuit) -> None:
        self.outer, self.inner = outer, inner
        super().__init__(name, inner.num_qubits, partial(_conjugate, outer, inner))

    def _derived(self, suffix: str, extra: int, change: Callable) -> Composite:
        return Conjugated(f"{self.name}_{suffix}", self.outer, change(self.inner))


class Flip(Composite):
    """X on a target where the controls hold `bits`.

    Qubits: the target, a `spare` in any state if there is one, then the k controls.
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
        self.cx, self.rotations = cx, cx if rotations is None else rotations
        super().__init__("counted", num_qubits, [])

    def cx_count(self) -> int:
        return self.cx

    def tally(self) -> Tally:
        return Tally(self.num_qubits, self.cx, self.rotations, singles=self.rotations)

    def inverse(self, annotated: bool = False) -> Counted:
        return self

    def controlled(self) -> Counted:
        return Counted(self.num_qubits + 1, 2 * self.cx, 2 * self.rotations)


def turn_table(angles: np.ndarray) -> PhaseTable:
    """|k>|t> -> |k> RZ(angles[k]) |t>. The target is the first qubit. Cost: one CX an angle."""
    return PhaseTable(np.outer(angles, [-0.5, 0.5]).ravel())


def reflection(count: int) -> Composite:
    """2 |0><0| - 1 on `count` qubits, which are followed by one spare in any state."""
    outer = QuantumCircuit(count + 1)
    if not count:
        return Conjugated("reflection", outer, outer)
    outer.x(0)
    outer.h(0)
    flip = Flip([0] * (count - 1), spare=True), [0, count, *range(1, count)]
    return Conjugated("reflection", outer, circuit_of(count + 1, flip, phase=np.pi))


def permutation(targets: np.ndarray) -> QuantumCircuit:
    """|j> -> |targets[j]> on w qubits, by a Benes network. Cost: (2 w + 1) 2^(w-1) CX at most.

    Each layer flips one qubit, depending on the others. A layer at either end leaves a
    permutation between them that keeps that qubit, so w - 1 such pairs leave one layer to do.
    """
    from scipy.sparse.csgraph import connected_components

    states = np.arange(len(targets))
    width, before, after = len(targets).bit_length() - 1, [], []
    for qubit in range(width - 1):
        bit = 1 << qubit
        # Two states that differ in this qubit, before or after, must cross on different sides.
        same_side = np.argsort(targets)[targets[states ^ bit] ^ bit]
        links = sparse.coo_array((np.ones(len(states)), (states, same_side)))
        cycle = connected_components(links, directed=False)[1]
        side = np.where(cycle > cycle[states ^ bit], bit, 0)
        entering, leaving = states & ~bit | side, targets & ~bit | side
        before.append((qubit, entering != states))
        after.append((qubit, (leaving != targets)[np.argsort(targets)]))
        targets = leaving[np.argsort(entering)]
    circuit, negative = QuantumCircuit(width), np.zeros(len(states), bool)
    for qubit, flipped in [*before, (width - 1, targets != states), *after[::-1]]:
        high = (states >> qubit & 1).astype(bool)
        others = [other for other in range(width) if other != qubit]
        circuit.append(RotationTable(np.pi * flipped[~high]), [qubit, *others])
        # RY(pi) is a flip that negates what was |1>.
        negative = (negative ^ (flipped & high))[states ^ flipped << qubit]
    circuit.append(PhaseTable(np.pi * negative), range(width))
    return circuit


def permutation_cx(width: int) -> int:
    return (2 * width + 1) * 2 ** (width - 1)


def _changed(gate: Gate, change: Callable[[QuantumCircuit], QuantumCircuit]) -> QuantumCircuit:
    return change(gate.definition)


def _conjugate(outer: QuantumCircuit, inner: QuantumCircuit) -> QuantumCircuit:
    circuit = QuantumCircuit(inner.num_qubits)
    for part in (outer, inner, outer.inverse()):
        circuit.compose(part, range(part.num_qubits), inplace=True, copy=False)
    return circuit


def _flip(bits: tuple[int, ...], spare: bool) -> QuantumCircuit:
    first = 2 if spare else 1
    controls = list(range(first, first + len(bits)))
    turned, core = (QuantumCircuit(first + len(bits)) for _ in range(2))
    for qubit, bit in zip(controls, bits, strict=True):
        if not bit:
            turned.x(qubit)
    if not bits:
        core.x(0)
    elif len(bits) == 1:
        core.cx(*controls, 0)
    elif len(bits) == 2:
        core.ccx(*controls, 0)
    elif spare:
        core.compose(synth_mcx_1_dirty_kg24(len(bits)), [*controls, 0, 1], inplace=True)
    else:
        turned.h(0)
        core.append(PhaseTable(np.pad([np.pi], (2**core.num_qubits - 1, 0))), core.qubits)
    return _conjugate(turned, core)
