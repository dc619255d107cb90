"""`qfr.resources`: what an algorithm costs, from the size of its input alone.

Each algorithm's own planning code is given a matrix that has a size and no entries. The blocks that
it plans state their gates (`circuits/costs.py`), and `execution/cost/formulas.py` turns those into
a device's time and fidelity. This module only lists the circuits that each algorithm would run.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import comb, isqrt
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.keywords import explicit
from qfr._util.validation import as_choice, as_count, as_number, qubits_for
from qfr.circuits import (
    Bounds,
    Clock,
    Fourier,
    Hamiltonian,
    OracleChoice,
    Polynomial,
    Tally,
    Transform,
    tally,
)
from qfr.circuits.arithmetic import Multiplier
from qfr.circuits.block_encodings import hamiltonian_encoding
from qfr.circuits.costs import gate_tally, unitary_tally
from qfr.circuits.estimation.phase_estimation import estimation_cx, spectrum_cx
from qfr.circuits.inversion import solution_cx
from qfr.circuits.operators.base import SizeOnly
from qfr.circuits.qsvt.inversion import Quotient
from qfr.circuits.states.encoding import Encoding
from qfr.errors import InputError
from qfr.execution import Estimate
from qfr.execution.cost.formulas import CircuitKind, predict
from qfr.execution.runner import Readout
from qfr.linalg.arithmetic import addend_bits, adder_tree, mantissa_bits
from qfr.linalg.divergences import stage_tols
from qfr.linalg.eigensearch.plan import oracle_for_search, plan_search
from qfr.linalg.options import Options
from qfr.linalg.solvers import Hhl, LinearSolver, Qsvt
from qfr.linalg.spectrum import PRODUCT_SHARE, plan_spectrum
from qfr.linalg.traces import trace_tol
from qfr.optimize import Qaoa
from qfr.optimize.solvers import DEFAULT_SHOTS

_MATRIX_KEYWORDS = ("tol", "oracle", "structure", "per_row")
#: Each algorithm, and the keywords that it has a use for.
_KEYWORDS = {
    "encode": ("tol",),
    "solve": (*_MATRIX_KEYWORDS, "solver", "uniform"),
    "inv": (*_MATRIX_KEYWORDS, "solver"),
    "eigh": _MATRIX_KEYWORDS,
    "trace": ("tol",),
    "det": _MATRIX_KEYWORDS,
    "divergence": (*_MATRIX_KEYWORDS, "solver"),
    "qaoa": ("edges", "depth"),
    "recognition": (),
}
ALGORITHMS = tuple(_KEYWORDS)
# A trillion rows is far past any machine's reach.
MAX_SIZE = 2**40
#: A kind of circuit, and the gates of one such circuit.
Circuits = tuple[CircuitKind, Tally]
#: All of an algorithm's circuits, and how many rounds of jobs they take.
Plan = tuple[list[Circuits], int]


@explicit
def resources(
    algorithm: str,
    size: int,
    *,
    condition: float = 10,
    tol: float | None = None,
    solver: str | LinearSolver | None = None,
    oracle: str | OracleChoice | None = None,
    structure: str | None = None,
    per_row: int | None = None,
    uniform: bool = False,
    edges: int | None = None,
    depth: int | None = None,
    backend: Any = None,
    shots: int | None = None,
) -> Estimate:
    """What an algorithm costs, from the size of its input alone. No circuit is built.

    Args:
        algorithm: "encode", "solve", "inv", "eigh", "trace", "det", "divergence", "qaoa", or
            "recognition": one identification among 40 people with no camera, a photon to a shot.
        size: The number of entries, rows, variables or pixels.
        condition: Bounds the condition number of the matrices, which are real and definite.
        tol: As for the algorithm itself. QAOA has none.
        solver: As for `solve`, `inv` and `divergence`.
        oracle: "dense" (the default), "block" or "trotter". Trotter's cost is an upper bound.
        structure: The matrices are "dense" (the default), "banded" with constant diagonals, or
            "sparse" with scattered entries. The last two are taken to be diagonally dominant.
        per_row: The entries in each row of a banded or sparse matrix: 3 by default.
        uniform: For "solve": b is uniform, so loading it takes no CX. Any other b takes `size`.
        edges: QAOA's couplings. By default, all pairs.
        depth: QAOA's layers, with the standard mixer.
        backend: The device whose routing and errors are allowed for.
        shots: For each circuit. A recognition takes 10,000 in all by default.

    Returns:
        An Estimate of the qubits, gates and circuits, and on a device of the time and fidelity.
        Its `fault_tolerant()` gives the cost on an error-corrected machine.

    Examples:
        >>> import qfr
        >>> qfr.resources("solve", 1024, tol=0.01).qubits
        16
        >>> qfr.resources("solve", 2**30, solver="qsvt", structure="banded", tol=0.01).qubits
        34
    """
    as_choice(algorithm, "algorithm", ALGORITHMS)
    used = _KEYWORDS[algorithm]
    keywords = {"tol": tol, "solver": solver, "oracle": oracle, "structure": structure}
    keywords |= {"per_row": per_row, "uniform": uniform or None, "edges": edges, "depth": depth}
    if given := [name for name in keywords if keywords[name] is not None and name not in used]:
        raise InputError(f"{' and '.join(given)} would have no effect on {algorithm}")
    if per_row is not None and structure in (None, "dense"):
        raise InputError("per_row would have no effect on a dense matrix; give a structure")
    if algorithm == "recognition":
        return _estimate(_recognition(size, shots), backend)
    bounds = Bounds(lower=1, upper=as_number(condition, "condition", 1), sign=1)
    options = Options(tol, oracle=oracle, bounds=bounds, solver=solver or "hhl")
    if algorithm in ("solve", "inv"):
        options.only_solving()
    size = as_count(size, "size", 2, MAX_SIZE)
    per_row = 3 if per_row is None else per_row
    matrix = Hamiltonian(SizeOnly(size, bounds.upper, structure or "dense", per_row))
    planner = _Planner(matrix, options, Readout(backend, shots), uniform)
    plan = planner.qaoa(edges, depth) if algorithm == "qaoa" else getattr(planner, algorithm)()
    return _estimate(plan, backend)


def _estimate(plan: Plan, backend: Any) -> Estimate:
    circuits, rounds = plan
    # Each circuit's gates and how often it runs, which the fault-tolerant cost is made from.
    tallies = tuple((gates, kind.copies * (kind.shots or 1)) for kind, gates in circuits)
    return replace(predict(backend, [kind for kind, _ in circuits], rounds), tallies=tallies)


def _circuits(
    name: str, gates: Tally, shots: int | None, copies: int = 1, fourier_bits: int = 0
) -> Circuits:
    """Circuits that measure every qubit, or else only `fourier_bits` after a Fourier transform."""
    kind = CircuitKind(name, gates.qubits, gates.cx, gates.qubits, shots or 0, copies)
    if fourier_bits:
        kind = kind._replace(measured=fourier_bits, final_fourier=Fourier(fourier_bits).cx_count())
    return kind, gates


def _recognition(pixels: int, photons: int | None) -> Plan:
    """One probe with no camera, among 40 people at the rank and resolution that ORL's faces get."""
    from qfr.faces.state.votes import photon_circuits  # imports scikit-learn

    size = isqrt(as_count(pixels, "pixels", 4, 2**14))
    if size**2 != pixels:
        raise InputError(f"pixels must be a square number, not {pixels}")
    budget = 10_000 if photons is None else as_count(photons, "shots")
    circuits = []
    for circuit, shots in photon_circuits(size, budget, people=40, rank=48, resolution=16):
        gates = tally(circuit)
        kind = CircuitKind(circuit.name, gates.qubits, gates.cx, measured=1, shots=shots)
        circuits.append((kind, gates))
    return circuits, 2  # a round of votes, and a round that tests the likeliest people


