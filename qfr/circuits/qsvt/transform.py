"""The quantum singular value transformation (QSVT): a polynomial of a block-encoded matrix."""

from functools import partial
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import HGate

from qfr._util.validation import as_number
from qfr.circuits.block_encodings import BlockEncoding
from qfr.circuits.gates.blocks import PlacedGate, RotationTable, circuit_of, rz_table
from qfr.circuits.gates.composite import Composite, Flip
from qfr.circuits.qsvt.phases import ParityPart, parity_parts
from qfr.circuits.qsvt.polynomials import Polynomial
from qfr.errors import InputError


class PolynomialGate(Composite):
    """A gate that applies a polynomial of a block-encoded matrix if its work qubits succeed.

    QSVT, a single query and HHL on a walk are all of this kind, and share one simulation shortcut.

    Qubits: the system, the work qubits, which start in |0>, and a control if `has_control`. Where
    the control is 0, the gate succeeds and leaves the system alone.
    """

    encoding: BlockEncoding
    #: For each work qubit, the bit that signals success.
    success: tuple[int, ...]
    #: How often the encoding is used.
    queries: int
    has_control = False
    #: Whether the last work qubit alone tells success.
    flag = False
    #: Whether it is made of powers of a walk, which have a shortcut of their own.
    uses_walk = False

    @property
    def work(self) -> int:
        """The number of work qubits."""
        return len(self.success)

    def on_success(self, vectors: np.ndarray) -> np.ndarray:
        """For simulating: the polynomial times these columns, which is what success leaves."""
        raise NotImplementedError


class Multiplication(PolynomialGate):
    """One query of an encoding that has no shift: on success, A / scale."""

    def __init__(self, encoding: BlockEncoding) -> None:
        self.encoding, self.success, self.queries = encoding, (0,) * encoding.ancillas, 1
        super().__init__("multiply", encoding.design.width, encoding.design.build)

    def on_success(self, vectors: np.ndarray) -> np.ndarray:
        return self.encoding.held.apply(vectors) / self.encoding.scale


class Transform(PolynomialGate):
    """|x>|0> -> gain p(A) |x>|success> + (other values of the work qubits), for a Hermitian A.

    Queries alternate with phases on the encoding's ancillas. A signal qubit in |+> averages the
    phases with their negatives, which keeps the real part. If p has both even and odd terms, a
    parity qubit chooses between two lists of phases, and the two share all queries but the last.

    Qubits: the system, then `work` others: the ancillas, the signal, any parity, any flag.
    Cost for degree d and a ancillas: d queries, and about 24 a - 32 CX between each two.

    Args:
        encoding: The encoding of A.
        polynomial: p, on the encoding's `interval`.
        peak: The largest size that the scaled polynomial may reach. Nearer to 1, success is
            likelier and the phase factors take longer to find.
        flag: Add a last qubit that is 1 on success. Without it, success is all work qubits at 0.
        pointer: Make the controlled form, whose control is the very last qubit. It cannot be had
            together with a flag.

    Attributes:
        gain: The factor in front of p(A).
        work: The number of qubits after the system's.
        success: For each of those, the bit that signals success.
        queries: The polynomial's degree.

    Examples:
        >>> import numpy as np
        >>> from qiskit.quantum_info import Operator
        >>> from qfr.circuits import Transform, approximate, block_encode
        >>> encoding = block_encode(np.diag([0.0, 1.0]), shift=True)
        >>> gate = Transform(encoding, approximate(np.exp, encoding.interval, 1e-6))
        >>> (Operator(gate).data.diagonal()[:2].real / gate.gain).round(4)
        array([1.    , 2.7183])
    """

    def __init__(
        self,
        encoding: BlockEncoding,
        polynomial: Polynomial,
        *,
        peak: float = 0.9,
        flag: bool = False,
        pointer: bool = False,
    ) -> None:
        if encoding.asymmetry > 1e-10:
            raise InputError(
                "a Transform needs a Hermitian matrix; for a function of any other's singular "
                "values, transform encoding.adjoint() @ encoding"
            )
        if not np.allclose(polynomial.interval, encoding.interval, 0, 1e-10 * encoding.scale):
            raise InputError(
                f"the polynomial is for the interval {polynomial.interval}, and the encoding's is "
                f"{encoding.interval}"
            )
        if not polynomial.coefficients.any() or (flag and pointer):
            raise InputError("the polynomial must not be zero, and a flag rules out a pointer")
        self.encoding, self.polynomial = encoding, polynomial
        self.flag, self.has_control = flag, pointer
        self._peak = as_number(peak, "peak", 0.01, 0.995)
        self._parts, self.gain = parity_parts(polynomial, self._peak)
        self.queries = len(self._parts[0].coefficients) - 1
        mixed = len(self._parts) == 2
        self._layout = QsvtLayout(encoding, self.queries, mixed, flag, has_control=pointer)
        self.success = self._layout.success
        super().__init__("qsvt", self._layout.width, partial(self._layout.circuit, self._parts))

    def parts(self) -> list[tuple[Any, int]]:
        """Gates that together cost what this one does. They need no phase factors."""
        return self._layout.parts()

    def controlled(self) -> Any:
        """The same under one more, last qubit, at the cost of a few more gates for each query."""
        if self.flag or self.has_control:
            return super().controlled()
        make = partial(Transform, self.encoding, self.polynomial, peak=self._peak, pointer=True)
        return self._cached("controlled", make)

    def on_success(self, vectors: np.ndarray) -> np.ndarray:
        """For simulating: the polynomial that the phase factors give, times these columns."""
        series = np.zeros(self.queries + 1)
        for part in self._parts:
            series[: len(part.series)] += part.weight * part.series
        return self.encoding.series(series, vectors)


