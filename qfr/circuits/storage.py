"""A Result's circuits in a form that any supported or later Qiskit reads without qfr."""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cache
from typing import Any

from qiskit import QuantumCircuit, qpy
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler.passes import HighLevelSynthesis

from qfr.circuits.costs import Tally
from qfr.circuits.synthesis import count_gates
from qfr.errors import InputError

MAX_STORED_CX = 5_000_000
#: The newest that the oldest supported Qiskit, 2.3, reads.
QPY_VERSION = 17


def stored(circuits: Any, with_gates: bool) -> dict[str, Any]:
    """The fields of StoredCircuits, in plain types, for a Result's circuits."""
    tallies = circuits.tallies()
    if with_gates and (count := sum(counts.cx for counts, _ in tallies)) > MAX_STORED_CX:
        raise InputError(
            f"the circuits have about {count:.1e} CX, past the limit of {MAX_STORED_CX:,} for a "
            "file; pass circuits=False to save everything else"
        )
    logical, sent = (circuits, circuits.compiled) if with_gates else ([], [])
    return {
        "logical": [_dumped(_unfolding()(circuit)) for circuit in logical],
        "sent": [None if one is None else _dumped(one) for one in sent],
        "amplified": circuits.amplified,
        "counted": [(astuple(counts), shots) for counts, shots in tallies],
    }


@dataclass(frozen=True, repr=False)
class StoredCircuits(Sequence[QuantumCircuit]):
    """The circuits of a loaded Result, each read from its QPY bytes when it is asked for."""

    logical: list[bytes]
    sent: list[bytes | None]
    amplified: list[dict[int, dict[str, int]]]
    counted: list[tuple[tuple[int, ...], int]]

    @property
    def compiled(self) -> list[QuantumCircuit | None]:
        return [None if one is None else _loaded(one) for one in self.sent]

    def tallies(self) -> list[tuple[Tally, int]]:
        return [(Tally(*counts), shots) for counts, shots in self.counted]

    def gate_counts(self) -> dict[str, int]:
        """Upper bounds, if the file was saved without its circuits."""
        if self.logical:
            return count_gates(self)
        return dict(sum((Counter(one.gate_counts()) for one, _ in self.tallies()), Counter()))

    def __len__(self) -> int:
        return len(self.logical)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return StoredCircuits(*(field[index] for field in vars(self).values()))
        return _loaded(self.logical[index])

    def __repr__(self) -> str:
        return f"<{len(self)} circuits>"


def _dumped(circuit: QuantumCircuit) -> bytes:
    qpy.dump(circuit, file := io.BytesIO(), version=QPY_VERSION)
    return file.getvalue()


def _loaded(data: bytes) -> QuantumCircuit:
    return qpy.load(io.BytesIO(data))[0]


@cache
def _unfolding() -> HighLevelSynthesis:
    """To standard gates and dense unitaries, which QPY is known to keep exactly."""
    return HighLevelSynthesis(
        basis_gates=[*get_standard_gate_name_mapping(), "unitary"],
        equivalence_library=SessionEquivalenceLibrary,
        qubits_initially_zero=False,
    )
