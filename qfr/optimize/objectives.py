"""What QAOA's angles are trained on: an exact simulation of the ansatz, with its gradient."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.limits import require_qubits
from qfr._util.validation import as_count, as_number, as_real_square
from qfr.circuits.qaoa import MAX_VARIABLES, energy_table, layers, mixing_order
from qfr.errors import InputError
from qfr.optimize import kernels
from qfr.optimize.problem import as_conflicts

MAX_INDEPENDENT_SETS = 2**22
MAX_DEPTH = 1000


class Objective(ABC):
    """Called with the gammas then the betas, returns (value, gradient) for `minimize(jac=True)`.

    The value is the mean energy, or with `cvar` below 1, the mean over that lowest share of the
    probability (Barkoutsos and others).
    """

    energies: np.ndarray

    def __init__(self, depth: int, cvar: float) -> None:
        self.depth = as_count(depth, "depth", 1, MAX_DEPTH)
        self.cvar = as_number(cvar, "cvar", 0, 1, above=True)

    def __call__(self, angles: ArrayLike) -> tuple[float, np.ndarray]:
        gammas, betas = self._split(angles)
        state = self._state(gammas, betas)
        observable = self._observable(state)
        value = kernels.weighted(state, observable)
        return value, self._gradient(gammas, betas, state, observable * state)

    def energy(self, angles: ArrayLike) -> float:
        """The value alone."""
        state = self._state(*self._split(angles))
        return kernels.weighted(state, self._observable(state))

    def probabilities(self, angles: ArrayLike) -> np.ndarray:
        """The probability of each state that `energies` lists."""
        return np.abs(self._state(*self._split(angles))) ** 2

    @abstractmethod
    def _state(self, gammas: np.ndarray, betas: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _gradient(
        self, gammas: np.ndarray, betas: np.ndarray, state: np.ndarray, adjoint: np.ndarray
    ) -> np.ndarray: ...

    @cached_property
    def _levels(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct energies, and which one each state has."""
        return np.unique(self.energies, return_inverse=True)

    def _observable(self, state: np.ndarray) -> np.ndarray:
        if self.cvar == 1:
            return self.energies
        levels, level_of = self._levels
        mass = np.cumsum(np.bincount(level_of, state.real**2 + state.imag**2))
        cut = levels[min(int(np.searchsorted(mass, self.cvar)), len(levels) - 1)]
        return cut + np.minimum(self.energies - cut, 0) / self.cvar

    def _split(self, angles: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        gammas, betas = layers(angles).T
        if len(gammas) != self.depth:
            raise InputError(f"depth {self.depth} takes {2 * self.depth} angles")
        return gammas, betas


class QaoaObjective(Objective):
    """Standard QAOA on x^T Q x. A layer is exp(-i beta sum X) exp(-i gamma x^T Q x)."""

    def __init__(self, Q: ArrayLike, depth: int, *, cvar: float = 1.0) -> None:
        super().__init__(depth, cvar)
        matrix = as_real_square(Q, "Q", MAX_VARIABLES)
        # Two states and the energies take a quarter more than one simulation does.
        require_qubits(len(matrix), "use fewer variables", copies=1.25)
        self.energies = energy_table(matrix)

    def _state(self, gammas: np.ndarray, betas: np.ndarray) -> np.ndarray:
        return kernels.standard_state(self.energies, gammas, betas)

    def _gradient(
        self, gammas: np.ndarray, betas: np.ndarray, state: np.ndarray, adjoint: np.ndarray
    ) -> np.ndarray:
        return kernels.standard_gradient(self.energies, gammas, betas, state, adjoint)


class ConstrainedObjective(Objective):
    """The ansatz of `constrained_qaoa`, simulated on the independent sets alone.

    `sets` lists them as bit masks, so a dense graph can have up to 62 vertices.
    """

    def __init__(
        self, Q: ArrayLike, conflicts: ArrayLike, depth: int, *, cvar: float = 1.0
    ) -> None:
        super().__init__(depth, cvar)
        matrix = as_real_square(Q, "Q", 62)
        edges = as_conflicts(conflicts, "conflicts", matrix.shape)
        self.sets, self.energies = independent_sets(matrix, edges)
        pairs = []
        for vertex in mixing_order(edges).tolist():
            holding = np.flatnonzero(self.sets >> vertex & 1)
            lacking = np.searchsorted(self.sets, self.sets[holding] - (1 << vertex))
            pairs.append(np.column_stack([lacking, holding]))
        self._pairs = np.vstack(pairs).astype(np.uint32)

    def _state(self, gammas: np.ndarray, betas: np.ndarray) -> np.ndarray:
        return kernels.constrained_state(*self._levels, self._pairs, gammas, betas)

    def _gradient(
        self, gammas: np.ndarray, betas: np.ndarray, state: np.ndarray, adjoint: np.ndarray
    ) -> np.ndarray:
        levels, level_of = self._levels
        return kernels.constrained_gradient(
            levels, level_of, self._pairs, gammas, betas, state, adjoint
        )


def independent_sets(matrix: np.ndarray, conflicts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every independent set as a bit mask, in rising order, and x^T matrix x for each."""
    sets, energies = np.zeros(1, np.int64), np.zeros(1)
    for vertex in range(len(matrix)):
        neighbours = sum(1 << other for other in np.flatnonzero(conflicts[vertex]).tolist())
        free = sets & neighbours == 0
        grown, gains = sets[free], energies[free] + matrix[vertex, vertex]
        couplings = (matrix[vertex] + matrix[:, vertex])[:vertex]
        for other in np.flatnonzero(couplings).tolist():
            gains += couplings[other] * (grown >> other & 1)
        sets, energies = np.append(sets, grown | 1 << vertex), np.append(energies, gains)
        if len(sets) > MAX_INDEPENDENT_SETS:
            raise InputError(
                f"the graph has more than {MAX_INDEPENDENT_SETS:,} independent sets to train on; "
                "use fewer qubits"
            )
    return sets, energies
