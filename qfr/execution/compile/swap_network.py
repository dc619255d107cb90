"""Finding swaps that bring the two qubits of each commuting term together at some time.

The terms commute, so their order is free, and the layout and the swaps are found together, by
simulated annealing. A *site* is one of the device's qubits, and *time* counts the layers of swaps.
The state is `places[qubit, time]`: the site of each qubit, before and after each layer. Unused
sites hold qubits too, which are numbered last and have no terms.

Costs are in two-qubit gates of typical error: 2 for a term, 3 for a swap, and nothing for a term
whose own qubits swap, as three gates do both. A term whose qubits never meet pays a *price* for
each further swap that they would need. The price rises as the run goes on, until all of them meet.
"""

from __future__ import annotations

import math
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from qfr._util.compiling import compiled, inlined

# In `Lattice.meeting`, sites that share no coupler have this plus the swaps between them.
_APART = np.float32(1000)
# About a third of a gate: swaps come and go freely, but few stay without a use.
_TEMPERATURE = 0.3
# The price of a missing swap, by the share of the run that has passed. The layout takes shape while
# it is below 1, and above 3 it is cheaper to swap than to stay apart.
_PRICES = {0.0: 0.1, 0.75: 1.0, 1.0: 10.0}
# A run is cut into this many stages, between which the prices change.
_STAGES = 200
# For each of two runs, the share of it in which all sites and couplers count alike. Ignoring their
# errors at first gives a large graph a better layout, and heeding them gives a small one a better
# patch of the device. The cheaper of two half-length runs has about 2% fewer gates than one run.
_ERRORS_IGNORED = (0.7, 0.0)
# The runs share this many moves, times the terms, times the square of the qubits.
_EFFORT = 200
# There are fewer if they would take more lookups in `Lattice.meeting` than this: about ten seconds.
_MAX_LOOKUPS = 8e9
# Trial runs find how many layers of swaps are needed, as spare ones make the circuit deeper. Each
# has this share of those moves.
_TRIAL_SHARE = 0.025
# A trial succeeds if it leaves at most this share of the terms apart. Those meet in a full run.
_MAX_LEFT_APART = 0.02
# The share of the moves that change the layout, besides those that are drawn at time 0.
_LAYOUT_MOVES = 0.3


class Step(NamedTuple):
    """What happens on the coupler between two sites: a swap, a term (by its index), or both."""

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
    #: For each two sites, `gate` if they share a coupler, or else `_APART` plus the swaps needed.
    meeting: np.ndarray
    #: The sites beside site s are `neighbours[s, : degree[s]]`.
    neighbours: np.ndarray
    degree: np.ndarray

    @classmethod
    def of(cls, gate: np.ndarray, readout: np.ndarray) -> Lattice:
        coupled = gate > 0
        swaps = shortest_path(coupled, unweighted=True) - 1
        meeting = np.where(coupled, np.minimum(gate, _APART), _APART + swaps)
        return cls(gate, readout, meeting.astype(np.float32), *_adjacency_lists(coupled))


class _Partners(NamedTuple):
    """Qubit q has `degree[q]` terms. Its k-th is number `terms[q, k]`, with `partners[q, k]`."""

    partners: np.ndarray
    degree: np.ndarray
    terms: np.ndarray


def swap_network(
    pairs: np.ndarray, size: int, lattice: Lattice, rng: np.random.Generator
) -> tuple[np.ndarray, list[Step]]:
    """The first site of each of `size` qubits, and steps that apply each pair's term once."""
    wanted_moves = _EFFORT * len(pairs) * size**2

    def affordable_moves(layers: int) -> float:
        # A move looks at two qubits' terms at each time, and its own work is as 100 lookups.
        return _MAX_LOOKUPS / (100 + 4 * len(pairs) / size * (layers + 1))

    # Take the fewest layers with which a trial run nearly succeeds.
    layers = 1
    while layers < 2 * size:
        moves = _TRIAL_SHARE * min(wanted_moves, affordable_moves(layers))
        places = _anneal(pairs, size, lattice, layers, moves, 1.0, rng, quench=False)
        if np.mean(_apart(places, pairs, lattice)) <= _MAX_LEFT_APART:
            break
        layers = math.ceil(1.4 * layers)
    # A graph that is short of moves spends them all on the first run.
    runs = _ERRORS_IGNORED if wanted_moves < 2 * affordable_moves(layers) else _ERRORS_IGNORED[:1]
    moves = min(wanted_moves, affordable_moves(layers)) / len(runs)
    networks = []
    for errors_ignored in runs:
        places = _anneal(pairs, size, lattice, layers, moves, errors_ignored, rng, quench=True)
        steps = _steps(places, pairs, lattice)
        gates = sum((3 if swap else 2) * lattice.gate[a, b] for a, b, _, swap in steps)
        readout = lattice.readout[places[:size, [0, -1]]].sum() / 2
        networks.append((gates + readout, places[:size, 0].astype(int), steps))
    _, start, steps = min(networks, key=lambda network: network[0])
    return start, steps


