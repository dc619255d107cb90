"""`solver="qsvt"`: the route that needs no eigenvectors, and queries a block encoding of Z instead.

A person is Y = Z^T Z + r I. Enrolment reads Z's singular values from one histogram of phase
estimation. Identification applies a function of them to the probe's photon, by the quantum
singular value transformation.
"""

import math
from functools import lru_cache

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister

from qfr.circuits import (
    BlockOracle,
    Clock,
    Hamiltonian,
    Polynomial,
    Transform,
    approximate,
    gram_encoding,
    spectrum_estimation,
)
from qfr.execution.runner import Runner, register
from qfr.faces.state.circuits import PersonFilter, pad_pictures

#: The default relative error of the polynomial.
POLYNOMIAL_TOL = 1e-3
SPECTRUM_STEPS = (
    "load each person's pictures, their poses and the shared directions as the rows of Z",
    "cut the clock's histogram into slices of equal probability, and average each",
)
# QSVT's phases are slow to find for a polynomial that comes nearer to 1.
_PEAK = 0.95
# The Kaiser window's shape, whose side lobes are then well below the sums' tolerance of 2%. A flat
# window can put the sums off by 7%.
_KAISER_BETA = 5.0
# The errors of this many singular values average out. Fewer need a finer clock, in proportion, or
# a tiny picture's sums can be off by nearly all of their tolerance before they are rounded.
_MANY_VALUES = 64
# The Kaiser window's main lobe is several bins wide, and must be a small part of the clock.
_MIN_CLOCK_BITS = 5


def qsvt_filter(rows: np.ndarray, ridge: float, tol: float) -> PersonFilter:
    """A person's circuit, in which QSVT applies sqrt(r / (s^2 + r)) to each singular value s of Z.

    The flag then rises with a probability in proportion to r <v|Y^-1|v>. Gates load Z's `rows`.

    Registers: `system`, `flag`, `work`.
    Cost: about ln(1 / tol) / (2 sqrt(r)) queries, each of two CX for each entry of Z.
    """
    # The squared norm is rounded up to eighths, so that people share it, and so their polynomial.
    norm = math.sqrt(math.ceil(8 * np.sum(rows**2) + 1e-6) / 8)
    encoding = gram_encoding(pad_pictures(rows), norm=norm)
    gate = Transform(encoding, _inverse_root(ridge, norm, tol), peak=_PEAK, flag=True)
    system = QuantumRegister(gate.num_qubits - gate.work, "system")
    flag, work = QuantumRegister(1, "flag"), QuantumRegister(gate.work - 1, "work")
    circuit = QuantumCircuit(system, flag, work)
    circuit.append(gate, [*system, *work, *flag], copy=False)
    return PersonFilter(circuit, gate.gain**2, gate.queries)


def read_spectrum(
    runner: Runner, rows: np.ndarray, ridge: float, tol: float, clock_bits: int | None
) -> np.ndarray:
    """The squares of the singular values of Z, falling, from its `rows`."""
    # The qubitized walk of Z Z^T or Z^T Z, whichever is smaller, has the phases
    # +-2 arccos(s / |Z|). On a maximally mixed state, each s is equally likely to be measured.
    # Small ones are resolved as well as large ones, so the clock grows only with 1 / sqrt(r).
    oracle = BlockOracle(Hamiltonian(gram_encoding(rows, of_rows=len(rows) < rows.shape[1])))
    norm, count = float(np.linalg.norm(rows)), min(rows.shape)
    if not runner.shots:  # shot noise would hide what a finer clock gains
        tol *= min(count / _MANY_VALUES, 1)
    # In singular values, a bin of the clock is then a fraction of sqrt(r) wide.
    bins = math.pi * norm / math.sqrt(4 * ridge * tol)
    if clock_bits is None:
        clock_bits = max(math.ceil(math.log2(bins)), _MIN_CLOCK_BITS)
    clock = Clock(clock_bits, 1.0, _KAISER_BETA)
    circuit = spectrum_estimation(oracle, clock)
    histogram = runner.distribution(circuit, register(circuit, "clock"), {})
    cosines = np.cos(2 * np.pi * np.arange(clock.bins) / clock.bins)
    # The clock's own spread shrinks the mean cosine by a factor that is known beforehand.
    squares = norm**2 * (1 + cosines / (clock.response(1) @ cosines)) / 2
    means = trimmed_slices(histogram, squares, count, runner.shots or math.inf)
    # The clock's spread scatters values near zero to both sides. Dropping the negative ones would
    # raise the sum, so they cancel the smallest positive ones.
    return np.diff(np.maximum(np.cumsum(means), 0), prepend=0)[::-1]


def trimmed_slices(
    histogram: np.ndarray, values: np.ndarray, count: int, shots: float
) -> np.ndarray:
    """The mean of `values` in each of `count` slices of equal probability, rising.

    Counts blur where one slice ends, and a few shots from a large singular value would swamp a
    small one. So a slice leaves out four standard errors at each end, but keeps its middle fifth.
    """
    order, edges = np.argsort(values, kind="stable"), np.linspace(0, 1, count + 1)
    shares = histogram[order] / max(histogram.sum(), np.finfo(float).tiny)
    # The integral of the quantile function, at each cumulative probability.
    cumulative = np.append(0, np.cumsum(shares))
    integral = np.append(0, np.cumsum(shares * values[order]))
    margins = np.minimum(4 * np.sqrt(edges * (1 - edges) / shots), 0.4 / count)
    starts, ends = (edges + margins)[:-1], (edges - margins)[1:]
    areas = np.interp(ends, cumulative, integral) - np.interp(starts, cumulative, integral)
    return areas / (ends - starts)


@lru_cache(maxsize=16)
def _inverse_root(ridge: float, norm: float, tol: float) -> Polynomial:
    return approximate(lambda s2: np.sqrt(ridge / (s2 + ridge)), (0, norm**2), tol, relative=True)
