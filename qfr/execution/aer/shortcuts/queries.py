"""What `polynomials.py` and `walks.py`, the shortcuts for block encodings, have in common.

That is the piece that tests them, which is one true query, and the limits on what is simulated.
"""

from collections.abc import Callable

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.limits import require_memory
from qfr.circuits.block_encodings import BlockEncoding
from qfr.circuits.gates.blocks import PlacedGate
from qfr.circuits.gates.composite import reflection
from qfr.circuits.oracles.walk import WalkPowers
from qfr.circuits.qsvt.transform import PolynomialGate
from qfr.errors import InputError
from qfr.execution.aer.shortcuts.base import Piece, generic_state
from qfr.execution.aer.stages import Stages, touched

# Gates times amplitudes. This many take about twenty minutes on one core.
_MAX_PASSES = 2e11
# A query of this many CX takes Aer a few seconds, and half a gigabyte for its tables.
_MAX_PIECE_CX = 2**22
# A wider query is quicker as a matrix product state, if it has this many amplitudes for each CX.
_MAX_VECTOR_QUBITS, _AMPLITUDES_PER_CX = 16, 64
# Each amplitude of a matrix product state has its own cost, so only a column's largest are read.
_MAX_ROWS_READ = 64


def query_piece(encoding: BlockEncoding, block: Callable[[np.ndarray], np.ndarray]) -> Piece:
    """The piece of one query. `block` is the shortcut's own product of the block with columns."""
    design = encoding.design
    if design.cx_estimate > _MAX_PIECE_CX:
        return _reflection_piece(encoding.ancillas)
    rows = np.arange(2**design.system)[encoding.support]
    few_gates = design.cx_estimate * _AMPLITUDES_PER_CX < 2**design.width
    product = design.width > _MAX_VECTOR_QUBITS and few_gates
    if product:
        # From a basis state, such a query reaches only the few rows of one sparse column.
        column, circuit = int(np.random.default_rng(0).choice(rows)), QuantumCircuit(design.width)
        for qubit in range(design.system):
            circuit.ry(np.pi * ((column >> qubit) & 1), qubit)
        expected = block((rows == column).astype(float)[:, None])[:, 0]
        # Row 0 is where a backend that applies no gates leaves everything.
        read = np.union1d(np.argsort(np.abs(expected))[-_MAX_ROWS_READ:], [0])
        rows, expected = rows[read], expected[read]
    else:
        circuit, state = generic_state(design.width, design.system)
        expected = block(state[rows, None])[:, 0]
    circuit.append(design.gate, circuit.qubits, copy=False)
    return Piece("one query", circuit, rows, expected, product)


def _reflection_piece(ancillas: int) -> Piece:
    """What is run in place of a query that is too large."""
    circuit, state = generic_state(ancillas + 1, ancillas)
    circuit.append(reflection(ancillas), circuit.qubits)
    state[1:] *= -1
    return Piece("the reflection between two queries", circuit, np.arange(len(state)), state)


def on_support(encoding: BlockEncoding, state: np.ndarray) -> np.ndarray:
    """The amplitudes on the matrix's own rows, without padding. The last axis is the system's."""
    inside = state[..., encoding.support]
    if inside.size < state.size and np.linalg.norm(inside) < np.linalg.norm(state) * (1 - 1e-12):
        raise InputError(f"the state has weight outside the matrix's {encoding.size} rows")
    return inside


def system_of(placed: PlacedGate) -> list[int]:
    """The system's qubits, of a gate that queries an encoding."""
    gate, qubits = placed
    return qubits[: gate.encoding.design.system]


def require_time(stages: Stages) -> None:
    """Refuse queries that would take Aer hours, or fill its memory with their angles."""
    gates = [gate for gate, _ in stages.remaining if isinstance(gate, PolynomialGate | WalkPowers)]
    width, queries = len(touched(stages.gates)), sum(gate.queries for gate in gates)
    # A query is about four instructions for each of its qubits. Handing one to Aer takes as long as
    # a pass over 2^16 amplitudes. It also takes 1,000 bytes, and 100 more for each of its angles.
    steps = sum(gate.queries * 4 * gate.encoding.design.width for gate in gates)
    if steps * 2 ** max(width, 16) > _MAX_PASSES:
        raise too_long(queries, f"{width} qubits")
    angles = sum(gate.queries * gate.encoding.design.cx_estimate for gate in gates)
    require_memory(1000 * steps + 100 * angles, f"simulating {queries:,} queries one by one")


def too_long(queries: int, where: str) -> InputError:
    """The error to raise for a simulation that would not end in good time."""
    return InputError(
        f"simulating {queries:,} queries on {where} would take hours; relax tol, give tighter "
        "bounds, or read amplitudes (shots=None) with no amplification"
    )