def _anneal(
    pairs: np.ndarray,
    size: int,
    lattice: Lattice,
    layers: int,
    moves: float,
    errors_ignored: float,
    rng: np.random.Generator,
    *,
    quench: bool,
) -> np.ndarray:
    """The places after one run, which ignores the device's errors for that share of its moves.

    To `quench` is to end with a stage at zero temperature, which removes a few needless gates.
    """
    term_of = np.full((len(lattice.gate),) * 2, -1)
    term_of[*pairs.T] = term_of[*pairs.T[::-1]] = np.arange(len(pairs))
    partners, degree = _adjacency_lists(term_of >= 0)
    graph = _Partners(partners, degree, np.take_along_axis(term_of, partners, axis=1))
    # Start from the most compact patch, in which bad couplers count as long.
    lengths = shortest_path(lattice.gate) + lattice.readout
    centre = np.argmin(np.sort(lengths)[:, :size].sum(axis=1))
    places = np.tile(np.argsort(lengths[centre])[:, None], layers + 1).astype(np.uint16)
    uniform = Lattice.of(np.sign(lattice.gate), 0 * lattice.readout)
    # Each term's own factor on the price.
    urgency = np.ones(len(pairs))
    stage_moves = math.ceil(moves / _STAGES)
    for passed in np.linspace(0, 1, _STAGES):
        price = np.exp(np.interp(passed, [*_PRICES], np.log([*_PRICES.values()])))
        costs = uniform if passed < errors_ignored else lattice
        _sweep(places, size, graph, costs, price * urgency, _TEMPERATURE, stage_moves, rng)
        # A term that stays apart pulls harder and harder, and relaxes once it has met.
        urgency = np.where(_apart(places, pairs, lattice), urgency + 0.1, 0.1 + 0.9 * urgency)
    if quench:
        _sweep(places, size, graph, lattice, price * urgency, 0.0, stage_moves, rng)
    return places


