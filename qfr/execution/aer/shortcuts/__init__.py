"""Exact shortcuts, by which NumPy stands in for the blocks that are slow gate by gate.

No circuit's definition depends on them, and tests hold each equal to the synthesised gates. Each
has a name, which every result that rests on it shows, and a piece: some of the block's true gates,
which the backend must run, and agree on, before such a result can pass.

Each kind has a module with a function `find`, which looks through a simulation's gates and returns
a `Plan` or None. `choice.py` asks them in turn.
"""

from qfr.execution.aer.shortcuts.base import Piece, Shortcut
from qfr.execution.aer.shortcuts.choice import allowed, gate_by_gate, take, taken

__all__ = ["Piece", "Shortcut", "allowed", "gate_by_gate", "take", "taken"]
