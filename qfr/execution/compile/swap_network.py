"""Finding swaps that bring the two qubits of each commuting term together at some time.

The terms commute, so their order is free, and the layout and the swaps are annealed together. The
state is `places[qubit, time]`: where each qubit is, before and after each layer of swaps. Unused
sites hold qubits too, which have no terms. Costs are in two-qubit gates of typical error: 2 for a
term, 3 for a swap, and nothing for a term whose own qubits swap, as one block does both.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.sparse.csgraph import shortest_path

compiled: Any = njit(cache=True, fastmath=True, nogil=True)
inlined: Any = njit(fastmath=True, inline="always")

# In `Lattice.meeting`, sites that share no coupler have this plus the swaps between them.
_APART = np.float32(1000)
# About a third of a gate: swaps come and go freely, but few stay without a use.
_TEMPERATURE = 0.3
# The price of each swap that a term still lacks, by the share of the run that has passed. The
# layout takes shape while it is below 1, and above 3 it is cheaper to swap than to stay apart.
_PRICES = {0.0: 0.1, 0.75: 1.0, 1.0: 10.0}
_STAGES = 200
# The share of a run in which all sites and couplers count alike. Ignoring their errors at first
# lets a large graph find a better layout, while heeding them leads a small one to a better patch.
_ERRORS_IGNORED = (0.7, 0.0)
# Moves are this times terms times qubits squared, up to a limit that takes some seconds.
_EFFORT = 200
_MAX_LOOKUPS = 8e9
# A short run has this share of the moves. The few terms that it leaves apart meet in a full one.
_SHORT_RUN, _LEFT_APART = 0.025, 0.02


class Step(NamedTuple):
    """One block on a coupler: a swap, a term by its index, or both."""

    first: int
    second: int
    term: int | None
    swap: bool


class Lattice(NamedTuple):
    """Connected sites, and what it costs to use them."""

    #: A gate's cost on each coupler, and 0 between sites that have none.
    gate: np.ndarray
    #: The cost of being read on each site.
    readout: np.ndarray
    #: `gate` on a coupler; elsewhere `_APART` plus the swaps needed.
    meeting: np.ndarray
    neighbours: np.ndarray
    degree: np.ndarray

    @classmethod
    def of(cls, gate: np.ndarray, readout: np.ndarray) -> Lattice:
        coupled = gate > 0
        swaps = shortest_path(coupled, unweighted=True) - 1
        meeting = np.where(coupled, np.minimum(gate, _APART), _APART + swaps)
        return cls(gate, readout, meeting.astype(np.float32), *_rows(coupled))


class _Partners(NamedTuple):
    """For each qubit, its partners and the index of the term with each."""

    partners: np.ndarray
    degree: np.ndarray
    terms: np.ndarray


def swap_network(
    pairs: np.ndarray, size: int, lattice: Lattice, rng: np.random.Generator
) -> tuple[np.ndarray, list[Step]]:
    """The first site of each of `size` qubits, and steps that apply each pair's term once."""
    wanted = _EFFORT * len(pairs) * size**2

    def affordable(layers: int) -> float:
        # A move looks at two qubits' terms at each time, and its own work is as 100 lookups.
        return _MAX_LOOKUPS / (100 + 4 * len(pairs) / size * (layers + 1))

    # More layers make a deeper circuit, so take the fewest with which a short run nearly succeeds.
    layers = 1
    while layers < 2 * size:
        moves = _SHORT_RUN * min(wanted, affordable(layers))
        places = _anneal(pairs, size, lattice, layers, moves, 1.0, rng)
        if np.mean(_lacking(places, pairs, lattice) > 0) <= _LEFT_APART:
            break
        layers = math.ceil(1.4 * layers)
    # A graph that would use more moves than there is time for spends them all on one run.
    runs = _ERRORS_IGNORED if wanted < 2 * affordable(layers) else _ERRORS_IGNORED[:1]
    moves, found = min(wanted, affordable(layers)) / len(runs), []
    for ignored in runs:
        places = _anneal(pairs, size, lattice, layers, moves, ignored, rng)
        steps = _steps(places, pairs, lattice, rng)
        gates = sum(
            (3 if step.swap else 2) * lattice.gate[step.first, step.second] for step in steps
        )
        cost = gates + lattice.readout[places[:size, [0, -1]]].sum() / 2
        found.append((cost, places[:size, 0].astype(int), steps))
    return min(found, key=lambda one: one[0])[1:]


