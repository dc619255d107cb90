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
# IBM's count of the control electronics' instructions. A pulse comes with a phase. Any other
# gate takes 5, and setting a circuit up takes 50.
_INSTRUCTIONS = {"rz": 1, IDLE: 1, "sx": 3, "x": 3, "measure": 10, "reset": 17}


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

    Circuits of one shape route alike, so the choices that were best for the first serve the rest.
    A `rough` compiler is for estimates only: it answers the rest with the first one's compilation.
    """

    def __init__(self, backend: BackendV2, options: JobOptions, rough: bool = False) -> None:
        self.backend = backend
        self.options = options
        self.rough = rough
        self._managers = _shared_managers(backend) if is_fake(backend) else _PassManagers(backend)
        self.calibration = self._managers.calibration
        self.calibrated = self.calibration.gate_error > 0
        #: Whether a final QFT is measured qubit by qubit. None tries both forms.
        self.dynamic = options.dynamic
        if CONDITION not in self.calibration.target or not (self.calibrated or self.dynamic):
            self.dynamic = False
        self._first_of_shape: dict[tuple, tuple[Compiled, Any]] = {}

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> Compiled:
        """The likeliest to succeed of a few compilations of `circuit`, with `qubits` measured."""
        cx = circuit_cx(circuit)
        shape: tuple = circuit.name, circuit.num_qubits, len(qubits), len(circuit), cx
        if self.rough and shape in self._first_of_shape:
            return self._first_of_shape[shape][0]

        dynamic, commuting = self.dynamic, None
        if self.options.pass_manager is not None:
            managers = [self.options.pass_manager]
        else:
            managers, layers = self._managers.general, as_layers(circuit)
            if layers and layers.pairs and (commuting := self._managers.commuting):
                managers = [*managers, commuting]
                if not self.rough:  # graphs of one size cost about the same, but route otherwise
                    shape += (layers.pairs,)
        if shape in self._first_of_shape:
            first, manager = self._first_of_shape[shape]
            dynamic, managers = bool(first.cost.conditions), [manager]

        error, tries, failures = self.calibration.gate_error, [], []
        if self.calibrated:
            # A state that is off by `error` loses the square of that, far less than a gate does.
            circuit = loaded_on_lines(circuit, error)
        for form, fidelity in measured_forms(circuit, qubits, dynamic=dynamic, gate_error=error):
            lowered = _on_one_register(synthesise(form))
            for manager in managers:
                # In CX and U gates, it would no longer show that the terms commute.
                given = _on_one_register(form) if manager is commuting else lowered
                try:
                    tries.append((self.assess(self._transpile(manager, given), fidelity), manager))
                except (transpiler.TranspilerError, BackendError) as cause:
                    failures.append(cause)
        if not tries:
            message = f"{self.backend.name} cannot run {circuit.name}: {failures[0]}"
            raise InputError(message) from failures[0]
        best = max(tries, key=lambda one: (one[0].cost.fidelity or 0, -one[0].cost.two_qubit_gates))
        self._first_of_shape.setdefault(shape, best)
        return best[0]

    def amplify(self, compiled: Compiled, scale: int) -> Compiled:
        """The same circuit on the same qubits, with `scale` times the noise.

        That noise is wanted, so it does not count against the circuit's fidelity.
        """
        if scale == 1:
            return compiled
        longer = self.assess(folded(compiled.circuit, scale))
        return longer._replace(cost=longer.cost._replace(fidelity=compiled.cost.fidelity))

    def translate(self, circuit: QuantumCircuit, control_flow: bool) -> Compiled:
        """X gates and measurements on physical qubits, for a job with or without control flow."""
        if "x" not in self.calibration.target:
            circuit = self._managers.general[0].translation.run(circuit)
        return self.assess(circuit, control_flow=control_flow)

    def assess(
        self, circuit: QuantumCircuit, fidelity: float = 1.0, control_flow: bool = False
    ) -> Compiled:
        """Check that every instruction is the backend's own, and add up errors and durations.

        `fidelity` is what the circuit would have without noise.
        """
        # IBM's client can neither twirl nor decouple a job with control flow.
        control_flow = control_flow or circuit.has_control_flow_op()
        twirl = self.options.twirl and not control_flow
        decouple = self.options.decouple and not control_flow
        calibration = self.calibration
        events, shot_seconds = timeline(circuit, calibration, twirl, decouple)
        instructions: Counter[int] = Counter()
        two_qubit_gates, conditions, measured = 0, 0, {}
        for name, qubits, _, bit, _, seconds in events:
            if name == CONDITION:
                conditions += 1
            elif name == IDLE:
                fidelity *= 1 - calibration.decay(qubits, seconds)
            else:
                fidelity *= 1 - calibration.of(name, qubits)[0]
                if len(qubits) > 1:
                    two_qubit_gates += 1
            if name == "measure":
                measured[bit] = qubits[0]
            for qubit in qubits:
                instructions[qubit] += _INSTRUCTIONS.get(name, 5)
        cost = CircuitCost(circuit.name, len(instructions), two_qubit_gates, circuit.depth())
        cost = cost._replace(conditions=conditions, instructions=50 + max(instructions.values()))
        if self.calibrated:
            cost = cost._replace(seconds=shot_seconds + self.between_shots, fidelity=fidelity)
        order = [measured[bit] for bit in range(circuit.num_clbits)]
        return Compiled(circuit, order, cost, calibration, twirl, decouple)

    @cached_property
    def between_shots(self) -> float:
        """The seconds of the pause between shots, and of the reset that follows it."""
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
            # IBM's fractional rzz takes only angles from 0 to pi / 2.
            passes = from_extra("qiskit_ibm_runtime.transpiler.passes")
            made = PassManager([passes.FoldRzzAngle()]).run(made)
            made = self._managers.general[0].translation.run(made)
        return made


class _PassManagers:
    """A backend's calibration, and the pass managers that are made from it."""

    def __init__(self, backend: BackendV2) -> None:
        self.calibration = Calibration(backend.target)

    @cached_property
    def general(self) -> list[StagedPassManager]:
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


def _on_one_register(circuit: QuantumCircuit) -> QuantumCircuit:
    """A register called "ancilla" can clash with the transpiler's, and QPY then cannot be read."""
    qubits = QuantumRegister(circuit.num_qubits, "q")
    merged = QuantumCircuit(qubits, circuit.clbits, *circuit.cregs, name=circuit.name)
    return merged.compose(circuit, copy=False)
