"""HHL on a walk operator."""

from __future__ import annotations

from functools import partial

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits.block_encodings import BlockEncoding
from qfr.circuits.oracles.walk_tables import table_series
from qfr.circuits.qsvt.transform import Filter
from qfr.circuits.tables import Table


class WalkHhl(Filter):
    """The gates of HHL as one block. On success it applies a Chebyshev series, as QSVT does."""

    walks = True

    def __init__(
        self, gates: QuantumCircuit, encoding: BlockEncoding, table: Table, success: tuple[int, ...]
    ) -> None:
        self.encoding, self.table, self.success = encoding, table, success
        self.queries = table.clock.bins
        self.pointer = gates.num_qubits > encoding.design.system + len(success)
        super().__init__("walk_hhl", gates.num_qubits, partial(QuantumCircuit.copy, gates))

    def on_success(self, vectors: np.ndarray) -> np.ndarray:
        return self.encoding.series(table_series(self.table.clock, self.table.values), vectors)
