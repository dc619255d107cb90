"""Exact shortcuts for the blocks that are slow gate by gate. Aer runs every other gate.

- A Filter (QSVT, or HHL on a walk) that is read only on success applies a polynomial of the matrix.
  That polynomial comes from the circuit's own angles, and is applied by products with vectors.
- Powers of a walk turn one plane for each eigenvector. One qubit then stands for all the ancillas.
  If they are measured after all, one true query restores their state.
- A wide clock on the dense oracle is one Fourier transform for each eigenvector: see `clocks`.
- A wide amplitude encoding at the start leaves a known state, which beats a million rotations.

No circuit's definition depends on these, and tests hold each equal to the synthesised gates.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.limits import require_memory
from qfr._util.products import times
from qfr.circuits.block_encodings import BlockEncoding
from qfr.circuits.blocks import PhasePowers
from qfr.circuits.encoding import Encoding
from qfr.circuits.operators import MAX_SIZE
from qfr.circuits.oracles.walk import WalkPowers, walk_angles
from qfr.circuits.qsvt.transform import Filter
from qfr.errors import InputError
from qfr.execution.aer.clocks import ClockPass
from qfr.execution.aer.native import is_unitary
from qfr.execution.aer.stages import Item, Simulate, Stages

SERIES = "the polynomial that the circuit's angles give was applied to the state in one step"
PLANES = "phase estimation on the walk was worked out in the matrix's eigenbasis"
TRANSFORMS = "the clock beside each eigenvector was found by a fast Fourier transform"
GAINS = "HHL's success amplitude for each eigenvector was summed over its clock's transform"
LOADED = "Aer was handed the state that the first amplitude encoding prepares"
_WIDE_STATE = 15
# A narrower circuit is quick on Aer. A wider one leaves no room for the copies of its state.
_WIDE_CLOCK, _WIDEST_CLOCK = 15, 24
# Each limit is about twenty minutes on one core.
_MOST_PRODUCTS, _MOST_PASSES = 1e11, 2e11
_ALLOWED = ContextVar("shortcuts", default=True)


class Shortcut(NamedTuple):
    """`apply` runs a circuit's first part, and returns the gates and the conditions left over."""

    name: str
    apply: Callable[[Stages], tuple[list[Item], Mapping[int, int]]]


class Reading(NamedTuple):
    """A circuit, the qubits to read and the values of others, and a factor for its amplitudes."""

    circuit: QuantumCircuit
    keep: Sequence[int]
    given: Mapping[int, int]
    factor: complex = 1.0


@contextmanager
def gate_by_gate() -> Iterator[None]:
    """Inside this block, ideal Aer runs every gate and takes every shot, with no shortcut.

    Examples:
        >>> import qfr
        >>> with qfr.execution.gate_by_gate():
        ...     result = qfr.solve([[3, 1], [1, 2]], [1, 0], solver="qsvt")
        >>> result.passed, result.provenance.shortcuts
        (True, ())
    """
    token = _ALLOWED.set(False)
    try:
        yield
    finally:
        _ALLOWED.reset(token)


def allowed() -> bool:
    """False inside `gate_by_gate`."""
    return _ALLOWED.get()


def find(circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]) -> Shortcut | None:
    """The shortcut, if any, for reading `keep` where other qubits have their `given` values."""
    if not (allowed() and is_unitary(circuit)):
        return None
    if not _querying(circuit):
        return _through_clock(circuit, {*keep, *given}, given)
    items, read = _items(circuit, range(circuit.num_qubits)), {*keep, *given}
    fresh = [i for i, item in enumerate(items) if _has_own_work(item, items)]
    if chosen := [i for i in fresh if _outcome(items[i]).items() <= given.items()]:
        return Shortcut(SERIES, partial(_through_filters, items, chosen, given))
    if fresh and items[last := fresh[-1]][0].flag:
        *unseen, _ = own = items[last][1]
        if read.isdisjoint(unseen) and _touched(items[last + 1 :]).isdisjoint(own):
            others = items[:last] + items[last + 1 :]
            return Shortcut(SERIES, partial(_to_flag, others, items[last], given))
    items = [part for item in items for part in _opened(item)]
    walks = [i for i, (gate, _) in enumerate(items) if isinstance(gate, WalkPowers)]
    if walks and _walks_alone(items, walks):
        return Shortcut(PLANES, partial(_through_walks, items, walks, read, given))
    return None


