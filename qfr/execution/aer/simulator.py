"""Reading a logical circuit on ideal Aer: its amplitudes, its probabilities, or counts.

Qubits are named by their index in the circuit. In an outcome or an array index, the first qubit
that is listed is the lowest bit.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit_aer.library import SaveAmplitudes, SaveMatrixProductState, SaveProbabilities

from qfr._util.limits import require_shots
from qfr.circuits.arithmetic import Template
from qfr.circuits.gates.blocks import BasisChange, circuit_of
from qfr.execution.aer import native, shortcuts
from qfr.execution.aer.native import MPS, STATEVECTOR
from qfr.execution.aer.stages import Stages, index_of, touched
from qfr.execution.rounds import measured

# From this width up, a dense unitary costs more than the rest of a circuit put together.
_COSTLY_UNITARY_QUBITS = 6


def amplitudes(
    backend: BackendV2, circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
) -> np.ndarray:
    """The amplitudes over `keep` where every other qubit has its `given` value.

    They are not normalised, so their norm is the amplitude of finding those values.
    """
    stages = Stages(backend, circuit, keep, given)
    shortcuts.take(stages)
    costly = [
        index
        for index, (gate, qubits) in enumerate(stages.remaining, stages.done)
        if isinstance(gate, BasisChange) and len(qubits) >= _COSTLY_UNITARY_QUBITS
    ]
    # Such a unitary is cheaper on a small state. In HHL the first can run before the clock's qubits
    # are used, and the last after they are post-selected.
    if costly and len(touched(stages.gates[: costly[0] + 1])) < circuit.num_qubits:
        stages.run_to(costly[0] + 1)
    if costly and stages.given and touched(stages.gates[costly[-1] :]).isdisjoint(stages.given):
        stages.run_to(costly[-1])
    stages.apply(stages.remaining, [*keep, *stages.given])
    stages.select(stages.given)
    return stages.state * np.exp(1j * float(circuit.global_phase))


def probabilities(
    backend: BackendV2,
    circuit: QuantumCircuit,
    keep: Sequence[int],
    given: Mapping[int, int] | None = None,
) -> np.ndarray:
    """The exact probability of each value of `keep` together with the `given` values of others.

    The gates before a barrier are a stage of their own, so circuits in a row can share it.
    """
    stages = Stages(backend, circuit, keep, given or {})
    shortcuts.take(stages)
    if stages.method == STATEVECTOR and not stages.done and "barrier" in circuit.count_ops():
        stages.run_to([item.name for item in circuit.data].index("barrier"))
    # Aer needs a qubit to read. If the caller reads none, any will do, and it is summed over.
    read = [*keep, *stages.given]
    saved = read or [0]
    rest, factor = stages.continued(stages.remaining, saved)
    rest.append(SaveProbabilities(len(saved)), range(len(saved)))
    found = np.asarray(native.run(backend, rest, stages.method, shots=1).data(0)["probabilities"])
    if not read:
        found = found.sum(keepdims=True)
    return abs(factor) ** 2 * found.reshape(-1, 2 ** len(keep))[index_of(stages.given)]


def counts(
    backend: BackendV2,
    circuit: QuantumCircuit,
    qubits: Sequence[int],
    shots: int,
    seed: int,
    method: str | None = None,
) -> dict[int, int]:
    """Sampled outcomes of `qubits`. With one of Aer's methods named, no shortcut is taken."""
    require_shots(shots)
    stages = Stages(backend, circuit, qubits, {})
    if method is None:
        shortcuts.take(stages)
    else:
        stages.method = method
    rest, _ = stages.continued(stages.remaining, qubits)
    measured(rest, range(len(qubits)), inplace=True)
    return outcomes(native.run(backend, rest, stages.method, shots=shots, seed_simulator=seed), 0)


def counts_of_state(backend: BackendV2, state: np.ndarray, shots: int) -> dict[int, int]:
    """Sampled outcomes of all the qubits of a given state."""
    qubits = range(len(state).bit_length() - 1)
    circuit = circuit_of(len(qubits), (native.set_state(state), qubits))
    return counts(backend, circuit, qubits, shots, seed=0, method=STATEVECTOR)


def arithmetic_counts(
    backend: BackendV2, template: Template, operands: np.ndarray, shots: int, seed: int
) -> list[dict[int, int]]:
    """The outcomes for each row of operands. The state stays a product, so MPS is exact."""
    columns = template.angles(operands).T.tolist()
    binds = dict(zip(template.circuit.parameters, columns, strict=True))
    options = {"parameter_binds": [binds], "max_parallel_experiments": 0, "seed_simulator": seed}
    result = native.run(backend, _lowered_template(template), MPS, shots=shots, **options)
    # The other qubits' outcomes are in the higher bits.
    size = 2**template.output.size
    found = [Counter[int]() for _ in operands]
    for index, tally in enumerate(found):
        for outcome, count in outcomes(result, index).items():
            tally[outcome % size] += count
    return [dict(tally) for tally in found]


def piece_error(backend: BackendV2, piece: shortcuts.Piece) -> float:
    """Run a shortcut's `Piece` on Aer, and return the distance from what the shortcut predicts."""
    circuit, rows = piece.circuit, piece.rows
    if piece.marginal:
        read = range(len(rows).bit_length() - 1)
        return float(np.linalg.norm(probabilities(backend, circuit, read) - piece.expected))
    stages = Stages(backend, circuit, range(circuit.num_qubits), {})
    stages.method = MPS if piece.product else STATEVECTOR
    gates, factor = stages.continued(stages.gates, stages.keep)
    if piece.product:
        # This puts the swapped qubits back, which older Aer's SaveAmplitudes does not.
        gates.append(SaveMatrixProductState(gates.num_qubits), gates.qubits)
    gates.append(SaveAmplitudes(gates.num_qubits, rows.tolist(), label="state"), gates.qubits)
    exact = {"matrix_product_state_truncation_threshold": 1e-20}
    found = native.run(backend, gates, stages.method, shots=1, **exact).data(0)["state"]
    factor *= np.exp(1j * float(circuit.global_phase))
    return float(np.linalg.norm(factor * np.asarray(found) - piece.expected))


def outcomes(result: Any, index: int) -> dict[int, int]:
    """One experiment's counts, keyed by integer."""
    return {int(key, 16): count for key, count in result.data(index)["counts"].items()}


@lru_cache(maxsize=8)
def _lowered_template(template: Template) -> QuantumCircuit:
    return native.semiclassical(template.circuit, template.output_qubits)
