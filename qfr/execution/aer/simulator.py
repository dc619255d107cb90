"""Running logical circuits on ideal Aer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit_aer.library import (
    SaveAmplitudes,
    SaveMatrixProductState,
    SaveProbabilities,
    SaveStatevector,
)

from qfr._util.limits import require_qubits, require_shots
from qfr.circuits.arithmetic import Template
from qfr.errors import BackendError
from qfr.execution.aer.native import (
    DENSITY,
    MPS,
    STATEVECTOR,
    NativeStep,
    assemble,
    initialize,
    lower_for_aer,
    semiclassical,
    set_state,
)
from qfr.execution.aer.shortcuts import Piece, shortened
from qfr.execution.aer.shortcuts.choice import Remainder
from qfr.execution.rounds import measured

# From this width up, a dense unitary costs more than the rest of a circuit put together.
_WIDE = 6
_ADVICE = "use a smaller input or fewer clock qubits"


def amplitudes(
    backend: BackendV2, circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
) -> np.ndarray:
    """The amplitudes over `keep` where every other qubit has its `given` value."""
    circuit, keep, given, factor = _shortened(backend, circuit, keep, given)
    return _amplitudes(backend, circuit, keep, given, factor)


def _amplitudes(
    backend: BackendV2,
    circuit: QuantumCircuit,
    keep: Sequence[int],
    given: Mapping[int, int],
    factor: complex = 1,
) -> np.ndarray:
    """Gate by gate.

    Wide unitaries at either end of the circuit run as Aer jobs of their own, on only the qubits
    that are in use by then or still to be read. The result is the same, at a fraction of the work.
    """
    require_qubits(circuit.num_qubits, _ADVICE)
    program = lower_for_aer(circuit)
    steps = program.steps
    wide = [i for i, (gate, on) in enumerate(steps) if gate.name == "unitary" and len(on) >= _WIDE]
    tail: list[NativeStep] = []
    if wide and given and not any(given.keys() & set(on) for _, on in steps[wide[-1] :]):
        steps, tail = steps[: wide[-1]], steps[wide[-1] :]
    if wide:
        head = steps[: wide[0] + 1]
        used = sorted({qubit for _, on in head for qubit in on})
        if len(used) < circuit.num_qubits:
            steps = [initialize(_state(backend, head, used, {}), used), *steps[len(head) :]]
    state = _state(backend, steps, keep, given)
    if tail and (size := np.linalg.norm(state)):
        state = size * _state(backend, [initialize(state / size, keep), *tail], keep, {})
    return state * (factor * np.exp(1j * program.phase))


def piece_error(backend: BackendV2, piece: Piece) -> float:
    """How far the amplitudes that a piece's own gates leave are from those that it expects."""
    circuit, rows, method = piece.circuit, piece.rows, MPS if piece.product else STATEVECTOR
    if piece.marginal:
        read = range(len(rows).bit_length() - 1)
        return float(np.linalg.norm(probabilities(backend, circuit, read) - piece.expected))
    if not piece.product:
        require_qubits(circuit.num_qubits, _ADVICE)
    program = lower_for_aer(circuit, method)
    native = assemble(program.steps, range(circuit.num_qubits))
    if piece.product:
        # This puts the swapped qubits back, which older Aer's SaveAmplitudes does not.
        native.append(SaveMatrixProductState(native.num_qubits), native.qubits)
    native.append(SaveAmplitudes(native.num_qubits, rows.tolist(), label="state"), native.qubits)
    result = _run(backend, native, method, shots=1, matrix_product_state_truncation_threshold=1e-20)
    found = np.asarray(result.data(0)["state"]) * np.exp(1j * program.phase)
    return float(np.linalg.norm(found - piece.expected))


def probabilities(
    backend: BackendV2,
    circuit: QuantumCircuit,
    keep: Sequence[int],
    given: Mapping[int, int] | None = None,
) -> np.ndarray:
    """The exact probability of each value of `keep` together with the `given` values of others."""
    circuit, keep, given, factor = _shortened(backend, circuit, keep, given or {})
    qubits = [*keep, *given] or [0]
    native, method = _compact(circuit, qubits)
    native.append(SaveProbabilities(len(qubits)), range(len(qubits)))
    found = np.asarray(_run(backend, native, method, shots=1).data(0)["probabilities"])
    if not (keep or given):
        return abs(factor) ** 2 * found.sum(keepdims=True)
    return abs(factor) ** 2 * found.reshape(-1, 2 ** len(keep))[_index(given)]


