"""A Qiskit pass that lays out and routes circuits made of commuting ZZ terms, such as QAOA's.

`as_layers` reads the circuit as layers of terms, `swap_network` finds swaps that bring every pair
together, and `_Writer` writes each layer out along those swaps.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Clbit, Gate, Operation
from qiskit.circuit.library import CXGate, RZGate, RZZGate, SwapGate
from qiskit.converters import dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.transpiler import Layout, Target, TransformationPass, TranspilerError
from qiskit.transpiler.passes import ApplyLayout, EnlargeWithAncilla, FullAncillaAllocation
from scipy import sparse

if TYPE_CHECKING:
    from qfr.execution.compile.swap_network import Step

Pair = tuple[int, int]
# The one-qubit gates that commute with every ZZ term.
_DIAGONAL = frozenset(("rz", "p", "u1", "z", "s", "sdg", "t", "tdg", "id"))
# A coupler with this error is used only if the others connect too few qubits. IBM gives one that
# failed its calibration an error of 1.
_BROKEN_ERROR = 0.5
# Errors up to this many times the median count as equal. Finer differences roughen the costs, and
# the annealing then spends more swaps.
_TOLERATED_RATIO = 3


@dataclass
class Layer:
    """One-qubit gates, and then ZZ terms and diagonal gates, which all commute.

    Attributes:
        before: The one-qubit gates that come first, each with its qubit.
        terms: The RZZ angle of each pair of qubits.
        phases: The diagonal gates of each qubit.
        coupled: The qubits that have a term.
    """

    before: list[tuple[Operation, int]] = field(default_factory=list)
    terms: dict[Pair, Any] = field(default_factory=dict)
    phases: dict[int, list[Operation]] = field(default_factory=lambda: defaultdict(list))
    coupled: set[int] = field(default_factory=set)


class Layered(NamedTuple):
    """A circuit as layers, its final measurements and its global phase."""

    layers: list[Layer]
    measurements: list[tuple[Operation, int, Clbit]]
    phase: Any

    @property
    def pairs(self) -> tuple[Pair, ...]:
        """The pairs of qubits that have a term in any layer."""
        return tuple(sorted({pair for layer in self.layers for pair in layer.terms}))


class CommutingRouter(TransformationPass):
    """Lay out and route a circuit of RZZ and one-qubit gates, using that the RZZ gates commute.

    The layout and the swaps are annealed together, at costs that follow the errors of couplers and
    of readout. A swap and a term on one pair take three CX together. Each layer of terms uses the
    swaps of the one before it, backwards. It suits sparse graphs, and takes seconds on large ones.

    Gates whose definitions hold only such gates are unfolded, angles may be parameters, and
    measurements must come last. Barriers are dropped. The result has CX and swap gates too, and
    its `layout` says where each qubit starts and ends.

    Args:
        target: The device, such as `backend.target`.
        seed: The seed of the annealing.
        qubits_initially_zero: As in `transpile`. It saves a CX on the first term of a qubit that
            starts with H, and on a swap with an unused qubit. With False, the routed circuit has
            the same unitary as the given one, up to its layout.

    Examples:
        >>> from qiskit.providers.fake_provider import GenericBackendV2
        >>> from qiskit.transpiler import PassManager, generate_preset_pass_manager
        >>> from qfr.circuits import qaoa
        >>> line = GenericBackendV2(3, coupling_map=[[0, 1], [1, 0], [1, 2], [2, 1]], seed=0)
        >>> manager = generate_preset_pass_manager(2, line)
        >>> manager.init, manager.layout = None, PassManager([CommutingRouter(line.target)])
        >>> triangle = qaoa([[0, 1, 1], [0, 0, 1], [0, 0, 0]], [0.4, 0.3])
        >>> manager.run(triangle).count_ops()["cx"]
        5
    """

    def __init__(self, target: Target, *, seed: int = 0, qubits_initially_zero: bool = True):
        super().__init__()
        self.target = target
        self.seed = seed
        self.qubits_initially_zero = qubits_initially_zero

    def run(self, dag: DAGCircuit) -> DAGCircuit:
        """The circuit on the device's qubits, with every two-qubit gate on a coupler."""
        layered = as_layers(dag_to_circuit(dag, copy_operations=False))
        if layered is None:
            raise TranspilerError(
                "CommutingRouter takes only RZZ and one-qubit gates, then measurements"
            )
        if dag.num_qubits() > self.target.num_qubits:
            raise TranspilerError(
                f"{dag.num_qubits()} qubits do not fit on a device of {self.target.num_qubits}"
            )
        pairs = layered.pairs
        start, steps = _route(pairs, dag.num_qubits(), _Errors.of(self.target), self.seed)
        self.property_set["layout"] = Layout(dict(zip(dag.qubits, start, strict=True)))
        routed = dag.copy_empty_like()
        for embedding in (FullAncillaAllocation(self.target), EnlargeWithAncilla(), ApplyLayout()):
            embedding.property_set = self.property_set
            routed = embedding.run(routed)
        routed.global_phase = layered.phase
        writer = _Writer(routed, start, self.qubits_initially_zero)
        for layer in layered.layers:
            if layer.terms:
                writer.write(layer, pairs, steps)
                # The next layer starts where these swaps ended, so it takes them backwards.
                steps = steps[::-1]
            else:
                writer.write(layer, pairs, ())
        for measure, qubit, bit in layered.measurements:
            routed.apply_operation_back(measure, [routed.qubits[writer.site_of(qubit)]], [bit])
        ends = {routed.qubits[origin]: site for site, origin in enumerate(writer.origins)}
        self.property_set["final_layout"] = Layout(ends)
        return routed


