"""Read only on success, a Filter (QSVT, or HHL on a walk) applies a polynomial of the matrix.

That polynomial comes from the circuit's own angles, and NumPy applies it with no ancilla held.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from qfr.circuits.gates.blocks import PlacedGate
from qfr.circuits.qsvt.transform import Filter
from qfr.execution.aer.shortcuts.base import FACTORISED_SERIES, SERIES, Apply, Shortcut
from qfr.execution.aer.shortcuts.queries import on_support, query_piece, system_of, too_long
from qfr.execution.aer.shortcuts.stages import Stages, touched

# Queries times amplitudes. This many take about twenty minutes on one core.
_MAX_PRODUCTS = 1e11


def find(
    items: list[PlacedGate], read: set[int], given: Mapping[int, int]
) -> tuple[list[Shortcut], Apply] | None:
    """The shortcut for Filters that are read on success, or for a last one read by its flag."""
    fresh = [i for i, item in enumerate(items) if _has_own_work(item, items)]
    if chosen := [i for i in fresh if _success_bits(items[i]).items() <= given.items()]:
        shortcuts = [_shortcut(items[index][0]) for index in chosen]
        return shortcuts, partial(_through_filters, items, chosen, given)
    if fresh and items[last := fresh[-1]][0].flag:
        *unseen, _ = own = items[last][1]
        if read.isdisjoint(unseen) and touched(items[last + 1 :]).isdisjoint(own):
            others = items[:last] + items[last + 1 :]
            return [_shortcut(items[last][0])], partial(_to_flag, others, items[last], given)
    return None


def _shortcut(gate: Filter) -> Shortcut:
    encoding = gate.encoding
    block = partial(encoding.series, np.array([0.0, 1.0]))
    name = FACTORISED_SERIES if encoding.series_factorises else SERIES
    return Shortcut(name, encoding.design, partial(query_piece, encoding, block))


def _through_filters(
    items: list[PlacedGate], chosen: list[int], given: Mapping[int, int], stages: Stages
) -> tuple[list[PlacedGate], Mapping[int, int]]:
    done = 0
    for index in chosen:
        stages.run(items[done:index])
        gate, on = items[index]
        state = stages.arranged(on[len(on) - gate.pointer :], system_of(items[index]))[:, -1]
        state[:, gate.encoding.support] = _on_success(gate, state)
        given = {q: bit for q, bit in given.items() if q not in _success_bits(items[index])}
        done = index + 1
    return items[done:], given


def _to_flag(
    before: list[PlacedGate], item: PlacedGate, given: Mapping[int, int], stages: Stages
) -> tuple[list[PlacedGate], Mapping[int, int]]:
    """Nothing reads the system or the work qubits, so only the flag's two weights are kept."""
    gate, on = item
    stages.run(before)
    state = stages.arranged(on[-1:], system_of(item))[:, 0]
    whole, passed = (np.linalg.norm(rows, axis=1) for rows in (state, _on_success(gate, state)))
    failed = np.sqrt(np.maximum(whole**2 - passed**2, 0))
    stages.wires = stages.wires[len(system_of(item)) :]
    stages.state = np.column_stack([failed, passed]).ravel().astype(complex)
    return [], given


def _on_success(gate: Filter, rows: np.ndarray) -> np.ndarray:
    inside = on_support(gate.encoding, rows)
    if gate.queries * inside.size > _MAX_PRODUCTS:
        raise too_long(gate.queries, f"{inside.size:,} amplitudes")
    return gate.on_success(np.ascontiguousarray((inside if inside.imag.any() else inside.real).T)).T


def _success_bits(item: PlacedGate) -> dict[int, int]:
    """A Filter's work qubits, and their bits on success."""
    return dict(zip(item[1][len(system_of(item)) :], item[0].success, strict=False))


def _has_own_work(item: PlacedGate, items: list[PlacedGate]) -> bool:
    if not isinstance(item[0], Filter):
        return False
    return touched([other for other in items if other is not item]).isdisjoint(_success_bits(item))
