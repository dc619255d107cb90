"""Saving circuits for other tools, as OpenQASM 3 or QPY."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qiskit import QuantumCircuit, qasm3, qpy

from qfr.circuits.storage import QPY_VERSION
from qfr.circuits.synthesis import synthesise
from qfr.errors import InputError
from qfr.io.files import PathLike, replacing, require_writable, write_text


def export(source: Any, path: PathLike) -> list[Path]:
    """Save circuits for other tools, in CX and U gates.

    A `.qpy` file holds them all. OpenQASM 3 takes one to a file, so several circuits for `run.qasm`
    go to `run-0.qasm`, `run-1.qasm` and so on; it does not keep a global phase.

    Args:
        source: A Result, a circuit, or several circuits.
        path: A name that ends in .qasm or .qpy.

    Returns:
        The files that were written.

    Examples:
        >>> import qfr
        >>> [path.name for path in qfr.export(qfr.encode([3, 4]), "state.qasm")]
        ['state.qasm']
    """
    target = export_path(path)
    circuits = getattr(source, "circuits", source)
    if isinstance(circuits, QuantumCircuit):
        circuits = [circuits]
    circuits = list(circuits) if isinstance(circuits, Iterable) else []
    if not circuits:
        raise InputError("there are no circuits to export")
    if target.suffix.lower() == ".qpy":
        with replacing(target) as file:
            qpy.dump([synthesise(circuit) for circuit in circuits], file, version=QPY_VERSION)
        return [target]
    paths = [target]
    if len(circuits) > 1:
        digits = len(str(len(circuits) - 1))
        paths = [target.with_stem(f"{target.stem}-{n:0{digits}}") for n in range(len(circuits))]
    for circuit, destination in zip(circuits, paths, strict=True):
        # Without disable_constants, angles near a multiple of pi snap to it.
        write_text(destination, qasm3.dumps(synthesise(circuit), disable_constants=True))
    return paths


def export_path(path: PathLike) -> Path:
    """Refuse a bad destination. Call it before the work, to fail early."""
    require_writable(path)
    if Path(path).suffix.lower() not in (".qasm", ".qasm3", ".qpy"):
        raise InputError(f"{path}: circuits are saved as .qasm or .qpy")
    return Path(path)