def as_layers(circuit: QuantumCircuit) -> Layered | None:
    """The circuit as layers of commuting terms, or None if it holds any other kind of gate."""
    layers: dict[int, Layer] = defaultdict(Layer)
    # The layer that each qubit has reached.
    level = [0] * circuit.num_qubits
    measurements, measured = [], set[int]()
    global_phases: list[Any] = []
    for operation, qubits, bits in _unfolded(circuit, range(circuit.num_qubits), global_phases):
        if measured.intersection(qubits):
            return None
        if operation.name == "measure":
            measurements.append((operation, qubits[0], bits[0]))
            measured.add(qubits[0])
        elif operation.name == "rzz":
            a, b = sorted(qubits)
            level[a] = level[b] = max(level[a], level[b])
            layer = layers[level[a]]
            layer.terms[a, b] = layer.terms.get((a, b), 0) + operation.params[0]
            layer.coupled.update(qubits)
        elif len(qubits) != 1 or not isinstance(operation, Gate):
            return None
        elif operation.name in _DIAGONAL:
            layers[level[qubits[0]]].phases[qubits[0]].append(operation)
        else:
            # This gate commutes with no term, so after one it starts the qubit's next layer.
            (qubit,) = qubits
            if qubit in layers[level[qubit]].coupled:
                level[qubit] += 1
            layer = layers[level[qubit]]
            # Any diagonal gates that it follows must stay ahead of it.
            layer.before += [(gate, qubit) for gate in (*layer.phases.pop(qubit, ()), operation)]
    return Layered([layers[number] for number in sorted(layers)], measurements, sum(global_phases))


def _unfolded(
    circuit: QuantumCircuit, wires: Sequence[int], phases: list[Any]
) -> Iterator[tuple[Operation, list[int], Sequence[Clbit]]]:
    """The instructions, with each custom gate on several qubits replaced by its definition.

    The global phases of the circuit and of those definitions are appended to `phases`.
    """
    phases.append(circuit.global_phase)
    wire = dict(zip(circuit.qubits, wires, strict=True))
    for item in circuit.data:
        qubits = [wire[qubit] for qubit in item.qubits]
        custom = len(qubits) > 1 and not (item.is_standard_gate() or item.clbits)
        # A matrix's definition is slow to make, and never holds an RZZ.
        opened = custom and item.name != "unitary"
        if opened and (inner := getattr(item.operation, "definition", None)) is not None:
            yield from _unfolded(inner, qubits, phases)
        elif item.name != "barrier":
            yield item.operation, qubits, item.clbits


class _Errors(NamedTuple):
    """A target's errors, in a form that can key a cache. An unknown one counts as zero."""

    couplers: tuple[tuple[Pair, float], ...]
    readout: tuple[float, ...]

    @classmethod
    def of(cls, target: Target) -> _Errors:
        def least(qubits: tuple[int, ...], names: Any) -> float:
            """The least error of the named operations on these qubits."""
            known = (target[name].get(qubits) for name in names if name in target)
            return min((one.error for one in known if one and one.error is not None), default=0.0)

        if (coupling := target.build_coupling_map()) is None:
            raise TranspilerError("the target couples all its qubits, so nothing needs routing")
        couplers = [(pair, least(pair, target.operation_names)) for pair in coupling.get_edges()]
        readout = [least((qubit,), ["measure"]) for qubit in range(target.num_qubits)]
        return cls(tuple(sorted(couplers)), tuple(readout))


