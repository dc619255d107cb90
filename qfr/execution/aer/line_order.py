"""Putting qubits in a line so that coupled ones are near: a minimum linear arrangement.

Aer's matrix product states hold the qubits in a line, and lose less to truncation on short gates.
"""

import numpy as np
from numba import njit
from scipy.sparse import csgraph

# About a tenth of a second for 150 qubits, which is little beside the simulation.
_MOVES_PER_QUBIT = 20_000
# A move exchanges two qubits that are at most this far apart. With a reach of 1, or no limit,
# a tree's couplings end about 8% longer.
_REACH = 8


def line_order(coupled: np.ndarray) -> np.ndarray:
    """Each qubit's place, given a symmetric Boolean matrix of the pairs that share a gate.

    Its diagonal must be False.
    Each connected group starts in the order of its Fiedler vector. Annealing then shortens the
    couplings by a sixth or so, which halves the error of simulating a random graph.
    """
    count, groups = csgraph.connected_components(coupled)
    order: list[int] = []
    for group in range(count):
        members = np.flatnonzero(groups == group)
        if len(members) > 2:
            laplacian = csgraph.laplacian(coupled[np.ix_(members, members)].astype(float))
            members = members[np.argsort(np.linalg.eigh(laplacian)[1][:, 1], kind="stable")]
        order += members.tolist()
    starts = np.append(0, np.cumsum(coupled.sum(axis=1)))
    return _annealed(np.array(order), starts, np.flatnonzero(coupled) % len(coupled))


@njit(cache=True)
def _annealed(order: np.ndarray, starts: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Each qubit's place. Qubit q is coupled to `neighbours[starts[q] : starts[q + 1]]`."""
    np.random.seed(0)  # noqa: NPY002  (Numba's own generator, not NumPy's)
    size, places = len(order), np.argsort(order)
    moves = _MOVES_PER_QUBIT * size
    for move in range(moves):
        # In units of the couplings' total length. At the end, hardly any move goes uphill. Staying
        # that cold throughout would leave the couplings 9% longer.
        temperature = size / 12 * (1 - move / moves) ** 2 + 0.1
        here = np.random.randint(size)  # noqa: NPY002
        there = here + np.random.randint(1, _REACH + 1)  # noqa: NPY002
        if there >= size:
            continue
        first, second, change = order[here], order[there], 0
        for moved, other, old, new in ((first, second, here, there), (second, first, there, here)):
            for neighbour in neighbours[starts[moved] : starts[moved + 1]]:
                if neighbour != other:
                    change += int(abs(new - places[neighbour]) - abs(old - places[neighbour]))
        if change <= 0 or np.random.random() < np.exp(-change / temperature):  # noqa: NPY002
            order[here], order[there] = second, first
            places[first], places[second] = there, here
    return places
