"""From a logical circuit to one in a backend's own instructions, and what that costs."""

import copy
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from qiskit import QuantumCircuit, QuantumRegister, transpiler
from qiskit.providers import BackendV2
from qiskit.transpiler import PassManager, StagedPassManager, generate_preset_pass_manager

from qfr.circuits.costs import circuit_cx
from qfr.circuits.synthesis import synthesise
from qfr.errors import BackendError, InputError, from_extra
from qfr.execution.backends import is_fake, is_remote
from qfr.execution.compile.calibration import Calibration
from qfr.execution.compile.commuting import CommutingRouter, as_layers
from qfr.execution.compile.final_fourier import measured_forms
from qfr.execution.compile.folding import folded
from qfr.execution.compile.loading import loaded_on_lines
from qfr.execution.compile.timeline import CONDITION, IDLE, Timeline, timeline
from qfr.execution.cost.estimates import CircuitCost
from qfr.execution.cost.job_options import JobOptions

# Qiskit's routing is random. For circuits of a few hundred gates, the best of four seeds often has
# a tenth more fidelity than the first.
_ROUTING_SEEDS = 4
# IBM's usual pause between shots, for a backend that states none.
_DEFAULT_REP_DELAY = 250e-6
# The instructions that IBM's control electronics take for each event on a qubit, and to set a
# circuit up. Those of sx and x include the rz that goes with a pulse.
_INSTRUCTIONS = {"rz": 1, IDLE: 1, "sx": 3, "x": 3, "measure": 10, "reset": 17}
_INSTRUCTIONS |= {"any other": 5, "setup": 50}


class Compiled(NamedTuple):
    """A circuit for the backend, the physical qubit behind each outcome bit, and the cost."""

    circuit: QuantumCircuit
    measured: list[int]
    cost: CircuitCost
    calibration: Calibration
    twirled: bool
    decoupled: bool

    @property
    def timeline(self) -> Timeline:
        """Worked out anew each time, as a round's thousands would take gigabytes to keep."""
        return timeline(self.circuit, self.calibration, self.twirled, self.decoupled)


class Compiler:
    """Compiles for one backend, as it is calibrated now.

    Circuits with one name and size, or *shape*, mostly differ only in their angles. So the pass
    manager and the form of a final QFT that were best for the first also serve the rest. When only
    `estimating`, the rest are not compiled at all: the first one's compilation stands in for them.
    """

    def __init__(self, backend: BackendV2, options: JobOptions, estimating: bool = False):
        self.backend = backend
        self.options = options
        self.estimating = estimating
        self._managers = _shared_managers(backend) if is_fake(backend) else _PassManagers(backend)
        self.calibration = self._managers.calibration
        self.calibrated = self.calibration.gate_error > 0
        #: Whether a final QFT is measured qubit by qubit. None tries both forms.
        self.dynamic = options.dynamic
        if CONDITION not in self.calibration.target:
            self.dynamic = False
        elif self.dynamic is None and not self.calibrated:
            self.dynamic = False  # there are no errors to compare the two forms by
        # For each shape, the first circuit's compilation and the pass manager that made it.
        self._first_of_shape: dict[tuple, tuple[Compiled, Any]] = {}

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> Compiled:
        """The likeliest to succeed of a few compilations of `circuit`, with `qubits` measured."""
        cx = circuit_cx(circuit)
        shape: tuple = circuit.name, circuit.num_qubits, len(qubits), len(circuit), cx
        if self.estimating and shape in self._first_of_shape:
            return self._first_of_shape[shape][0]

        dynamic, commuting = self.dynamic, None
        if self.options.pass_manager is not None:
            managers = [self.options.pass_manager]
        else:
            managers, layers = self._managers.presets, as_layers(circuit)
            if layers and layers.pairs and (commuting := self._managers.commuting):
                managers = [*managers, commuting]
                # Two graphs of one size cost about the same, but may need different routers.
                if not self.estimating:
                    shape += (layers.pairs,)
        if shape in self._first_of_shape:
            first, manager = self._first_of_shape[shape]
            dynamic, managers = first.cost.conditions > 0, [manager]

        error, candidates, failures = self.calibration.gate_error, [], []
        if self.calibrated:
            # A state at a distance of `error` loses error^2 of fidelity, far less than one gate.
            circuit = loaded_on_lines(circuit, error)
        for form, fidelity in measured_forms(circuit, qubits, dynamic=dynamic, gate_error=error):
            in_cx_and_u = _on_one_register(synthesise(form))
            for manager in managers:
                # The router for commuting terms needs to see them as RZZ gates.
                given = _on_one_register(form) if manager is commuting else in_cx_and_u
                try:
                    compiled = self.assess(self._transpile(manager, given), fidelity)
                    candidates.append((compiled, manager))
                except (transpiler.TranspilerError, BackendError) as cause:
                    failures.append(cause)
        if not candidates:
            message = f"{self.backend.name} cannot run {circuit.name}: {failures[0]}"
            raise InputError(message) from failures[0]
        best, manager = max(candidates, key=lambda candidate: _merit(candidate[0].cost))
        self._first_of_shape.setdefault(shape, (best, manager))
        return best

    def amplify(self, compiled: Compiled, scale: int) -> Compiled:
        """The same circuit on the same qubits, with `scale` times the noise.

        That noise is wanted, so it does not count against the circuit's fidelity.
        """
        if scale == 1:
            return compiled
        longer = self.assess(folded(compiled.circuit, scale))
        return longer._replace(cost=longer.cost._replace(fidelity=compiled.cost.fidelity))

    def translate(self, circuit: QuantumCircuit, control_flow: bool) -> Compiled:
        """Compile a readout calibration circuit, which is on physical qubits already.

        `control_flow` says whether the other circuits of its job have any.
        """
        if "x" not in self.calibration.target:
            circuit = self._managers.presets[0].translation.run(circuit)
        return self.assess(circuit, control_flow=control_flow)

    def assess(
        self, circuit: QuantumCircuit, fidelity: float = 1.0, control_flow: bool = False
    ) -> Compiled:
        """Check that every instruction is the backend's own, and add up errors and durations.

        `fidelity` is what the circuit would have without noise, which is under 1 if it is an
        approximation. `control_flow` says that its job has some, even if it has none itself.
        """
        # IBM's client can neither twirl nor decouple a job with control flow.
        control_flow = control_flow or circuit.has_control_flow_op()
        twirl = self.options.twirl and not control_flow
        decouple = self.options.decouple and not control_flow
        calibration = self.calibration
        events, shot_seconds = timeline(circuit, calibration, twirl, decouple)
        instructions: Counter[int] = Counter()
        two_qubit_gates, conditions, qubit_of_bit = 0, 0, {}
        for name, qubits, _, bit, _, seconds in events:
            if name == CONDITION:
                conditions += 1
            elif name == IDLE:
                fidelity *= 1 - calibration.decay(qubits, seconds)
            else:
                error, _ = calibration.of(name, qubits)
                fidelity *= 1 - error
                if len(qubits) > 1:
                    two_qubit_gates += 1
            if name == "measure":
                qubit_of_bit[bit] = qubits[0]
            for qubit in qubits:
                instructions[qubit] += _INSTRUCTIONS.get(name, _INSTRUCTIONS["any other"])
        cost = CircuitCost(circuit.name, len(instructions), two_qubit_gates, circuit.depth())
        most_instructions = _INSTRUCTIONS["setup"] + max(instructions.values())
        cost = cost._replace(conditions=conditions, instructions=most_instructions)
        if self.calibrated:
            cost = cost._replace(
                seconds=shot_seconds + self.seconds_between_shots, fidelity=fidelity
            )
        measured = [qubit_of_bit[bit] for bit in range(circuit.num_clbits)]
        return Compiled(circuit, measured, cost, calibration, twirl, decouple)

    @cached_property
    def seconds_between_shots(self) -> float:
        """The pause between shots, and the reset that follows it."""
        pause = self.options.rep_delay
        if pause is None:
            configuration = getattr(self.backend, "configuration", lambda: None)()
            pause = getattr(configuration, "default_rep_delay", None) or _DEFAULT_REP_DELAY
        target = self.calibration.target
        reset = target["reset"].get((0,)) if "reset" in target else None
        return pause + (getattr(reset, "duration", None) or 0)

    def _transpile(self, manager: Any, circuit: QuantumCircuit) -> QuantumCircuit:
        made = manager.run(circuit)
        if "rzz" in made.count_ops() and (is_remote(self.backend) or is_fake(self.backend)):
            # IBM's fractional rzz takes only angles from 0 to pi / 2. The pass that brings them
            # there adds gates which need translating.
            passes = from_extra("qiskit_ibm_runtime.transpiler.passes")
            made = PassManager([passes.FoldRzzAngle()]).run(made)
            made = self._managers.presets[0].translation.run(made)
        return made