@lru_cache(maxsize=256)
def _route(
    pairs: tuple[Pair, ...], size: int, errors: _Errors, seed: int
) -> tuple[list[int], list[Step]]:
    """Where each qubit starts, and the steps on the device's qubits."""
    # Numba takes half a second to import, which only those who route should pay.
    from qfr.execution.compile.swap_network import Lattice, Step, swap_network

    if not pairs:  # nothing to route, so take the qubits with the best readout
        return np.argsort(errors.readout)[:size].tolist(), []
    error = np.full((len(errors.readout),) * 2, np.inf)
    for (a, b), value in errors.couplers:
        error[a, b] = error[b, a] = min(value, error[a, b])
    # Take the largest connected patch of good couplers or, if that is too small, of any.
    for usable in (error < _BROKEN_ERROR, np.isfinite(error)):
        _, patches = sparse.csgraph.connected_components(usable)
        sites = np.flatnonzero(patches == np.bincount(patches).argmax())
        if len(sites) >= size:
            break
    else:
        raise TranspilerError(f"the device has no {size} qubits that are connected")
    # The unit of cost is a gate with the largest error that is tolerated. Readout costs only what
    # it has above its own tolerated error.
    tolerated = _TOLERATED_RATIO * np.median(error[usable])
    if tolerated == 0:  # the target states no error for most couplers
        tolerated = 1.0
    # The lattice takes a cost of 0 to mean that there is no coupler.
    coupler_cost = np.where(usable, np.maximum(error / tolerated, 1), 0)[np.ix_(sites, sites)]
    readout = np.array(errors.readout)
    excess = np.maximum(readout - _TOLERATED_RATIO * np.median(readout), 0)
    lattice = Lattice.of(coupler_cost, excess[sites] / tolerated)
    start, steps = swap_network(np.array(pairs), size, lattice, np.random.default_rng(seed))
    on_device = [Step(int(sites[a]), int(sites[b]), term, swap) for a, b, term, swap in steps]
    return sites[start].tolist(), on_device


class _Writer:
    """Adds layers to a circuit on the device's qubits, and follows each qubit through the swaps.

    A *site* is one of the device's qubits. The state that it holds is named by its *origin*, the
    site on which that state started, so `origins[site]` changes with each swap.
    """

    def __init__(self, dag: DAGCircuit, start: list[int], from_zero: bool) -> None:
        self.dag = dag
        self.start = start
        self.origins = list(range(dag.num_qubits()))
        # The qubits that are known to be in |0>, and in |+>.
        self.zero = set(self.origins) if from_zero else set()
        self.plus: set[int] = set()

    def site_of(self, qubit: int) -> int:
        """Where one of the original circuit's qubits is now."""
        return self.origins.index(self.start[qubit])

    def write(self, layer: Layer, pairs: Sequence[Pair], steps: Sequence[Step]) -> None:
        for gate, qubit in layer.before:
            self._one_qubit(gate, qubit)
        # A step acts on two sites. It may apply the term of one of the `pairs`, and may swap.
        for a, b, pair_index, swap in steps:
            angle = None if pair_index is None else layer.terms.get(pairs[pair_index])
            if swap or angle is not None:
                self._block(a, b, angle, swap)
        for qubit, gates in layer.phases.items():
            for gate in gates:
                self._one_qubit(gate, qubit)

    def _one_qubit(self, gate: Operation, qubit: int) -> None:
        self._add(gate, self.site_of(qubit))
        origin = self.start[qubit]
        self.plus.discard(origin)
        if gate.name == "h" and origin in self.zero:
            self.plus.add(origin)
        self.zero.discard(origin)

    def _block(self, a: int, b: int, angle: Any, swap: bool) -> None:
        """A term, a swap or both, on sites a and b.

        RZZ is CX RZ CX, and a swap is three CX, so between the two a pair of CX cancels.
        The first CX does nothing if its control is in |0>, or its target in |+>.
        """
        if self.origins[a] in self.plus or self.origins[b] in self.zero:
            a, b = b, a
        needs_first_cx = self.origins[a] not in self.zero and self.origins[b] not in self.plus
        if needs_first_cx and angle is None:
            self._add(SwapGate(), a, b)
        elif needs_first_cx and not swap:
            self._add(RZZGate(angle), a, b)
        else:
            if needs_first_cx:
                self._add(CXGate(), a, b)
            if angle is not None:
                self._add(RZGate(angle), b)
            if swap:
                self._add(CXGate(), b, a)
            self._add(CXGate(), a, b)
        if angle is not None:
            self.plus -= {self.origins[a], self.origins[b]}
        if swap:
            self.origins[a], self.origins[b] = self.origins[b], self.origins[a]

    def _add(self, operation: Operation, *sites: int) -> None:
        self.dag.apply_operation_back(operation, [self.dag.qubits[site] for site in sites])
