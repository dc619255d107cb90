"""Requests for counts, and the rounds in which they go to a noisy backend.

A *round* is all the circuits that can be sent before any of their counts are needed, so each round
is one wait in a device's queue. An algorithm is plain code that asks for counts and gets them.
`together` runs several independent steps of it as greenlets, which are coroutines that need no
`await`. Each step runs until it calls `ask`, and then all their requests go out as one round.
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
    """A logical circuit, with no measurements yet, and the qubits to sample from it."""

    circuit: QuantumCircuit
    qubits: Sequence[int]
    shots: int
    seed: int
    #: Only the outcomes' frequencies are wanted, so readout errors can be corrected.
    histogram: bool = False
    #: It is an adder or multiplier. Its qubits stay unentangled, which a simulator can exploit.
    arithmetic: bool = False
    #: For zero-noise extrapolation: it is to run with this many times the device's noise.
    noise_scale: int = 1

    @property
    def wide(self) -> bool:
        """Whether it asks for single samples of many qubits, as an optimiser does."""
        return len(self.qubits) > MAX_NARROW_QUBITS and not (self.histogram or self.arithmetic)


def measured(
    circuit: QuantumCircuit, qubits: Sequence[int], *, inplace: bool = False
) -> QuantumCircuit:
    """The circuit with `qubits` measured into one register, the first as the lowest bit."""
    if not inplace:
        circuit = circuit.copy()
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
    """The samples for `requests`. Inside `together`, this pauses until the round is answered."""
    current: Any = getcurrent()
    if isinstance(current, _Step):
        return current.parent.switch(requests)
    return execute(requests)


def together(execute: Executor, tasks: Sequence[Callable[[], T]]) -> list[T]:
    """Run tasks that share their rounds, and return each one's value.

    They take turns in a fixed order, so a run can be replayed.
    """
    steps = [_Step(task) for task in tasks]
    for step in steps:
        step.gr_context = copy_context()  # a new greenlet would see no context variables
    # Switching to a step gives its next requests or, once it has ended, its return value.
    returned = [step.switch() for step in steps]
    while waiting := [index for index, step in enumerate(steps) if not step.dead]:
        requests = [request for index in waiting for request in returned[index]]
        # These tasks may be part of a step of an outer `together`, which then joins the round.
        samples = iter(ask(execute, requests))
        for index in waiting:
            own_samples = list(islice(samples, len(returned[index])))
            returned[index] = steps[index].switch(own_samples)
    return returned
