"""Each algorithm's resources from its size alone: its own plan, for a matrix with no entries."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.keywords import explicit
from qfr._util.validation import as_choice, as_count, as_number, qubits_for
from qfr.circuits import (
    BlockOracle,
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

_MATRIX = ("tol", "oracle", "structure", "per_row")
#: Each algorithm, and the keywords that it has a use for.
_KEYWORDS = {
    "encode": ("tol",),
    "solve": (*_MATRIX, "solver", "uniform"),
    "inv": (*_MATRIX, "solver"),
    "eigh": _MATRIX,
    "trace": ("tol",),
    "det": _MATRIX,
    "divergence": (*_MATRIX, "solver"),
    "qaoa": ("edges", "depth"),
    "recognition": (),
}
ALGORITHMS = tuple(_KEYWORDS)
MAX_SIZE = 2**40


class Plan(NamedTuple):
    """Each kind of circuit with its gates, and how many rounds of jobs they take."""

    circuits: list[tuple[CircuitKind, Tally]]
    rounds: int

    def estimate(self, backend: Any) -> Estimate:
        shapes = [shape for shape, _ in self.circuits]
        runs = tuple((gates, shape.copies * (shape.shots or 1)) for shape, gates in self.circuits)
        return replace(predict(backend, shapes, self.rounds), tallies=runs)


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
        return _recognition(size, shots).estimate(backend)
    bounds = Bounds(1, as_number(condition, "condition", 1), 1)
    options = Options(tol, oracle=oracle, bounds=bounds, solver=solver or "hhl")
    if algorithm in ("solve", "inv"):
        options.only_solving()
    size, entries = as_count(size, "size", 2, MAX_SIZE), 3 if per_row is None else per_row
    matrix = Hamiltonian(SizeOnly(size, bounds.upper, structure or "dense", entries))
    planner = _Planner(matrix, options, Readout(backend, shots), uniform)
    plan = planner.qaoa(edges, depth) if algorithm == "qaoa" else getattr(planner, algorithm)()
    return plan.estimate(backend)


def _recognition(pixels: int, photons: int | None) -> Plan:
    """One probe with no camera, among 40 people at the rank and resolution that ORL's take."""
    from qfr.faces.state.votes import photon_circuits  # imports scikit-learn

    size = isqrt(as_count(pixels, "pixels", 4, 2**14))
    if size**2 != pixels:
        raise InputError(f"pixels must be a square number, not {pixels}")
    budget = 10_000 if photons is None else as_count(photons, "shots")
    circuits = photon_circuits(size, budget, people=40, rank=48, resolution=16)
    tallies = [(circuit.name, tally(circuit), shots) for circuit, shots in circuits]
    return Plan([(CircuitKind(name, one.qubits, one.cx, 1, n), one) for name, one, n in tallies], 2)


