"""What the searches on amplitudes and on counts share: the passes, and the vectors found.

A *pass* sends one random state through phase estimation and follows its peaks. A *zoom* repeats
that on a peak's state with a longer evolution, to separate the eigenvalues within the peak.
"""

from abc import ABC, abstractmethod

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.numerics import times
from qfr.circuits import Clock
from qfr.errors import BackendError
from qfr.execution.runner import Runner, register
from qfr.linalg.eigensearch.plan import SearchPlan, magnification


class Search(ABC):
    """Collects at least the `wanted` largest eigenpairs, as `plan` says.

    Its eigenvalues are the phases that the clock reads. `oracle.eigenvalues` converts them.
    """

    def __init__(self, runner: Runner, plan: SearchPlan, wanted: int) -> None:
        self.runner = runner
        self.plan = plan
        self.oracle = plan.oracle
        self.clock = plan.clock
        self.wanted = wanted
        self.size = self.oracle.hamiltonian.size
        self.real = self.oracle.hamiltonian.real
        #: A peak is accepted as it is once the clock's zoom has reached this.
        self.last_zoom = magnification(plan.clock, plan.oracle) ** plan.zooms
        #: The eigenvalues found, with the eigenvectors in rows, and from counts their errors.
        self.values: list[float] = []
        self.value_errors: list[float] = []
        self.vector_errors: list[np.ndarray] = []
        #: The places in `values` of peaks that were still mixtures when the zooms ran out.
        self.unresolved: set[int] = set()
        self.vectors = np.zeros((0, self.size), float if self.real else complex)

    def run(self) -> None:
        """Make passes until all eigenpairs are found, or until they add none that is wanted."""
        fruitless = 0
        while len(self.values) < self.size and fruitless < self.plan.patience:
            before, least = len(self.values), self.least_wanted()
            self.one_pass()
            best = max(self.values[before:], default=-np.inf)
            if best > least + self.clock.bin_width * 1e-9:  # by more than rounding
                fruitless = 0
            else:
                fruitless += 1
        if len(self.values) < self.wanted:
            raise BackendError("phase estimation showed no new eigenvector; add shots")

    def one_pass(self) -> None:
        """Explore from a random state that is orthogonal to the vectors found."""
        self.explore(self._random_state(), self.clock, self.plan.centre)

    @abstractmethod
    def explore(self, state: np.ndarray, clock: Clock, centre: float) -> None:
        """Estimate phases on `state`, with eigenvalues around `centre`, and follow its peaks."""

    def least_wanted(self) -> float:
        """The eigenvalue below which nothing is wanted any more."""
        if len(self.values) < self.wanted:
            return -np.inf
        return sorted(self.values)[-self.wanted]

    def deflate(self, states: np.ndarray) -> np.ndarray:
        """The states (rows) without their parts along the vectors found."""
        return states - times(times(states, self.vectors.conj().T), self.vectors)

    def unit(self, state: np.ndarray) -> np.ndarray:
        """A state as a unit vector orthogonal to those found, and real if the matrix is."""
        # Deflating again removes what rounding left the first time.
        state = self.deflate(self.deflate(self.unphased(state)))
        return state / np.linalg.norm(state)

    def unphased(self, state: np.ndarray) -> np.ndarray:
        """For a real matrix, the state as a real vector: its global phase is taken out."""
        if not self.real:
            return state
        return (state * np.exp(-0.5j * np.angle(state @ state))).real

    def accept(self, value: float, vector: np.ndarray) -> None:
        self.values.append(value)
        self.vectors = np.vstack([self.vectors, vector])

    def clean_ancillas(self, circuit: QuantumCircuit) -> dict[int, int]:
        """The post-selection that every ancilla of the oracle is back in 0."""
        if not self.oracle.unitary:
            return {}  # it discards its ancillas
        return dict.fromkeys(register(circuit, "work"), 0)

    def _random_state(self) -> np.ndarray:
        real, imaginary = self.runner.rng.standard_normal((2, self.size))
        return self.unit(real if self.real else real + 1j * imaginary)


def peaks_of(weights: np.ndarray, least: float) -> list[int]:
    """The local maxima of at least `least`, from the top of the spectrum down."""
    padded = np.pad(weights, 1)
    summit = (weights >= padded[:-2]) & (weights > padded[2:]) & (weights >= least)
    return np.flatnonzero(summit)[::-1].tolist()
