"""What a device's calibration says of its errors, durations and decay."""

import math
from functools import cached_property

import numpy as np
from qiskit.transpiler import Target

from qfr.errors import BackendError

Qubits = tuple[int, ...]


class Calibration:
    """A target's figures. Errors are average infidelities, and an unknown figure counts as zero."""

    def __init__(self, target: Target) -> None:
        self.target = target
        #: Those of a typical two-qubit gate.
        self.gate_error, self.gate_seconds = self.typical(2)
        self._figures: dict[tuple[str, Qubits], tuple[float, float]] = {}

    def of(self, name: str, qubits: Qubits) -> tuple[float, float]:
        """The error and seconds of an instruction, which must be one of the device's own."""
        if (name, qubits) not in self._figures:
            if not self.target.instruction_supported(name, qubits):
                raise BackendError(f"the backend has no {name} on qubits {qubits}")
            known = self.target[name].get(qubits)
            error, seconds = (known.error or 0.0, known.duration or 0.0) if known else (0.0, 0.0)
            if name not in ("measure", "reset"):
                # No gate does better than its qubits' decay allows.
                error = max(error, self.decay(qubits, seconds))
            self._figures[name, qubits] = error, seconds
        return self._figures[name, qubits]

    def survival(self, qubit: int, seconds: float) -> tuple[float, float]:
        """The shares of a qubit's excitation and of its coherence that outlast a wait."""
        relaxing, dephasing = self._rates[qubit]
        return math.exp(-seconds * relaxing), math.exp(-seconds * dephasing)

    def decay(self, qubits: Qubits, seconds: float) -> float:
        """The error of leaving these qubits alone for that long."""
        # The process fidelity is a product over the qubits, and gives the average infidelity.
        process_fidelity, dimension = 1.0, 2 ** len(qubits)
        for qubit in qubits:
            excitation, coherence = self.survival(qubit, seconds)
            process_fidelity *= (1 + excitation + 2 * coherence) / 4
        return (1 - process_fidelity) * dimension / (dimension + 1)

    def typical(self, width: int, only_name: str | None = None) -> tuple[float, float]:
        """The median error and duration of the instructions on `width` qubits, or of one name."""
        known = [
            (properties.error, properties.duration or 0)
            for name in self.target.operation_names
            if only_name in (None, name)
            for qubits, properties in self.target[name].items()
            if qubits and len(qubits) == width and properties and properties.error
        ]
        error, duration = np.median(known or [(0, 0)], axis=0)
        return float(error), float(duration)

    @cached_property
    def decay_rate(self) -> float:
        """A typical qubit's error for each second that it waits: the slope of `decay` at zero."""
        rates = [relaxing / 6 + dephasing / 3 for relaxing, dephasing in self._rates]
        return float(np.median(rates))

    @cached_property
    def _rates(self) -> list[tuple[float, float]]:
        """1 / T1 and 1 / T2 of each qubit. T2 cannot be more than twice T1."""
        rates = []
        for known in self.target.qubit_properties or [None] * self.target.num_qubits:
            t1 = getattr(known, "t1", None) or math.inf
            t2 = getattr(known, "t2", None) or math.inf
            rates.append((1 / t1, 1 / min(t2, 2 * t1)))
        return rates