def shortcut_names(
    circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
) -> tuple[str, ...]:
    """For the provenance; empty if there is none."""
    found = find(circuit, keep, given)
    return (LOADED,) * bool(_loaded(circuit, found)) + ((found.name,) if found else ())


def shortened(
    simulate: Simulate, circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
) -> Reading:
    """What is left for Aer to run and read, once any shortcut has been taken."""
    shortcut = find(circuit, keep, given)
    stages = Stages(simulate, loaded := _loaded(circuit, shortcut))
    if shortcut:
        items, given = shortcut.apply(stages)
    elif loaded:
        first, *items = _items(circuit, range(circuit.num_qubits))
        stages.run([first])
    else:
        _require_time(circuit)
        return Reading(circuit, keep, given)
    rest, size = stages.resumed(items, [*keep, *given])
    _require_time(rest)
    factor = size * np.exp(1j * float(circuit.global_phase))
    return Reading(rest, range(len(keep)), dict(enumerate(given.values(), len(keep))), factor)


def _loaded(circuit: QuantumCircuit, shortcut: Shortcut | None) -> Encoding | None:
    """The circuit's first gate, if it is the exact encoding of one wide state."""
    if circuit.num_qubits < _WIDE_STATE or not (circuit.data and allowed() and is_unitary(circuit)):
        return None
    gate = circuit.data[0].operation
    exact = isinstance(gate, Encoding) and len(gate.rows) == 1 and not gate.truncation
    # With no other shortcut, a copy of a wider circuit's state would cost more than is saved.
    least = _WIDE_STATE if shortcut else circuit.num_qubits
    return gate if exact and gate.num_qubits >= least else None


def _through_clock(
    circuit: QuantumCircuit, read: set[int], given: Mapping[int, int]
) -> Shortcut | None:
    if circuit.num_qubits < _WIDE_CLOCK or "phase_powers" not in circuit.count_ops():
        return None
    if (found := ClockPass.within(_items(circuit, range(circuit.num_qubits)))) is None:
        return None
    if found.succeeds(given):
        return Shortcut(GAINS, partial(found.run_to_success, given))
    if found.ends_alone(read):
        return Shortcut(TRANSFORMS, partial(found.run_to_clock, given))
    # With HHL's second pass still to run, little would be gained.
    alone = not any(isinstance(gate, PhasePowers) for gate, _ in found.after)
    fits = circuit.num_qubits <= _WIDEST_CLOCK
    return Shortcut(TRANSFORMS, partial(found.run, given)) if alone and fits else None


def _through_filters(
    items: list[Item], chosen: list[int], given: Mapping[int, int], stages: Stages
) -> tuple[list[Item], Mapping[int, int]]:
    done = 0
    for index in chosen:
        stages.run(items[done:index])
        gate, on = items[index]
        state = stages.arranged(on[len(on) - gate.pointer :], _system(items[index]))[:, -1]
        state[:, gate.encoding.support] = _on_success(gate, state)
        given = {q: bit for q, bit in given.items() if q not in _outcome(items[index])}
        done = index + 1
    return items[done:], given


def _to_flag(
    before: list[Item], item: Item, given: Mapping[int, int], stages: Stages
) -> tuple[list[Item], Mapping[int, int]]:
    """Nothing reads the system or the work qubits, so only the flag's two weights are kept."""
    gate, on = item
    stages.run(before)
    state = stages.arranged(on[-1:], _system(item))[:, 0]
    whole, passed = (np.linalg.norm(rows, axis=1) for rows in (state, _on_success(gate, state)))
    failed = np.sqrt(np.maximum(whole**2 - passed**2, 0))
    stages.wires = stages.wires[len(_system(item)) :]
    stages.state = np.column_stack([failed, passed]).ravel().astype(complex)
    return [], given


def _on_success(gate: Filter, rows: np.ndarray) -> np.ndarray:
    inside = _inside(gate.encoding, rows)
    if gate.queries * inside.size > _MOST_PRODUCTS:
        raise _too_long(gate.queries, f"{inside.size:,} amplitudes")
    return gate.on_success(np.ascontiguousarray((inside if inside.imag.any() else inside.real).T)).T


