"""Refusing work that cannot fit, before anything is allocated."""

from collections.abc import Iterator
from pathlib import Path

import psutil

from qfr.errors import InputError

#: A state vector takes 16 GiB at this width.
MAX_QUBITS = 30
#: Of a QUBO or a graph, which are held as dense matrices.
MAX_VARIABLES = 5000
#: Of a quadratic assignment problem.
MAX_NODES = 1000
# The state itself, and as much again for what is read out of it.
_BYTES_PER_AMPLITUDE = 32
# Aer holds every shot's outcome as a string until the run ends.
_BYTES_PER_SHOT = 100
# Looking up the free memory takes longer than much small work, so this much is taken for granted.
_ALWAYS_FREE = 2**27
_OWN_GROUPS, _GROUP_MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For versions 2 and 1: the limit, the use, and the parts of it that are cache and would be freed.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", ("inactive_file", "active_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_inactive_file", "total_active_file"),
    ),
}


def memory_available() -> int:
    """Bytes that this process can still take."""
    available = min([int(psutil.virtual_memory().available), *_container_room()])
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            available = min(available, cap - process.memory_info().vms)
    return available


def _container_room() -> Iterator[int]:
    """Bytes left under the limit of each Linux control group that holds this process."""
    try:
        groups = [line.split(":", 2) for line in _OWN_GROUPS.read_text().splitlines()]
    except OSError:
        return
    for _, controllers, path in groups:
        if controllers not in _GROUP_FILES:
            continue
        limit, usage, cache = _GROUP_FILES[controllers]
        # Inside a container the path may be the host's, and the mount itself the group.
        for group in (Path(path), *Path(path).parents):
            folder = _GROUP_MOUNT / controllers / group.relative_to("/")
            try:
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # no such group, or a limit of "max"
                continue
            yield room + sum(int(counts.get(name, 0)) for name in cache)


def require_memory(size: float, subject: str) -> None:
    """Refuse to go on with `subject` if it needs more bytes than are free."""
    if size > _ALWAYS_FREE and size > (available := memory_available()):
        raise InputError(
            f"{subject} needs {size / 2**30:.1f} GiB of memory, and {available / 2**30:.1f} GiB "
            "is free"
        )


def require_shots(shots: int) -> None:
    """Refuse more shots than Aer, which holds every one, has room for."""
    require_memory(shots * _BYTES_PER_SHOT, f"simulating {shots:,} shots")


def describe_state(qubits: int, copies: float = 1) -> str:
    """The size of a state, for messages."""
    # Past 60 qubits the figure would say nothing more, and in the end overflow.
    size = copies * _BYTES_PER_AMPLITUDE * 2.0 ** (min(qubits, 60) - 30)
    over = "over " if qubits > 60 else ""
    return f"{qubits} qubits and {over}{size:,.1f} GiB of memory"


def require_qubits(qubits: int, advice: str, copies: float = 1) -> None:
    """Refuse a state vector that is too large. `advice` says what to relax."""
    size = copies * _BYTES_PER_AMPLITUDE * 2 ** min(qubits, MAX_QUBITS)
    if qubits > MAX_QUBITS or (size > _ALWAYS_FREE and size > memory_available()):
        raise InputError(
            f"this needs {describe_state(qubits, copies)}; the limit is {MAX_QUBITS} qubits and "
            f"{memory_available() / 2**30:.1f} GiB is free: {advice}"
        )
