"""A fake device's noisy events, merged into one channel for each run of them on two qubits.

Aer then passes over the state once for each run, where a noise model takes a pass for each gate
and each error. A measured bit stays on a wire and controls the gates that depend on it, so a
dynamic circuit need not be simulated shot by shot.

A *wire* is a qubit's index, or ("bit", n) for a measured bit whose qubit is used again.
Channels are superoperators, indexed by each wire's row bit and then its column bit, from wire 0 up.
`twirled` says that the circuit is Pauli twirled, which is modelled by making each error symmetric.
"""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SuperOp
from qiskit_aer.noise import NoiseModel

from qfr.errors import BackendError
from qfr.execution.compile.calibration import Calibration, Qubits
from qfr.execution.compile.timeline import CONDITION, IDLE, Event

# Channels on one wire. `_HOLDS[b]` keeps only the part in which the wire is b.
_IDENTITY = np.eye(4)
_HOLDS = np.diag([1.0, 0, 0, 0]), np.diag([0, 0, 0, 1.0])
_TRACE = np.array([1.0, 0, 0, 1])
_RESET = np.outer([1, 0, 0, 0], _TRACE)
# Measures wire 0 and writes the bit on wire 1, which starts at 0.
_COPY = np.kron(_IDENTITY, _HOLDS[0]) + np.kron(_IDENTITY[::-1], _HOLDS[1])


class Channel(NamedTuple):
    """A superoperator on one or two wires."""

    wires: tuple[Hashable, ...]
    matrix: np.ndarray


class Noise:
    """Aer's model of each gate (depolarising noise, then decay), and decay in each wait."""

    def __init__(self, backend: Any) -> None:
        self.calibration = Calibration(backend.target)
        self._properties = backend.properties()
        self._gates: dict[tuple, np.ndarray] = {}

    def channels(self, events: list[Event], twirled: bool) -> tuple[list[Channel], dict[int, Any]]:
        """The channels, and the wire that ends up holding each measured bit."""
        merged, holders = _Merger(), dict[int, Hashable]()
        events = [event for event in events if event.name != CONDITION]
        last_use = {qubit: at for at, event in enumerate(events) for qubit in event.qubits}
        for at, event in enumerate(events):
            name, qubits, bit, when = event.name, event.qubits, event.bit, event.when
            if name == IDLE:
                merged.add(qubits, self._decay(qubits[0], event.seconds, twirled))
            elif name == "measure" and bit is not None:
                holders[bit] = qubits[0]
                if last_use[qubits[0]] != at:
                    holders[bit] = "bit", bit
                    merged.add((qubits[0], holders[bit]), _COPY)
                merged.add((holders[bit],), self.readout(qubits[0], twirled))
            elif when is not None and bit is not None:  # it acts only if that bit equals `when`
                if len(qubits) > 1:
                    raise BackendError("a fake device cannot put a condition on a two-qubit gate")
                taken = _side_by_side(_HOLDS[when], self._gate(event, twirled))
                skipped = _side_by_side(_HOLDS[1 - when], _IDENTITY)
                merged.add((holders[bit], qubits[0]), taken + skipped)
            else:
                merged.add(qubits, self._gate(event, twirled))
        return merged.finish(), holders

    def _gate(self, event: Event, twirled: bool) -> np.ndarray:
        """A gate, and then its error. An RZ is a change of frame, and has none."""
        name, qubits, gate = event.name, event.qubits, event.gate
        if gate is not None and gate.name == "rz":
            phase = np.exp(1j * gate.params[0])
            return np.diag([1, phase, phase.conjugate(), 1])
        key = name, qubits, None if gate is None else gate.name, twirled
        if key in self._gates:
            return self._gates[key]
        channel = self._error(name, qubits, twirled)
        if gate is not None:
            channel = channel @ (_RESET if name == "reset" else _unitary(gate.operation))
        if gate is None or not gate.params:
            self._gates[key] = channel
        return channel

    def _error(self, name: str, qubits: Qubits, twirled: bool) -> np.ndarray:
        """The noise of one instruction, whose average infidelity is the calibrated error."""
        error, seconds = self.calibration.of(name, qubits)
        decays = [self._decay(qubit, seconds, twirled) for qubit in qubits]
        decay = decays[0] if len(qubits) == 1 else _side_by_side(*decays)
        # Depolarising noise makes up whatever part of the error the decay does not explain.
        # No channel's average infidelity is above size / (size + 1).
        size, decayed = 2 ** len(qubits), self.calibration.decay(qubits, seconds)
        excess = max(min(error, size / (size + 1)) - decayed, 0)
        # The chance of depolarising, at most what a quantum channel allows.
        share = min(size * excess / (size * (1 - decayed) - 1), size**2 / (size**2 - 1))
        trace = _TRACE if len(qubits) == 1 else np.kron(_TRACE, _TRACE)
        return decay @ ((1 - share) * np.eye(size**2) + share * np.outer(trace, trace) / size)

    def _decay(self, qubit: int, seconds: float, twirled: bool) -> np.ndarray:
        excitation, coherence = self.calibration.survival(qubit, seconds)
        return _flips(0.0, 1 - excitation, twirled, coherence)

    def readout(self, qubit: int, twirled: bool) -> np.ndarray:
        """The channel that turns a qubit into its measured bit."""
        # A target has one readout error for each qubit, where the properties have one each way.
        known = self._properties.qubit_property(qubit)
        either = self.calibration.of("measure", (qubit,))[0]
        up = known["prob_meas1_prep0"][0] if "prob_meas1_prep0" in known else either
        down = known["prob_meas0_prep1"][0] if "prob_meas0_prep1" in known else either
        return _flips(up, down, twirled, 0.0)


