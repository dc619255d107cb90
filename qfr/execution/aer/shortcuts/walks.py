"""The shortcut for powers of a walk operator (a query and a reflection), as in qubitisation.

For each eigenvector |v> of the matrix, the walk rotates one plane. That is spanned by |v>|0>, with
the ancillas at 0, and by one state orthogonal to it. So NumPy works in the eigenbasis, and lets the
first ancilla alone tell those two directions apart. If the ancillas are needed afterwards, one
true query restores their state.
"""

from functools import partial

import numpy as np

from qfr._util.numerics import times
from qfr.circuits.block_encodings import BlockEncoding
from qfr.circuits.gates.blocks import PhasePowers, PlacedGate, placed_gates
from qfr.circuits.operators.base import MAX_SIZE
from qfr.circuits.oracles.walk import WalkPowers, walk_angles
from qfr.circuits.qsvt.transform import PolynomialGate
from qfr.circuits.states.encoding import Encoding
from qfr.execution.aer.shortcuts.base import PLANES, Plan, Shortcut
from qfr.execution.aer.shortcuts.clocks import ClockPass
from qfr.execution.aer.shortcuts.queries import on_support, query_piece, system_of
from qfr.execution.aer.stages import Stages, touched


def find(stages: Stages) -> Plan | None:
    """The shortcut for the walks of one encoding, if nothing else acts on their planes."""
    gates = _with_walks_exposed(stages.gates)
    walks = [index for index, (gate, _) in enumerate(gates) if isinstance(gate, WalkPowers)]
    if not (walks and _share_undisturbed_planes(gates, walks)):
        return None
    encoding = gates[walks[0]][0].encoding
    piece = partial(query_piece, encoding, partial(_block_by_angles, encoding))
    return Plan([Shortcut(PLANES, encoding.design, piece)], partial(_run, stages, walks))


def _block_by_angles(encoding: BlockEncoding, columns: np.ndarray) -> np.ndarray:
    """What one query leaves beside ancillas at 0, by the angles of the walk's planes."""
    basis = encoding.eigenpairs[1]
    return basis @ (np.cos(walk_angles(encoding))[:, None] * (basis.conj().T @ columns))


def _run(stages: Stages, walks: list[int]) -> None:
    """Go through the last of the walks at these indices."""
    stages.gates = gates = _with_walks_exposed(stages.gates)
    if len(walks) == 1 and _reduce_to_phases(stages, walks[0]):
        # The circuit now has a diagonal unitary, so the shortcut of `clocks.py` may apply.
        if (found := ClockPass.within(stages)) and found.only_clock_is_read():
            found.run_to_clock()
        return
    gate, qubits = gates[walks[0]]
    encoding, system = gate.encoding, system_of(gates[walks[0]])
    ancillas, basis = qubits[len(system) : encoding.design.width], encoding.eigenpairs[1]
    for index in walks:
        stages.run_to(index)
        gate, qubits = gates[index]
        # Axes: others, clock, the plane's two directions, system.
        state = stages.arranged(qubits[encoding.design.width :], ancillas[:1], system)
        along, across = np.moveaxis(times(on_support(encoding, state), basis.conj()), 2, 0)
        angles = 2 * np.pi * (np.outer(gate.ticks(), gate.turns()) % 1)
        cos, sin = np.cos(angles), np.sin(angles)
        turned = np.stack([cos * along - sin * across, sin * along + cos * across], axis=2)
        state[..., encoding.support] = times(turned, basis.T)
        stages.done += 1
    read_at_zero = stages.is_given(dict.fromkeys(ancillas, 0))
    if read_at_zero and touched(stages.remaining).isdisjoint(ancillas):
        stages.select({ancillas[0]: 0})
        stages.drop_conditions(ancillas)
    else:
        _restore_ancillas(stages, encoding, system, ancillas)