def _anneal(
    pairs: np.ndarray,
    size: int,
    lattice: Lattice,
    layers: int,
    moves: float,
    ignored: float,
    rng: np.random.Generator,
) -> np.ndarray:
    index = np.zeros((len(lattice.gate),) * 2, int)
    index[*pairs.T] = index[*pairs.T[::-1]] = np.arange(1, len(pairs) + 1)
    partners, degree = _rows(index > 0)
    graph = _Partners(partners, degree, np.take_along_axis(index, partners, axis=1) - 1)
    # Start from the most compact patch, in which bad couplers count as long.
    lengths = shortest_path(lattice.gate) + lattice.readout
    centre = np.argmin(np.sort(lengths)[:, :size].sum(axis=1))
    places = np.tile(np.argsort(lengths[centre])[:, None], layers + 1).astype(np.uint16)
    even = Lattice.of(np.sign(lattice.gate), 0 * lattice.readout)
    urgency = np.ones(len(pairs))
    for passed in np.linspace(0, 1, _STAGES):
        price = np.exp(np.interp(passed, [*_PRICES], np.log([*_PRICES.values()])))
        seen = even if passed < ignored else lattice
        _sweep(places, size, graph, seen, price * urgency, math.ceil(moves / _STAGES), rng)
        # A term that stays apart pulls harder and harder, and relaxes once it has met.
        apart = _lacking(places, pairs, lattice) > 0
        urgency = np.where(apart, urgency + 0.1, 0.1 + 0.9 * urgency)
    return places


