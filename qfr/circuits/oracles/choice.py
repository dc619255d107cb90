"""Turning the keyword `oracle` into something that can make one."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from qfr.circuits.operators.hamiltonian import Hamiltonian
from qfr.circuits.operators.lanczos import random_unit
from qfr.circuits.oracles.base import Oracle
from qfr.circuits.oracles.block import BlockOracle
from qfr.circuits.oracles.dense import DenseOracle
from qfr.circuits.oracles.density import DensityOracle
from qfr.circuits.oracles.trotter import Trotter
from qfr.errors import InputError


class OracleChoice(Protocol):
    """Makes an Oracle for any matrix. Every subclass of Oracle is one, and so is `Trotter()`.

    Examples:
        >>> import qfr
        >>> from qfr.circuits import DenseOracle, Trotter
        >>> choices = DenseOracle, Trotter(order=4)
        >>> [qfr.solve([[2, 1], [1, 3]], [1, 0], oracle=one).provenance.oracle for one in choices]
        ['dense', 'trotter']
    """

    @property
    def name(self) -> str:
        """As for Oracle."""

    @property
    def exact(self) -> bool:
        """As for Oracle."""

    @property
    def diagonal(self) -> bool:
        """As for Oracle. Bounds then come from its eigenvalues, and otherwise from products."""

    def of(self, hamiltonian: Hamiltonian, accuracy: float) -> Oracle:
        """An oracle for `hamiltonian` that moves no eigenvalue by more than `accuracy`."""


_BY_NAME: dict[str, OracleChoice] = {
    "dense": DenseOracle,
    "block": BlockOracle,
    "trotter": Trotter(),
    "density": DensityOracle,
}


def as_oracle_choice(
    oracle: Any, order: int | None = None, steps: int | None = None
) -> OracleChoice:
    """The choice that a name, an Oracle or a class stands for, with Trotter's two keywords."""
    keywords = {"order": order, "steps": steps}
    given = {name: value for name, value in keywords.items() if value is not None}
    if given and oracle != "trotter":
        raise InputError(
            f"{' and '.join(given)} would have no effect with this oracle: use oracle='trotter'"
        )
    if given or oracle is Trotter:
        return Trotter(**given)
    if oracle is None:
        return DenseOracle
    if isinstance(oracle, Oracle):
        return _ReadyMade(oracle)
    if isinstance(oracle, str) and oracle in _BY_NAME:
        return _BY_NAME[oracle]
    if all(hasattr(oracle, part) for part in ("of", "name", "exact", "diagonal")):
        return oracle
    names = ", ".join(map(repr, _BY_NAME))
    raise InputError(f"oracle must be one of {names}, or an Oracle, not {oracle!r}")


def uses_block_encoding(choice: OracleChoice) -> bool:
    """Whether its oracles query a block encoding. A user's own choice need not say."""
    return getattr(choice, "encoded", False)


class _ReadyMade:
    """The choice of an oracle that was made beforehand, and so serves only its own matrix."""

    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self.name, self.exact = oracle.name, oracle.exact
        self.diagonal, self.encoded = oracle.diagonal, oracle.encoded

    def of(self, hamiltonian: Hamiltonian, accuracy: float) -> Oracle:
        own = self.oracle.hamiltonian
        if (own.size, own.dilated) == (hamiltonian.size, hamiltonian.dilated):
            # A product with a random vector tells two matrices apart. The limit is loose, as the
            # same matrix may have come in single precision.
            probe = random_unit(own.size)
            first, second = own.operator.apply(probe), hamiltonian.operator.apply(probe)
            if np.abs(first - second).max() <= 1e-5 * np.abs(first).max():
                return self.oracle
        raise InputError(
            f"the oracle was made for another matrix than {hamiltonian.name}; pass its class, "
            "and each matrix gets its own"
        )
