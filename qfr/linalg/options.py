"""The choices that every phase-estimating routine shares."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qfr._util.limits import describe_state, require_qubits
from qfr._util.validation import as_choice, as_count, as_number
from qfr.circuits import Bounds, DenseOracle, Hamiltonian, Oracle, TrotterOracle, compact_table
from qfr.circuits.clock import MAX_CLOCK_BITS
from qfr.circuits.tables import Table, clock_bits_needed, inverse_table, log_table
from qfr.errors import InputError
from qfr.execution.runner import Readout

DEFAULT_TOL = 1e-6
COARSE_TOL = 1e-2
#: What today's devices can reach. A finer clock would only add gates, and so noise.
DEVICE_TOL = 0.1
#: The same for an eigenvalue product, which this keeps to four-bit mantissas for a 2x2 matrix.
DEVICE_PRODUCT_TOL = 0.4
# From this error up, a table is chosen for its gate count.
COMPACT_TOL = 5e-3
MIN_TOL, MAX_TOL = 1e-12, 0.5
# A value that is off by more than this fails its check, however few shots were taken.
MAX_SHOT_TOLERANCE = 0.25
# Matrices that are symmetric in theory are often not quite so after rounding.
HERMITIAN_SLACK = 1e-10
_QUICK_TO_DIAGONALISE = 1024


@dataclass(frozen=True)
class Options:
    """How to estimate phases. The fields are the keywords of the same names."""

    tol: float | None = None
    clock_bits: int | None = None
    clock: str = "kaiser"
    oracle: str = "dense"
    order: int = 2
    steps: int | None = None
    bounds: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        as_choice(self.clock, "clock", ("kaiser", "flat"))
        as_choice(self.oracle, "oracle", ("dense", "trotter"))
        if self.tol is not None:
            as_tol(self.tol)
        if self.clock_bits is not None:
            bits = as_count(self.clock_bits, "clock_bits", 2, 64)
            object.__setattr__(self, "clock_bits", bits)
        if self.steps is not None and self.oracle == "dense":
            raise InputError("steps has no meaning for the dense oracle; choose another oracle")

    @property
    def flat(self) -> bool:
        return self.clock == "flat"

    def tol_for(self, readout: Readout, method: str | None = None) -> float:
        """The user's `tol`, or by default one that shot noise or the flat clock makes moot."""
        if self.tol is not None:
            return self.tol
        if not readout.ideal:
            return DEVICE_PRODUCT_TOL if method == "product" else DEVICE_TOL
        if self.flat:
            return COARSE_TOL
        return min(COARSE_TOL, 0.05 / readout.shots**0.5) if readout.shots else DEFAULT_TOL

    def bounds_for(self, hamiltonian: Hamiltonian) -> Bounds:
        """The user's bounds on the eigenvalues' magnitudes, or coarse ones found classically."""
        if self.bounds is None:
            return hamiltonian.bounds()
        if np.shape(self.bounds) != (2,):
            raise InputError(f"bounds must be a pair (smallest, largest), not {self.bounds!r}")
        lower = as_number(self.bounds[0], "the lower bound", above=True)
        return Bounds(lower, as_number(self.bounds[1], "the upper bound", lower))

    def oracle_for(self, hamiltonian: Hamiltonian, accuracy: float) -> Oracle:
        """The chosen oracle, moving no eigenvalue by more than `accuracy`."""
        if self.oracle == "dense":
            return DenseOracle(hamiltonian)
        return TrotterOracle(hamiltonian, order=self.order, steps=self.steps, accuracy=accuracy)

    def table(self, bounds: Bounds, tol: float, efficiency: float | None = None) -> Table:
        """The table for 1/x, with a success amplitude of `efficiency`, or without it for log x."""
        if tol >= COMPACT_TOL and not self.flat:
            return compact_table(bounds, tol, inverse=efficiency is not None, bits=self.clock_bits)
        fit = log_table if efficiency is None else partial(inverse_table, efficiency=efficiency)
        return fit(bounds, max(tol, MIN_TOL / 10), bits=self.clock_bits, flat=self.flat)

    def plan(
        self, hamiltonian: Hamiltonian, tol: float, efficiency: float | None = None
    ) -> tuple[Oracle, Table, Bounds]:
        """The oracle, `table` and bounds that together reach `tol`; refuses a job too big."""
        inverse, exact = efficiency is not None, self.oracle == "dense"
        share = max(tol if exact else tol / 2, MIN_TOL / 10)
        # HHL has a flag. The determinant mirrors the system, unless the oracle is diagonal.
        others = hamiltonian.num_qubits + (1 if inverse else 0 if exact else hamiltonian.num_qubits)

        def require(bounds: Bounds, bits: int | None) -> None:
            require_clock(
                bits or clock_bits_needed(bounds, share, inverse=inverse, flat=self.flat),
                others,
                f"{hamiltonian.name} has a condition number of about {bounds.condition:.2g}; relax "
                "tol or clock_bits, or use a smaller or better conditioned matrix",
            )

        if self.bounds is None and hamiltonian.size > _QUICK_TO_DIAGONALISE:
            require(Bounds(1, hamiltonian.least_condition(), 1), self.clock_bits)
        bounds = self.bounds_for(hamiltonian)
        require(bounds, self.clock_bits)
        table = self.table(bounds, share, efficiency)
        require(bounds, table.clock.bits)
        return self.oracle_for(hamiltonian, share * bounds.lower), table, bounds

    def classical_steps(self, oracle: Oracle) -> list[str]:
        found = ["bound the spectrum, rounded outward to a coarse grid"] * (self.bounds is None)
        return [*found, *oracle.classical_steps]


def as_tol(tol: Any) -> float:
    return as_number(tol, "tol", MIN_TOL, MAX_TOL)


def require_clock(bits: int, others: int, advice: str) -> None:
    """Refuse a clock that is past the limit, or that does not fit beside the other qubits."""
    require_qubits(bits + others, advice)
    if bits > MAX_CLOCK_BITS:
        raise InputError(
            f"this needs {describe_state(bits + others)}, with {bits} clock qubits where the "
            f"limit is {MAX_CLOCK_BITS}: {advice}"
        )


def tolerance(tol: float, shot_noise: float) -> float:
    """The check's tolerance, fixed before the run from `tol` and a bound on the shot noise."""
    return tol + min(shot_noise, MAX_SHOT_TOLERANCE)


def hermitian(matrix: Any, name: str, why: str) -> Hamiltonian:
    """The Hamiltonian of a matrix that has to be Hermitian, for the reason `why`."""
    hamiltonian = Hamiltonian(matrix, name, HERMITIAN_SLACK)
    if hamiltonian.dilated:
        raise InputError(
            f"{name} is not Hermitian (its asymmetry is {hamiltonian.asymmetry:.1g} of its "
            f"largest entry): {why}"
        )
    return hamiltonian
