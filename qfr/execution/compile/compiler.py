"""From a logical circuit to one in a backend's own instructions, and what that costs."""

import copy
import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from qiskit import QuantumCircuit, QuantumRegister
from qiskit.providers import BackendV2
from qiskit.transpiler import (
    InstructionProperties,
    PassManager,
    StagedPassManager,
    Target,
    TranspilerError,
    generate_preset_pass_manager,
)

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
from qfr.execution.cost.estimates import Cost

# Qiskit's routing is random. The best of four has up to a sixth more fidelity than the first.
_TRIES = 4
# IBM's usual pause between shots, for a backend that states none.
_REP_DELAY = 250e-6
# IBM's count of the control electronics' instructions. A pulse comes with a phase. Any other
# gate takes 5, and setting a circuit up takes 50.
_INSTRUCTIONS = {"rz": 1, IDLE: 1, "sx": 3, "x": 3, "measure": 10, "reset": 17}


class Style(NamedTuple):
    """How circuits are sent. `dynamic=None` leaves the final QFT's form to the estimate.

    The fields from `twirl_readout` on come from a user's Sampler. None leaves one to IBM.
    """

    twirl: bool = False
    decouple: bool = False
    dynamic: bool | None = None
    pass_manager: Any = None
    twirl_readout: bool = False
    randomizations: int | None = None
    shots_per_randomization: int | None = None
    #: The seconds between shots.
    rep_delay: float | None = None
    #: The user's own cap on each job.
    most_seconds: int | None = None

    def copies(self, cost: Cost, shots: int) -> tuple[int, int]:
        """The random copies that IBM's client makes of a circuit, and the shots of each."""
        if cost.conditions or not shots or not (self.twirl or self.twirl_readout):
            return 1, shots
        copies, each = self.randomizations, self.shots_per_randomization
        if each is None:
            each = math.ceil(shots / copies) if copies else max(64, math.ceil(shots / 32))
        copies = copies or math.ceil(shots / each)
        if copies * each < shots:
            # Standard errors are worked out from the shots that were asked for.
            raise InputError(
                f"the Sampler's twirling takes {copies} x {each} shots, where {cost.name} needs "
                f'{shots:,}; lower shots, or set num_randomizations to "auto"'
            )
        return copies, each

    def sent_shots(self, cost: Cost, shots: int) -> int:
        """The shots that run when `shots` are asked for."""
        return math.prod(self.copies(cost, shots))


class Compiled(NamedTuple):
    """A circuit for the backend, the physical qubit behind each outcome bit, and the cost."""

    circuit: QuantumCircuit
    measured: list[int]
    cost: Cost
    calibration: Calibration
    twirled: bool
    decoupled: bool

    @property
    def timeline(self) -> Timeline:
        """Worked out anew each time, as a round's thousands would take gigabytes to keep."""
        return timeline(self.circuit, self.calibration, self.twirled, self.decoupled)


