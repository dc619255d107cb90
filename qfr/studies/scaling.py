"""Each algorithm's resources from its size alone, by formulas that are tested on built circuits."""

from dataclasses import dataclass
from typing import Any

from qfr._util.validation import as_choice, as_count, as_number, qubits_for
from qfr.circuits import Bounds, Table, costs
from qfr.execution import Estimate
from qfr.execution.cost.prediction import Shape, predict
from qfr.execution.runner import Readout
from qfr.linalg.arithmetic import ADDER_BLOCK, addend_bits, mantissa_bits
from qfr.linalg.divergences import stage_tols
from qfr.linalg.eigen import plan_search
from qfr.linalg.options import Options
from qfr.linalg.solver import efficiency_for
from qfr.linalg.spectrum import PRODUCT_SHARE, SPECTRUM_SHARE
from qfr.linalg.traces import trace_tol
from qfr.optimize.solvers import DEFAULT_SHOTS, DEVICE_SETTINGS, Settings

ALGORITHMS = ("encode", "solve", "inv", "eigh", "trace", "det", "divergence", "qaoa")
MAX_SIZE = 2**40
Plan = tuple[list[Shape], int]


def resources(
    algorithm: str,
    size: int,
    *,
    condition: float = 10,
    tol: float | None = None,
    edges: int | None = None,
    depth: int | None = None,
    backend: Any = None,
    shots: int | None = None,
) -> Estimate:
    """What `algorithm` costs on a dense input of `size` entries, rows or variables.

    Matrices are real and positive definite, and `condition` bounds their condition number. QAOA
    has the standard mixer, `depth` layers and `edges` couplings (by default, all pairs).
    """
    as_choice(algorithm, "algorithm", ALGORITHMS)
    bounds = Bounds(1, as_number(condition, "condition", 1), 1)
    size = as_count(size, "size", 2, MAX_SIZE)
    formulas = _Formulas(size, bounds, Options(tol), Readout(backend, shots))
    plan = formulas.qaoa(edges, depth) if algorithm == "qaoa" else getattr(formulas, algorithm)()
    return predict(backend, *plan)


@dataclass(frozen=True)
class _Formulas:
    """Each method gives the circuits of one algorithm, and its number of rounds."""

    size: int
    bounds: Bounds
    options: Options
    readout: Readout

    @property
    def system(self) -> int:
        return qubits_for(self.size)

    @property
    def shots(self) -> int:
        return self.readout.shots or 0

    def encode(self) -> Plan:
        cx = costs.encoding_cx(self.system)
        return [Shape("amplitude_encoding", self.system, cx, self.system, self.shots)], 1

    def solve(self, tol: float | None = None, copies: int = 1) -> Plan:
        tol = tol or self.options.tol_for(self.readout)
        efficiency = efficiency_for(self.readout, self.options)
        clock = self.options.table(self.bounds, tol, efficiency).clock
        shapes = []
        for pointer in (False, True) if self.shots else (False,):
            qubits = self.system + clock.bits + 1 + pointer
            cx = costs.hhl_cx(self.system, clock.bits, clock.taper > 0, pointer)
            shapes.append(Shape("hhl", qubits, cx, qubits, self.shots, copies))
        return shapes, 1

    def inv(self) -> Plan:
        return self.solve(copies=self.size)

    def eigh(self) -> Plan:
        clock, zooms, exact = plan_search(self.readout, self.options, None, (-1, 1))
        # From counts, each eigenpair takes a pass at every zoom, and two circuits for its signs.
        passes = self.size * (1 if exact else zooms + 1)
        shapes = []
        for pointer in (False,) if exact else (False, True):
            qubits = self.system + clock.bits + pointer
            cx = costs.encoding_cx(self.system, pointer) + 2 * costs.unitary_cx(self.system)
            cx += costs.estimation_cx(self.system, clock.bits, True, pointer)
            cx += 2 * clock.bits * pointer
            copies = passes * (1 + pointer)
            shapes.append(Shape("phase_estimation", qubits, cx, qubits, self.shots, copies))
        return shapes, 2 * passes

    def trace(self) -> Plan:
        tol = trace_tol(self.readout, self.options.tol)
        shapes = self._sum(self.size, addend_bits(self.size, tol))
        return shapes, len(shapes)

    def det(self, tol: float | None = None, copies: int = 1) -> Plan:
        tol = tol or self.options.tol_for(self.readout, "product")
        table: Table = self.options.table(self.bounds, SPECTRUM_SHARE * tol / self.size)
        ticks, bits = table.clock.bits, mantissa_bits(self.size, PRODUCT_SHARE * tol)
        cx = costs.estimation_cx(self.system, ticks, table.clock.taper > 0)
        spectrum = self.system + ticks, cx, ticks, self.shots, copies, costs.fourier_cx(ticks)
        product = 3 * bits, costs.multiplier_cx(bits), 2 * bits, self.readout.votes or 0
        shapes = [
            Shape("spectrum_estimation", *spectrum),
            Shape("qft_multiplier", *product, copies * (self.size - 1), costs.fourier_cx(2 * bits)),
            *self._sum(2 * self.size - 1, 3, copies),
        ]
        return shapes, self.system + 2

    def divergence(self) -> Plan:
        tol, inverse_tol, log_tol = stage_tols(self.readout, self.options, self.size, "product")
        shapes, rounds = self.det(log_tol, 2)
        bits = addend_bits(self.size, tol / (8 * self.size**2 * self.bounds.condition))
        trace = self._sum(self.size, bits)
        return [*shapes, *self.solve(inverse_tol, self.size)[0], *trace], rounds + 1

    def qaoa(self, edges: int | None, depth: int | None) -> Plan:
        pairs = self.size * (self.size - 1) // 2
        edges = pairs if edges is None else as_count(edges, "edges", 0, pairs)
        usual = Settings.depth if self.readout.ideal else DEVICE_SETTINGS["depth"]
        cx = 2 * edges * as_count(usual if depth is None else depth, "depth")
        return [Shape("qaoa", self.size, cx, self.size, self.shots or DEFAULT_SHOTS)], 1

    def _sum(self, count: int, bits: int, copies: int = 1) -> list[Shape]:
        """The adders for `count` addends of `bits` bits."""
        addends = count if count <= 2 * ADDER_BLOCK else ADDER_BLOCK
        runs, width = -(-count // addends), bits + qubits_for(addends) + 1
        cx = costs.fourier_cx(width)
        shape = Shape("qft_adder", width, cx, width, self.readout.votes or 0, copies * runs, cx)
        return [shape, *(self._sum(runs, width - 1, copies) if runs > 1 else [])]
