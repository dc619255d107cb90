"""A state that Aer and an exact shortcut work on in turn."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.limits import require_qubits
from qfr.circuits.gates.blocks import PlacedGate
from qfr.circuits.states.encoding import Encoding
from qfr.execution.aer.native import set_state

#: Runs a circuit on Aer, and gives its whole state.
Simulate = Callable[[QuantumCircuit], np.ndarray]
# The last preparation and its state are kept, up to this many qubits.
_REMEMBERED = 20
_last: deque[tuple[list[PlacedGate], list[int], np.ndarray]] = deque(maxlen=1)


class Stages:
    """Amplitudes, not normalised, over only the qubits that have been used so far.

    `loaded` is the circuit's first gate, if its state is to be written down with no rotations.
    """

    def __init__(self, simulate: Simulate, loaded: Encoding | None = None) -> None:
        self._simulate, self._loaded = simulate, loaded
        self.wires: list[int] = []
        self.state = np.ones(1, complex)

    def arranged(self, *groups: Sequence[int]) -> np.ndarray:
        """The state with an axis for the other qubits, then one for each group.

        A group's first qubit is the lowest bit of its index. Qubits that are new are in |0>.
        """
        named = [qubit for group in groups[::-1] for qubit in group]
        wires = named + [qubit for qubit in self.wires if qubit not in named]
        require_qubits(len(wires), "use a smaller input, or relax tol", 3)
        held, state = self.wires + [qubit for qubit in named if qubit not in self.wires], self.state
        if len(state) < 2 ** len(held):
            state = np.concatenate([state, np.zeros(2 ** len(held) - len(state), complex)])
        axes = [len(held) - 1 - held.index(qubit) for qubit in wires[::-1]]
        self.wires, self.state = wires, state.reshape([2] * len(held)).transpose(axes).ravel()
        return self.state.reshape(-1, *(2 ** len(group) for group in groups))

    def select(self, qubit: int) -> None:
        """Keep only the part in which a qubit is 0, and let go of that qubit."""
        self.state = self.arranged([qubit])[:, 0]
        self.wires.remove(qubit)

    def run(self, items: Sequence[PlacedGate]) -> None:
        """Have Aer apply these gates."""
        if items and not self.wires and items[0][0] is self._loaded:
            (gate, on), *items = items
            (row,) = gate.rows / np.abs(gate.rows).max()
            self.wires, self.state = list(on), (row / np.linalg.norm(row)).astype(complex)
        if not items:
            return
        fresh = not self.wires
        if fresh and _last and _same(items, _last[0][0]):
            _, wires, state = _last[0]
            self.wires, self.state = list(wires), state.copy()
            return
        circuit, size = self.resumed(items, self.wires)
        self.state = self._simulate(circuit) * size
        if fresh and len(self.wires) <= _REMEMBERED:
            # Many circuits in a row often start from one state, such as a probe for each person.
            _last.append((list(items), list(self.wires), self.state.copy()))

    def resumed(
        self, items: Sequence[PlacedGate], first: Sequence[int]
    ) -> tuple[QuantumCircuit, float]:
        """A circuit that goes on from here, with `first` on its lowest wires, and the norm."""
        started, used = bool(self.wires), {qubit for _, on in items for qubit in on}
        self.arranged([*first, *sorted(used.difference(first))])
        circuit, size = QuantumCircuit(len(self.wires)), np.vdot(self.state, self.state).real ** 0.5
        if started and size:
            circuit.append(set_state(self.state * (1 / size)), circuit.qubits, copy=False)
        for gate, on in items:
            circuit.append(gate, [self.wires.index(qubit) for qubit in on], copy=False)
        return circuit, size


def items_of(circuit: QuantumCircuit, wires: Sequence[int]) -> list[PlacedGate]:
    """A circuit's gates, with its qubits placed on `wires`."""
    index = dict(zip(circuit.qubits, wires, strict=True))
    kept = (item for item in circuit.data if item.name != "barrier")
    return [(item.operation, [index[qubit] for qubit in item.qubits]) for item in kept]


def touched(items: Sequence[PlacedGate]) -> set[int]:
    return {qubit for _, on in items for qubit in on}


def _same(items: Sequence[PlacedGate], others: Sequence[PlacedGate]) -> bool:
    def same(gate: Any, other: Any) -> bool:
        # Comparing two blocks would build their definitions.
        return gate is other or (gate.num_qubits == 1 and gate == other)

    return len(items) == len(others) and all(
        on == at and same(gate, other)
        for (gate, on), (other, at) in zip(items, others, strict=True)
    )
