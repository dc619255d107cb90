"""Whether an ideal backend applies gates, where a value does not show that it does.

A shortcut, in which NumPy stands in for a block of gates, needs no backend. Neither does an answer
that |0...0> decodes to. So the backend runs a *piece*: a few true gates of the block, such as one
query, whose amplitudes are known.
"""

from collections.abc import Callable, Sequence

import numpy as np
from qiskit.providers import BackendV2

from qfr.checks import Objection
from qfr.errors import InputError
from qfr.execution.aer import simulator
from qfr.execution.aer.shortcuts.base import Piece, generic_state
from qfr.execution.runs import CircuitRun

# Each piece costs a simulation, so only this many blocks of one kind are tried.
_MAX_PIECES = 3
# How far rounding can move a piece's amplitudes, in each of Aer's precisions.
_ROUNDING = {"double": 1e-8, "single": 1e-4}


def objection_to_pieces(runs: Sequence[CircuitRun], backend: BackendV2) -> Objection | None:
    """Have the backend run some true gates of what each shortcut stood in for."""
    # For each kind of shortcut, what builds a piece of each distinct block that took it.
    by_shortcut: dict[str, dict[int, Callable[[], Piece]]] = {}
    for run in runs:
        for name, block, build_piece in run.shortcuts:
            if build_piece:
                by_shortcut.setdefault(name, {})[id(block)] = build_piece
    for name, blocks in by_shortcut.items():
        builders = list(blocks.values())
        evenly_spread = np.unique(np.linspace(0, len(builders) - 1, _MAX_PIECES).astype(int))
        for index in evenly_spread:
            if objection := _objection_to_piece(builders[index], backend):
                return objection._replace(reason=f"{name}, but {objection.reason}")
    without_shots = [run for run in runs if not run.shots]
    if without_shots and not by_shortcut and all(map(_looks_idle, without_shots)):
        # A backend that applies no gates would have given the same, so it has to show that it does.
        return _objection_to_piece(_test_piece, backend)
    return None


def _objection_to_piece(build: Callable[[], Piece], backend: BackendV2) -> Objection | None:
    try:
        piece = build()
        error = simulator.piece_error(backend, piece)
    except InputError as refusal:
        return Objection("inconclusive", f"no piece of its gates can be run: {refusal}")
    if error <= _ROUNDING[backend.options.precision]:
        return None
    return Objection("failed", f"the backend ran {piece.name}, and was off by {error:.2g}")


def _test_piece() -> Piece:
    """Two rotations and a CX, for a run that had no shortcut to take a piece of."""
    circuit, state = generic_state(2, 2)
    circuit.cx(0, 1)
    expected = state[[0, 3, 2, 1]]  # the CX swaps |01> and |11>
    return Piece("a test of three gates", circuit, np.arange(4), expected)


def _looks_idle(run: CircuitRun) -> bool:
    """Whether all that was read from a run without shots could be that of |0...0>."""
    if run.arithmetic:
        return not any(int(outcome, 2) for outcome in run.raw)
    if not isinstance(run.raw, np.ndarray):
        return True  # only some amplitudes were kept
    return bool(np.abs(run.raw[1:]).max(initial=0) <= 1e-6)
