"""Powers of a walk turn one plane for each eigenvector, so NumPy works in the eigenbasis.

One qubit then stands for all the ancillas. If they are measured after all, one true query restores
their state.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from qfr._util.numerics import times
from qfr.circuits.block_encodings import BlockEncoding
from qfr.circuits.gates.blocks import PhasePowers, PlacedGate
from qfr.circuits.operators.base import MAX_SIZE
from qfr.circuits.oracles.walk import WalkPowers, walk_angles
from qfr.circuits.qsvt.transform import Filter
from qfr.circuits.states.encoding import Encoding
from qfr.execution.aer.shortcuts.base import PLANES, Apply, Shortcut
from qfr.execution.aer.shortcuts.clocks import ClockPass
from qfr.execution.aer.shortcuts.queries import on_support, query_piece, system_of
from qfr.execution.aer.shortcuts.stages import Stages, items_of, touched


def find(
    items: list[PlacedGate], read: set[int], given: Mapping[int, int]
) -> tuple[list[Shortcut], Apply] | None:
    """The shortcut for the walks among these gates, if nothing else acts on their planes."""
    items = [part for item in items for part in _opened(item)]
    walks = [i for i, (gate, _) in enumerate(items) if isinstance(gate, WalkPowers)]
    if not (walks and _walks_alone(items, walks)):
        return None
    encoding = items[walks[0]][0].encoding
    piece = partial(query_piece, encoding, partial(_block_by_angles, encoding))
    apply = partial(_through_walks, items, walks, read, given)
    return [Shortcut(PLANES, encoding.design, piece)], apply


def _block_by_angles(encoding: BlockEncoding, columns: np.ndarray) -> np.ndarray:
    """What one query leaves beside ancillas at 0, by the angles of the walk's planes."""
    basis = encoding.eigenpairs[1]
    return basis @ (np.cos(walk_angles(encoding))[:, None] * (basis.conj().T @ columns))


def _through_walks(
    items: list[PlacedGate],
    walks: list[int],
    read: set[int],
    given: Mapping[int, int],
    stages: Stages,
) -> tuple[list[PlacedGate], Mapping[int, int]]:
    gate, on = items[walks[0]]
    encoding, system, later = gate.encoding, system_of(items[walks[0]]), items[walks[-1] + 1 :]
    ancillas, basis = on[len(system) : encoding.design.width], encoding.eigenpairs[1]
    seen = read | touched(later)
    if len(walks) == 1 and (rest := _clock_alone(items[: walks[0]], items[walks[0]], seen, stages)):
        found = ClockPass.within(rest + later)
        if found and found.ends_alone(read):
            return found.run_to_clock(given, stages)
        return rest + later, given
    done = 0
    for index in walks:
        stages.run(items[done:index])
        (gate, on), done = items[index], index + 1
        # Axes: others, ticks, the plane's two directions, system.
        state = stages.arranged(on[encoding.design.width :], ancillas[:1], system)
        along, across = np.moveaxis(times(on_support(encoding, state), basis.conj()), 2, 0)
        angles = 2 * np.pi * (np.outer(gate.ticks(), gate.turns()) % 1)
        cos, sin = np.cos(angles), np.sin(angles)
        turned = np.stack([cos * along - sin * across, sin * along + cos * across], axis=2)
        state[..., encoding.support] = times(turned, basis.T)
    if all(given.get(qubit) == 0 for qubit in ancillas) and touched(later).isdisjoint(ancillas):
        stages.select(ancillas[0])
        return later, {qubit: bit for qubit, bit in given.items() if qubit not in ancillas}
    _restore_ancillas(stages, encoding, system, ancillas)
    return later, given


def _clock_alone(
    before: list[PlacedGate], walk: PlacedGate, seen: set[int], stages: Stages
) -> list[PlacedGate]:
    """If only the clock is ever seen, the eigenvectors' weights are all that matters."""
    (gate, on), system = walk, system_of(walk)
    ticks = on[gate.encoding.design.width :]
    window = [item for item in before if set(item[1]) <= set(ticks)]
    others = [item for item in before if set(item[1]).isdisjoint(ticks)]
    if gate.centred or not seen <= set(ticks) or len(window) + len(others) < len(before):
        return []
    stages.run(others)
    state = on_support(gate.encoding, stages.arranged(system))
    sizes = np.linalg.norm(times(state, gate.encoding.eigenpairs[1].conj()), axis=0)
    stages.wires, stages.state = [], np.ones(1, complex)
    # Each plane holds two eigenvectors of the walk, with opposite phases and equal weights.
    index, spare = on[: len(system) + 1], (0, 2 * (2 ** len(system) - len(sizes)))
    turns = np.pad(np.concatenate([gate.turns(), -gate.turns()]), spare)
    powers = PhasePowers(turns, gate.bits), index + ticks
    return [(Encoding([np.tile(sizes, 2)], len(index)), index), *window, powers]


def _restore_ancillas(
    stages: Stages, encoding: BlockEncoding, system: list[int], ancillas: list[int]
) -> None:
    """A plane's second direction is what one query moves out of the ancillas' |0>, normalised."""
    state, basis = stages.arranged(ancillas[:1], system), encoding.eigenpairs[1]
    sines = np.sin(walk_angles(encoding))
    stretch = np.divide(-1, sines, out=np.zeros(len(sines)), where=sines > 1e-12)
    kept, rest = state[:, 0].copy(), stages.wires[len(system) + 1 :]
    across = state[:, 1, encoding.support]
    state[:, 0, encoding.support] = (across @ basis.conj() * stretch) @ basis.T
    stages.select(ancillas[0])
    stages.run([(encoding.design.gate, system + ancillas)])
    stages.arranged(rest, ancillas, system)[0, :, 0] = kept


def _opened(item: PlacedGate) -> list[PlacedGate]:
    """HHL on a walk, as its own gates; anything else, whole."""
    gate, on = item
    return items_of(gate.definition, on) if isinstance(gate, Filter) and gate.walks else [item]


def _walks_alone(items: list[PlacedGate], walks: list[int]) -> bool:
    """Whether the walks are of one encoding, and nothing else meddles with their planes."""
    gate, on = items[walks[0]]
    encoding, acted = gate.encoding, on[: gate.encoding.design.width]
    between = [item for item in items[walks[0] : walks[-1]] if not isinstance(item[0], WalkPowers)]
    return (
        encoding.ancillas > 0
        and encoding.size <= MAX_SIZE
        and all(
            items[i][0].encoding is encoding and items[i][1][: len(acted)] == acted for i in walks
        )
        and touched(items[: walks[0]]).isdisjoint(acted[encoding.design.system :])
        and touched(between).isdisjoint(acted)
    )
