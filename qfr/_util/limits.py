"""Refusing work that cannot fit, before anything is allocated."""

import psutil

from qfr.errors import InputError

MAX_QUBITS = 30
#: Of a QUBO or a graph, which are held as dense matrices.
MAX_VARIABLES = 5000
#: Of a quadratic assignment problem.
MAX_NODES = 1000
# The state itself, and as much again for what is read out of it.
_BYTES_PER_AMPLITUDE = 32
_BYTES_PER_SHOT = 100
_SMALL = 2**27


def memory_available() -> int:
    """Bytes that this process can still take."""
    available = int(psutil.virtual_memory().available)
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            available = min(available, cap - process.memory_info().vms)
    return available


def require_memory(size: float, subject: str) -> None:
    """Refuse to go on with `subject` if it needs more bytes than are free."""
    if size > _SMALL and size > (available := memory_available()):
        raise InputError(
            f"{subject} needs {size / 2**30:.1f} GiB of memory, and {available / 2**30:.1f} GiB "
            "is free"
        )


def require_shots(shots: int) -> None:
    """Refuse more shots than Aer, which holds every one, has room for."""
    require_memory(shots * _BYTES_PER_SHOT, f"simulating {shots:,} shots")


def describe_state(qubits: int, copies: float = 1) -> str:
    """The size of a state, for messages."""
    size = copies * _BYTES_PER_AMPLITUDE * 2.0 ** (min(qubits, 60) - 30)
    return f"{qubits} qubits and {'over ' * (qubits > 60)}{size:,.1f} GiB of memory"


def require_qubits(qubits: int, advice: str, copies: float = 1) -> None:
    """Refuse a state vector that is too large. `advice` says what to relax."""
    if qubits <= 22:
        return
    available = memory_available()
    if qubits > MAX_QUBITS or copies * _BYTES_PER_AMPLITUDE * 2**qubits > available:
        raise InputError(
            f"this needs {describe_state(qubits, copies)}; the limit is {MAX_QUBITS} qubits and "
            f"{available / 2**30:.1f} GiB is free: {advice}"
        )