def _reduce_to_phases(stages: Stages, index: int) -> bool:
    """If only the clock is ever seen, start again with a diagonal unitary in place of the walk.

    The eigenvectors' weights are then all that matters. Returns whether this could be done.
    """
    gate, qubits = walk = stages.gates[index]
    system, clock = system_of(walk), qubits[gate.encoding.design.width :]
    before, later = stages.gates[:index], stages.gates[index + 1 :]
    # The gates so far must split into the clock's window and the system's preparation.
    window = [placed for placed in before if set(placed[1]) <= set(clock)]
    others = [placed for placed in before if set(placed[1]).isdisjoint(clock)]
    if len(window) + len(others) < len(before):
        return False
    only_clock_is_seen = set(clock).issuperset(stages.read | touched(later))
    if gate.centred or not only_clock_is_seen:
        return False
    if not set(stages.wires).isdisjoint(clock):  # the window was written down already
        return False
    stages.gates = others
    stages.run_to(len(others))
    state = on_support(gate.encoding, stages.arranged(system))
    # The state's norm along each eigenvector.
    sizes = np.linalg.norm(times(state, gate.encoding.eigenpairs[1].conj()), axis=0)
    # Each plane holds two eigenvectors of the walk, with opposite phases and equal weights.
    # The system's qubits and one ancilla now serve as the index of those eigenvectors.
    labels, padding = qubits[: len(system) + 1], (0, 2 * (2 ** len(system) - len(sizes)))
    weights = Encoding([np.tile(sizes, 2)], len(labels))
    powers = PhasePowers(np.pad(np.append(gate.turns(), -gate.turns()), padding), gate.bits)
    stages.gates, stages.done = [(weights, labels), *window, (powers, labels + clock), *later], 0
    stages.wires, stages.state = [], np.ones(1, complex)
    return True


def _restore_ancillas(
    stages: Stages, encoding: BlockEncoding, system: list[int], ancillas: list[int]
) -> None:
    """Turn the one qubit that stood for the ancillas into their true state.

    A plane's second direction is what one query moves out of the ancillas' |0>, over -sin(angle).
    So that part is scaled and queried, and then the part that stayed at |0> is overwritten.
    """
    state, basis = stages.arranged(ancillas[:1], system), encoding.eigenpairs[1]
    sines = np.sin(walk_angles(encoding))
    stretch = np.divide(-1, sines, out=np.zeros(len(sines)), where=sines > 1e-12)
    along, others = state[:, 0].copy(), stages.wires[len(system) + 1 :]
    across = state[:, 1, encoding.support]
    state[:, 0, encoding.support] = (across @ basis.conj() * stretch) @ basis.T
    stages.wires, stages.state = system + others, state[:, 0].ravel()
    stages.apply([(encoding.design.gate, system + ancillas)], stages.wires)
    stages.arranged(others, ancillas, system)[0, :, 0] = along


def _with_walks_exposed(gates: list[PlacedGate]) -> list[PlacedGate]:
    """The same gates, with each block of HHL on a walk replaced by the gates inside it."""
    opened = []
    for gate, qubits in gates:
        if isinstance(gate, PolynomialGate) and gate.uses_walk:
            opened += placed_gates(gate.definition, qubits)
        else:
            opened.append((gate, qubits))
    return opened


def _share_undisturbed_planes(gates: list[PlacedGate], walks: list[int]) -> bool:
    """Whether the walks at these indices share their planes, and no other gate acts on those."""
    gate, qubits = gates[walks[0]]
    encoding, queried = gate.encoding, qubits[: gate.encoding.design.width]
    between = [gates[index] for index in range(walks[0], walks[-1]) if index not in walks]
    return (
        encoding.ancillas > 0
        and encoding.size <= MAX_SIZE
        and all(gates[index][0].encoding is encoding for index in walks)
        and all(gates[index][1][: len(queried)] == queried for index in walks)
        and touched(gates[: walks[0]]).isdisjoint(queried[encoding.design.system :])
        and touched(between).isdisjoint(queried)
    )
