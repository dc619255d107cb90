"""A backend together with how to use it, and how much of it may be used."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.providers import BackendV2

from qfr._util.validation import as_number
from qfr.errors import InputError, RefusedError
from qfr.execution import backends
from qfr.execution.compile.compiler import Compiler
from qfr.execution.cost.estimates import Estimate
from qfr.execution.ibm import client


@dataclass(eq=False)
class Device:
    """Pass one as `backend` to choose how circuits run. A real device needs a `budget`.

    backend: a name or a Qiskit backend.
    budget: the seconds of device time, as estimated, that all calls on this object may spend.
    force: run even where noise would hide the signal.
    mitigate: correct readout errors. By default it is on for IBM's devices and their fakes.
    twirl, decouple: Pauli twirling and dynamical decoupling, on IBM's devices.
    dynamic: measure a final QFT qubit by qubit, where the device has control flow.
    timeout: seconds to wait for a job before raising PendingError. The job goes on.
    service: a QiskitRuntimeService, in place of the saved account or the environment's.
    confirm: is shown an Estimate that the budget does not cover, and says whether to go on.
    """

    backend: Any
    _: KW_ONLY
    budget: float | None = None
    force: bool = False
    mitigate: bool | None = None
    twirl: bool = True
    decouple: bool = True
    dynamic: bool = True
    timeout: float | None = None
    service: Any = field(default=None, repr=False)
    confirm: Callable[[Estimate], bool] | None = field(default=None, repr=False)
    spent: float = field(default=0.0, init=False)

    def __post_init__(self) -> None:
        for name in ("budget", "timeout"):
            if getattr(self, name) is not None:
                as_number(getattr(self, name), name)
        if not (isinstance(self.backend, BackendV2) or self.remote):
            backends.local_backend(self.backend)
        for name in ("force", "mitigate", "twirl", "decouple", "dynamic"):
            if not isinstance(value := getattr(self, name), bool | np.bool_ | None):
                raise InputError(f"{name} must be True or False, not {value!r}")

    def __deepcopy__(self, memo: dict) -> "Device":
        # scikit-learn's clone must share the budget, not multiply it.
        return self

    @property
    def remote(self) -> bool:
        return backends.is_remote(self.backend)

    @property
    def ideal(self) -> bool:
        return backends.is_ideal(self.backend)

    @property
    def mitigated(self) -> bool:
        default = self.remote or backends.is_fake(self.qiskit)
        return default if self.mitigate is None else self.mitigate

    @cached_property
    def qiskit(self) -> BackendV2:
        """The Qiskit backend. For an IBM name, asking for it signs in."""
        if isinstance(self.backend, BackendV2):
            return self.backend
        name = self.backend[len(backends.IBM_PREFIX) :] if self.remote else self.backend
        return (
            client.find_backend(name, self.keeper) if self.keeper else backends.local_backend(name)
        )

    @cached_property
    def keeper(self) -> Any:
        """The service that keeps the jobs. "ibm:fake_..." is the client's local mode, with none."""
        if not self.remote or getattr(self.service, "is_local", False):
            return None
        if isinstance(self.backend, BackendV2):
            return client.known(self.backend.service)
        rehearsal = self.backend.lower().startswith(f"{backends.IBM_PREFIX}fake")
        return (
            None
            if rehearsal and not self.service
            else client.known(self.service or client.default_service())
        )

    def compiler(self) -> Compiler:
        return Compiler(self.qiskit, self.dynamic)

    def allow(self, cost: Estimate) -> None:
        """Refuse a cost that neither the budget nor a confirmation covers."""
        seconds = cost.seconds or 0.0
        if self.budget is not None and self.spent + seconds <= self.budget:
            return
        if self.confirm is None:
            left = "no budget" if self.budget is None else f"{self.budget - self.spent:.0f} s left"
            raise RefusedError(
                f"this needs about {seconds:.0f} s on {cost.backend}, for {cost.circuits} "
                f"circuits, and has {left}; pass backend=qfr.Device(name, budget=SECONDS)"
            )
        if not self.confirm(cost):
            raise RefusedError(f"not confirmed, so no new job went to {cost.backend}")
        # Noise can make an adaptive algorithm take more rounds than its dry run did.
        self.budget = self.spent + 2 * seconds


def as_device(backend: Any) -> Device:
    """The Device for a user's `backend` argument."""
    return backend if isinstance(backend, Device) else Device("aer" if backend is None else backend)


def is_noisy(backend: Any) -> bool:
    """Whether a `backend` argument calls for hardware-sized defaults. Nothing is contacted."""
    given = backend.backend if isinstance(backend, Device) else backend
    return given is not None and not backends.is_ideal(given)
