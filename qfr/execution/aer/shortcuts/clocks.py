"""Exact shortcuts for phase estimation on a diagonal unitary, which the dense oracle has.

The window, the powers and the inverse QFT act on each eigenvector alone, and leave its clock in one
Fourier transform. If HHL then undoes them and is read on success, each eigenvector is only scaled.
Every number comes from the circuit's own gates, and Aer runs the gates before and after.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short

from qfr._util.numerics import times
from qfr.circuits.gates.blocks import BasisChange, Fourier, PhasePowers, PlacedGate, RotationTable
from qfr.circuits.states.encoding import Encoding
from qfr.execution.aer.shortcuts.base import (
    GAINS,
    PIECE_QUBITS,
    TRANSFORMS,
    Apply,
    Piece,
    Shortcut,
    generic_state,
)
from qfr.execution.aer.shortcuts.stages import Stages

# The clocks of this many amplitudes are worked on together, which keeps them in the cache.
_BATCH = 2**16
# A wider circuit leaves no room for the copies of its whole state.
_WIDEST = 24


def find(
    items: list[PlacedGate], width: int, read: set[int], given: Mapping[int, int]
) -> tuple[list[Shortcut], Apply] | None:
    """The shortcut for the first pass of a clock among the gates of a circuit of this `width`."""
    if (found := ClockPass.within(items)) is None:
        return None
    # With HHL's second pass still to run, little would be gained by `run`.
    last = not any(isinstance(gate, PhasePowers) for gate, _ in found.after)
    if found.succeeds(given):
        name, run = GAINS, found.run_to_success
    elif found.ends_alone(read):
        name, run = TRANSFORMS, found.run_to_clock
    elif last and width <= _WIDEST:
        name, run = TRANSFORMS, found.run
    else:
        return None
    return [Shortcut(name, found.powers, found.piece)], partial(run, given)


@dataclass(frozen=True)
class ClockPass:
    """One pass of the clock, and the gates on either side of it."""

    before: list[PlacedGate]
    window: Encoding
    powers: PhasePowers
    after: list[PlacedGate]
    system: list[int]
    #: The clock's qubits, from the lowest bit of its reading.
    clock: list[int]
    #: The qubits that choose a row of the window.
    pointer: list[int]

    @classmethod
    def within(cls, items: list[PlacedGate]) -> "ClockPass | None":
        """The first one among these gates, if its clock is tapered and starts in |0>."""
        at = next((i for i, (gate, _) in enumerate(items) if isinstance(gate, PhasePowers)), 0)
        if not 0 < at < len(items) - 1:
            return None
        (window, loaded), (powers, on), transform = items[at - 1 : at + 2]
        system, ticks, pointer = on[: -powers.bits], on[-powers.bits :], loaded[powers.bits :]
        if (
            isinstance(window, Encoding)
            and not window.truncation
            and window.rows.shape[1] == 2**powers.bits
            and loaded[: powers.bits] == ticks
            and set(pointer).isdisjoint(system)
            and _is_fourier(transform, -1, ticks[::-1])
            and all(set(ticks).isdisjoint(used) for _, used in items[: at - 1])
        ):
            before, after = items[: at - 1], items[at + 2 :]
            return cls(before, window, powers, after, system, ticks[::-1], pointer)
        return None

    def succeeds(self, given: Mapping[int, int]) -> bool:
        """Whether a flag is turned, the pass is undone, and `given` selects HHL's success."""
        if len(self.after) < 4 or self.pointer:
            return False
        (table, on), transform, (powers, powered), (window, loaded), *later = self.after
        flag, ticks, controls = on[0], self.clock[::-1], on[1 + len(self.clock) :]
        return (
            isinstance(table, RotationTable)
            and on[1 : 1 + len(ticks)] == self.clock
            and {flag, *controls}.isdisjoint(self.system)
            and _is_fourier(transform, 1, self.clock)
            and isinstance(powers, PhasePowers)
            and powered == self.system + ticks
            and np.array_equal(powers.turns, -self.powers.turns)
            and loaded == ticks
            and _undoes(window, self.window)
            and ({flag: 1} | dict.fromkeys(ticks, 0)).items() <= given.items()
            and all({flag, *ticks}.isdisjoint(used) for _, used in self.before + later)
        )

    def ends_alone(self, read: set[int]) -> bool:
        """Whether nothing follows the pass, and only its clock is `read`."""
        return not (self.after or self.pointer) and read <= set(self.clock)

    def run_to_clock(
        self, given: Mapping[int, int], stages: Stages
    ) -> tuple[list[PlacedGate], Mapping[int, int]]:
        """Leave `stages` with a state of the clock alone, which gives the same outcomes."""
        weights = np.sum(np.abs(self._entered(stages, [])) ** 2, axis=(0, 1))
        histogram = sum(weights[at] @ chances for at, chances in self._distributions())
        stages.wires, stages.state = list(self.clock), np.sqrt(histogram).astype(complex)
        return [], given

    def run(
        self, given: Mapping[int, int], stages: Stages
    ) -> tuple[list[PlacedGate], Mapping[int, int]]:
        """Leave `stages` with the whole state after the pass. Returns what is left to do."""
        state = self._entered(stages, self.pointer)
        clocks = np.stack([_clocks(row, self.powers.turns) for row in self._windows()])
        # Axes: others, pointer, system, clock.
        state, later = state[..., None] * clocks, self.after
        if self._changes_basis(later[:1]):
            state, later = _turned(later[0][0], state), later[1:]
        stages.wires[:0] = self.clock
        stages.state = state.ravel()
        return later, given

    def run_to_success(
        self, given: Mapping[int, int], stages: Stages
    ) -> tuple[list[PlacedGate], Mapping[int, int]]:
        """The same through all of HHL, keeping only the part that `succeeds` describes."""
        table, on = self.after[0]
        own, controls = on[: 1 + len(self.clock)], on[1 + len(self.clock) :]
        raised = np.sin(table.angles / 2).reshape(-1, 2 ** len(self.clock))
        gains = np.hstack([raised @ chances.T for _, chances in self._distributions()])
        state, later = self._entered(stages, controls) * gains, self.after[4:]
        if self._changes_basis(later[:1]):
            state, later = times(state, later[0][0].matrix.T), later[1:]
        stages.state = state.ravel()
        return later, {qubit: bit for qubit, bit in given.items() if qubit not in own}

    def piece(self) -> Piece:
        """The pass on its highest ticks alone, beside every eigenvector at once."""
        width = len(self.system)
        bits = min(max(PIECE_QUBITS - width, 1), self.powers.bits)
        system, ticks = list(range(width)), list(range(width, width + bits))
        # The first levels of the window's tree leave the norms of its parts.
        window = np.linalg.norm(self._windows()[-1].reshape(2**bits, -1), axis=1)
        powers = PhasePowers(self.powers.turns * 2 ** (self.powers.bits - bits) % 1, bits)
        circuit, state = generic_state(width + bits, width)
        circuit.append(Encoding([window], bits), ticks[::-1])
        circuit.append(powers, system + ticks[::-1])
        circuit.append(Fourier(bits, -1), ticks)
        expected = (state[:, None] * _clocks(window, powers.turns)).T.ravel()
        return Piece("the clock's highest powers", circuit, np.arange(len(expected)), expected)

    def _windows(self) -> np.ndarray:
        rows = self.window.rows
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def _distributions(self) -> Iterator[tuple[slice, np.ndarray]]:
        """A few eigenvectors at a time, and a row of the clock's probabilities for each."""
        (window,) = self._windows()
        step = max(1, _BATCH // len(window))
        for first in range(0, len(self.powers.turns), step):
            chosen = slice(first, first + step)
            yield chosen, np.abs(_clocks(window, self.powers.turns[chosen])) ** 2

    def _entered(self, stages: Stages, controls: Sequence[int]) -> np.ndarray:
        """The state that meets the clock. Axes: others, `controls`, system."""
        changed = self._changes_basis(self.before[-1:])
        stages.run(self.before[: len(self.before) - changed])
        state = stages.arranged(controls, self.system)
        return state @ self.before[-1][0].matrix.T if changed else state

    def _changes_basis(self, items: list[PlacedGate]) -> bool:
        return any(isinstance(gate, BasisChange) and on == self.system for gate, on in items)


def _clocks(window: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Row j: the clock's amplitudes beside an eigenvector that one tick turns by turns[j]."""
    # Two short tables of phases, multiplied, are quicker and more exact than one long one.
    low = 2 ** ((len(window).bit_length() - 1) // 2)
    coarse, fine = (
        np.exp(2j * np.pi * (np.outer(turns * stride % 1, np.arange(count)) % 1))
        for stride, count in [(low, len(window) // low), (1, low)]
    )
    ticked = (coarse[:, :, None] * fine[:, None]).reshape(len(turns), -1)
    ticked *= window
    return scipy.fft.fft(ticked, norm="ortho", overwrite_x=True)


def _turned(change: BasisChange, columns: np.ndarray) -> np.ndarray:
    """A real change takes real and imaginary parts as they lie in memory, at half the work."""
    if change.matrix.imag.any():
        return change.matrix @ columns
    return (change.matrix.real.copy() @ np.ascontiguousarray(columns).view(float)).view(complex)


def _is_fourier(item: PlacedGate, sign: int, qubits: list[int]) -> bool:
    gate, on = item
    return isinstance(gate, Fourier) and (gate.sign, on) == (sign, qubits) and gate.reach >= len(on)


def _undoes(gate: Any, window: Encoding) -> bool:
    if gate.name != f"{window.name}_dg":
        return False
    forward, backward = window.definition.data, gate.definition.data[::-1]
    return len(forward) == len(backward) and all(
        one.name == other.name and np.array_equal(one.operation.angles, -other.operation.angles)
        for one, other in zip(forward, backward, strict=True)
    )