def _rows(joined: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's true columns, padded, and their number."""
    degree = joined.sum(axis=1)
    return np.argsort(~joined, axis=1, kind="stable")[:, : degree.max()].copy(), degree


def _lacking(places: np.ndarray, pairs: np.ndarray, lattice: Lattice) -> np.ndarray:
    """The swaps that each pair would still need when it is closest."""
    closest = lattice.meeting[places[pairs[:, 0]], places[pairs[:, 1]]].min(axis=1)
    return np.maximum(closest - _APART, 0)


@compiled
def _sweep(
    places: np.ndarray,
    size: int,
    graph: _Partners,
    lattice: Lattice,
    prices: np.ndarray,
    moves: int,
    rng: np.random.Generator,
) -> None:
    """Metropolis moves, each of which exchanges two qubits' places over a span of time."""
    partners, degree, terms = graph
    gate, readout, meeting, neighbours, site_degree = lattice
    sites, times = places.shape
    holder = np.empty((times, sites), np.int64)
    costs, trial = np.empty(len(prices)), np.empty(len(prices))
    for a in range(sites):
        for time in range(times):
            holder[time, places[a, time]] = a
        for k in range(degree[a]):
            costs[terms[a, k]] = _term_cost(places, a, partners[a, k], meeting, prices[terms[a, k]])
    for _ in range(moves):
        a, time = _below(size, rng), _below(times, rng)
        if time == 0 or rng.random() < 0.3:
            # A change of layout: for all time, a takes the place of a qubit near a partner.
            time = _below(times, rng)
            site = places[partners[a, _below(degree[a], rng)] if degree[a] else a, time]
            for _ in range(1 + _below(2, rng)):
                site = neighbours[site, _below(site_degree[site], rng)]
            b, start, end, change = holder[time, site], 0, times, 0.0
            if a == b:
                continue
        else:
            # A swap with a neighbour is added or removed, and perhaps a second of the same two.
            site = places[a, time]
            b = holder[time, neighbours[site, _below(site_degree[site], rng)]]
            change = _toggle_cost(places, a, b, time, gate)
            if change == 0:
                continue
            other = _below(times, rng)
            second = _toggle_cost(places, a, b, other, gate) if other not in (0, time) else 0.0
            if second == 0:
                other = times * _below(2, rng)
            start, end, change = min(time, other), max(time, other), change + second
        if b >= size:
            # Either end may be the last, as every other layer of terms runs backwards.
            for time in (0, times - 1):
                if start <= time < end:
                    change += (readout[places[b, time]] - readout[places[a, time]]) / 2
        # The threshold is drawn first, so that a bad move is dropped at its first costly term.
        change += _TEMPERATURE * np.log(1 - rng.random())
        for qubit in (a, b):
            for k in range(degree[qubit]):
                if qubit == a or partners[qubit, k] != a:
                    change -= costs[terms[qubit, k]]
        _exchange(places, a, b, start, end)
        for qubit in (a, b):
            for k in range(degree[qubit]):
                if change <= 0 and (qubit == a or partners[qubit, k] != a):
                    term = terms[qubit, k]
                    trial[term] = _term_cost(
                        places, qubit, partners[qubit, k], meeting, prices[term]
                    )
                    change += trial[term]
        if change > 0:
            _exchange(places, a, b, start, end)
            continue
        for qubit in (a, b):
            for k in range(degree[qubit]):
                costs[terms[qubit, k]] = trial[terms[qubit, k]]
            for time in range(start, end):
                holder[time, places[qubit, time]] = qubit


@inlined
def _below(count: int, rng: np.random.Generator) -> int:
    return int(rng.random() * count)


@inlined
def _exchange(places: np.ndarray, a: int, b: int, start: int, end: int) -> None:
    for time in range(start, end):
        places[a, time], places[b, time] = places[b, time], places[a, time]


@inlined
def _term_cost(places: np.ndarray, a: int, b: int, meeting: np.ndarray, price: float) -> float:
    closest = meeting[places[a, 0], places[b, 0]]
    swapped = False
    for time in range(1, places.shape[1]):
        closest = min(closest, meeting[places[a, time], places[b, time]])
        swapped |= (places[a, time] == places[b, time - 1]) & (
            places[b, time] == places[a, time - 1]
        )
    if swapped:
        return 0.0
    return 2 + price * (closest - _APART) if closest > _APART else 2.0 * closest


@inlined
def _toggle_cost(places: np.ndarray, a: int, b: int, time: int, gate: np.ndarray) -> float:
    """The cost of adding or removing a swap of a and b just before `time`; 0 if neither can be."""
    here, there = places[a, time - 1], places[b, time - 1]
    if places[a, time] == there:
        return -3 * gate[here, there]
    if places[a, time] == here and places[b, time] == there:
        return 3 * gate[here, there]
    return 0.0


def _steps(
    places: np.ndarray, pairs: np.ndarray, lattice: Lattice, rng: np.random.Generator
) -> list[Step]:
    """The swaps and terms of an annealed state, in an order that keeps the circuit shallow."""
    holder = np.argsort(places, axis=0)
    unplaced = {frozenset(pair): term for term, pair in enumerate(pairs.tolist())}
    # A block is two qubits, its term or -1, and whether they swap. Its times are those it may take.
    blocks, times = [], []
    for time, site in np.argwhere(holder[:, 1:].T != holder[:, :-1].T):
        a, b = holder[site, time], holder[site, time + 1]
        if a < b:
            blocks.append((a, b, unplaced.pop(frozenset((a, b)), -1), True))
            times.append([time])
    for term in unplaced.values():
        a, b = pairs[term]
        meeting = lattice.meeting[places[a], places[b]]
        blocks.append((a, b, term, False))
        # A coupler less than half a gate worse than the best will do.
        times.append(np.flatnonzero(meeting < meeting.min() + 0.25).tolist())
    choices = np.array([np.resize(one, places.shape[1]) for one in times])
    site_of, steps = places[:, 0].tolist(), []
    for at in _schedule(np.array(blocks), choices, len(places), rng):
        a, b, term, swap = blocks[at]
        if swap:
            steps.append(Step(site_of[a], site_of[b], None if term < 0 else term, True))
            site_of[a], site_of[b] = site_of[b], site_of[a]
        else:
            steps += _visit(site_of[a], site_of[b], term, lattice)
    return steps


def _visit(first: int, second: int, term: int, lattice: Lattice) -> Iterator[Step]:
    """A term's step. If the annealing left its qubits apart, one walks over and back again."""
    path = [first]
    while not lattice.gate[path[-1], second]:
        beside = np.flatnonzero(lattice.gate[path[-1]])
        path.append(int(beside[np.argmin(lattice.meeting[beside, second])]))
    there = [Step(*coupler, None, True) for coupler in pairwise(path)]
    yield from (*there, Step(path[-1], second, term, False), *there[::-1])


@compiled
def _schedule(
    blocks: np.ndarray, choices: np.ndarray, qubits: int, rng: np.random.Generator
) -> np.ndarray:
    """An order of the blocks, by moving one term at a time wherever that does no harm."""
    # The swaps that follow time t happen at t + 1, and the terms of time t anywhere before that.
    when = choices[:, 0] + np.where(blocks[:, 3], 1.0, 0.5)
    order, least = np.argsort(when), np.inf
    for _ in range(min(100 * len(blocks), 10**8 // len(blocks))):
        block = _below(len(blocks), rng)
        if blocks[block, 3]:
            continue
        before = when[block]
        when[block] = choices[block, _below(choices.shape[1], rng)] + rng.uniform(0.01, 0.99)
        others = order[order != block]
        at = np.searchsorted(when[others], when[block])
        trial = np.concatenate((others[:at], np.array([block]), others[at:]))
        cost = _schedule_cost(blocks, trial, qubits)
        if cost <= least:
            order, least = trial, cost
        else:
            when[block] = before
    return order


@compiled
def _schedule_cost(blocks: np.ndarray, order: np.ndarray, qubits: int) -> float:
    """The gates, plus what waiting costs: on a Heron, about a gate for every six waits."""
    clock = np.zeros(qubits)
    gates = 0
    for block in order:
        a, b, _, swap = blocks[block]
        length = 3 if swap else 2
        if clock[a] == 0 or clock[b] == 0:
            length -= 1  # a qubit's first block can be shorter, as its state is known
        clock[a] = clock[b] = max(clock[a], clock[b]) + length
        gates += length
    # The eighth-power mean follows the depth, but also rewards shortening one path of several.
    used = np.count_nonzero(clock)
    return gates + used / 6 * ((clock**8).sum() / used) ** (1 / 8)