class Compiler:
    """Compiles for one backend, as it is calibrated now."""

    def __init__(self, backend: BackendV2, style: Style | None = None) -> None:
        self.backend = backend
        self.style = style or Style()
        self._tools = _snapshot_tools(backend) if is_fake(backend) else _Tools(backend.target)
        self.calibration = self._tools.calibration
        self.calibrated = self.calibration.gate_error > 0
        self.dynamic = self.style.dynamic
        if CONDITION not in self.calibration.target or not (self.calibrated or self.dynamic):
            self.dynamic = False
        self._chosen: dict[tuple, tuple[bool, Any]] = {}

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> Compiled:
        """The likeliest to succeed of a few compilations of `circuit`, with `qubits` measured."""
        shape, own = _shape(circuit, qubits), self.style.pass_manager
        dynamic, managers = self.dynamic, self._tools.pass_managers if own is None else [own]
        layered = as_layers(circuit) if own is None else None
        commuting = self._tools.commuting if layered and layered.pairs else None
        if layered and commuting:
            shape, managers = (*shape, layered.pairs), [*managers, commuting]
        # Circuits of one shape route alike, so the first one's best choices serve the rest.
        if known := self._chosen.get(shape):
            dynamic, managers = known[0], [known[1]]
        error, tries, failures = self.calibration.gate_error, [], []
        if self.calibrated:
            # The fit then loses the square of what one gate does.
            circuit = loaded_on_lines(circuit, error)
        for form, kept in measured_forms(circuit, qubits, dynamic=dynamic, gate_error=error):
            lowered = _on_one_register(synthesise(form))
            for manager in managers:
                # In CX and U gates, it would no longer show that the terms commute.
                given = _on_one_register(form) if manager is commuting else lowered
                try:
                    tries.append((self.assess(self._run(manager, given), kept), manager))
                except (TranspilerError, BackendError) as cause:
                    failures.append(cause)
        if not tries:
            message = f"{self.backend.name} cannot run {circuit.name}: {failures[0]}"
            raise InputError(message) from failures[0]
        best, manager = max(tries, key=lambda pair: _merit(pair[0].cost))
        self._chosen[shape] = bool(best.cost.conditions), manager
        return best

    def amplify(self, compiled: Compiled, scale: int) -> Compiled:
        """The same circuit on the same qubits, with `scale` times the noise, which is wanted."""
        longer = self.assess(folded(compiled.circuit, scale))
        return longer._replace(cost=longer.cost._replace(fidelity=compiled.cost.fidelity))

    def in_place(self, circuit: QuantumCircuit, beside: Compiled) -> Compiled:
        """A circuit that is already on physical qubits, to be sent in a job `beside` another."""
        if "x" not in self.calibration.target:
            circuit = self._tools.pass_managers[0].translation.run(circuit)
        return self.assess(circuit, control_flow=bool(beside.cost.conditions))

    def assess(
        self, circuit: QuantumCircuit, kept: float = 1.0, control_flow: bool = False
    ) -> Compiled:
        """Check that every instruction is the backend's own, and add up errors and durations."""
        # IBM's client can neither twirl nor decouple a job with control flow.
        control_flow = control_flow or circuit.has_control_flow_op()
        twirl = self.style.twirl and not control_flow
        decouple = self.style.decouple and not control_flow
        calibration = self.calibration
        line = timeline(circuit, calibration, twirl, decouple)
        load: Counter[int] = Counter()
        fidelity, pairs, conditions, measured = kept, 0, 0, {}
        for name, qubits, _, bit, _, seconds in line.events:
            if name == CONDITION:
                conditions += 1
            elif name == IDLE:
                fidelity *= 1 - calibration.decay(qubits, seconds)
            else:
                fidelity *= 1 - calibration.of(name, qubits)[0]
                if len(qubits) > 1:
                    pairs += 1
            if name == "measure":
                measured[bit] = qubits[0]
            for qubit in qubits:
                load[qubit] += _INSTRUCTIONS.get(name, 5)
        cost = Cost(circuit.name, len(load), pairs, circuit.depth())
        cost = cost._replace(conditions=conditions, instructions=50 + max(load.values()))
        if self.calibrated:
            cost = cost._replace(seconds=line.seconds + self.between_shots, fidelity=fidelity)
        order = [measured[bit] for bit in range(circuit.num_clbits)]
        return Compiled(circuit, order, cost, calibration, twirl, decouple)

    def _run(self, manager: Any, circuit: QuantumCircuit) -> QuantumCircuit:
        made = manager.run(circuit)
        if "rzz" in made.count_ops() and (is_remote(self.backend) or is_fake(self.backend)):
            # IBM's fractional rzz takes only angles from 0 to pi / 2.
            passes = from_extra("qiskit_ibm_runtime.transpiler.passes")
            made = PassManager([passes.FoldRzzAngle()]).run(made)
            made = self._tools.pass_managers[0].translation.run(made)
        return made

    @cached_property
    def between_shots(self) -> float:
        """The pause between shots, and the reset that follows it."""
        pause = self.style.rep_delay
        if pause is None:
            configuration = getattr(self.backend, "configuration", lambda: None)()
            pause = getattr(configuration, "default_rep_delay", None) or _REP_DELAY
        target = self.calibration.target
        reset = target["reset"].get((0,)) if "reset" in target else None
        return pause + (getattr(reset, "duration", None) or 0)


class RoughCompiler(Compiler):
    """For estimates only: every circuit of one shape is taken to compile as the first did."""

    def __init__(self, backend: BackendV2, style: Style | None = None) -> None:
        super().__init__(backend, style)
        self._first: dict[tuple, Compiled] = {}

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> Compiled:
        if (shape := _shape(circuit, qubits)) not in self._first:
            self._first[shape] = super().compile(circuit, qubits)
        return self._first[shape]


class _Tools:
    """The calibration and the pass managers, which are slow to make and so shared for a fake."""

    def __init__(self, target: Target) -> None:
        self.calibration = Calibration(target)

    @cached_property
    def pass_managers(self) -> list[StagedPassManager]:
        target = self.calibration.target
        if not self.calibration.gate_error:
            return [generate_preset_pass_manager(1, target=target, seed_transpiler=0)]
        # Qiskit's layout ignores decay, so each pulse is charged for a typical wait beside it.
        # That gains up to a sixth of the fidelity of an adder.
        target, wait = copy.deepcopy(target), 2 * self.calibration.gate_seconds
        for qubits, known in list(target["sx"].items()) if "sx" in target else ():
            if qubits and known:
                error = min((known.error or 0) + self.calibration.decay(qubits, wait), 1)
                charged = InstructionProperties(known.duration, error)
                target.update_instruction_properties("sx", qubits, charged)
        return [
            generate_preset_pass_manager(2, target=target, seed_transpiler=seed)
            for seed in range(_TRIES)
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


@lru_cache(maxsize=8)
def _snapshot_tools(backend: BackendV2) -> _Tools:
    return _Tools(backend.target)


def _merit(cost: Cost) -> tuple[float, int]:
    return cost.fidelity or 0, -cost.two_qubit_gates


def _on_one_register(circuit: QuantumCircuit) -> QuantumCircuit:
    """A register called "ancilla" can clash with the transpiler's, and QPY then cannot be read."""
    qubits = QuantumRegister(circuit.num_qubits, "q")
    merged = QuantumCircuit(qubits, circuit.clbits, *circuit.cregs, name=circuit.name)
    return merged.compose(circuit, copy=False)


def _shape(circuit: QuantumCircuit, qubits: Sequence[int]) -> tuple:
    return circuit.name, circuit.num_qubits, len(qubits), len(circuit), circuit_cx(circuit)