@dataclass(frozen=True)
class _Planner:
    """Each public method gives one algorithm's plan, by the algorithm's own planning code."""

    matrix: Hamiltonian
    options: Options
    readout: Readout
    uniform: bool

    @property
    def size(self) -> int:
        return self.matrix.size

    @property
    def system(self) -> int:
        return self.matrix.num_qubits

    @property
    def shots(self) -> int:
        return self.readout.shots or 0

    def encode(self) -> Plan:
        gates = self._loading()
        shape = CircuitKind("amplitude_encoding", self.system, gates.cx, self.system, self.shots)
        return Plan([(shape, gates)], 1)

    def solve(self, copies: int = 1, quotient: bool = False) -> Plan:
        solver = self.options.linear_solver
        inversion = self.options.inversion(self.matrix, self.readout)
        if quotient and inversion.oracle == BlockOracle.name:
            inversion = Quotient(inversion, hamiltonian_encoding(self.matrix, False))
        circuits = []
        # From counts, a second circuit has one more qubit, which finds the signs.
        for signs in (False, True) if self.shots else (False,):
            qubits = inversion.system_qubits + len(inversion.success) + signs
            cx = inversion.cx_count(signs) if self.uniform else solution_cx(inversion, signs)
            shape = CircuitKind(inversion.name, qubits, cx, qubits, self.shots, copies)
            if isinstance(solver, Qsvt):
                gates = self._qsvt_gates(shape, solver)
            else:
                settings = solver if isinstance(solver, Hhl) else self.options.estimation
                gates = self._estimation_gates(shape, settings.choice(self.matrix))
            circuits.append((shape, gates))
        return Plan(circuits, 1)

    def inv(self) -> Plan:
        return self.solve(copies=self.size)

    def eigh(self) -> Plan:
        oracle, upper = oracle_for_search(self.readout, self.options, self.matrix)
        search = plan_search(self.readout, self.options, oracle, (-upper, upper))
        choice = self.options.estimation.choice(self.matrix)
        # From counts, each eigenpair takes a pass at every zoom, and two circuits for its signs.
        passes = self.size if search.amplitudes else self.size * (search.usual_zooms + 1)
        circuits = []
        for signs in (False,) if search.amplitudes else (False, True):
            qubits = self.system + search.clock.bits + oracle.ancillas + signs
            cx, copies = estimation_cx(oracle, search.clock, signs), 2 * passes if signs else passes
            shape = CircuitKind("phase_estimation", qubits, cx, qubits, self.shots, copies)
            circuits.append((shape, self._estimation_gates(shape, choice)))
        return Plan(circuits, 2 * passes)

    def trace(self) -> Plan:
        tol = trace_tol(self.readout, self.options.tol)
        adders = self._adders(self.size, addend_bits(self.size, tol))
        return Plan(adders, len(adders))

    def det(self, tol: float | None = None, copies: int = 1) -> Plan:
        tol = tol or self.options.tol_for(self.readout, "product")
        oracle, table, *_ = plan_spectrum(self.matrix, self.options, tol)
        clock, bits = table.clock, mantissa_bits(self.size, PRODUCT_SHARE * tol)
        registers = 1 if oracle.diagonal else 2
        spectrum = CircuitKind(
            "spectrum_estimation",
            qubits=registers * self.system + clock.bits + oracle.ancillas,
            cx=spectrum_cx(oracle, clock),
            measured=clock.bits,
            shots=self.shots,
            copies=copies,
            final_fourier=Fourier(clock.bits).cx_count(),
        )
        multiplier = CircuitKind(
            "qft_multiplier",
            qubits=3 * bits,
            cx=Multiplier.most_cx(bits),
            measured=2 * bits,
            shots=self.readout.arithmetic_shots or 0,
            copies=copies * (self.size - 1),
            final_fourier=Fourier(2 * bits).cx_count(),
        )
        choice = self.options.estimation.choice(self.matrix)
        circuits = [
            (spectrum, self._estimation_gates(spectrum, choice, loads_state=False)),
            (multiplier, _arithmetic_gates(multiplier)),
            *self._adders(2 * self.size - 1, 3, copies),  # the exponents
        ]
        return Plan(circuits, self.system + 2)

    def divergence(self) -> Plan:
        tols = stage_tols(self.readout, self.options, self.size, "product")
        determinants = self.det(tols.logdet, copies=2)
        inverting = replace(self, options=replace(self.options, tol=tols.inverse))
        inverse = inverting.solve(copies=self.size, quotient=True)
        bits = addend_bits(self.size, tols.trace(self.size, 1 / self.options.bounds.condition))
        circuits = [*determinants.circuits, *inverse.circuits, *self._adders(self.size, bits)]
        return Plan(circuits, determinants.rounds + 1)

    def qaoa(self, edges: int | None, depth: int | None) -> Plan:
        pairs = self.size * (self.size - 1) // 2
        edges = pairs if edges is None else as_count(edges, "edges", 0, pairs)
        couplings = edges * Qaoa(depth=depth).layers(self.readout.ideal)
        shots = self.shots or DEFAULT_SHOTS
        shape = CircuitKind("qaoa", self.size, 2 * couplings, self.size, shots, edges=edges)
        return Plan([(shape, Tally(self.size, shape.cx, couplings + self.size))], 1)

    def _adders(self, count: int, bits: int, copies: int = 1) -> list[tuple[CircuitKind, Tally]]:
        """The tree of adders for `count` addends of `bits` bits."""
        circuits, votes = [], self.readout.arithmetic_shots or 0
        for runs, addends in adder_tree(count):
            bits += qubits_for(addends)
            cx = Fourier(bits + 1).cx_count()
            shape = CircuitKind("qft_adder", bits + 1, cx, bits + 1, votes, copies * runs, cx)
            circuits.append((shape, _arithmetic_gates(shape)))
        return circuits

    def _loading(self) -> Tally:
        """Loading a state takes one rotation for each CX."""
        cx = 0 if self.uniform else Encoding.most_cx(self.system)
        return Tally(self.system, cx, cx)

    def _qsvt_gates(self, shape: CircuitKind, solver: Qsvt) -> Tally:
        encoding = hamiltonian_encoding(self.matrix, solver.shift, solver.adder)
        # Any polynomial with no special angles has the same mix of gates.
        sample = Transform(encoding, Polynomial(np.cos(range(17)), encoding.interval))
        return _extrapolated(gate_tally(sample), shape, self._loading())

    def _estimation_gates(
        self, shape: CircuitKind, choice: OracleChoice, loads_state: bool = True
    ) -> Tally:
        """The gates of a circuit that is built round phase estimation."""
        loading = self._loading() if loads_state else Tally(0, 0, 0)
        if choice.diagonal:
            # Tables have a rotation for each CX. A state also needs the change of basis and back.
            basis = unitary_tally(self.system) * (2 if loads_state else 0)
            return Tally(shape.qubits, shape.cx, shape.cx - basis.cx + basis.rotations)
        oracle, clock = choice.of(self.matrix, 1), Clock(4, 1.0)
        sample = QuantumCircuit(self.system + oracle.ancillas + clock.bits)
        oracle.evolve(sample, clock, sample.qubits[: -clock.bits], sample.qubits[-clock.bits :])
        return _extrapolated(tally(sample), shape, loading)


def _arithmetic_gates(shape: CircuitKind) -> Tally:
    """Fourier arithmetic is controlled phases, each with three rotations to its two CX."""
    return Tally(shape.qubits, shape.cx, 3 * shape.cx // 2)


def _extrapolated(sample: Tally, shape: CircuitKind, loading: Tally) -> Tally:
    """The gates of `loading`, and for the shape's other CX the same mix as in a small `sample`."""
    cx = shape.cx - loading.cx
    return loading + Tally(
        shape.qubits, cx, cx * sample.rotations // sample.cx, cx * sample.t // sample.cx
    )
