"""Integer arithmetic in the Fourier basis (Draper): the adder and the multiplier.

In that basis, adding a constant is one phase gate on each qubit. So the operands are only angles,
and one parameterised `Template` serves every sum or product of its size.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister
from qiskit.circuit import ParameterVector

from qfr._util.validation import as_count
from qfr.circuits.gates.blocks import Fourier
from qfr.errors import InputError

#: Operands become angles, and a float64 holds whole numbers of this many bits exactly.
MAX_OPERAND_BITS = 52


class Template(ABC):
    """A parameterised circuit that maps integer operands to one basis state of `output`."""

    circuit: QuantumCircuit
    output: QuantumRegister

    @abstractmethod
    def angles(self, operands: np.ndarray) -> np.ndarray:
        """The circuit's parameter values, one row for each row of operands."""

    @property
    def output_qubits(self) -> list[int]:
        """The indices of `output` in the circuit."""
        return [self.circuit.find_bit(qubit).index for qubit in self.output]

    def bind(self, operands: Sequence[int] | np.ndarray) -> QuantumCircuit:
        """The circuit for one row of operands."""
        bound = self.circuit.assign_parameters(self.angles(np.array([operands]))[0])
        bound.name = self.circuit.name
        return bound


class Adder(Template):
    """`count` constants added one after another into a `bits`-qubit register."""

    def __init__(self, count: int, bits: int) -> None:
        self.output = QuantumRegister(bits, "sum")
        self.circuit = QuantumCircuit(self.output, name="qft_adder")
        angles = iter(ParameterVector("addend", count * bits))
        self.circuit.h(self.output)
        for _ in range(count):
            for qubit in self.output:
                self.circuit.p(next(angles), qubit)
            # Without a barrier the compiler would merge the phases, and do the sum itself.
            self.circuit.barrier()
        self.circuit.append(Fourier(bits, -1), self.output)

    def angles(self, operands: np.ndarray) -> np.ndarray:
        return _fourier_phases(operands, self.output.size).reshape(len(operands), -1)


class Multiplier(Template):
    """A `bits`-qubit register times a constant, by one controlled addition per qubit."""

    def __init__(self, bits: int) -> None:
        factor, self.output = QuantumRegister(bits, "factor"), QuantumRegister(2 * bits, "product")
        self.circuit = QuantumCircuit(factor, self.output, name="qft_multiplier")
        # The first `bits` angles load one factor, and the others are the phases that add the other.
        angles = ParameterVector("operand", 3 * bits)
        for bit, qubit in enumerate(factor):
            self.circuit.ry(angles[bit], qubit)
        self.circuit.h(self.output)
        for bit in reversed(range(bits)):
            for shift, target in enumerate(self.output[bit:]):
                self.circuit.cp(angles[bits + shift], factor[bit], target)
        self.circuit.append(Fourier(2 * bits, -1), self.output)

    @staticmethod
    def most_cx(bits: int) -> int:
        """The CX gates of the controlled additions and the inverse QFT, with nothing built."""
        return bits * (3 * bits + 1) + Fourier(2 * bits).cx_count()

    def angles(self, operands: np.ndarray) -> np.ndarray:
        factor_bits = (operands[:, :1] >> np.arange(self.output.size // 2)) & 1
        return np.hstack([np.pi * factor_bits, _fourier_phases(operands[:, 1], self.output.size)])


adder_template = lru_cache(maxsize=8)(Adder)
multiplier_template = lru_cache(maxsize=8)(Multiplier)


def sum_bits(addends: np.ndarray) -> int:
    """A two's-complement width that no sum along the last axis can overflow."""
    return (int(np.abs(addends).max()) * addends.shape[-1]).bit_length() + 1


def signed(value: int, bits: int) -> int:
    """Read a `bits`-wide register as two's complement."""
    if value >= 2 ** (bits - 1):
        return value - 2**bits
    return value


def qft_adder(addends: Sequence[int]) -> QuantumCircuit:
    """|0> -> |sum of addends>, in two's complement, wide enough that it cannot overflow.

    Registers: `sum` (w qubits, least significant first).
    Cost: w phase gates for each addend, and w (w - 1) CX for the inverse QFT.

    Args:
        addends: Whole numbers of either sign.

    Returns:
        The circuit, with no measurements.

    Examples:
        >>> from qiskit.quantum_info import Statevector
        >>> from qfr.circuits import qft_adder
        >>> int(Statevector(qft_adder([3, -1, 2])).probabilities().argmax())
        4
    """
    operands = _integers(addends)
    return adder_template(len(operands), sum_bits(operands)).bind(operands)


def register_adder(bits: int, count: int = 1) -> QuantumCircuit:
    """|a_1>...|a_count>|s> -> |a_1>...|a_count>|s + a_1 + ... + a_count mod 2^bits>.

    Registers: `addend0` to `addend{count - 1}`, then `sum`, each of `bits` qubits.
    Cost: count bits (bits + 1) CX for the additions, and 2 bits (bits - 1) for the two QFTs.

    Args:
        bits: The width of each register.
        count: The number of addends.

    Returns:
        The circuit, which prepares no operand.

    Examples:
        >>> from qfr.circuits import register_adder
        >>> [register.name for register in register_adder(3, 2).qregs]
        ['addend0', 'addend1', 'sum']
    """
    bits = as_count(bits, "bits")
    addends = [QuantumRegister(bits, f"addend{i}") for i in range(as_count(count, "count"))]
    total = QuantumRegister(bits, "sum")
    circuit = QuantumCircuit(*addends, total, name="register_adder")
    circuit.append(Fourier(bits), total)
    for addend in addends:
        for bit, control in enumerate(addend):
            for shift, target in enumerate(total[bit:]):
                circuit.cp(np.pi / 2**shift, control, target)
    circuit.append(Fourier(bits, -1), total)
    return circuit


def qft_multiplier(a: int, b: int) -> QuantumCircuit:
    """|0>|0> -> |a>|a b>, for non-negative integers of at most w bits.

    Registers: `factor` (w), `product` (2w).
    Cost: w (3w + 1) CX for the additions, and 2w (2w - 1) for the inverse QFT.

    Args:
        a: The factor that is loaded into a register.
        b: The factor that sets the phases.

    Returns:
        The circuit, with no measurements.

    Examples:
        >>> from qiskit.quantum_info import Statevector
        >>> from qfr.circuits import qft_multiplier
        >>> int(Statevector(qft_multiplier(3, 2)).probabilities([2, 3, 4, 5]).argmax())
        6
    """
    operands = _integers([a, b])
    if operands.min() < 0:
        raise InputError("the multiplier takes non-negative integers")
    return multiplier_template(max(1, int(operands.max()).bit_length())).bind(operands)


def _integers(values: Sequence[int]) -> np.ndarray:
    if len(values) == 0:
        raise InputError("there are no operands")
    limit = 2**MAX_OPERAND_BITS
    return np.array([as_count(value, "each operand", -limit, limit) for value in values])


def _fourier_phases(values: np.ndarray, bits: int) -> np.ndarray:
    """The phase on each qubit that adds `values`. Whole turns are dropped before any rounding."""
    places, column = np.arange(1, bits + 1), values[..., None]
    # An int64 holds no power of two past 2^62. Every operand is far smaller, and needs no reducing.
    remainders = np.where(places <= 62, column % 2 ** np.minimum(places, 62), column)
    return 2 * np.pi * (remainders / 2.0**places % 1)
