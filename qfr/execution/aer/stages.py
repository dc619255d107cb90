"""A logical circuit's simulation on ideal Aer, which can stop and go on from the state it reached.

Most circuits are one stage, and so one of Aer's jobs. There are three reasons for more: a shortcut
works on the state in between, a part of the circuit needs only a few of the qubits, or several
circuits begin alike. The state covers only the qubits that have been used and are still needed.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer.library import SaveStatevector

from qfr._util.limits import require_qubits
from qfr.circuits.gates.blocks import PlacedGate, placed_gates
from qfr.circuits.gates.control import is_standard
from qfr.errors import BackendError
from qfr.execution.aer import native

#: The widest state that is copied only to save time. It takes 256 MiB.
MAX_COPIED_QUBITS = 24
# A state is padded with at most this many new qubits before Aer goes on from it. Past that, it is
# quicker to hand Aer the small state alone.
_MAX_PADDING_QUBITS = 3
_ADVICE = "use a smaller input or fewer clock qubits, or relax tol"
# The latest first stage: its backend and conditions, its gates, and the wires and state that it
# left. Many circuits in a row often share one, as when a probe meets each person of a gallery.
_latest: deque[tuple[tuple, list[PlacedGate], list[int], np.ndarray]] = deque(maxlen=1)


class Stages:
    """One reading of a circuit: of the qubits `keep`, where others have their `given` values.

    Attributes:
        gates: The circuit's gates, of which the first `done` have been applied.
        given: The conditions that are still to be met.
        wires: The qubits that `state` covers, from the lowest bit of its index. Others are in |0>.
        state: The amplitudes so far, not normalised, and without the circuit's global phase.
    """

    def __init__(
        self, backend: Any, circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
    ) -> None:
        self.backend, self.keep, self.given = backend, list(keep), dict(given)
        self.method = native.STATEVECTOR if native.is_unitary(circuit) else native.DENSITY
        self.gates, self.done = placed_gates(circuit), 0
        self.wires: list[int] = []
        self.state = np.ones(1, complex)

    @property
    def remaining(self) -> list[PlacedGate]:
        """The gates that are still to be applied."""
        return self.gates[self.done :]

    def run_to(self, end: int) -> None:
        """Have Aer apply the gates before index `end`, and meet the conditions that are final."""
        if not (gates := self.gates[self.done : end]):
            return
        finished = touched(gates).union(self.wires) - touched(self.gates[end:])
        final = {qubit: bit for qubit, bit in self.given.items() if qubit in finished}
        first, key = self.done == 0, (self.backend, final)
        self.done = end
        for latest_key, latest_gates, wires, state in list(_latest):
            if first and latest_key == key and _same(gates, latest_gates):
                self.wires, self.state = list(wires), state.copy()
                self.drop_conditions(final)
                return
        self.apply(gates, self.wires)
        self.select(final)
        if first and len(self.wires) <= MAX_COPIED_QUBITS:
            _latest.append((key, gates, list(self.wires), self.state.copy()))

    def apply(self, gates: Sequence[PlacedGate], first: Sequence[int]) -> None:
        """Have Aer apply these gates. The new state has the qubits `first` as its lowest."""
        circuit, factor = self.continued(gates, first)
        circuit.append(SaveStatevector(circuit.num_qubits, label="state"), circuit.qubits)
        result = native.run(self.backend, circuit, native.STATEVECTOR, shots=1)
        self.state = np.asarray(result.data(0)["state"], complex)
        if not np.isfinite(np.vdot(self.state, self.state)):
            raise BackendError("the simulator returned amplitudes that are not finite")
        self.state *= factor

    def continued(
        self, gates: Sequence[PlacedGate], first: Sequence[int]
    ) -> tuple[QuantumCircuit, complex]:
        """Aer's circuit for these gates after the present state, and a factor for its amplitudes.

        Its qubits are the new `wires`: those in `first`, then the gates' others, then the rest.
        """
        wires = list(dict.fromkeys([*first, *sorted(touched(gates)), *self.wires]))
        if self.method != native.MPS:
            require_qubits(len(wires) * (2 if self.method == native.DENSITY else 1), _ADVICE)
        program = native.NativeProgram(self.method, len(wires))
        size = np.sqrt(np.vdot(self.state, self.state).real)
        if self.wires and size:
            if len(wires) - len(self.wires) > _MAX_PADDING_QUBITS:
                program.add(native.initialize(self.state / size), self.wires)
            else:
                program.add(native.set_state(self.arranged(wires)[0] / size), wires)
        for gate, qubits in gates:
            program.add(gate, qubits)
        # A state of no qubits is one amplitude, which Aer cannot be given.
        factor = size if self.wires else self.state[0]
        self.wires = wires
        return native.assemble(program.steps, wires), factor * np.exp(1j * program.phase)

    def arranged(self, *groups: Sequence[int]) -> np.ndarray:
        """A view of the state with an axis for the other qubits, and then one for each group.

        A group's first qubit is the lowest bit of its index. Qubits that are new join in |0>.
        """
        named = [qubit for group in groups[::-1] for qubit in group]
        if self.wires[: len(named)] != named:
            wires = list(dict.fromkeys(named + self.wires))
            require_qubits(len(wires), _ADVICE, copies=3)
            held = list(dict.fromkeys(self.wires + named))
            if len(held) > len(self.wires):
                self.state = np.pad(self.state, (0, 2 ** len(held) - len(self.state)))
            axes = [len(held) - 1 - held.index(qubit) for qubit in wires[::-1]]
            self.state = self.state.reshape([2] * len(held)).transpose(axes).ravel()
            self.wires = wires
        return self.state.reshape(-1, *(2 ** len(group) for group in groups))

    def select(self, bits: Mapping[int, int]) -> None:
        """Keep only the part of the state in which these qubits have these values."""
        if bits:
            others = [qubit for qubit in self.wires if qubit not in bits]
            self.state = self.arranged(list(bits), others)[0, index_of(bits)].copy()
            self.wires = others
            self.drop_conditions(bits)

    def drop_conditions(self, qubits: Iterable[int]) -> None:
        """Note that the state already is the part in which these qubits have their given values."""
        for qubit in list(qubits):
            self.given.pop(qubit, None)


def touched(gates: Iterable[PlacedGate]) -> set[int]:
    """The qubits that these gates act on."""
    return {qubit for _, qubits in gates for qubit in qubits}


def index_of(bits: Mapping[int, int]) -> int:
    """The number that these qubits' values spell, with the first as its lowest bit."""
    return sum(bit << place for place, bit in enumerate(bits.values()))


def _same(gates: Sequence[PlacedGate], others: Sequence[PlacedGate]) -> bool:
    """Blocks must be one object, as comparing two would build their definitions."""
    return len(gates) == len(others) and all(
        qubits == other_qubits and (gate is other or (is_standard(gate) and gate == other))
        for (gate, qubits), (other, other_qubits) in zip(gates, others, strict=True)
    )
