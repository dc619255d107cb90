"""What a shortcut is, and what each is called."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

# The names that a result's provenance shows, under the module that takes each shortcut.
# polynomials.py
SERIES = "NumPy applied the polynomial that the circuit's angles give, by products with vectors"
FACTORISED_SERIES = "NumPy factorised the matrix, and applied the circuit's polynomial to it"
# walks.py
PLANES = "NumPy factorised the matrix, and ran phase estimation on the walk in its eigenbasis"
# clocks.py
TRANSFORMS = "NumPy ran phase estimation on the factorised matrix, by an FFT for each eigenvector"
GAINS = "NumPy ran HHL on the factorised matrix, by summing over each eigenvector's clock"
# powers.py
POWERS = "NumPy multiplied the oracle's repeated steps into one matrix, which Aer applied"
# choice.py
LOADED = "NumPy wrote down the state that the first amplitude encoding prepares"
# aer/sampling.py
DRAWN = "NumPy drew the shots from the probabilities that Aer returned"

#: A piece that can have any width takes this one, at which Aer needs about a millisecond.
PIECE_QUBITS = 8


class Piece(NamedTuple):
    """A test of a shortcut: some of the gates that it replaces, and what it predicts for them.

    The backend runs these gates, and a result passes only if it agrees with the prediction.

    Attributes:
        name: What messages call these gates.
        circuit: The gates, after any that prepare their input.
        rows: The basis states to look at.
        expected: Their amplitudes, or with `marginal` the probabilities of those first qubits.
        product: Whether the state stays near a product, so that Aer can hold any width of it.
        marginal: Whether the other qubits are discarded.
    """

    name: str
    circuit: QuantumCircuit
    rows: np.ndarray
    expected: np.ndarray
    product: bool = False
    marginal: bool = False


class Shortcut(NamedTuple):
    """One use of a shortcut.

    Attributes:
        name: What NumPy did, and whether it factorised the matrix.
        block: What it stood in for. Uses that share this object share one piece.
        piece: Builds the piece that tests it. None for drawn shots and for the approximations of
            `wide.py`, which a statistical test of the counts covers instead.
    """

    name: str
    block: object
    piece: Callable[[], Piece] | None


class Plan(NamedTuple):
    """The shortcuts that one simulation can take, and a call that takes them on its `Stages`."""

    shortcuts: list[Shortcut]
    run: Callable[[], None]


def generic_state(width: int, prepared: int) -> tuple[QuantumCircuit, np.ndarray]:
    """A circuit that leaves its first `prepared` qubits in an irregular state, and that state.

    Every amplitude differs from zero and from the others, so that any wrong gate after it shows.
    """
    circuit, factors = QuantumCircuit(width), []
    for qubit, angle in enumerate(np.random.default_rng(0).uniform(1, 2, prepared)):
        circuit.ry(angle, qubit)
        factors.append([np.cos(angle / 2), np.sin(angle / 2)])
    return circuit, reduce(np.kron, factors[::-1], np.ones(1))
