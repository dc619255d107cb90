"""Refusing work that cannot fit, before anything is allocated."""

from collections.abc import Iterator
from pathlib import Path

import psutil

from qfr.errors import InputError

#: The widest state vector, which takes 16 GiB.
MAX_QUBITS = 30
#: The most variables of a QUBO, or vertices of a graph. Both are held as dense matrices.
MAX_VARIABLES = 5000
#: The most nodes of a quadratic assignment problem.
MAX_NODES = 1000
# The state itself, and as much again for what is read out of it.
_BYTES_PER_AMPLITUDE = 32
# Aer holds every shot's outcome as a string until the run ends.
_BYTES_PER_SHOT = 100
# Looking up the free memory takes longer than much small work, so this much is taken for granted.
_ALWAYS_FREE = 2**27
# A container's limit is that of a Linux control group. The first path lists this process's
# groups, and the second has a folder for each group.
_OWN_GROUPS, _GROUP_MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By a group's controller, which is "" in version 2 and "memory" in version 1: the files of its
# limit and its use, and the entries of memory.stat that count cache, which would be freed.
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
    if hasattr(psutil, "RLIMIT_AS"):  # a cap on the address space, as from ulimit -v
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
    gib = copies * _BYTES_PER_AMPLITUDE * 2.0 ** min(qubits, 60) / 2**30
    over = "over " if qubits > 60 else ""
    return f"{qubits} qubits and {over}{gib:,.1f} GiB of memory"


def require_qubits(qubits: int, advice: str, copies: float = 1) -> None:
    """Refuse a state vector that is too large. `advice` says what to relax."""
    size = copies * _BYTES_PER_AMPLITUDE * 2 ** min(qubits, MAX_QUBITS)
    if qubits > MAX_QUBITS or (size > _ALWAYS_FREE and size > memory_available()):
        raise InputError(
            f"this needs {describe_state(qubits, copies)}; the limit is {MAX_QUBITS} qubits and "
            f"{memory_available() / 2**30:.1f} GiB is free: {advice}"
        )
