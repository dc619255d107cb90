"""The circuit side of a block encoding, and the ways to make one from others.

A *design* describes the circuit: its width, scale and cost, and how to build it. Many designs are
compared for one matrix, and only the cheapest is ever built. Each function here says which matrix
its design holds, in terms of the A and B that its arguments hold.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import HGate

from qfr.circuits.gates.blocks import RotationTable, circuit_of
from qfr.circuits.gates.composite import Composite, Conjugated, Flip


@dataclass(frozen=True, eq=False)
class Design:
    """A unitary on `system` qubits and then `ancillas`, with A = shift + scale <0|U|0>.

    Attributes:
        kind: What the construction is called.
        build: Makes the circuit of U. It is called only when `gate` is looked into.
        cx_estimate: About what one query costs, which is known without building it.
        self_inverse: Whether U U is the identity.
        dilation: A ready-made design for [[0, A], [A^H, 0]], if this one was made from that.
    """

    kind: str
    system: int
    ancillas: int
    scale: float
    build: Callable[[], QuantumCircuit]
    cx_estimate: int
    shift: float = 0.0
    self_inverse: bool = True
    dilation: Design | None = None

    @property
    def width(self) -> int:
        return self.system + self.ancillas

    @cached_property
    def gate(self) -> Composite:
        return Composite("query", self.width, self.build)

    @property
    def solve_cost(self) -> float:
        """A number that is proportional to a solve's CX gates, for comparing designs.

        It is the cost of one step times the scale, with which the degree grows. Zero inside the
        interval at least doubles the degree for a definite matrix. If that factor or the gates
        between queries were left out, some banded matrices would take 1.6 times the CX.
        """
        zero_inside = abs(self.shift) < self.scale * (1 - 1e-9)
        between_queries = 24 * self.ancillas  # two tests that all the ancillas are 0
        return (self.cx_estimate + between_queries) * self.scale * (2 if zero_inside else 1)


def conjugation(outer: QuantumCircuit, inner: QuantumCircuit) -> QuantumCircuit:
    """`outer`, `inner` and `outer` undone, as a circuit that is cheap to control."""
    gate = Conjugated("select", outer, inner)
    return circuit_of(gate.num_qubits, (gate, range(gate.num_qubits)))


def constant(system: int, value: float) -> Design:
    """A multiple of the identity, which is all in the shift: the block is zero."""
    build = partial(circuit_of, system + 1, (Flip(), [system]))
    return Design(
        "constant", system, ancillas=1, scale=0.0, build=build, cx_estimate=0, shift=value
    )


def scaled(design: Design, factor: complex) -> Design:
    """factor A."""
    real = bool(np.imag(factor) == 0)
    if not real:
        design = unshifted(design)  # a shift must stay real
    build = partial(circuit_of, design.width, _whole(design), phase=float(np.angle(factor)))
    return replace(
        design,
        build=build,
        scale=design.scale * abs(factor),
        shift=design.shift * float(np.real(factor)),
        self_inverse=design.self_inverse and real,
        dilation=scaled(design.dilation, factor) if design.dilation and real else None,
    )


def adjoint(design: Design) -> Design:
    """A^H."""
    if design.self_inverse:
        return design
    build = partial(circuit_of, design.width, (design.gate.inverse(), range(design.width)))
    return replace(design, build=build, dilation=None)


def kronecker_sum(high: Design, low: Design) -> Design:
    """kron(A, I) + kron(I, B)."""
    system = high.system + low.system
    return added(_placed(high, system, low.system), _placed(low, system, 0), "Kronecker sum")


def added(first: Design, second: Design, kind: str = "sum") -> Design:
    """A + B. One more ancilla chooses between the two, which share all the others."""
    shift = first.shift + second.shift
    # A design of scale 0 is a multiple of the identity, which only adds to the shift.
    if first.scale == 0:
        return replace(second, shift=shift, dilation=None)
    if second.scale == 0:
        return replace(first, shift=shift, dilation=None)
    return Design(
        kind,
        first.system,
        max(first.ancillas, second.ancillas) + 1,
        first.scale + second.scale,
        partial(_weighted_sum, first, second),
        first.cx_estimate + second.cx_estimate,
        shift,
        first.self_inverse and second.self_inverse,
    )


def multiplied(first: Design, second: Design) -> Design:
    """A B. Each keeps its own ancillas."""
    first, second = unshifted(first), unshifted(second)
    width = first.width + second.ancillas
    acts_first = second.gate, [*range(first.system), *range(first.width, width)]
    return Design(
        "product",
        first.system,
        width - first.system,
        first.scale * second.scale,
        partial(circuit_of, width, acts_first, _whole(first)),
        first.cx_estimate + second.cx_estimate,
        self_inverse=False,
    )


def unshifted(design: Design) -> Design:
    """The same A with no shift, as a sum with the identity."""
    if not design.shift:
        return design
    empty = partial(circuit_of, design.system)
    identity = Design(design.kind, design.system, ancillas=0, scale=1, build=empty, cx_estimate=0)
    return added(replace(design, shift=0.0), scaled(identity, design.shift), design.kind)


def dilated(design: Design) -> Design:
    """[[0, A], [A^H, 0]], on one more system qubit. It is its own inverse."""
    if design.dilation:
        return design.dilation
    design = unshifted(design)
    build, cx = partial(_forward_or_back, design), 2 * design.cx_estimate
    return Design(design.kind, design.system + 1, design.ancillas, design.scale, build, cx)


def undilated(dilation: Design) -> Design:
    """A from its dilation, whose top system qubit becomes an ancilla."""
    top = dilation.system - 1
    build = partial(circuit_of, dilation.width, (Flip(), [top]), _whole(dilation))
    ancillas = dilation.ancillas + 1
    return replace(
        dilation, system=top, ancillas=ancillas, build=build, self_inverse=False, dilation=dilation
    )


def hermitian_part(dilation: Design) -> Design:
    """(A + A^H) / 2 from the dilation of A, whose top system qubit becomes an ancilla in |+>."""
    top = dilation.system - 1
    outer = circuit_of(dilation.width, (HGate(), [top]))
    build = partial(conjugation, outer, circuit_of(dilation.width, _whole(dilation)))
    return replace(dilation, system=top, ancillas=dilation.ancillas + 1, build=build)


def involution(design: Design) -> Design:
    """A design for the same Hermitian A that is its own inverse, as a walk needs."""
    if design.self_inverse:
        return design
    return replace(hermitian_part(dilated(replace(design, shift=0.0))), shift=design.shift)


def loosened(design: Design) -> Design:
    """The same A at sqrt(2) times the scale: a Hadamard gate acts on one more ancilla.

    That keeps the eigenvalues away from the ends of the interval, where a walk's two phases meet.
    """
    build = partial(circuit_of, design.width + 1, _whole(design), (HGate(), [design.width]))
    scale = design.scale * 2**0.5
    return replace(design, ancillas=design.ancillas + 1, scale=scale, build=build, dilation=None)


def _whole(design: Design) -> tuple[Composite, range]:
    """Its gate, on the first qubits of a circuit."""
    return design.gate, range(design.width)


def _placed(design: Design, system: int, first: int) -> Design:
    """A on the qubits from `first` up of a wider system, and the identity on the others."""
    on = [*range(first, first + design.system), *range(system, system + design.ancillas)]
    build = partial(circuit_of, system + design.ancillas, (design.gate, on))
    return replace(design, system=system, build=build, dilation=None)


def _weighted_sum(first: Design, second: Design) -> QuantumCircuit:
    """A linear combination of two unitaries, weighted by their scales."""
    chooser = max(first.width, second.width)
    angle = 2 * np.arctan2(np.sqrt(second.scale), np.sqrt(first.scale))
    inner = QuantumCircuit(chooser + 1)
    # Flipping before each makes the first act where the chooser is 0, and the second where it is 1.
    for design in (first, second):
        inner.append(Flip(), [chooser])
        inner.append(design.gate.controlled(), [*range(design.width), chooser])
    outer = circuit_of(chooser + 1, (RotationTable(np.array([angle])), [chooser]))
    return conjugation(outer, inner)


def _forward_or_back(design: Design) -> QuantumCircuit:
    """U where the new top qubit is 1, and its inverse where that is 0. It flips that qubit."""
    top = design.system
    on = [*range(top), *range(top + 1, design.width + 1), top]
    forward = design.gate.controlled()
    return circuit_of(design.width + 1, (forward, on), (Flip(), [top]), (forward.inverse(), on))
