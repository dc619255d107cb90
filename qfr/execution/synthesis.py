"""The lowering for devices and noise models: every block is synthesised into basis gates."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from qiskit import QuantumCircuit
from qiskit.circuit import Instruction
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.providers import BackendV2
from qiskit.transpiler import PassManager, TranspilerError, generate_preset_pass_manager

from qfr.circuits.blocks import PhasePowers, PhaseTable, Repeat, RotationTable
from qfr.circuits.encoding import Encoding
from qfr.errors import InputError
from qfr.execution.simulator import measured, outcomes, succeeded

MAX_GATES = 5_000_000
_STANDARD = set(get_standard_gate_name_mapping())


def synthesise(circuit: QuantumCircuit) -> QuantumCircuit:
    """The same operation in CX and U gates, global phase and qubit order included."""
    estimate = sum(_gate_estimate(item.operation) for item in circuit.data)
    if estimate > MAX_GATES:
        raise InputError(
            f"{circuit.name} would be about {estimate:.1e} basis gates, past the limit of "
            f"{MAX_GATES:,}; relax tol, or use fewer steps or a smaller input"
        )
    return _to_basis().run(circuit)


def count_gates(circuits: Iterable[QuantumCircuit]) -> dict[str, int]:
    """CX and U gates in all, at optimisation level 1, with no routing."""
    total: Counter[str] = Counter()
    for circuit in circuits:
        total.update(synthesise(circuit).count_ops())
    del total["barrier"]
    return dict(total)


class Device:
    """Runs logical circuits on a backend that takes only its own gates."""

    def __init__(self, backend: BackendV2) -> None:
        self.backend = backend
        self._compiler = generate_preset_pass_manager(1, backend=backend, seed_transpiler=0)

    def counts(
        self, circuit: QuantumCircuit, qubits: Sequence[int], shots: int, seed: int
    ) -> dict[int, int]:
        """Sampled outcomes of `qubits`. Each circuit is a job, as a batch would share noise."""
        try:
            compiled = self._compiler.run(synthesise(measured(circuit, qubits)))
        except TranspilerError as error:
            raise InputError(f"{self.backend.name} cannot run {circuit.name}: {error}") from error
        options = {"seed_simulator": seed} if "seed_simulator" in self.backend.options else {}
        return outcomes(succeeded(self.backend.run(compiled, shots=shots, **options).result()), 0)


@cache
def _to_basis() -> PassManager:
    # Higher levels drop swaps and small rotations, which changes amplitudes.
    return generate_preset_pass_manager(1, basis_gates=["cx", "u"], qubits_initially_zero=False)


def _gate_estimate(gate: Instruction) -> int:
    """Roughly how many basis gates a block stands for, without building them."""
    if isinstance(gate, Repeat):
        return gate.count * _gate_estimate(gate.step)
    if isinstance(gate, PhasePowers):
        return gate.bits * 4 * len(gate.turns)
    if isinstance(gate, RotationTable | PhaseTable | Encoding):
        return 2 ** (gate.num_qubits + 1)
    if gate.name in ("unitary", "basis_change"):
        return 4**gate.num_qubits
    if gate.name in _STANDARD or gate.definition is None:
        return gate.num_qubits
    return sum(_gate_estimate(item.operation) for item in gate.definition.data)
