"""Circuit builders: numbers in, a plain Qiskit QuantumCircuit out."""

from qfr.circuits.arithmetic import qft_adder, qft_multiplier, register_adder
from qfr.circuits.blocks import Fourier
from qfr.circuits.clock import Clock
from qfr.circuits.compact_tables import compact_table
from qfr.circuits.density import DensityOracle
from qfr.circuits.encoding import Reference, amplitude_encoding
from qfr.circuits.hamiltonian import Bounds, Hamiltonian
from qfr.circuits.hhl import hhl
from qfr.circuits.oracles import DenseOracle, Oracle
from qfr.circuits.phase_estimation import phase_estimation, spectrum_estimation
from qfr.circuits.qaoa import constrained_qaoa, qaoa
from qfr.circuits.tables import Table, inverse_table, log_table
from qfr.circuits.trotter import TrotterOracle

__all__ = [
    "Bounds",
    "Clock",
    "DenseOracle",
    "DensityOracle",
    "Fourier",
    "Hamiltonian",
    "Oracle",
    "Reference",
    "Table",
    "TrotterOracle",
    "amplitude_encoding",
    "compact_table",
    "constrained_qaoa",
    "hhl",
    "inverse_table",
    "log_table",
    "phase_estimation",
    "qaoa",
    "qft_adder",
    "qft_multiplier",
    "register_adder",
    "spectrum_estimation",
]