def _adjacency_lists(joined: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true columns of each row, padded to one length for Numba, and their number."""
    degree = joined.sum(axis=1)
    return np.argsort(~joined, axis=1, kind="stable")[:, : degree.max()].copy(), degree


def _apart(places: np.ndarray, pairs: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Whether each pair never shares a coupler."""
    return lattice.meeting[places[pairs[:, 0]], places[pairs[:, 1]]].min(axis=1) > _APART


@compiled
def _sweep(
    places: np.ndarray,
    size: int,
    graph: _Partners,
    lattice: Lattice,
    prices: np.ndarray,
    temperature: float,
    moves: int,
    rng: np.random.Generator,
) -> None:
    """Metropolis moves. Each exchanges the places of qubits a and b, from time `start` to `end`.

    That adds or removes a swap of the two at each end of the span that is not the first or the last
    time. `prices` has each term's price for a missing swap.
    """
    partners, degree, terms = graph
    gate, readout, meeting, neighbours, site_degree = lattice
    sites, times = places.shape
    # The qubit on each site at each time, and each term's cost now and after the move.
    holder = np.empty((times, sites), np.int64)
    costs, trial = np.empty(len(prices)), np.empty(len(prices))
    for a in range(sites):
        for time in range(times):
            holder[time, places[a, time]] = a
        for k in range(degree[a]):
            costs[terms[a, k]] = _term_cost(places, a, partners[a, k], meeting, prices[terms[a, k]])
    for _ in range(moves):
        a, time = _random_below(size, rng), _random_below(times, rng)
        if time == 0 or rng.random() < _LAYOUT_MOVES:
            # A change of layout: for all time, a takes the place of a qubit near a partner.
            time = _random_below(times, rng)
            partner = partners[a, _random_below(degree[a], rng)] if degree[a] else a
            site = places[partner, time]
            for _ in range(1 + _random_below(2, rng)):
                site = neighbours[site, _random_below(site_degree[site], rng)]
            b, start, end, change = holder[time, site], 0, times, 0.0
            if a == b:
                continue
        else:
            # A swap with a neighbour is added or removed, and perhaps a second of the same two.
            site = places[a, time]
            b = holder[time, neighbours[site, _random_below(site_degree[site], rng)]]
            change = _toggle_cost(places, a, b, time, gate)
            if change == 0:
                continue
            other = _random_below(times, rng)
            second = _toggle_cost(places, a, b, other, gate) if other not in (0, time) else 0.0
            if second == 0:
                # With no second swap, the span reaches to the first time or past the last.
                other = times * _random_below(2, rng)
            start, end, change = min(time, other), max(time, other), change + second
        if b >= size:
            # Qubit a moves to an unused site, and may be read there. That can be at the first time
            # or at the last, as every other layer of terms runs backwards, so each counts half.
            for time in (0, times - 1):
                if start <= time < end:
                    change += (readout[places[b, time]] - readout[places[a, time]]) / 2
        # A move is accepted if change + T log(uniform) <= 0. That number is drawn first, and the
        # terms' old costs are taken off, so that a bad move is dropped at its first costly term.
        # A term between a and b counts only once.
        change += temperature * np.log(1 - rng.random())
        for qubit in (a, b):
            for k in range(degree[qubit]):
                if qubit == a or partners[qubit, k] != a:
                    change -= costs[terms[qubit, k]]
        _exchange(places, a, b, start, end)
        for qubit in (a, b):
            for k in range(degree[qubit]):
                if change <= 0 and (qubit == a or partners[qubit, k] != a):
                    term, partner = terms[qubit, k], partners[qubit, k]
                    trial[term] = _term_cost(places, qubit, partner, meeting, prices[term])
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
def _random_below(limit: int, rng: np.random.Generator) -> int:
    return int(rng.random() * limit)


@inlined
def _exchange(places: np.ndarray, a: int, b: int, start: int, end: int) -> None:
    for time in range(start, end):
        places[a, time], places[b, time] = places[b, time], places[a, time]


@inlined
def _term_cost(places: np.ndarray, a: int, b: int, meeting: np.ndarray, price: float) -> float:
    """The cost of the term between qubits a and b, at the time when they are closest."""
    closest = meeting[places[a, 0], places[b, 0]]
    swapped = False
    for time in range(1, places.shape[1]):
        here, there = places[a, time], places[b, time]
        closest = min(closest, meeting[here, there])
        swapped |= (here == places[b, time - 1]) & (there == places[a, time - 1])
    if swapped:
        return 0.0
    if closest > _APART:
        return 2 + price * (closest - _APART)
    return 2.0 * closest


@inlined
def _toggle_cost(places: np.ndarray, a: int, b: int, time: int, gate: np.ndarray) -> float:
    """The cost of adding or removing a swap of a and b just before `time`; 0 if neither can be."""
    here, there = places[a, time - 1], places[b, time - 1]
    if places[a, time] == there:
        return -3 * gate[here, there]
    if places[a, time] == here and places[b, time] == there:
        return 3 * gate[here, there]
    return 0.0


def _steps(places: np.ndarray, pairs: np.ndarray, lattice: Lattice) -> list[Step]:
    """The swaps and terms of an annealed state, in order.

    The terms of one time take numbered slots, each the first in which both its qubits are free.
    This greedy edge colouring keeps the circuit shallow. The layer of swaps follows the last slot.
    """
    holder = np.argsort(places, axis=0)
    terms = {frozenset(pair): term for term, pair in enumerate(pairs.tolist())}
    # Each entry is a time and a slot within it, and the steps that happen then.
    timed: list[tuple[tuple[int, float], list[Step]]] = []
    for time, site in np.argwhere(holder[:, 1:].T != holder[:, :-1].T):
        a, b = holder[site, time], holder[site, time + 1]
        if a < b:  # each swap shows on both of its sites
            swap = Step(site, places[b, time], terms.pop(frozenset((a, b)), None), True)
            timed.append(((time, math.inf), [swap]))
    taken: set[tuple[int, tuple[int, int]]] = set()
    for (a, b), term in terms.items():
        meeting = lattice.meeting[places[a], places[b]]
        # Of equally cheap times the latest goes first, which saves a few gates.
        times = np.flatnonzero(meeting == meeting.min())[::-1]
        slots = ((time, slot) for slot in count() for time in times)
        when = next(one for one in slots if (a, one) not in taken and (b, one) not in taken)
        taken |= {(a, when), (b, when)}
        timed.append((when, _term_steps(places[a, when[0]], places[b, when[0]], term, lattice)))
    timed.sort(key=lambda entry: entry[0])
    return [step for _, steps in timed for step in steps]


def _term_steps(first: int, second: int, term: int, lattice: Lattice) -> list[Step]:
    """A term's step. If the annealing left its qubits apart, one walks over and back again."""
    path = [first]
    while not lattice.gate[path[-1], second]:
        beside = np.flatnonzero(lattice.gate[path[-1]])
        path.append(beside[np.argmin(lattice.meeting[beside, second])])
    walk = [Step(*coupler, None, True) for coupler in pairwise(path)]
    return [*walk, Step(path[-1], second, term, False), *walk[::-1]]