@dataclass(frozen=True)
class _Planner:
    """Has a method for each algorithm, of the same name, which gives its circuits and rounds.

    `matrix` has only a size and a structure. `uniform` says that loading the vector takes no CX.
    """

    matrix: Hamiltonian
    options: Options
    readout: Readout
    uniform: bool

    def encode(self) -> Plan:
        return [_circuits("amplitude_encoding", self._loading(), self.readout.shots)], 1

    def solve(self, copies: int = 1, quotient: bool = False) -> Plan:
        """One solve for each of `copies` vectors.

        `quotient` is for the divergence: a block-encoded Y^-1 is followed by X in the same circuit.
        """
        solver, shots = self.options.linear_solver, self.readout.shots
        inversion = self.options.inversion(self.matrix, self.readout)
        if quotient and inversion.encoded:
            inversion = Quotient(inversion, hamiltonian_encoding(self.matrix, shift=False))
        circuits = []
        for signs in _sign_circuits(from_counts=bool(shots)):
            qubits = inversion.system_qubits + len(inversion.success) + int(signs)
            cx = inversion.cx_count(signs) if self.uniform else solution_cx(inversion, signs)
            if isinstance(solver, Qsvt):
                gates = self._qsvt_gates(qubits, cx, solver)
            else:
                settings = solver if isinstance(solver, Hhl) else self.options.estimation
                gates = self._estimation_gates(qubits, cx, settings.choice(self.matrix))
            circuits.append(_circuits(inversion.name, gates, shots, copies))
        return circuits, 1

    def inv(self) -> Plan:
        return self.solve(copies=self.matrix.size)

    def eigh(self) -> Plan:
        oracle, upper = oracle_for_search(self.readout, self.options, self.matrix)
        search = plan_search(self.readout, self.options, oracle, (-upper, upper))
        choice = self.options.estimation.choice(self.matrix)
        # From counts, each eigenpair takes a pass at every zoom, and two circuits for its signs.
        passes = self.matrix.size
        if not search.amplitudes:
            passes *= search.usual_zooms + 1
        circuits = []
        for signs in _sign_circuits(from_counts=not search.amplitudes):
            qubits = self.matrix.num_qubits + search.clock.bits + oracle.ancillas + int(signs)
            cx = estimation_cx(oracle, search.clock, signs)
            gates = self._estimation_gates(qubits, cx, choice)
            copies = 2 * passes if signs else passes
            circuits.append(_circuits("phase_estimation", gates, self.readout.shots, copies))
        return circuits, 2 * passes

    def trace(self) -> Plan:
        size = self.matrix.size
        adders = self._adders(size, addend_bits(size, trace_tol(self.readout, self.options.tol)))
        return adders, len(adders)

    def det(self, tol: float | None = None, copies: int = 1) -> Plan:
        """The eigenvalues, a tree of multipliers for their mantissas, and adders for exponents."""
        size, system = self.matrix.size, self.matrix.num_qubits
        tol = tol or self.options.tol_for(self.readout, "product")
        oracle, table, *_ = plan_spectrum(self.matrix, self.options, tol)
        clock, choice = table.clock, self.options.estimation.choice(self.matrix)
        # A maximally mixed state takes a second register, unless the oracle is diagonal.
        qubits = (system if oracle.diagonal else 2 * system) + clock.bits + oracle.ancillas
        cx = spectrum_cx(oracle, clock)
        gates = self._estimation_gates(qubits, cx, choice, loads_state=False)
        spectrum = _circuits("spectrum_estimation", gates, self.readout.shots, copies, clock.bits)
        # A multiplier holds one mantissa of `bits` bits, and a product of twice as many.
        bits = mantissa_bits(size, PRODUCT_SHARE * tol)
        gates = _arithmetic_gates(3 * bits, Multiplier.most_cx(bits))
        shots = self.readout.arithmetic_shots
        products = _circuits("qft_multiplier", gates, shots, copies * (size - 1), 2 * bits)
        # Each eigenvalue and each product has an exponent, which is taken to fit in three bits.
        adders = self._adders(2 * size - 1, bits=3, copies=copies)
        # One round reads the spectrum, one goes to each level of the tree, and one to the sum.
        return [spectrum, products, *adders], system + 2

    def divergence(self) -> Plan:
        """Two determinants, an inverse and a trace."""
        size = self.matrix.size
        tols = stage_tols(self.readout, self.options, size, "product")
        determinants, rounds = self.det(tols.logdet, copies=2)
        inverting = replace(self, options=replace(self.options, tol=tols.inverse))
        inverse, _ = inverting.solve(copies=size, quotient=True)
        bits = addend_bits(size, tols.trace(size, 1 / self.options.bounds.condition))
        return [*determinants, *inverse, *self._adders(size, bits)], rounds + 1

    def qaoa(self, edges: int | None, depth: int | None) -> Plan:
        size = self.matrix.size
        edges = comb(size, 2) if edges is None else as_count(edges, "edges", 0, comb(size, 2))
        couplings = edges * Qaoa(depth=depth).layers(self.readout.ideal)
        gates = Tally(qubits=size, cx=2 * couplings, rotations=couplings + size)
        shots = self.readout.shots or DEFAULT_SHOTS
        return [(CircuitKind("qaoa", size, gates.cx, size, shots, edges=edges), gates)], 1

    def _adders(self, count: int, bits: int, copies: int = 1) -> list[Circuits]:
        """The tree of adders for `count` addends of `bits` bits."""
        circuits, shots = [], self.readout.arithmetic_shots
        for runs, addends in adder_tree(count):
            bits += qubits_for(addends)
            gates = _arithmetic_gates(bits + 1, Fourier(bits + 1).cx_count())
            circuits.append(_circuits("qft_adder", gates, shots, copies * runs, bits + 1))
        return circuits

    def _loading(self) -> Tally:
        """Loading a state takes one rotation for each CX."""
        cx = 0 if self.uniform else Encoding.most_cx(self.matrix.num_qubits)
        return Tally(self.matrix.num_qubits, cx, cx)

    def _qsvt_gates(self, qubits: int, cx: int, solver: Qsvt) -> Tally:
        """The gates of a QSVT circuit that has `cx` CX."""
        encoding = hamiltonian_encoding(self.matrix, solver.shift, solver.adder)
        # Any polynomial with no special angles has the same mix of gates.
        sample = Transform(encoding, Polynomial(np.cos(range(17)), encoding.interval))
        return _extrapolated(gate_tally(sample), qubits, cx, self._loading())

    def _estimation_gates(
        self, qubits: int, cx: int, choice: OracleChoice, loads_state: bool = True
    ) -> Tally:
        """The gates of a circuit that is built around phase estimation."""
        system = self.matrix.num_qubits
        if choice.diagonal:
            # The oracle's tables of phases have one rotation for each CX. A loaded state also goes
            # into the eigenbasis and back, by two unitaries that have their own mix of gates.
            if not loads_state:
                return Tally(qubits, cx, cx)
            basis = unitary_tally(system) * 2
            return Tally(qubits, cx, cx - basis.cx + basis.rotations)
        # Any small clock shows the oracle's mix of gates.
        oracle, clock = choice.of(self.matrix, 1), Clock(4, 1.0)
        sample = QuantumCircuit(system + oracle.ancillas + clock.bits)
        oracle.evolve(sample, clock, sample.qubits[: -clock.bits], sample.qubits[-clock.bits :])
        loading = self._loading() if loads_state else Tally(0, 0, 0)
        return _extrapolated(tally(sample), qubits, cx, loading)


def _sign_circuits(from_counts: bool) -> tuple[bool, ...]:
    """For each circuit that reads a vector, whether it is the one that finds the signs.

    Counts give only magnitudes, so they need that second circuit, which has one more qubit.
    """
    return (False, True) if from_counts else (False,)


def _arithmetic_gates(qubits: int, cx: int) -> Tally:
    """Fourier arithmetic is controlled phases, each with three rotations to its two CX."""
    return Tally(qubits, cx, 3 * cx // 2)


def _extrapolated(sample: Tally, qubits: int, cx: int, loading: Tally) -> Tally:
    """The gates of `loading`, and for the rest of the `cx` the same mix as in a small `sample`."""
    rest = cx - loading.cx
    rotations, t = rest * sample.rotations // sample.cx, rest * sample.t // sample.cx
    return loading + Tally(qubits, rest, rotations, t)
