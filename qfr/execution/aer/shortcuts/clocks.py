"""Exact shortcuts for phase estimation on a diagonal unitary, which the dense oracle has.

A *pass* of phase estimation is three gates: the *window*, which prepares the clock, the unitary's
powers, and the inverse QFT. They act on each eigenvector alone, and one FFT gives the clock's state
beside it. If HHL then undoes the pass and is read on success, each eigenvector is only scaled.
Every number comes from the circuit's own gates, and Aer runs the gates before and after.

The inverse QFT has no swaps, so the window and the powers take the clock's qubits in reverse order.
That order is called `ticks` here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short

from qfr._util.numerics import times
from qfr.circuits.gates.blocks import BasisChange, Fourier, PhasePowers, PlacedGate, RotationTable
from qfr.circuits.states.encoding import Encoding
from qfr.execution.aer.shortcuts import base
from qfr.execution.aer.shortcuts.base import Piece, Plan, Shortcut
from qfr.execution.aer.stages import MAX_COPIED_QUBITS, Stages, touched

# The clocks of this many amplitudes are worked on together, which bounds the memory.
_BATCH = 2**16


def find(stages: Stages) -> Plan | None:
    """The shortcut for the first pass of a clock."""
    if (found := ClockPass.within(stages)) is None:
        return None
    # If HHL's second pass is still to run on Aer, working out the whole state gains little.
    is_last_pass = not any(isinstance(gate, PhasePowers) for gate, _ in found.after)
    if found.is_read_on_success():
        name, run = base.GAINS, found.run_to_success
    elif found.only_clock_is_read():
        name, run = base.TRANSFORMS, found.run_to_clock
    elif is_last_pass and len(touched(stages.gates)) <= MAX_COPIED_QUBITS:
        name, run = base.TRANSFORMS, found.run_whole
    else:
        return None
    piece = partial(_highest_powers, found.window, found.powers)
    return Plan([Shortcut(name, found.powers, piece)], run)


@dataclass(frozen=True)
class ClockPass:
    """A window, the powers and an inverse QFT, among the gates of `stages`.

    Attributes:
        before: The gates before the window.
        after: Those after the inverse QFT.
        clock: The clock's qubits, from the lowest bit of its reading.
        window_controls: Any qubits that choose among several windows, such as a `pointer`.
    """

    stages: Stages
    before: list[PlacedGate]
    window: Encoding
    powers: PhasePowers
    after: list[PlacedGate]
    system: list[int]
    clock: list[int]
    window_controls: list[int]

    @classmethod
    def within(cls, stages: Stages) -> "ClockPass | None":
        """The first pass, if its clock starts in |0> and its window is an exact Encoding."""
        gates = stages.gates
        at = next((i for i, (gate, _) in enumerate(gates) if isinstance(gate, PhasePowers)), None)
        # The system's preparation and the window must come before the powers, and the QFT after.
        if at is None or not 2 <= at < len(gates) - 1:
            return None
        (window, window_qubits), (powers, qubits), transform = gates[at - 1 : at + 2]
        system, ticks = qubits[: -powers.bits], qubits[-powers.bits :]
        before, after, controls = gates[: at - 1], gates[at + 2 :], window_qubits[powers.bits :]
        if (
            isinstance(window, Encoding)
            and not window.truncation
            and window.rows.shape[1] == 2**powers.bits
            and window_qubits == ticks + controls
            and set(controls).isdisjoint(system)
            and _is_fourier(transform, -1, ticks[::-1])
            and touched(before).isdisjoint(ticks)
        ):
            return cls(stages, before, window, powers, after, system, ticks[::-1], controls)
        return None

    def is_read_on_success(self) -> bool:
        """Whether HHL follows: a flag's rotation, the pass undone, and success post-selected."""
        if len(self.after) < 4 or self.window_controls:
            return False
        (table, qubits), transform, (powers, powers_qubits), (window, ticks), *later = self.after
        flag, controls = qubits[0], qubits[1 + len(self.clock) :]
        return (
            isinstance(table, RotationTable)
            and qubits == [flag, *self.clock, *controls]
            and {flag, *controls}.isdisjoint(self.system)
            and _is_fourier(transform, 1, self.clock)
            and isinstance(powers, PhasePowers)
            and powers_qubits == self.system + ticks
            and np.array_equal(powers.turns, -self.powers.turns)
            and ticks == self.clock[::-1]
            and _undoes(window, self.window)
            and self.stages.is_given({flag: 1} | dict.fromkeys(ticks, 0))
            and touched(self.before + later).isdisjoint([flag, *ticks])
        )

    def only_clock_is_read(self) -> bool:
        """Whether nothing follows the pass, and only its clock is read."""
        if self.after or self.window_controls:
            return False
        return self.stages.read <= set(self.clock)

    def run_to_clock(self) -> None:
        """Leave a state of the clock alone, which gives the same outcomes."""
        # Each eigenvector's weight in the state.
        weights = np.sum(np.abs(self._enter([])) ** 2, axis=(0, 1))
        histogram = sum(weights[batch] @ chances for batch, chances in self._distributions())
        self.stages.wires, self.stages.state = list(self.clock), np.sqrt(histogram).astype(complex)

    def run_whole(self) -> None:
        """Leave the whole state after the pass."""
        state = self._enter(self.window_controls)
        clocks = np.stack([_clocks(row, self.powers.turns).T for row in _rows(self.window)])
        # The clock's qubits join the state, whose axes become: others, controls, clock, system.
        self.stages.wires[len(self.system) : len(self.system)] = self.clock
        self._leave(state[:, :, None] * clocks)

    def run_to_success(self) -> None:
        """Go through all of HHL, keeping only the part in which it succeeds."""
        table, qubits = self.after[0]
        flag_and_clock, controls = qubits[: 1 + len(self.clock)], qubits[1 + len(self.clock) :]
        # The flag's amplitude for each reading. Its mean over the clock scales an eigenvector.
        flag_amplitudes = np.sin(table.angles / 2).reshape(-1, 2 ** len(self.clock))
        gains = np.hstack([flag_amplitudes @ chances.T for _, chances in self._distributions()])
        state = self._enter(controls) * gains
        self.stages.drop_conditions(flag_and_clock)
        self.stages.done += 4  # the table, and the pass undone
        self._leave(state)

    def _distributions(self) -> Iterator[tuple[slice, np.ndarray]]:
        """A few eigenvectors at a time, and a row of the clock's probabilities for each."""
        (window,) = _rows(self.window)
        step = max(1, _BATCH // len(window))
        for first in range(0, len(self.powers.turns), step):
            batch = slice(first, first + step)
            yield batch, np.abs(_clocks(window, self.powers.turns[batch])) ** 2

    def _enter(self, controls: Sequence[int]) -> np.ndarray:
        """The state that meets the clock, after which the pass counts as done.

        Axes: others, `controls`, system. NumPy also makes the changes to and from the eigenbasis,
        as handing Aer their matrices would double the time.
        """
        change = self._basis_change(self.before[-1:])
        self.stages.run_to(len(self.before) - (0 if change is None else 1))
        self.stages.done = len(self.before) + 3  # the window, the powers and the inverse QFT
        state = self.stages.arranged(controls, self.system)
        return state if change is None else state @ change.T

    def _leave(self, state: np.ndarray) -> None:
        """Hand back this state, whose last axis is the system's."""
        if (change := self._basis_change(self.stages.remaining[:1])) is not None:
            state = times(state, change.T)
            self.stages.done += 1
        self.stages.state = state.ravel()

    def _basis_change(self, gates: list[PlacedGate]) -> np.ndarray | None:
        """The matrix of a dense unitary on the system, if there is one among these gates."""
        for gate, qubits in gates:
            if isinstance(gate, BasisChange) and qubits == self.system:
                return gate.matrix
        return None


def _highest_powers(window: Encoding, powers: PhasePowers) -> Piece:
    """The piece that tests these shortcuts: the pass with only its highest powers."""
    width = powers.num_qubits - powers.bits
    bits = min(max(base.PIECE_QUBITS - width, 1), powers.bits)
    system, clock = list(range(width)), list(range(width, width + bits))
    # The first levels of the window's tree leave the norms of its parts.
    weights = np.linalg.norm(_rows(window)[-1].reshape(2**bits, -1), axis=1)
    turns = powers.turns * 2 ** (powers.bits - bits) % 1
    circuit, state = base.generic_state(width + bits, width)
    circuit.append(Encoding([weights], bits), clock[::-1])
    circuit.append(PhasePowers(turns, bits), system + clock[::-1])
    circuit.append(Fourier(bits, -1), clock)
    expected = (state[:, None] * _clocks(weights, turns)).T.ravel()
    return Piece("the clock's highest powers", circuit, np.arange(len(expected)), expected)


def _rows(window: Encoding) -> np.ndarray:
    """The unit vectors that the window prepares, one for each value of its controls."""
    return window.rows / np.linalg.norm(window.rows, axis=1, keepdims=True)


def _clocks(window: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Row j: the clock's amplitudes after the pass, beside the eigenphase 2 pi turns[j]."""
    # Two short tables of phases, multiplied, are quicker and more exact than one long one.
    low = 2 ** ((len(window).bit_length() - 1) // 2)

    def phases(stride: int, count: int) -> np.ndarray:
        return np.exp(2j * np.pi * (np.outer(turns * stride % 1, np.arange(count)) % 1))

    coarse, fine = phases(low, len(window) // low), phases(1, low)
    ticked = (coarse[:, :, None] * fine[:, None]).reshape(len(turns), -1)
    ticked *= window
    return scipy.fft.fft(ticked, norm="ortho", overwrite_x=True)


def _is_fourier(placed: PlacedGate, sign: int, qubits: list[int]) -> bool:
    gate, on = placed
    return isinstance(gate, Fourier) and (gate.sign, on) == (sign, qubits) and gate.is_exact


def _undoes(gate: Any, window: Encoding) -> bool:
    """Whether `gate` has the window's tables in reverse order, with opposite angles."""
    if gate.name != f"{window.name}_dg":
        return False
    forward, backward = window.definition.data, gate.definition.data[::-1]
    return len(forward) == len(backward) and all(
        one.name == other.name and np.array_equal(one.operation.angles, -other.operation.angles)
        for one, other in zip(forward, backward, strict=True)
    )