def counts(
    backend: BackendV2,
    circuit: QuantumCircuit,
    qubits: Sequence[int],
    shots: int,
    seed: int,
    method: str | None = None,
) -> dict[int, int]:
    """Sampled outcomes of `qubits`."""
    require_shots(shots)
    if method is None:
        circuit, qubits, _, _ = _shortened(backend, circuit, qubits, {})
    native, method = _compact(circuit, qubits, method)
    measured(native, range(len(qubits)), inplace=True)
    return outcomes(_run(backend, native, method, shots=shots, seed_simulator=seed), 0)


def counts_of_state(backend: BackendV2, state: np.ndarray, shots: int) -> dict[int, int]:
    """Sampled outcomes of all the qubits of a given state."""
    qubits = range(len(state).bit_length() - 1)
    native = measured(
        assemble([NativeStep(set_state(state), qubits)], qubits), qubits, inplace=True
    )
    return outcomes(_run(backend, native, STATEVECTOR, shots=shots, seed_simulator=0), 0)


def arithmetic_counts(
    backend: BackendV2, template: Template, operands: np.ndarray, shots: int, seed: int
) -> list[dict[int, int]]:
    """The outcomes for each row of operands. The state stays a product, so MPS is exact."""
    native = _lowered_template(template)
    columns = template.angles(operands).T.tolist()
    binds = dict(zip(template.circuit.parameters, columns, strict=True))
    result = _run(
        backend,
        native,
        MPS,
        parameter_binds=[binds],
        shots=shots,
        seed_simulator=seed,
        max_parallel_experiments=0,
    )
    # The other qubits' outcomes are in the higher bits.
    size = 2**template.output.size
    found = [Counter[int]() for _ in operands]
    for index, tally in enumerate(found):
        for outcome, count in outcomes(result, index).items():
            tally[outcome % size] += count
    return [dict(tally) for tally in found]


def outcomes(result: Any, index: int) -> dict[int, int]:
    """One experiment's counts, keyed by integer."""
    return {int(key, 16): count for key, count in result.data(index)["counts"].items()}


def succeeded(result: Any) -> Any:
    """The result itself. Backends report some failures, such as lack of memory, without raising."""
    if not result.success:
        raise BackendError(f"the backend failed: {str(result.status).splitlines()[0]}")
    return result


@lru_cache(maxsize=8)
def _lowered_template(template: Template) -> QuantumCircuit:
    return semiclassical(template.circuit, template.output_qubits)


def _shortened(
    backend: BackendV2, circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
) -> Remainder:
    return shortened(partial(_whole_state, backend), circuit, keep, given)


def _whole_state(backend: BackendV2, circuit: QuantumCircuit) -> np.ndarray:
    return _amplitudes(backend, circuit, range(circuit.num_qubits), {})


def _index(given: Mapping[int, int]) -> int:
    return sum(bit << place for place, bit in enumerate(given.values()))


def _compact(
    circuit: QuantumCircuit, first: Sequence[int], method: str | None = None
) -> tuple[QuantumCircuit, str]:
    """The native circuit on only the qubits that it uses, with `first` on the lowest wires."""
    program = lower_for_aer(circuit, method)
    others = sorted({qubit for _, on in program.steps for qubit in on} - set(first))
    if method != MPS:
        width = len(first) + len(others)
        require_qubits(width * (2 if program.method == DENSITY else 1), _ADVICE)
    return assemble(program.steps, [*first, *others]), program.method


def _state(
    backend: BackendV2, steps: list[NativeStep], keep: Sequence[int], given: Mapping[int, int]
) -> np.ndarray:
    native = assemble(steps, [*keep, *given])
    if given:
        start = _index(given) << len(keep)
        wanted = list(range(start, start + 2 ** len(keep)))
        native.append(SaveAmplitudes(native.num_qubits, wanted, label="state"), native.qubits)
    else:
        native.append(SaveStatevector(native.num_qubits, label="state"), native.qubits)
    state = np.asarray(_run(backend, native, STATEVECTOR, shots=1).data(0)["state"])
    if not np.isfinite(np.vdot(state, state)):
        raise BackendError("the simulator returned amplitudes that are not finite")
    return state


def _run(backend: BackendV2, circuit: QuantumCircuit, method: str, **options: Any) -> Any:
    if method == MPS:
        options["device"] = "CPU"  # Aer has no MPS for a GPU
    # Fusion would turn cheap tables into dense matrices, and truncation would renumber qubits.
    job = backend.run(
        circuit, method=method, fusion_enable=False, enable_truncation=False, **options
    )
    return succeeded(job.result())
