"""What QAOA's angles are trained on: an exact simulation of the ansatz, with its gradient.

The gradient comes from the adjoint method, which runs the layers backwards on the state and on the
observable times the state. `kernels` has the loops.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qfr._util.keywords import explicit
from qfr._util.limits import require_qubits
from qfr._util.validation import as_count, as_number
from qfr.circuits.qaoa.ansatz import MAX_DEPTH, as_angles, mixing_order, preparation
from qfr.circuits.qaoa.qubo import MAX_MASK_BITS, as_edges, as_qubo, energy_table
from qfr.errors import InputError
from qfr.optimize.qaoa import kernels

# As many amplitudes as 22 qubits have, past which a step of training takes seconds.
_MAX_INDEPENDENT_SETS = 2**22


class Objective:
    """Called with the gammas then the betas, returns (value, gradient) for `minimize(jac=True)`.

    The value is the mean energy, or with `cvar` below 1, the mean over that lowest share of the
    probability (Barkoutsos and others).
    """

    energies: np.ndarray
    # Each subclass sets these two kernels. The first takes the gammas and the betas, and the second
    # also the final state and the observable times that state.
    _state: Callable[[np.ndarray, np.ndarray], np.ndarray]
    _gradient: Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    #: The CVaR stops falling once the optimum holds the share `cvar`. If this is set, the value
    #: goes on falling at the same rate, so that training keeps raising the optimum's probability.
    extend_slope = False

    def __init__(self, depth: int, cvar: float) -> None:
        self.depth = as_count(depth, "depth", 1, MAX_DEPTH)
        self.cvar = as_number(cvar, "cvar", 0, 1, above=True)

    def __call__(self, angles: ArrayLike) -> tuple[float, np.ndarray]:
        gammas, betas = self._split(angles)
        state = self._state(gammas, betas)
        observable = self._observable(state)
        value = kernels.expectation(state, observable)
        gradient = self._gradient(gammas, betas, state, observable * state)
        if not np.isfinite(gradient).all():
            raise InputError("the gradient overflows: it grows as the square of Q, so scale Q down")
        return value, gradient

    def energy(self, angles: ArrayLike) -> float:
        """The value alone, in about a third of the time.

        Args:
            angles: The gammas, then the betas.

        Returns:
            The mean energy, or the mean of its lowest share `cvar`.

        Examples:
            >>> import qfr
            >>> round(qfr.QaoaObjective([[-2]], depth=1).energy([0, 0]), 6)
            -1.0
        """
        state = self._state(*self._split(angles))
        return kernels.expectation(state, self._observable(state))

    def probabilities(self, angles: ArrayLike) -> np.ndarray:
        """The distribution that the circuit gives.

        Args:
            angles: The gammas, then the betas.

        Returns:
            The probability of each state that `energies` lists.

        Examples:
            >>> import qfr
            >>> qfr.QaoaObjective([[-2]], depth=1).probabilities([0, 0]).round(6).tolist()
            [0.5, 0.5]
        """
        return np.abs(self._state(*self._split(angles))) ** 2

    @cached_property
    def _levels(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct energies, and which one each state has."""
        return np.unique(self.energies, return_inverse=True)

    @cached_property
    def gap(self) -> float:
        """The difference between the least energy and the next; 0 if all states have the same."""
        levels = self._levels[0]
        return float(levels[self._first_excited] - levels[0])

    @cached_property
    def _first_excited(self) -> int:
        """The lowest level that is above the optimum by more than rounding."""
        levels = self._levels[0]
        above = levels > levels[0] + 1e-12 * (levels[-1] - levels[0])
        return int(above.argmax())

    def _observable(self, state: np.ndarray) -> np.ndarray:
        """The diagonal whose mean is the value: q + min(E - q, 0) / cvar, for the quantile q.

        That mean is stationary in q, so the gradient can hold q fixed (Rockafellar and Uryasev).
        """
        if self.cvar == 1:
            return self.energies
        levels, level_of = self._levels
        level = kernels.quantile_level(state, level_of, len(levels), self.cvar)
        if self.extend_slope:
            level = max(level, self._first_excited)
        return levels[level] + np.minimum(self.energies - levels[level], 0) / self.cvar

    def _split(self, angles: ArrayLike) -> np.ndarray:
        """The gammas and the betas, as two rows."""
        rows = np.ascontiguousarray(as_angles(angles))
        if rows.shape[1] != self.depth:
            raise InputError(f"depth {self.depth} takes {2 * self.depth} angles")
        return rows


