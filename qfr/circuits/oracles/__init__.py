"""Oracles: the controlled powers of a matrix's unitary, which phase estimation runs on."""

from qfr.circuits.oracles.base import Oracle
from qfr.circuits.oracles.block import BlockOracle
from qfr.circuits.oracles.choice import OracleChoice, as_oracle_choice
from qfr.circuits.oracles.dense import DenseOracle
from qfr.circuits.oracles.density import DensityOracle
from qfr.circuits.oracles.trotter import Trotter, TrotterOracle
from qfr.circuits.oracles.unitary import UnitaryOracle

__all__ = [
    "BlockOracle",
    "DenseOracle",
    "DensityOracle",
    "Oracle",
    "OracleChoice",
    "Trotter",
    "TrotterOracle",
    "UnitaryOracle",
    "as_oracle_choice",
]