@lru_cache(maxsize=8)
def noise_of(backend: Any) -> Noise:
    """A fake device's model, whose gates' channels are then worked out only once."""
    return Noise(backend)


def model_channels(circuit: QuantumCircuit, model: NoiseModel) -> list[Channel]:
    """The channels of a circuit's gates under one of Aer's noise models, without readout errors."""
    from qiskit_aer.utils import insert_noise

    merged, errors, gate = _Merger(), dict[tuple, np.ndarray](), ""
    for item in insert_noise(circuit, model).data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in item.qubits)
        if item.name == "quantum_channel":  # the error of the gate before it
            if (gate, qubits) not in errors:
                errors[gate, qubits] = superoperator(SuperOp(item.operation).data)
            merged.add(qubits, errors[gate, qubits])
            continue
        gate = item.name
        if gate not in ("measure", "barrier", "delay"):
            merged.add(qubits, _unitary(item.operation))
    return merged.finish()


def model_readout(model: NoiseModel, qubits: list[int]) -> np.ndarray:
    """For each qubit, a noise model's chances of reading 0 as 1 and 1 as 0."""
    # The key None is for an error that applies to all qubits.
    flips: dict[int | None, tuple[float, float]] = {None: (0.0, 0.0)}
    for error in model.to_dict()["errors"]:
        if error["type"] == "roerror":
            chances = error["probabilities"]
            for on in error.get("gate_qubits", [[None]]):
                flips[on[0]] = chances[0][1], chances[1][0]
    return np.array([flips.get(qubit, flips[None]) for qubit in qubits])


def superoperator(channel: np.ndarray) -> np.ndarray:
    """The channel in Qiskit's order, which has all the row bits below the column bits.

    That swaps two bits of each index, so the same call turns Qiskit's order into this module's.
    """
    if len(channel) == 4:
        return channel
    return channel.reshape([2] * 8).transpose(0, 2, 1, 3, 4, 6, 5, 7).reshape(16, 16)


def kraus_operators(channel: np.ndarray) -> list[np.ndarray]:
    """The channel's Kraus operators, the likeliest first, as Aer tries them in turn."""
    size = round(len(channel) ** 0.5)
    choi = superoperator(channel).reshape([size] * 4).transpose(1, 3, 0, 2).reshape(channel.shape)
    weights, vectors = np.linalg.eigh(choi.astype(complex))
    kept = np.flatnonzero(weights > 1e-12)[::-1]
    return [np.sqrt(weights[k]) * vectors[:, k].reshape(size, size) for k in kept]


class _Merger:
    """Multiplies each channel into the two-wire one that last touched its wires."""

    def __init__(self) -> None:
        self._channels: list[Channel] = []
        self._latest: dict[Hashable, int] = {}
        self._pending: dict[Hashable, np.ndarray] = {}

    def add(self, wires: tuple[Hashable, ...], channel: np.ndarray) -> None:
        """Append a channel. One on a single wire waits for that wire's next pair."""
        if len(wires) == 1:
            self._pending[wires[0]] = channel @ self._pending.get(wires[0], _IDENTITY)
            return
        channel = channel @ _side_by_side(*[self._pending.pop(wire, _IDENTITY) for wire in wires])
        place = self._latest.get(wires[0])
        if place is not None and place == self._latest.get(wires[1]):
            if self._channels[place].wires != wires:  # the same pair, in the other order
                channel = channel.reshape([4] * 4).transpose(1, 0, 3, 2).reshape(16, 16)
            self._extend(place, channel)
        else:
            self._latest |= dict.fromkeys(wires, len(self._channels))
            self._channels.append(Channel(wires, channel))

    def finish(self) -> list[Channel]:
        """All the channels, with those that are still waiting."""
        for wire, channel in self._pending.items():
            if (place := self._latest.get(wire)) is None:
                self._channels.append(Channel((wire,), channel))
            else:
                pair = self._channels[place].wires
                parts = [channel if one == wire else _IDENTITY for one in pair]
                self._extend(place, _side_by_side(*parts))
        return self._channels

    def _extend(self, place: int, channel: np.ndarray) -> None:
        wires, before = self._channels[place]
        self._channels[place] = Channel(wires, channel @ before)


def _flips(up: float, down: float, twirled: bool, coherence: float) -> np.ndarray:
    """0 turns to 1 with chance `up`, and back with `down`. Twirling evens the two out.

    The entries off the density matrix's diagonal are multiplied by `coherence`.
    """
    if twirled:
        up = down = (up + down) / 2
    channel = np.diag([1 - up, coherence, coherence, 1 - down])
    channel[3, 0], channel[0, 3] = up, down
    return channel


def _unitary(gate: Any) -> np.ndarray:
    """The channel of a gate with no error."""
    matrix = gate.to_matrix()
    return superoperator(np.kron(matrix.conj(), matrix))


def _side_by_side(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two one-wire channels side by side. This is np.kron, at a tenth of its overhead."""
    return (second[:, None, :, None] * first[None, :, None, :]).reshape(16, 16)
