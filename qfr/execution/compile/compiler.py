"""From a logical circuit to one in a backend's own instructions, and what that costs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import (
    StagedPassManager,
    Target,
    TranspilerError,
    generate_preset_pass_manager,
)

from qfr.circuits.costs import circuit_cx
from qfr.errors import BackendError, InputError
from qfr.execution.compile.final_fourier import measured_for_device
from qfr.execution.compile.synthesis import synthesise
from qfr.execution.cost.estimates import Cost

#: An estimate builds a circuit of up to this many CX, and uses formulas for a larger one.
MOST_BUILT = 3000
#: The device gates that routing typically makes of each CX of qfr's larger circuits.
ROUTING = 2.0
# Routing is a lottery, and a second of compiling is cheap beside a device's time.
_TRIES = 4
_REP_DELAY = 250e-6


class Compiled(NamedTuple):
    """A circuit for the backend, the physical qubit behind each outcome bit, and the cost."""

    circuit: QuantumCircuit
    measured: list[int]
    cost: Cost


class Compiler:
    """Compiles for one backend, as it is calibrated now."""

    def __init__(self, backend: BackendV2, dynamic: bool = True) -> None:
        self.backend = backend
        self.target: Target = backend.target
        self.gate_error, self.gate_seconds = _typical(self.target, 2)
        self.calibrated = self.gate_error > 0
        self.dynamic = dynamic and self.calibrated and "if_else" in self.target
        self._luckiest: dict[tuple, StagedPassManager] = {}

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> Compiled:
        """The likeliest to succeed of a few compilations of `circuit`, with `qubits` measured."""
        shape = _shape(circuit, qubits)
        # Circuits of one shape route alike, so the first one's luckiest seed serves the rest.
        known = self._luckiest.get(shape)
        managers = [known] if known else self._pass_managers
        lowered = synthesise(
            measured_for_device(circuit, qubits, dynamic=self.dynamic, gate_error=self.gate_error)
        )
        try:
            tries = [(self.assess(passes.run(lowered)), passes) for passes in managers]
        except TranspilerError as error:
            raise InputError(f"{self.backend.name} cannot run {circuit.name}: {error}") from error
        best, self._luckiest[shape] = max(tries, key=lambda pair: pair[0].cost.fidelity or 0)
        return best

    def in_place(self, circuit: QuantumCircuit) -> Compiled:
        """A circuit that is already on physical qubits, in the backend's gates."""
        return self.assess(self._pass_managers[0].translation.run(circuit))

    def assess(self, circuit: QuantumCircuit) -> Compiled:
        """Check that every instruction is the backend's own, and add up errors and durations."""
        clocks: dict[int, float] = defaultdict(float)
        fidelity, pairs, measured = 1.0, 0, {}
        for name, qubits, bit in instructions(circuit):
            if not self.target.instruction_supported(name, qubits):
                raise BackendError(f"{self.backend.name} has no {name} on qubits {qubits}")
            known = self.target[name].get(qubits)
            fidelity *= 1 - ((known and known.error) or 0)
            end = max(clocks[qubit] for qubit in qubits) + ((known and known.duration) or 0)
            clocks |= dict.fromkeys(qubits, end)
            pairs += len(qubits) > 1
            if bit is not None:
                measured[bit] = qubits[0]
        cost = Cost(circuit.name, len(clocks), pairs, circuit.depth())
        if self.calibrated:
            cost = cost._replace(seconds=max(clocks.values()) + self._rest, fidelity=fidelity)
        return Compiled(circuit, [measured[bit] for bit in sorted(measured)], cost)

    def unless_small(self, circuit: QuantumCircuit, measured: int) -> Cost | None:
        """The predicted cost of a circuit that is too large to build for an estimate."""
        cx = circuit_cx(circuit)
        return (
            self.predict(circuit.name, circuit.num_qubits, cx, measured)
            if cx > MOST_BUILT
            else None
        )

    def predict(self, name: str, qubits: int, cx: int, measured: int) -> Cost:
        """The cost of a circuit that is too large to build, from the backend's typical errors."""
        if not self.calibrated:
            return unbuilt(name, qubits, cx)
        gates = round(ROUTING * cx)
        readout_error, readout_seconds = _typical(self.target, 1, "measure")
        fidelity = (1 - self.gate_error) ** gates * (1 - readout_error) ** measured
        seconds = 2 * gates * self.gate_seconds + readout_seconds + self._rest
        fidelity *= qubits <= self.target.num_qubits
        # Each device gate comes with about two layers of single-qubit gates.
        return Cost(name, qubits, gates, 3 * gates + 1, seconds, fidelity, built=False)

    @cached_property
    def _rest(self) -> float:
        """The pause between shots."""
        configuration = getattr(self.backend, "configuration", lambda: None)()
        return getattr(configuration, "default_rep_delay", None) or _REP_DELAY

    @cached_property
    def _pass_managers(self) -> list[StagedPassManager]:
        level, tries = (2, _TRIES) if self.calibrated else (1, 1)
        return [
            generate_preset_pass_manager(level, target=self.target, seed_transpiler=seed)
            for seed in range(tries)
        ]


class RoughCompiler(Compiler):
    """For estimates only: every circuit of one shape is taken to compile as the first did."""

    def __init__(self, backend: BackendV2, dynamic: bool = True) -> None:
        super().__init__(backend, dynamic)
        self._first: dict[tuple, Compiled] = {}

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> Compiled:
        if (shape := _shape(circuit, qubits)) not in self._first:
            self._first[shape] = super().compile(circuit, qubits)
        return self._first[shape]


def _shape(circuit: QuantumCircuit, qubits: Sequence[int]) -> tuple:
    return circuit.name, circuit.num_qubits, len(qubits), len(circuit), circuit_cx(circuit)


def unbuilt(name: str, qubits: int, cx: int) -> Cost:
    """A circuit in CX and U gates, by formula. At worst the two kinds alternate."""
    return Cost(name, qubits, cx, 2 * cx + 2, built=False)


def instructions(
    circuit: QuantumCircuit, wires: Sequence[int] | None = None
) -> Iterator[tuple[str, tuple[int, ...], int | None]]:
    """Each instruction's name, qubits and measured bit, those inside control flow included."""
    index = dict(zip(circuit.qubits, wires or range(circuit.num_qubits), strict=True))
    for item in circuit.data:
        qubits = tuple(index[qubit] for qubit in item.qubits)
        if item.is_control_flow():
            for block in item.operation.blocks:
                yield from instructions(block, qubits)
        elif item.name != "barrier":
            yield item.name, qubits, circuit.find_bit(item.clbits[0]).index if item.clbits else None


def _typical(target: Target, width: int, only: str | None = None) -> tuple[float, float]:
    """The median error and duration of the instructions on `width` qubits; zeros if unknown."""
    known = [
        (properties.error, properties.duration or 0)
        for name in ([only] if only else target.operation_names)
        for qubits, properties in target[name].items()
        if qubits and len(qubits) == width and properties and properties.error
    ]
    error, duration = np.median(known or [(0, 0)], axis=0)
    return float(error), float(duration)