class QsvtLayout:
    """The qubits and gates of a Transform. All but the gates' angles follow from its degree.

    So a solve's cost is known before its polynomial is found. `mixed` says whether that has both
    even and odd terms, and so needs a parity qubit.

    Attributes:
        signal: The signal qubit's index.
        parity: The parity qubit's index in a list, which is empty if there is none.
        control: The same for the control qubit.
    """

    def __init__(
        self, encoding: BlockEncoding, degree: int, mixed: bool, flag: bool, has_control: bool
    ) -> None:
        self.design, self.degree, self.flag = encoding.design, degree, flag
        self.signal = self.design.width
        self.parity = [self.signal + 1] if mixed else []
        self.success: tuple[int, ...] = (0,) * (encoding.ancillas + 1 + len(self.parity))
        if flag:
            self.success += (1,)
        after_work = self.design.system + len(self.success)
        self.control = [after_work] if has_control else []
        self.width = after_work + len(self.control)
        self._ancilla_test = self._flip_if_zero(self.signal)

    def circuit(self, parts: list[ParityPart]) -> QuantumCircuit:
        """The gates with the phase factors of these parts."""
        # The longer part has the parity qubit at 1. Where the control is 0, all phases are 0.
        # Axes: the place between queries, the control's value, the parity qubit's value.
        table = np.zeros((self.degree + 1, 1 + len(self.control), len(parts)))
        for column, part in enumerate(parts[::-1]):
            table[: len(part.phases), -1, column] = part.phases[::-1]
        phases = table.reshape(self.degree + 1, -1)
        opening = self._opening(parts[0].weight)
        # Only ancillas at 0 count at either end, so the first and last phases need no test of them.
        gates = [*opening, self._signal_rotation(-phases[0])]
        for count in range(1, self.degree):
            gates += [self._query(count), *self._projector_phase(phases[count])]
        if self.degree:
            gates += [self._query(self.degree), self._signal_rotation(-phases[-1])]
        gates += [(gate.inverse(), on) for gate, on in opening]
        return circuit_of(self.width, *gates, *self._closing())

    def parts(self) -> list[tuple[Any, int]]:
        """Each kind of gate in `circuit`, with its count.

        The phases are not known, so irregular angles and an arbitrary weight stand in for them. No
        rotation then drops out of the count.
        """
        angles = np.sqrt(np.arange(2, 2 + 2 ** len(self.parity + self.control)))
        counted = [
            ([*self._opening(weight=0.3), self._signal_rotation(angles)], 2),
            ([self._query(1), *self._projector_phase(angles)], max(self.degree - 1, 0)),
            ([self._query(self.degree)], min(self.degree, 1)),
            (self._closing(), 1),
        ]
        return [(gate, count) for gates, count in counted for gate, _ in gates]

    def _opening(self, weight: float) -> list[PlacedGate]:
        """Puts the signal in |+>, and gives the longer part its `weight` on the parity qubit."""
        gates: list[PlacedGate] = [(HGate(), [self.signal])]
        if self.parity:
            angles = [2 * np.arcsin(np.sqrt(weight))]
            if self.control:
                # With no phases, queries cancel in pairs. So a control at 0 takes the even part.
                angles.insert(0, 0 if self.degree % 2 else np.pi)
            gates.append((RotationTable(np.array(angles)), self.parity + self.control))
        return gates

    def _query(self, count: int) -> PlacedGate:
        """Query number `count`, from 1. They go forward and backward in turn."""
        gate, on = self.design.gate, list(range(self.signal))
        if count % 2 == 0 and not self.design.self_inverse:
            gate = gate.inverse()
        if count == self.degree and self.parity:  # it belongs to the longer part alone
            return gate.controlled(), on + self.parity
        if count == self.degree and self.control and count % 2:  # no other query cancels it
            return gate.controlled(), on + self.control
        return gate, on

    def _signal_rotation(self, phases: np.ndarray) -> PlacedGate:
        """exp(-i phase Z) on the signal, with one phase for each value of parity and control."""
        return rz_table(2 * phases), [self.signal, *self.parity, *self.control]

    def _projector_phase(self, phases: np.ndarray) -> list[PlacedGate]:
        """exp(i phase) where all the ancillas are 0, and exp(-i phase) elsewhere."""
        return [self._ancilla_test, self._signal_rotation(phases), self._ancilla_test]

    def _closing(self) -> list[PlacedGate]:
        """Raises the flag, if there is one."""
        return [self._flip_if_zero(self.width - 1)] if self.flag else []

    def _flip_if_zero(self, target: int) -> PlacedGate:
        """X on `target` where all work qubits before it are 0. It borrows a system qubit."""
        controls = range(self.design.system, target)
        return Flip([0] * len(controls), spare=True), [target, 0, *controls]