def _through_walks(
    items: list[Item], walks: list[int], read: set[int], given: Mapping[int, int], stages: Stages
) -> tuple[list[Item], Mapping[int, int]]:
    gate, on = items[walks[0]]
    encoding, system, later = gate.encoding, _system(items[walks[0]]), items[walks[-1] + 1 :]
    ancillas, basis = on[len(system) : encoding.design.width], encoding.eigenpairs[1]
    seen = read | _touched(later)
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
        along, across = np.moveaxis(times(_inside(encoding, state), basis.conj()), 2, 0)
        angles = 2 * np.pi * (np.outer(gate.ticks(), gate.turns()) % 1)
        cos, sin = np.cos(angles), np.sin(angles)
        turned = np.stack([cos * along - sin * across, sin * along + cos * across], axis=2)
        state[..., encoding.support] = times(turned, basis.T)
    if all(given.get(qubit) == 0 for qubit in ancillas) and _touched(later).isdisjoint(ancillas):
        stages.select(ancillas[0])
        return later, {qubit: bit for qubit, bit in given.items() if qubit not in ancillas}
    _restore_ancillas(stages, encoding, system, ancillas)
    return later, given


def _clock_alone(before: list[Item], walk: Item, seen: set[int], stages: Stages) -> list[Item]:
    """If only the clock is ever seen, the eigenvectors' weights are all that matters."""
    (gate, on), system = walk, _system(walk)
    ticks = on[gate.encoding.design.width :]
    window = [item for item in before if set(item[1]) <= set(ticks)]
    others = [item for item in before if set(item[1]).isdisjoint(ticks)]
    if gate.centred or not seen <= set(ticks) or len(window) + len(others) < len(before):
        return []
    stages.run(others)
    state = _inside(gate.encoding, stages.arranged(system))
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


def _inside(encoding: BlockEncoding, state: np.ndarray) -> np.ndarray:
    """The amplitudes on the matrix's own rows. The last axis is the system's."""
    inside = state[..., encoding.support]
    if inside.size < state.size and np.linalg.norm(inside) < np.linalg.norm(state) * (1 - 1e-12):
        raise InputError(f"the state has weight outside the matrix's {encoding.size} rows")
    return inside


def _items(circuit: QuantumCircuit, wires: Sequence[int]) -> list[Item]:
    index = dict(zip(circuit.qubits, wires, strict=True))
    kept = (item for item in circuit.data if item.name != "barrier")
    return [(item.operation, [index[qubit] for qubit in item.qubits]) for item in kept]


def _opened(item: Item) -> list[Item]:
    """HHL on a walk, as its own gates; anything else, whole."""
    gate, on = item
    return _items(gate.definition, on) if isinstance(gate, Filter) and gate.walks else [item]


def _system(item: Item) -> list[int]:
    return item[1][: item[0].encoding.design.system]


def _outcome(item: Item) -> dict[int, int]:
    """A Filter's work qubits, and their bits on success."""
    return dict(zip(item[1][len(_system(item)) :], item[0].success, strict=False))


def _touched(items: Sequence[Item]) -> set[int]:
    return {qubit for _, on in items for qubit in on}


def _has_own_work(item: Item, items: list[Item]) -> bool:
    if not isinstance(item[0], Filter):
        return False
    return _touched([other for other in items if other is not item]).isdisjoint(_outcome(item))


def _walks_alone(items: list[Item], walks: list[int]) -> bool:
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
        and _touched(items[: walks[0]]).isdisjoint(acted[encoding.design.system :])
        and _touched(between).isdisjoint(acted)
    )


def _querying(circuit: QuantumCircuit) -> list[Filter | WalkPowers]:
    gates = (item.operation for item in circuit.data if not item.is_standard_gate())
    return [gate for gate in gates if isinstance(gate, Filter | WalkPowers)]


def _require_time(circuit: QuantumCircuit) -> None:
    """Refuse queries that would take Aer hours, or fill its memory with their angles."""
    gates = _querying(circuit)
    steps = sum(gate.queries * 4 * gate.encoding.design.width for gate in gates)
    queries = sum(gate.queries for gate in gates)
    if steps * max(2**circuit.num_qubits, 2**16) > _MOST_PASSES:
        raise _too_long(queries, f"{circuit.num_qubits} qubits")
    angles = sum(gate.queries * gate.encoding.design.most_cx for gate in gates)
    require_memory(1000 * steps + 100 * angles, f"simulating {queries:,} queries one by one")


def _too_long(queries: int, where: str) -> InputError:
    return InputError(
        f"simulating {queries:,} queries on {where} would take hours; relax tol, give tighter "
        "bounds, or read amplitudes (shots=None) with no amplification"
    )
