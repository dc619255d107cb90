"""Two Inversions on block encodings: A^-1 by QSVT, and X A^-1 by one more query."""

from functools import cached_property

from qiskit import QuantumCircuit, QuantumRegister

from qfr.circuits.block_encodings import BlockEncoding
from qfr.circuits.costs import parts_cx
from qfr.circuits.gates.composite import Composite
from qfr.circuits.inversion import Inversion
from qfr.circuits.operators.bounds import Bounds
from qfr.circuits.qsvt.polynomials import inverse_degree, inverse_polynomial, require_degree
from qfr.circuits.qsvt.transform import Multiplication, QsvtLayout, Transform
from qfr.circuits.states.inputs import add_register


class QsvtInversion(Inversion):
    """A Transform by the polynomial for 1/x. Its cost is known without finding that polynomial.

    Registers: `system`, `work` (the encoding's ancillas), `signal` (with the parity qubit).
    """

    name = "qsvt"
    oracle = "block"
    encoded = True

    def __init__(self, encoding: BlockEncoding, bounds: Bounds, tol: float, peak: float) -> None:
        self._encoding, self._bounds, self._peak = encoding, bounds, peak
        # The polynomial's error reaches its bound at many points, so `tol` must leave room for
        # rounding error, which is a larger share of a tight one.
        self.error = tol * (0.99 if tol > 1e-7 else 0.5)
        self._degree = inverse_degree(encoding.interval, bounds.lower, bounds.sign, self.error)
        self.system_qubits, self.upper = encoding.design.system, bounds.upper
        self.success = self._layout(has_control=False).success
        self.details = {"degree": self._degree, "encoding": encoding.kind}

    @property
    def scale(self) -> float:  # type: ignore[override]
        return self._gate.gain

    def circuit(self) -> QuantumCircuit:
        return self._on_registers(self._gate)

    def bypassed(self) -> QuantumCircuit:
        return self._on_registers(self._gate.controlled())

    def cx_count(self, pointer: bool = False) -> int:
        return parts_cx(self._layout(pointer).parts())

    def _layout(self, has_control: bool) -> QsvtLayout:
        low, high = self._encoding.interval
        mixed = low != -high  # 1/x is odd only on a symmetric interval
        return QsvtLayout(self._encoding, self._degree, mixed, flag=False, has_control=has_control)

    @cached_property
    def _gate(self) -> Transform:
        encoding, bounds = self._encoding, self._bounds
        require_degree(self._degree, encoding.scale / bounds.lower)
        polynomial = inverse_polynomial(encoding.interval, bounds.lower, bounds.sign, self.error)
        return Transform(encoding, polynomial, peak=self._peak)

    def _on_registers(self, gate: Transform) -> QuantumCircuit:
        circuit = QuantumCircuit(QuantumRegister(self.system_qubits, "system"), name=self.name)
        add_register(circuit, self._encoding.ancillas, "work")
        add_register(circuit, gate.work - self._encoding.ancillas, "signal")
        if gate.has_control:
            add_register(circuit, 1, "pointer")
        circuit.append(gate, circuit.qubits, copy=False)
        return circuit


class Quotient(Inversion):
    """X A^-1: any inversion of a Hermitian A, then one query of the `encoding` of X.

    Registers: the inversion's, then `factor`, which holds the query's ancillas.
    """

    def __init__(self, inversion: Inversion, encoding: BlockEncoding, lower: float = 1) -> None:
        """`lower` bounds the eigenvalues of X from below, which sets the least success."""
        self.upper = None if inversion.upper is None else inversion.upper / lower
        self._inversion, self._gate = inversion, Multiplication(encoding)
        self.name, self.system_qubits = inversion.name, inversion.system_qubits
        self.error, self.oracle = inversion.error, inversion.oracle
        self.classical_steps, self.details = inversion.classical_steps, inversion.details
        self.success = inversion.success + self._gate.success

    @property
    def scale(self) -> float:  # type: ignore[override]
        return self._inversion.scale / self._gate.encoding.scale

    def circuit(self) -> QuantumCircuit:
        return self._extended(self._inversion.circuit(), has_control=False)

    def bypassed(self) -> QuantumCircuit:
        return self._extended(self._inversion.bypassed(), has_control=True)

    def cx_count(self, pointer: bool = False) -> int:
        query = self._gate.controlled() if pointer else self._gate
        return self._inversion.cx_count(pointer) + query.cx_count()

    def _extended(self, first: QuantumCircuit, has_control: bool) -> QuantumCircuit:
        """`first`, and then the query. Its ancillas go before the control, which is always last."""
        circuit = QuantumCircuit(*self._inversion.circuit().qregs, name=self.name)
        own = list(circuit.qubits)
        factor = add_register(circuit, self._gate.work, "factor")
        gate: Composite = self._gate
        control = []
        if has_control:
            gate, control = gate.controlled(), add_register(circuit, 1, "pointer")
        circuit.compose(first, own + control, inplace=True, copy=False)
        circuit.append(gate, own[: self.system_qubits] + factor + control)
        return circuit
