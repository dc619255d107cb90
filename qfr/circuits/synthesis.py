"""Synthesising every block of a logical circuit into CX and U gates."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

from qiskit import QuantumCircuit
from qiskit.transpiler import PassManager, generate_preset_pass_manager

from qfr.circuits.costs import circuit_cx, tally
from qfr.errors import InputError

#: Qiskit holds every gate of a synthesised circuit in memory, so larger ones are only counted.
MAX_CX = 2_500_000


def synthesise(circuit: QuantumCircuit) -> QuantumCircuit:
    """Rewrite a circuit in CX and U gates.

    Args:
        circuit: Any circuit, such as one of a Result's.

    Returns:
        The same operation, global phase and qubit order included.

    Examples:
        >>> import qfr
        >>> synthesise(qfr.encode([1, 2, 3, 4]).circuits[0]).count_ops()["cx"]
        2
    """
    if (count := circuit_cx(circuit)) > MAX_CX:
        raise InputError(
            f"{circuit.name} would have about {count:.1e} CX in basis gates, past the limit of "
            f"{MAX_CX:,}; relax tol, or use fewer steps or a smaller input"
        )
    return _to_basis().run(circuit)


def count_gates(circuits: Iterable[QuantumCircuit]) -> dict[str, int]:
    """CX and U gates in all, at optimisation level 1, with no routing.

    A circuit that is too large to build is counted by formula, which gives upper bounds.
    """
    total: Counter[str] = Counter()
    for circuit in circuits:
        if circuit_cx(circuit) > MAX_CX:
            total.update(tally(circuit).gate_counts())
        else:
            total.update(synthesise(circuit).count_ops())
    del total["barrier"]
    return dict(total)


@cache
def _to_basis() -> PassManager:
    # Higher levels drop swaps and small rotations, which changes amplitudes.
    return generate_preset_pass_manager(1, basis_gates=["cx", "u"], qubits_initially_zero=False)
