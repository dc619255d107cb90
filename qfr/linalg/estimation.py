"""Planning phase estimation: the bounds, oracle, clock and table that together reach an error."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from qfr._util.limits import describe_state, require_qubits
from qfr._util.validation import as_choice, as_count, qubits_for
from qfr.circuits import (
    BlockEncoding,
    Bounds,
    Hamiltonian,
    Oracle,
    OracleChoice,
    Table,
)
from qfr.circuits.estimation.clock import MAX_CLOCK_BITS
from qfr.circuits.estimation.tables import clock_bits_needed
from qfr.circuits.operators.base import MAX_SIZE, DenseOperator, SizeOnly
from qfr.circuits.oracles import as_oracle_choice
from qfr.circuits.oracles.choice import is_encoded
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
    """How to estimate phases. The fields are the keywords of the same names."""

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
        """What makes the oracle. By default, "block" for what cannot or need not be made dense."""
        given = hamiltonian.operator
        large = given.size > (MAX_SIZE // 2 if hamiltonian.dilated else MAX_SIZE)
        block = isinstance(given, BlockEncoding) or (
            large and not isinstance(given, DenseOperator | SizeOnly)
        )
        return as_oracle_choice("block" if block and self.oracle is None else self.oracle)

    def norm_bound(self, hamiltonian: Hamiltonian) -> float:
        """A coarse bound on the norm. Only an oracle that diagonalises anyway does so for this."""
        diagonal = self.choice(hamiltonian).diagonal
        return (hamiltonian if diagonal else hamiltonian.operator).norm_bound()

    def fit(
        self,
        hamiltonian: Hamiltonian,
        tol: float,
        bounds: Bounds | None,
        efficiency: float | None = None,
    ) -> TablePlan:
        """The plan for 1/x at this `efficiency`, or without one for log|x|. Refuses one too big."""
        choice, inverse = self.choice(hamiltonian), efficiency is not None
        share = max(tol if choice.exact else tol / 2, MIN_TOL / 10)
        width = hamiltonian.num_qubits
        if inverse:
            others = width + 1  # the flag
        elif choice.diagonal:
            others = width
        else:
            others = 2 * width  # the mirror that leaves the system maximally mixed

        # A walk's table refuses a degree that is too high, and the simulator a state too wide.
        encoded = is_encoded(choice)
        simulated = not isinstance(hamiltonian.operator, SizeOnly)
        if encoded and simulated and not inverse and 2**width > MAX_SIZE:
            raise InputError(
                f"{hamiltonian.name} takes {width} qubits, and a whole spectrum is simulated only "
                f"up to {qubits_for(MAX_SIZE)}; use a smaller matrix, or qfr.resources for the cost"
            )

        def require(bounds: Bounds, bits: int | None, ancillas: int = 0) -> None:
            if simulated and not encoded:
                require_clock(
                    bits or clock_bits_needed(bounds, share, inverse=inverse, flat=self.flat),
                    others + ancillas,
                    f"{hamiltonian.name} has a condition number of about {bounds.condition:.2g}; "
                    "relax tol or clock_bits, or use a smaller or better conditioned matrix",
                )

        steps = bounds_steps(bounds)
        if encoded:
            bounds = hamiltonian.bounds_by_products(bounds)
        elif bounds is None:
            if choice.diagonal and hamiltonian.size > _QUICK_TO_DIAGONALISE:
                require(Bounds(1, hamiltonian.least_condition(), 1), self.clock_bits)
            bounds = (hamiltonian if choice.diagonal else hamiltonian.operator).bounds()
        if hamiltonian.dilated:
            bounds = replace(bounds, sign=0)  # a dilation has eigenvalues of both signs
        require(bounds, self.clock_bits)
        oracle = choice.of(hamiltonian, share * bounds.lower)
        table = oracle.table(
            bounds, share, efficiency=efficiency, bits=self.clock_bits, flat=self.flat
        )
        require(bounds, table.clock.bits, oracle.ancillas)
        error = table.error if choice.exact else table.error + share
        return TablePlan(oracle, table, bounds, error, [*steps, *oracle.classical_steps])


def bounds_steps(given: Bounds | None) -> list[str]:
    """The classical step that finds bounds, unless the user gave them."""
    return [] if given else ["bound the spectrum, rounded outward to a coarse grid"]


def require_clock(bits: int, others: int, advice: str) -> None:
    """Refuse a clock that is past the limit, or that does not fit beside the other qubits."""
    require_qubits(bits + others, advice)
    if bits > MAX_CLOCK_BITS:
        raise InputError(
            f"this needs {describe_state(bits + others)}, with {bits} clock qubits where the "
            f"limit is {MAX_CLOCK_BITS}: {advice}"
        )
