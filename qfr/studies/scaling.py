"""Each algorithm's resources from its size alone: its own plan, for a matrix with no entries."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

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
from qfr.circuits.costs import unitary_cx, unitary_rotations
from qfr.circuits.encoding import Encoding
from qfr.circuits.inversion import applied_cx
from qfr.circuits.operators import SizeOnly
from qfr.circuits.phase_estimation import estimation_cx, spectrum_cx
from qfr.circuits.qsvt.inversion import Quotient
from qfr.circuits.tally import tally_of
from qfr.errors import InputError
from qfr.execution import Estimate
from qfr.execution.cost.prediction import Shape, predict
from qfr.execution.runner import Readout
from qfr.linalg.arithmetic import addend_bits, adder_tree, mantissa_bits
from qfr.linalg.divergences import stage_tols
from qfr.linalg.options import Options
from qfr.linalg.search_plan import oracle_for_search, plan_search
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
Plan = tuple[list[Shape], int]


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
            "recognition": one identification with no camera, at one photon to a shot.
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
        shots: For each circuit. A recognition takes 100,000 by default.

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
        return _recognition(size, backend, shots)
    bounds = Bounds(1, as_number(condition, "condition", 1), 1)
    options = Options(tol, oracle=oracle, bounds=bounds, solver=solver or "hhl")
    if algorithm in ("solve", "inv"):
        options.only_solving()
    size, entries = as_count(size, "size", 2, MAX_SIZE), 3 if per_row is None else per_row
    matrix = Hamiltonian(SizeOnly(size, bounds.upper, structure or "dense", entries))
    planner = _Shapes(matrix, options, Readout(backend, shots), uniform)
    shapes, rounds = (
        planner.qaoa(edges, depth) if algorithm == "qaoa" else getattr(planner, algorithm)()
    )
    tallies = tuple((planner.tally(shape), shape.copies * (shape.shots or 1)) for shape in shapes)
    return replace(predict(backend, shapes, rounds), tallies=tallies)


def _recognition(pixels: int, backend: Any, photons: int | None) -> Estimate:
    from qfr.faces.state.cost import recognition_circuits  # imports scikit-learn

    tallies = recognition_circuits(pixels, **({} if photons is None else {"photons": photons}))
    shapes = [Shape("recognition", gates.qubits, gates.cx, 1, shots) for gates, shots in tallies]
    return replace(predict(backend, shapes, 1), tallies=tuple(tallies))


@dataclass(frozen=True)
class _Shapes:
    """Each method gives the circuits of one algorithm's plan, and its number of rounds."""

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

    def tally(self, shape: Shape) -> Tally:
        """A shape's rotations and T gates, from the share of them in the blocks that it is of."""
        if shape.name.startswith("qft"):
            # A controlled phase has three rotations to its two CX.
            return Tally(shape.qubits, shape.cx, 3 * shape.cx // 2)
        if shape.name == "qaoa":
            return Tally(shape.qubits, shape.cx, shape.cx // 2 + shape.qubits)
        solver = self.options.linear_solver
        own = solver if isinstance(solver, Hhl) and shape.name == "hhl" else self.options.estimation
        choice = own.choice(self.matrix)
        if shape.name == "qsvt" and isinstance(solver, Qsvt):
            encoding = hamiltonian_encoding(self.matrix, solver.shift, solver.adder)
            sample = Transform(encoding, Polynomial(np.cos(range(17)), encoding.interval))
            mix = tally_of(sample.parts(), 0)
        elif choice.diagonal or shape.name == "amplitude_encoding":
            changes = 2 * (shape.name in ("hhl", "phase_estimation"))
            more = changes * (unitary_rotations(self.system) - unitary_cx(self.system))
            return Tally(shape.qubits, shape.cx, shape.cx + more)
        else:
            oracle = choice.of(self.matrix, 1)
            powers = QuantumCircuit(self.system + oracle.ancillas + 4)
            oracle.evolve(powers, Clock(4, 1.0), powers.qubits[:-4], powers.qubits[-4:])
            mix = tally(powers)
        # Loading a state takes one rotation for each CX.
        loads = shape.name != "spectrum_estimation" and not self.uniform
        loading = loads * Encoding.most_cx(self.system)
        rotations, t = ((shape.cx - loading) * n // mix.cx for n in (mix.rotations, mix.t))
        return Tally(shape.qubits, shape.cx, rotations + loading, t)

    def encode(self) -> Plan:
        cx = Encoding.most_cx(self.system)
        return [Shape("amplitude_encoding", self.system, cx, self.system, self.shots)], 1

    def solve(self, copies: int = 1, quotient: bool = False) -> Plan:
        inversion, shapes = self.options.inversion(self.matrix, self.readout), []
        if quotient and inversion.oracle == BlockOracle.name:
            inversion = Quotient(inversion, hamiltonian_encoding(self.matrix, False))
        for pointer in (False, True) if self.shots else (False,):
            qubits = inversion.system_qubits + len(inversion.success) + pointer
            cx = inversion.cx_count(pointer) if self.uniform else applied_cx(inversion, pointer)
            shapes.append(Shape(inversion.name, qubits, cx, qubits, self.shots, copies))
        return shapes, 1

    def inv(self) -> Plan:
        return self.solve(copies=self.size)

    def eigh(self) -> Plan:
        oracle, upper = oracle_for_search(self.readout, self.options, self.matrix)
        plan = plan_search(self.readout, self.options, oracle, (-upper, upper))
        # From counts, each eigenpair takes a pass at every zoom, and two circuits for its signs.
        passes = self.size * (1 if plan.amplitudes else plan.usual_zooms + 1)
        shapes = []
        for pointer in (False,) if plan.amplitudes else (False, True):
            qubits = self.system + plan.clock.bits + oracle.ancillas + pointer
            cx, copies = estimation_cx(oracle, plan.clock, pointer), passes * (1 + pointer)
            shapes.append(Shape("phase_estimation", qubits, cx, qubits, self.shots, copies))
        return shapes, 2 * passes

    def trace(self) -> Plan:
        tol = trace_tol(self.readout, self.options.tol)
        shapes = self._sum(self.size, addend_bits(self.size, tol))
        return shapes, len(shapes)

    def det(self, tol: float | None = None, copies: int = 1) -> Plan:
        tol = tol or self.options.tol_for(self.readout, "product")
        oracle, table, *_ = plan_spectrum(self.matrix, self.options, tol)
        ticks, bits = table.clock.bits, mantissa_bits(self.size, PRODUCT_SHARE * tol)
        qubits = self.system * (1 if oracle.diagonal else 2) + ticks + oracle.ancillas
        spectrum = qubits, spectrum_cx(oracle, table.clock), ticks, self.shots, copies
        product = 3 * bits, Multiplier.most_cx(bits), 2 * bits, self.readout.votes or 0
        products = copies * (self.size - 1)
        shapes = [
            Shape("spectrum_estimation", *spectrum, Fourier(ticks).cx_count()),
            Shape("qft_multiplier", *product, products, Fourier(2 * bits).cx_count()),
            *self._sum(2 * self.size - 1, 3, copies),
        ]
        return shapes, self.system + 2

    def divergence(self) -> Plan:
        tols = stage_tols(self.readout, self.options, self.size, "product")
        shapes, rounds = self.det(tols.logdet, 2)
        inverse = replace(self, options=replace(self.options, tol=tols.inverse)).solve(
            self.size, True
        )[0]
        bits = addend_bits(self.size, tols.trace(self.size, 1 / self.options.bounds.condition))
        return [*shapes, *inverse, *self._sum(self.size, bits)], rounds + 1

    def qaoa(self, edges: int | None, depth: int | None) -> Plan:
        pairs = self.size * (self.size - 1) // 2
        edges = pairs if edges is None else as_count(edges, "edges", 0, pairs)
        cx = 2 * edges * Qaoa(depth=depth).layers(self.readout.ideal)
        return [Shape("qaoa", self.size, cx, self.size, self.shots or DEFAULT_SHOTS)], 1

    def _sum(self, count: int, bits: int, copies: int = 1) -> list[Shape]:
        """The adders for `count` addends of `bits` bits."""
        shapes, votes = [], self.readout.votes or 0
        for runs, addends in adder_tree(count):
            bits += qubits_for(addends)
            cx = Fourier(bits + 1).cx_count()
            shapes.append(Shape("qft_adder", bits + 1, cx, bits + 1, votes, copies * runs, cx))
        return shapes