class _PassManagers:
    """A backend's calibration, and the pass managers that are made from it."""

    def __init__(self, backend: BackendV2) -> None:
        self.calibration = Calibration(backend.target)

    @cached_property
    def presets(self) -> list[StagedPassManager]:
        """Qiskit's presets, one for each seed that is worth trying."""
        target = self.calibration.target
        if not self.calibration.gate_error:
            return [generate_preset_pass_manager(1, target=target, seed_transpiler=0)]
        # Qiskit's layout ignores decay, so each pulse is charged for a typical wait beside it.
        # Without that, a wide dynamic adder loses up to a third of its fidelity.
        target, wait = copy.deepcopy(target), 2 * self.calibration.gate_seconds
        for qubits, known in list(target["sx"].items()) if "sx" in target else ():
            if qubits and known:
                error = min((known.error or 0) + self.calibration.decay(qubits, wait), 1)
                charged = transpiler.InstructionProperties(known.duration, error)
                target.update_instruction_properties("sx", qubits, charged)
        return [
            generate_preset_pass_manager(2, target=target, seed_transpiler=seed)
            for seed in range(_ROUTING_SEEDS)
        ]

    @cached_property
    def commuting(self) -> StagedPassManager | None:
        """Qiskit's stages around the router for commuting terms, unless nothing needs routing."""
        target = self.calibration.target
        if target.build_coupling_map() is None:
            return None
        manager = generate_preset_pass_manager(2, target=target, seed_transpiler=0)
        manager.init, manager.layout = None, PassManager([CommutingRouter(target)])
        return manager


# Pass managers are slow to make, and a fake device's calibration never changes.
_shared_managers = lru_cache(maxsize=8)(_PassManagers)


def _merit(cost: CircuitCost) -> tuple[float, int]:
    """Higher fidelity is better. Where that ties or is unknown, fewer gates are."""
    return cost.fidelity or 0, -cost.two_qubit_gates


def _on_one_register(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit with all its qubits in one register.

    One called "ancilla" can clash with the transpiler's own, and its QPY then cannot be read back.
    """
    qubits = QuantumRegister(circuit.num_qubits, "q")
    merged = QuantumCircuit(qubits, circuit.clbits, *circuit.cregs, name=circuit.name)
    return merged.compose(circuit, copy=False)