class QaoaObjective(Objective):
    """Standard QAOA's energy and its gradient. A layer is exp(-i beta sum X) exp(-i gamma x^T Q x).

    Called with the gammas then the betas, it returns (value, gradient), as SciPy's
    `minimize(jac=True)` takes them.

    Args:
        Q: A square matrix, a dimod model or an Ising operator.
        depth: The number of layers.
        cvar: The value is the mean energy of this lowest share of the probability.
        initial_state: In place of the uniform state, in any form that `qfr.circuits.qaoa` takes.

    Examples:
        >>> import qfr
        >>> from scipy.optimize import minimize
        >>> objective = qfr.QaoaObjective([[-2]], depth=1)
        >>> round(float(minimize(objective, [0.5, -0.5], jac=True).fun), 6)
        -2.0
    """

    @explicit
    def __init__(
        self,
        Q: Any,
        depth: int,
        *,
        cvar: float = 1.0,
        initial_state: ArrayLike | QuantumCircuit | None = None,
    ) -> None:
        super().__init__(depth, cvar)
        matrix, constants, _, _ = as_qubo(Q)
        # Two states and the energies take a quarter more than one simulation does.
        require_qubits(len(matrix), "use fewer variables", copies=1.25)
        self.energies = energy_table(matrix)
        self.energies += math.fsum(constants)
        initial = np.empty(0, complex)  # stands for the uniform state
        if initial_state is not None:
            initial = amplitudes(initial_state, len(matrix))
        self._state = partial(kernels.standard_state, self.energies, initial)
        self._gradient = partial(kernels.standard_gradient, self.energies)


class ConstrainedObjective(Objective):
    """As `QaoaObjective`, for `constrained_qaoa`, simulated on the independent sets alone.

    `sets` lists them as bit masks, so a dense graph can have up to 62 vertices.

    Args:
        Q: A square matrix, a dimod model or an Ising operator.
        conflicts: An adjacency matrix or a networkx graph.
        depth: The number of layers.
        cvar: The value is the mean energy of this lowest share of the probability.
        initial_state: In place of the empty set. It must hold only independent sets.

    Examples:
        >>> import numpy as np
        >>> from qfr.optimize import ConstrainedObjective
        >>> objective = ConstrainedObjective(-np.eye(3), np.eye(3, k=1), depth=1)
        >>> objective.sets.tolist(), round(objective.energy([0, np.pi / 2]), 6)
        ([0, 1, 2, 4, 5], -2.0)
    """

    @explicit
    def __init__(
        self,
        Q: Any,
        conflicts: Any,
        depth: int,
        *,
        cvar: float = 1.0,
        initial_state: ArrayLike | QuantumCircuit | None = None,
    ) -> None:
        super().__init__(depth, cvar)
        matrix, constants, _, labels = as_qubo(Q, MAX_MASK_BITS)
        edges = as_edges(conflicts, "conflicts", labels or range(len(matrix)))
        self.sets, self.energies = independent_sets(matrix, edges)
        self.energies += math.fsum(constants)
        # For each vertex in turn, the mixer rotates between each set that holds it and the same set
        # without it.
        pairs = [np.empty((0, 2), int)]
        for vertex in mixing_order(edges).tolist():
            holding = np.flatnonzero(self.sets >> vertex & 1)
            lacking = np.searchsorted(self.sets, self.sets[holding] - (1 << vertex))
            pairs.append(np.column_stack([lacking, holding]))
        mixed = np.vstack(pairs).astype(np.uint32)
        initial = (self.sets == 0).astype(complex)
        if initial_state is not None:
            initial = amplitudes(initial_state, len(matrix))[self.sets]
            if not is_normalised(initial):
                raise InputError(
                    'initial_state holds sets with conflicts, which mixer="constrained" never mends'
                )
        self._state = partial(kernels.constrained_state, *self._levels, mixed, initial)
        self._gradient = partial(kernels.constrained_gradient, *self._levels, mixed)


def amplitudes(initial_state: ArrayLike | QuantumCircuit, size: int) -> np.ndarray:
    """The state vector of an `initial_state` of `size` variables."""
    require_qubits(size, "use fewer variables, or no initial_state")
    return Statevector(preparation(initial_state, size)).data


def is_normalised(state: np.ndarray) -> bool:
    """Whether these amplitudes of a state hold all of its probability."""
    return bool(np.vdot(state, state).real > 1 - 1e-9)


def independent_sets(matrix: np.ndarray, conflicts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every independent set as a bit mask, in rising order, and x^T matrix x for each."""
    sets, energies = np.zeros(1, np.int64), np.zeros(1)
    for vertex in np.flatnonzero(~conflicts.diagonal()).tolist():
        neighbours = sum(1 << other for other in np.flatnonzero(conflicts[vertex]).tolist())
        # Each set so far that holds none of its neighbours makes a new one with this vertex.
        free = (sets & neighbours) == 0
        grown, gains = sets[free], energies[free] + matrix[vertex, vertex]
        couplings = (matrix[vertex] + matrix[:, vertex])[:vertex]
        for other in np.flatnonzero(couplings).tolist():
            gains += couplings[other] * (grown >> other & 1)
        sets, energies = np.append(sets, grown | (1 << vertex)), np.append(energies, gains)
        if len(sets) > _MAX_INDEPENDENT_SETS:
            raise InputError(
                f"the graph has more than {_MAX_INDEPENDENT_SETS:,} independent sets to train on; "
                "use fewer qubits"
            )
    return sets, energies
