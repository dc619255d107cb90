"""The Hermitian matrix that an oracle evolves under, and coarse bounds on its spectrum."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.validation import as_square, qubits_for
from qfr.errors import InputError

MAX_SIZE = 4096
_GRID_STEPS_PER_OCTAVE = 4


@dataclass(frozen=True)
class Bounds:
    """Every eigenvalue has a magnitude in [lower, upper], and has `sign`, unless that is 0."""

    lower: float
    upper: float
    sign: int = 0

    @property
    def condition(self) -> float:
        return self.upper / self.lower


class Hamiltonian:
    """A Hermitian matrix padded with zeros to a power of two.

    Any other square matrix A is dilated to [[0, A], [A^H, 0]] on one more qubit. A matrix whose
    asymmetry is at most `slack`, relative to its largest entry, counts as Hermitian.
    """

    def __init__(self, matrix: ArrayLike, name: str = "the matrix", slack: float = 1e-14) -> None:
        self.name = name
        self.matrix = as_square(matrix, name, MAX_SIZE)
        self.size = len(self.matrix)
        self.real = not np.iscomplexobj(self.matrix)
        largest = np.abs(self.matrix).max() or 1.0
        # In strips, as transposing a large matrix whole misses the cache at every entry.
        strips = [slice(top, top + 32) for top in range(0, self.size, 32)]
        gaps = [np.abs(self.matrix[:, at].conj() - self.matrix[at].T).max() for at in strips]
        self.asymmetry = float(max(gaps) / largest)
        self.dilated = self.asymmetry > slack
        if self.dilated:
            as_square(self.matrix, f"{name}, which is not Hermitian,", MAX_SIZE // 2)
        elif self.asymmetry:
            self.matrix = self.matrix / 2 + self.matrix.conj().T / 2
        self.num_qubits = qubits_for(self.size) + self.dilated
        #: The basis states that hold a right-hand side, those that hold its solution, and both.
        self.inputs = np.arange(self.size)
        self.outputs = self.inputs + (2 ** (self.num_qubits - 1) if self.dilated else 0)
        self.support = np.union1d(self.inputs, self.outputs)

    def padded(self) -> np.ndarray:
        """The Hermitian matrix on all 2^num_qubits basis states."""
        full = np.zeros((2**self.num_qubits,) * 2, dtype=self.matrix.dtype)
        full[np.ix_(self.outputs, self.inputs)] = self.matrix.conj().T
        full[np.ix_(self.inputs, self.outputs)] = self.matrix
        return full

    @cached_property
    def eigenbasis(self) -> tuple[np.ndarray, np.ndarray]:
        """Eigenvalues and eigenvectors of the padded matrix. Only for synthesis and bounds."""
        if self.dilated:
            left, singular, right = np.linalg.svd(self.matrix)
            right = right.conj().T
            values = np.concatenate([singular, -singular])
            vectors = np.block([[left, left], [right, -right]]) / np.sqrt(2)
        else:
            values, vectors = np.linalg.eigh(self.matrix)
        padded_values = np.zeros(2**self.num_qubits)
        padded_values[self.support] = values
        basis = np.eye(2**self.num_qubits, dtype=vectors.dtype)
        basis[np.ix_(self.support, self.support)] = vectors
        return padded_values, basis

    def norm_bound(self) -> float:
        """The spectral norm, rounded up to a power of 2^(1/4); 1 for the zero matrix."""
        return _round_up(float(np.abs(self.eigenbasis[0]).max()) or 1.0)

    def least_condition(self) -> float:
        """A close lower bound on the condition number, at a tenth of the cost of diagonalising."""
        from scipy.linalg import LinAlgWarning, lu_factor, lu_solve

        matrix = self.matrix / (np.abs(self.matrix).max() or 1)
        up = down = np.random.default_rng(0).normal(size=self.size)
        with (
            warnings.catch_warnings(action="ignore", category=LinAlgWarning),
            np.errstate(all="ignore"),
        ):
            for _ in range(3):
                up = (matrix @ (up / np.linalg.norm(up))).conj()
                up = (up / np.linalg.norm(up) @ matrix).conj()
            factors = lu_factor(matrix.T, overwrite_a=True, check_finite=False)
            for adjoint in (0, 2) * 3:
                down = lu_solve(factors, down / np.linalg.norm(down), adjoint, check_finite=False)
            condition = float(np.linalg.norm(up) * np.linalg.norm(down))
        if not condition * self.size * np.finfo(float).eps < 1:
            raise self._singular()
        return max(condition, 1)

    def _singular(self) -> InputError:
        return InputError(f"{self.name} is singular: it has an eigenvalue of zero")

    def bounds(self) -> Bounds:
        """The spectrum's extent, rounded outward to powers of 2^(1/4). Refuses a singular one."""
        values = self.eigenbasis[0][self.support]
        smallest, largest = np.abs(values).min(), np.abs(values).max()
        if smallest <= largest * self.size * np.finfo(float).eps:
            raise self._singular()
        sign = 1 if values.min() > 0 else -1 if values.max() < 0 else 0
        return Bounds(1 / _round_up(1 / float(smallest)), self.norm_bound(), sign)


def _round_up(value: float) -> float:
    if not 1e-300 < value < 1e300:
        raise InputError("the matrix's scale is outside 1e-300 to 1e300; rescale it")
    # The nudge keeps a value that sits on the grid from moving a whole step by rounding error.
    steps = math.ceil(math.log2(value) * _GRID_STEPS_PER_OCTAVE - 1e-12)
    return 2.0 ** (steps / _GRID_STEPS_PER_OCTAVE)
