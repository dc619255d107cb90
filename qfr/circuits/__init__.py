"""Circuit builders, and the operators, states and oracles that they are built from."""

from qfr.circuits.arithmetic import qft_adder, qft_multiplier, register_adder
from qfr.circuits.block_encodings import BlockEncoding, block_encode, gram_encoding, kronecker_sum
from qfr.circuits.costs import Tally, tally
from qfr.circuits.estimation.clock import Clock
from qfr.circuits.estimation.compact_tables import compact_table
from qfr.circuits.estimation.hhl import hhl
from qfr.circuits.estimation.phase_estimation import phase_estimation, spectrum_estimation
from qfr.circuits.estimation.tables import Table, inverse_table, log_table
from qfr.circuits.gates.blocks import Fourier
from qfr.circuits.gates.control import controlled
from qfr.circuits.gates.isometry import Isometry
from qfr.circuits.inversion import CircuitInversion, Inversion
from qfr.circuits.operators.base import Operator
from qfr.circuits.operators.bounds import Bounds
from qfr.circuits.operators.hamiltonian import Hamiltonian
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
from qfr.circuits.qaoa.ansatz import constrained_qaoa, qaoa
from qfr.circuits.qsvt import Polynomial, Transform, approximate
from qfr.circuits.states.encoding import Reference, amplitude_encoding
from qfr.circuits.states.inputs import State
from qfr.circuits.states.line_fit import LineFit, fit_line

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
