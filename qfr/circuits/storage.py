"""A Result's circuits as QPY files of standard gates, which any supported or later Qiskit reads.

A large block, such as a person's isometry in face recognition, is stored once as a QPY file of its
own. The circuits that hold it are stored as *outlines*, with a placeholder where it goes.
"""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from functools import cache
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Instruction
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler.passes import HighLevelSynthesis

from qfr.circuits.costs import Tally, circuit_cx, gate_cx
from qfr.circuits.gates.blocks import circuit_of
from qfr.circuits.synthesis import count_gates
from qfr.errors import InputError

#: Every gate is built in memory before it is written. A shared block counts once.
MAX_STORED_CX = 5_000_000
#: The newest that the oldest supported Qiskit, 2.3, reads.
QPY_VERSION = 17
# Stands for a block in a circuit, with its place in `blocks` as the one parameter.
_PLACEHOLDER = "stored_block"
# A smaller block takes less room than a file's own header and names would.
_MIN_BLOCK_CX = 64


def stored(circuits: Any, with_gates: bool) -> dict[str, Any]:
    """The fields of StoredCircuits, in plain types, for a Result's circuits.

    Without `with_gates`, only their counts are kept.
    """
    logical = circuits if with_gates else []
    sent = circuits.compiled if with_gates else []
    shared: dict[tuple, tuple[int, QuantumCircuit]] = {}
    outlines = [_with_placeholders(circuit, shared) for circuit in logical]
    blocks = [block for _, block in shared.values()]
    if (count := sum(map(circuit_cx, outlines + blocks))) > MAX_STORED_CX:
        raise InputError(
            f"the circuits have about {count:.1e} CX, past the limit of {MAX_STORED_CX:,} for a "
            "file; pass circuits=False to save everything else"
        )
    return {
        "logical": [_dumped(_unfolding()(circuit)) for circuit in outlines],
        "sent": [None if one is None else _dumped(one) for one in sent],
        "amplified": circuits.amplified,
        "counted": [(astuple(counts), shots) for counts, shots in circuits.tallies()],
        "blocks": [_dumped(_unfolding()(block)) for block in blocks],
    }


@dataclass(frozen=True, repr=False)
class StoredCircuits(Sequence[QuantumCircuit]):
    """The circuits of a loaded Result, each read from its QPY bytes when it is asked for.

    The fields' names are part of the stored format.

    Attributes:
        logical: Each circuit, with a placeholder for each of its large blocks.
        sent: Each circuit as it was compiled for a device, if it was.
        amplified: For each circuit, its counts at each scale of zero-noise extrapolation.
        counted: Each circuit's `Tally` as a tuple, and how often it ran.
        blocks: The large blocks.
    """

    logical: list[bytes]
    sent: list[bytes | None]
    amplified: list[dict[int, dict[str, int]]]
    counted: list[tuple[tuple[int, ...], int]]
    blocks: list[bytes] = field(default_factory=list)

    @property
    def compiled(self) -> list[QuantumCircuit | None]:
        return [None if one is None else _loaded(one) for one in self.sent]

    def tallies(self) -> list[tuple[Tally, int]]:
        return [(Tally(*counts), shots) for counts, shots in self.counted]

    def gate_counts(self) -> dict[str, int]:
        """The CX and U gates in all. They are upper bounds if the circuits were not saved."""
        if self.logical:
            return count_gates(self)
        return dict(sum((Counter(one.gate_counts()) for one, _ in self.tallies()), Counter()))

    def __len__(self) -> int:
        return len(self.logical)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            logical, sent = self.logical[index], self.sent[index]
            amplified, counted = self.amplified[index], self.counted[index]
            return StoredCircuits(logical, sent, amplified, counted, self.blocks)
        outline = _loaded(self.logical[index])
        whole = outline.copy_empty_like()
        for item in outline.data:
            if item.name == _PLACEHOLDER:
                whole.compose(_loaded(self.blocks[int(item.params[0])]), item.qubits, inplace=True)
            else:
                whole.append(item, copy=False)
        return whole

    def __repr__(self) -> str:
        return f"<{len(self)} circuits>"


def _with_placeholders(
    circuit: QuantumCircuit, blocks: dict[tuple, tuple[int, QuantumCircuit]]
) -> QuantumCircuit:
    """A copy whose large blocks have moved to `blocks`, unless they were there already."""
    outline = circuit.copy_empty_like()
    for item in circuit.data:
        gate = item.operation
        attributes = {} if item.is_standard_gate() else vars(gate)
        has_array = any(isinstance(value, np.ndarray) for value in attributes.values())
        if not has_array or gate_cx(gate) < _MIN_BLOCK_CX:
            outline.append(item, copy=False)
            continue
        # Two gates are copies of one block if they share every attribute but these two. Sharing an
        # array is not enough: the powers of one step differ only in their count.
        shared = [attributes[name] for name in attributes if name not in ("_definition", "_params")]
        key = type(gate), *map(id, shared + list(gate.params))
        if key not in blocks:
            blocks[key] = len(blocks), circuit_of(gate.num_qubits, (gate, range(gate.num_qubits)))
        outline.append(Instruction(_PLACEHOLDER, gate.num_qubits, 0, [blocks[key][0]]), item.qubits)
    return outline


def _dumped(circuit: QuantumCircuit) -> bytes:
    qpy.dump(circuit, file := io.BytesIO(), version=QPY_VERSION)
    return file.getvalue()


def _loaded(data: bytes) -> QuantumCircuit:
    if (version := qpy.get_qpy_version(file := io.BytesIO(data))) > qpy.QPY_VERSION:
        raise InputError(f"the circuits were saved in QPY version {version}; upgrade Qiskit")
    return qpy.load(file)[0]


@cache
def _unfolding() -> HighLevelSynthesis:
    """The pass that unfolds blocks into standard gates and dense unitaries, which QPY keeps."""
    return HighLevelSynthesis(
        basis_gates=[*get_standard_gate_name_mapping(), "unitary", _PLACEHOLDER],
        equivalence_library=SessionEquivalenceLibrary,
        qubits_initially_zero=False,
    )
