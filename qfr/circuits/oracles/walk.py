"""Powers of a block encoding's walk operator (Low and Chuang).

W = (2 |0><0| - 1) U, for a U that is its own inverse. For each eigenvector of the block, with
eigenvalue x, it turns one plane by the angle arccos(x). Its eigenphases are plus and minus that.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits.block_encodings import BlockEncoding
from qfr.circuits.block_encodings.designs import Design
from qfr.circuits.estimation.tables import Table
from qfr.circuits.gates.blocks import Repeat, circuit_of
from qfr.circuits.gates.composite import Composite, reflection
from qfr.circuits.oracles.walk_tables import table_series
from qfr.circuits.qsvt.transform import PolynomialGate


class WalkPowers(Composite):
    """|t> -> |t> W^(zoom t). Qubits: the system, the ancillas, then the `bits` that hold t.

    U cancels in pairs, so an even power needs controls on its reflections alone.
    Cost: zoom (2^bits - 1) queries. `centred` gives W^(zoom (t + 1 - 2^(bits - 1))) for half of
    that: a reflection at each end reverses a power, so a bit of t only chooses its direction.
    A `sign` of -1 gives the inverse.
    """

    def __init__(
        self, encoding: BlockEncoding, bits: int, zoom: int, centred: bool, sign: int = 1
    ) -> None:
        self.encoding, self.bits, self.zoom, self.centred = encoding, bits, zoom, centred
        self.sign = sign
        self.queries = zoom * (2 ** (bits - 1) if centred else 2**bits - 1)
        build = partial(_powers, encoding.design, bits, zoom, centred, sign)
        super().__init__("walk_powers", encoding.design.width + bits, build)

    def inverse(self, annotated: bool = False) -> WalkPowers:
        return WalkPowers(self.encoding, self.bits, self.zoom, self.centred, -self.sign)

    def turns(self) -> np.ndarray:
        """For simulating: how far one tick turns each eigenvector's plane."""
        return self.sign * (walk_angles(self.encoding) / (2 * np.pi) * self.zoom % 1)

    def ticks(self) -> np.ndarray:
        """The power of W^zoom that each value of t stands for."""
        first = 1 - 2 ** (self.bits - 1) if self.centred else 0
        return first + np.arange(2**self.bits)


class WalkHhl(PolynomialGate):
    """The gates of HHL as one block. On success it applies a Chebyshev series, as QSVT does.

    So a simulator can evaluate that series in place of the gates. `pointer` says whether the gates
    have the last control qubit with which signs are read from counts.
    """

    uses_walk = True

    def __init__(
        self, gates: QuantumCircuit, encoding: BlockEncoding, table: Table, success: tuple[int, ...]
    ) -> None:
        self.encoding, self.table, self.success = encoding, table, success
        self.queries = table.clock.bins
        self.has_control = gates.num_qubits > encoding.design.system + len(success)
        super().__init__("walk_hhl", gates.num_qubits, partial(QuantumCircuit.copy, gates))

    def on_success(self, vectors: np.ndarray) -> np.ndarray:
        return self.encoding.series(table_series(self.table.clock, self.table.values), vectors)


def walk_angles(encoding: BlockEncoding) -> np.ndarray:
    """For simulating: arccos of each eigenvalue of the block."""
    return np.arccos(np.clip((encoding.eigenpairs[0] - encoding.shift) / encoding.scale, -1, 1))


def _powers(design: Design, bits: int, zoom: int, centred: bool, sign: int) -> QuantumCircuit:
    """The gates of WalkPowers."""
    width, acted = design.width, list(range(design.width))
    # The reflection acts on the ancillas, and borrows the system's first qubit.
    reflect, reflected = reflection(design.ancillas), [*range(design.system, width), 0]
    step = _walk(width, (design.gate, acted), (reflect, reflected))
    # W with a control on its reflection alone. Two of them make a controlled W^2.
    paired = _walk(width + 1, (design.gate, acted), (reflect.controlled(), [*reflected, width]))
    circuit = QuantumCircuit(width + bits)
    for bit, tick in enumerate(range(width, width + bits)):
        count = zoom << bit
        if centred and bit > 0:
            # Half of the power: forwards if the tick is 1, and backwards if it is 0.
            circuit.x(tick)
            circuit.append(reflect.controlled(), [*reflected, tick])
            circuit.append(Repeat(step, count // 2), acted)
            circuit.append(reflect.controlled(), [*reflected, tick])
            circuit.x(tick)
            continue
        if count % 2:
            circuit.append(step.controlled(), [*acted, tick])
        if count > 1:
            circuit.append(Repeat(paired, count - count % 2), [*acted, tick])
    return circuit if sign > 0 else circuit.inverse()


def _walk(width: int, *steps: tuple[Composite, list[int]]) -> Composite:
    """One block of these gates, each with its qubits."""
    return Composite("walk", width, partial(circuit_of, width, *steps))
