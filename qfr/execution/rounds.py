"""Requests for counts, and the rounds in which they go to a noisy backend.

An algorithm is plain code that asks for counts and gets them. `together` runs several such steps
as coroutines: each goes on until it asks, and then all their requests go out as one round. So
independent steps share jobs, and wait in a device's queue once.
"""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from greenlet import getcurrent, greenlet
from qiskit import ClassicalRegister, QuantumCircuit

T = TypeVar("T")
#: The name of the register that a request's qubits are measured into.
OUTCOME = "outcome"
#: Up to this many qubits, a noisy state is simulated exactly, and judged by its whole fidelity.
MAX_NARROW_QUBITS = 12
#: Past this many qubits it takes seconds to list every outcome, and local quantities stand in.
MAX_LISTED_QUBITS = 22


class Request(NamedTuple):
    """A logical circuit to sample.

    With `histogram`, the outcomes' frequencies are wanted, and readout errors can be corrected in
    them. `arithmetic` says that the state stays a product, which a simulator can exploit.
    `noise_scale` asks for that many times the device's noise.
    """

    circuit: QuantumCircuit
    qubits: Sequence[int]
    shots: int
    seed: int
    histogram: bool = False
    arithmetic: bool = False
    noise_scale: int = 1

    @property
    def wide(self) -> bool:
        """Whether it asks for single samples of many qubits, as an optimiser does."""
        return len(self.qubits) > MAX_NARROW_QUBITS and not (self.histogram or self.arithmetic)


def measured(
    circuit: QuantumCircuit, qubits: Sequence[int], *, inplace: bool = False
) -> QuantumCircuit:
    """The circuit with `qubits` measured into one register, the first as the lowest bit."""
    circuit = circuit if inplace else circuit.copy()
    circuit.add_register(ClassicalRegister(len(qubits), OUTCOME))
    circuit.measure(qubits, range(len(qubits)))
    return circuit


class Sample(NamedTuple):
    """The counts as they came, their frequencies after any mitigation, and the circuit sent."""

    counts: dict[int, int]
    frequencies: dict[int, float]
    compiled: QuantumCircuit | None = None

    @classmethod
    def unmitigated(cls, counts: dict[int, int]) -> "Sample":
        shots = sum(counts.values())
        return cls(counts, {outcome: count / shots for outcome, count in counts.items()})


#: Answers a round: a simulator, a dry run, or IBM's service behind the ledger.
Executor = Callable[[list[Request]], list[Sample]]


class _Step(greenlet):
    """A step inside `together`, which hands its requests to its parent."""


def ask(execute: Executor, requests: list[Request]) -> list[Sample]:
    """The samples for `requests`, which go out with those of any steps that run beside this one."""
    current: Any = getcurrent()
    if isinstance(current, _Step):
        return current.parent.switch(requests)
    return execute(requests)


def together(execute: Executor, tasks: Sequence[Callable[[], T]]) -> list[T]:
    """Each task's return value. They take turns in a fixed order, so a run can be replayed."""
    steps = [_Step(task) for task in tasks]
    for step in steps:
        step.gr_context = copy_context()
    # A step hands back its next requests or, once it has ended, its return value.
    latest = [step.switch() for step in steps]
    while waiting := [at for at, step in enumerate(steps) if not step.dead]:
        samples = iter(ask(execute, [request for at in waiting for request in latest[at]]))
        for at in waiting:
            latest[at] = steps[at].switch(list(islice(samples, len(latest[at]))))
    return latest
