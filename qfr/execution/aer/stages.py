"""A logical circuit's simulation on ideal Aer, which can stop and go on from the state it reached.

Most circuits are one stage, and so one of Aer's jobs. There are three reasons for more: a shortcut
works on the state in between, a part of the circuit needs only a few of the qubits, or several
circuits begin alike. The state covers only the qubits that have been used and are still needed.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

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


class _FirstStage(NamedTuple):
    """The gates that began a simulation, the conditions met after them, and the state they left."""

    backend: Any
    gates: list[PlacedGate]
    conditions: dict[int, int]
    wires: list[int]
    state: np.ndarray


# The latest one. Many circuits in a row often begin alike, as when a probe meets each person of a
# gallery, and all but the first then start from its state.
_last_first_stage: deque[_FirstStage] = deque(maxlen=1)


class Stages:
    """A simulation in progress, which will read the qubits `keep`, post-selected on `given`.

    Attributes:
        gates: The circuit's gates, of which the first `done` have been applied.
        given: The *conditions*: the value of each qubit that is still to be post-selected.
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

    @property
    def read(self) -> set[int]:
        """The qubits that are kept or are still to be post-selected."""
        return {*self.keep, *self.given}

    def is_given(self, bits: Mapping[int, int]) -> bool:
        """Whether all these qubits are post-selected on these values."""
        return all(self.given.get(qubit) == bit for qubit, bit in bits.items())

    def run_to(self, end: int) -> None:
        """Have Aer apply the gates before index `end`, and post-select the finished qubits."""
        gates = self.gates[self.done : end]
        if not gates:
            return
        finished = touched(gates).union(self.wires) - touched(self.gates[end:])
        conditions = {qubit: bit for qubit, bit in self.given.items() if qubit in finished}
        is_first, self.done = self.done == 0, end
        if is_first and (known := _remembered(self.backend, gates, conditions)):
            self.wires, self.state = list(known.wires), known.state.copy()
            self.drop_conditions(conditions)
            return
        self.apply(gates, self.wires)
        self.select(conditions)
        if is_first and len(self.wires) <= MAX_COPIED_QUBITS:
            stage = _FirstStage(
                self.backend, gates, conditions, list(self.wires), self.state.copy()
            )
            _last_first_stage.append(stage)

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
        if self.method == native.DENSITY:
            require_qubits(2 * len(wires), _ADVICE)  # it has as many entries as such a vector
        elif self.method != native.MPS:
            require_qubits(len(wires), _ADVICE)
        program = native.NativeProgram(self.method, len(wires))
        if self.wires:
            # Aer takes only unit vectors, so the state's norm goes into the factor.
            factor = np.sqrt(np.vdot(self.state, self.state).real)
            if factor and len(wires) - len(self.wires) > _MAX_PADDING_QUBITS:
                program.add(native.initialize(self.state / factor), self.wires)
            elif factor:
                program.add(native.set_state(self.arranged(wires)[0] / factor), wires)
        else:
            factor = self.state[0]  # a state of no qubits is one amplitude
        for gate, qubits in gates:
            program.add(gate, qubits)
        self.wires = wires
        return native.assemble(program.steps, wires), factor * np.exp(1j * program.phase)

    def arranged(self, *groups: Sequence[int]) -> np.ndarray:
        """A view of the state with an axis for the other qubits, and then one for each group.

        A group's first qubit is the lowest bit of its index. Qubits that are new join in |0>.
        `wires` and `state` are reordered to match, so writing to the view changes the state.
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


def _remembered(
    backend: Any, gates: list[PlacedGate], conditions: dict[int, int]
) -> _FirstStage | None:
    """The latest first stage, if it is this one."""
    for stage in list(_last_first_stage):  # a copy, as another thread may replace it
        if (stage.backend, stage.conditions) == (backend, conditions) and _same(gates, stage.gates):
            return stage
    return None


def _same(gates: Sequence[PlacedGate], others: Sequence[PlacedGate]) -> bool:
    """Whether two lists of gates are equal.

    Two blocks count only if they are one object, as comparing them would build their definitions.
    """
    return len(gates) == len(others) and all(
        qubits == other_qubits and (gate is other or (is_standard(gate) and gate == other))
        for (gate, qubits), (other, other_qubits) in zip(gates, others, strict=True)
    )
