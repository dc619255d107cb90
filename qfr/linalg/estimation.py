"""Planning phase estimation: the bounds, oracle, clock and table that together reach an error.

HHL and the determinants both plan here. The *bounds* say where the eigenvalues can lie, and the
*table* gives 1/x or log|x| for each value of the clock. Nothing is built or run.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from qfr._util.limits import describe_state, require_qubits
from qfr._util.validation import as_choice, as_count, qubits_for
from qfr.circuits import BlockEncoding, Bounds, Hamiltonian, Oracle, OracleChoice, Table
from qfr.circuits.estimation.clock import MAX_CLOCK_BITS
from qfr.circuits.estimation.tables import clock_bits_needed
from qfr.circuits.operators.base import MAX_SIZE, DenseOperator, SizeOnly
from qfr.circuits.oracles import BlockOracle, DenseOracle, as_oracle_choice
from qfr.circuits.oracles.choice import uses_block_encoding
from qfr.errors import InputError
from qfr.linalg.accuracy import MIN_TOL

# Past this size, a matrix that would be refused is found out before it is diagonalised.
_QUICK_TO_DIAGONALISE = 1024


class TablePlan(NamedTuple):
    """An oracle and the table on its clock. `error` bounds the two together."""

    oracle: Oracle
    table: Table
    bounds: Bounds
    error: float
    classical_steps: list[str]


@dataclass(frozen=True, kw_only=True)
class Estimation:
    """The keywords `oracle`, `clock` and `clock_bits`, and the planning that follows from them."""

    oracle: str | Oracle | OracleChoice | None = None
    clock: str = "kaiser"
    clock_bits: int | None = None

    def __post_init__(self) -> None:
        as_oracle_choice(self.oracle)
        as_choice(self.clock, "clock", ("kaiser", "flat"))
        if self.clock_bits is not None:
            object.__setattr__(self, "clock_bits", as_count(self.clock_bits, "clock_bits", 2, 64))

    @property
    def flat(self) -> bool:
        """Whether the clock is the textbook one."""
        return self.clock == "flat"

    def choice(self, hamiltonian: Hamiltonian) -> OracleChoice:
        """What makes the oracle. By default, "block" for an encoding or a huge sparse matrix."""
        if self.oracle is not None:
            return as_oracle_choice(self.oracle)
        operator = hamiltonian.operator
        dense_limit = MAX_SIZE // 2 if hamiltonian.dilated else MAX_SIZE
        # An array is dense already, and a matrix of which only the size is known is never built.
        stays_dense = isinstance(operator, DenseOperator | SizeOnly)
        too_large = operator.size > dense_limit and not stays_dense
        if too_large or isinstance(operator, BlockEncoding):
            return BlockOracle
        return DenseOracle

    def plan_table(
        self,
        hamiltonian: Hamiltonian,
        tol: float,
        bounds: Bounds | None,
        efficiency: float | None = None,
    ) -> TablePlan:
        """The oracle and the table for 1/x if there is an `efficiency`, and otherwise for log|x|.

        The efficiency is the least success amplitude to accept at the smallest eigenvalue.
        A circuit that would be too wide is refused as early as that can be known: before
        diagonalising a large matrix, before fitting the table, and once the clock is chosen.
        """
        choice, inverse = self.choice(hamiltonian), efficiency is not None
        if not choice.exact:
            tol /= 2  # the other half is the oracle's
        tol = max(tol, MIN_TOL / 10)  # rounding keeps any table from doing better
        width = hamiltonian.num_qubits
        if inverse:
            width += 1  # HHL's flag. A log table is applied to the measured clock, and needs none
        elif not choice.diagonal:
            # A `diagonal` oracle works in the eigenbasis, where a uniform state weighs eigenvalues
            # equally. Any other needs a second register, to leave the system maximally mixed.
            width *= 2
        simulated = not isinstance(hamiltonian.operator, SizeOnly)

        def require_room(bounds: Bounds, bits: int | None, ancillas: int = 0) -> None:
            """Refuse a clock of `bits` qubits, or the least that `bounds` need, if too wide."""
            # The block oracle is refused elsewhere: by `walk_table`, or by the simulator.
            if simulated and not uses_block_encoding(choice):
                require_clock(
                    bits or clock_bits_needed(bounds, tol, inverse=inverse, flat=self.flat),
                    width + ancillas,
                    f"{hamiltonian.name} has a condition number of about {bounds.condition:.2g}; "
                    "relax tol or clock_bits, or use a smaller or better conditioned matrix",
                )

        classical_steps = bounds_steps(bounds)
        if uses_block_encoding(choice):
            if simulated and not inverse and 2**hamiltonian.num_qubits > MAX_SIZE:
                raise InputError(
                    f"{hamiltonian.name} takes {hamiltonian.num_qubits} qubits, and a whole "
                    f"spectrum is simulated only up to {qubits_for(MAX_SIZE)}; use a smaller "
                    "matrix, or qfr.resources for the cost"
                )
            # Nothing is factorised here. Products with vectors find bounds, or test the given ones.
            bounds = hamiltonian.bounds_by_products(bounds)
        elif bounds is None and choice.diagonal:
            if hamiltonian.size > _QUICK_TO_DIAGONALISE:
                # A definite matrix of the least possible condition number has the smallest clock.
                at_best = Bounds(lower=1, upper=hamiltonian.least_condition(), sign=1)
                require_room(at_best, self.clock_bits)
            bounds = hamiltonian.bounds()  # from the eigenvalues, which this oracle finds anyway
        elif bounds is None:
            bounds = hamiltonian.operator.bounds()  # from products with vectors
        if hamiltonian.dilated:
            bounds = replace(bounds, sign=0)  # a dilation has eigenvalues of both signs
        require_room(bounds, self.clock_bits)
        eigenvalue_error = tol * bounds.lower  # within tol of even the smallest eigenvalue
        oracle = choice.of(hamiltonian, eigenvalue_error)
        table = oracle.table(
            bounds, tol, efficiency=efficiency, bits=self.clock_bits, flat=self.flat
        )
        require_room(bounds, table.clock.bits, oracle.ancillas)
        error = table.error if choice.exact else table.error + tol
        classical_steps += oracle.classical_steps
        return TablePlan(oracle, table, bounds, error, classical_steps)


def bounds_steps(given: Bounds | None) -> list[str]:
    """The classical step that finds bounds, unless the user gave them."""
    if given:
        return []
    return ["bound the spectrum, rounded outward to a coarse grid"]


def require_clock(bits: int, others: int, advice: str) -> None:
    """Refuse a clock that is past the limit, or that does not fit beside the other qubits."""
    require_qubits(bits + others, advice)
    if bits > MAX_CLOCK_BITS:
        raise InputError(
            f"this needs {describe_state(bits + others)}, with {bits} clock qubits where the "
            f"limit is {MAX_CLOCK_BITS}: {advice}"
        )
