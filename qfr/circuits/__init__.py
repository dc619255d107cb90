"""Circuit builders, and the operators, states and oracles that they are built from."""

from qfr.circuits.arithmetic import qft_adder, qft_multiplier, register_adder
from qfr.circuits.block_encodings import BlockEncoding, block_encode, gram_encoding, kronecker_sum
from qfr.circuits.blocks import Fourier
from qfr.circuits.bounds import Bounds
from qfr.circuits.clock import Clock
from qfr.circuits.compact_tables import compact_table
from qfr.circuits.control import controlled
from qfr.circuits.costs import Tally, tally
from qfr.circuits.encoding import Reference, amplitude_encoding
from qfr.circuits.hamiltonian import Hamiltonian
from qfr.circuits.hhl import hhl
from qfr.circuits.inversion import CircuitInversion, Inversion
from qfr.circuits.isometry import Isometry
from qfr.circuits.line_fit import LineFit, fit_line
from qfr.circuits.operators import Operator
from qfr.circuits.oracles import (
    BlockOracle,
    DenseOracle,
    DensityOracle,
    Oracle,
    OracleChoice,
    Trotter,
    TrotterOracle,
    UnitaryOracle,
)
from qfr.circuits.phase_estimation import phase_estimation, spectrum_estimation
from qfr.circuits.qaoa import constrained_qaoa, qaoa
from qfr.circuits.qsvt import Polynomial, Transform, approximate
from qfr.circuits.states import State
from qfr.circuits.tables import Table, inverse_table, log_table

__all__ = [
    "BlockEncoding",
    "BlockOracle",
    "Bounds",
    "CircuitInversion",
    "Clock",
    "DenseOracle",
    "DensityOracle",
    "Fourier",
    "Hamiltonian",
    "Inversion",
    "Isometry",
    "LineFit",
    "Operator",
    "Oracle",
    "OracleChoice",
    "Polynomial",
    "Reference",
    "State",
    "Table",
    "Tally",
    "Transform",
    "Trotter",
    "TrotterOracle",
    "UnitaryOracle",
    "amplitude_encoding",
    "approximate",
    "block_encode",
    "compact_table",
    "constrained_qaoa",
    "controlled",
    "fit_line",
    "gram_encoding",
    "hhl",
    "inverse_table",
    "kronecker_sum",
    "log_table",
    "phase_estimation",
    "qaoa",
    "qft_adder",
    "qft_multiplier",
    "register_adder",
    "spectrum_estimation",
    "tally",
]
