"""A backend together with how to use it, and how much of it may be used."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.primitives import BaseSamplerV2
from qiskit.providers import BackendV2

from qfr._util.keywords import explicit
from qfr._util.validation import as_number
from qfr.errors import InputError, RefusedError
from qfr.execution import backends
from qfr.execution.compile.compiler import Compiler
from qfr.execution.cost.estimates import Estimate
from qfr.execution.cost.job_options import JobOptions
from qfr.execution.ibm import client

# The choices that are True or False, and those that are None unless they are given.
_SWITCHES = ("force", "mitigate", "zne", "twirl", "decouple", "dynamic")
_SETTINGS = ("budget", "pass_manager", "timeout", "service", "confirm")


@dataclass(eq=False)
class Device:
    """A backend with your choices for running on it. Pass it wherever `backend` is taken.

    A real device needs a `budget`. A choice that the backend cannot honour is refused.

    Args:
        backend: A name such as "fake_torino" or "ibm:ibm_fez", a Qiskit backend, or a SamplerV2.
        budget: Seconds of device time for all calls on this object. Each job carries a cap that
            IBM enforces, and the caps add up to no more than this.
        force: Run even where noise would hide the signal, or the account has too little time.
        mitigate: Correct readout errors. By default it is on for IBM's devices and their fakes.
        zne: Extrapolate histograms to zero noise, from runs at up to three times the noise.
        twirl: Pauli twirling. By default it is on for "ibm:" devices without fractional gates.
        decouple: Dynamical decoupling of waiting qubits. By default it is on for "ibm:" devices.
        dynamic: Measure a final QFT qubit by qubit. By default the estimate decides.
        pass_manager: Your own compilation, in place of qfr's. It must give the device's gates.
        timeout: Seconds to wait for a job before raising PendingError. The job goes on.
        service: A QiskitRuntimeService, in place of the saved account or the environment's.
        confirm: Is shown an Estimate that the budget does not cover, and says whether to go on.

    Examples:
        >>> import qfr
        >>> device = qfr.Device("ibm:fake_manila", budget=60)
        >>> float(qfr.trace([[2, 1], [1, 3]], backend=device, seed=0).value)
        5.0
        >>> 0 < device.spent <= device.committed <= 60
        True
    """

    backend: Any
    _: KW_ONLY
    budget: float | None = None
    force: bool = False
    mitigate: bool | None = None
    zne: bool = False
    twirl: bool | None = None
    decouple: bool | None = None
    dynamic: bool | None = None
    pass_manager: Any = field(default=None, repr=False)
    timeout: float | None = None
    service: Any = field(default=None, repr=False)
    confirm: Callable[[Estimate], bool] | None = field(default=None, repr=False)
    #: Each job's (cap, bill) in seconds. Its estimate stands in until the bill is known.
    charges: dict[str, tuple[float, float]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.backend, Device):
            raise InputError("backend is a Device already; give its choices to one Device")
        if not (isinstance(self.backend, BackendV2 | BaseSamplerV2) or self.remote):
            backends.local_backend(self.backend)  # refuses an unknown name
        self._check_types()
        chosen = [name for name in _SWITCHES if getattr(self, name)]
        for name in chosen + [name for name in _SETTINGS if getattr(self, name) is not None]:
            if why := self._why_unusable(name):
                raise InputError(f"{name} cannot be used here: {why}")

    def __deepcopy__(self, memo: dict) -> Device:
        # scikit-learn's clone must share the budget, not multiply it.
        return self

    @property
    def spent(self) -> float:
        """The seconds that IBM has billed, with estimates where it gives no bill in seconds."""
        return float(sum(bill for _, bill in self.charges.values()))

    @property
    def committed(self) -> float:
        """The sum of the jobs' caps, which is what counts against the budget."""
        return float(sum(cap for cap, _ in self.charges.values()))

    @property
    def left(self) -> float:
        """The seconds of the budget that no job's cap has taken."""
        return max((self.budget or 0) - self.committed, 0.0)

    @property
    def remote(self) -> bool:
        """Whether runs go through the job ledger, as those on IBM's service do."""
        return backends.is_remote(self.backend)

    @property
    def ideal(self) -> bool:
        """Whether this is noiseless Aer."""
        return backends.is_ideal(self.backend)

    @property
    def mitigated(self) -> bool:
        """Whether readout errors are corrected."""
        if self.mitigate is None:
            return self.remote or backends.is_fake(self.qiskit)
        return self.mitigate

    @property
    def sampler(self) -> Any:
        """The user's SamplerV2, if that is what the backend is."""
        return self.backend if isinstance(self.backend, BaseSamplerV2) else None

    @property
    def name(self) -> str:
        """The backend's name, as provenance and estimates give it."""
        if self.sampler and not self.remote:
            kind, backend = type(self.sampler).__name__, backends.qiskit_backend(self.sampler)
            return f"{kind} on {backend.name}" if backend else kind
        return str(self.qiskit.name)

    @cached_property
    def qiskit(self) -> BackendV2:
        """The Qiskit backend that circuits are compiled for. For an IBM name, this signs in."""
        if not isinstance(self.backend, str):
            return backends.qiskit_backend(self.backend) or backends.ideal_aer()
        name = self.backend[len(backends.IBM_PREFIX) :] if self.remote else self.backend
        if self.job_service:
            return client.find_backend(name, self.job_service)
        return backends.local_backend(name)

    @cached_property
    def job_service(self) -> Any:
        """The service that keeps the jobs. A rehearsal, "ibm:fake_...", has none."""
        # A service made with channel="local" only runs fakes, so it is a rehearsal too.
        if not self.remote or getattr(self.service, "is_local", False):
            return None
        if not isinstance(self.backend, str):
            return client.hide_token_of(self.qiskit.service)
        if self.backend.lower().startswith(f"{backends.IBM_PREFIX}fake") and not self.service:
            return None
        return client.hide_token_of(self.service or client.default_service())

    @property
    def job_options(self) -> JobOptions:
        """How circuits are sent: each default settled, and a sampler's options as they are now."""
        if self.ideal:
            return JobOptions()
        target, remote = self.qiskit.target, self.remote
        fractional = "rzz" in target
        if self.dynamic and "if_else" not in target:
            raise InputError(f"dynamic cannot be used here: {self.name} has no control flow")
        if self.twirl and fractional:
            raise InputError("twirl cannot be used here: fractional gates cannot be twirled")
        if self.sampler:
            options = JobOptions.of_sampler(self.sampler, remote)
        else:
            twirl, decouple = self.twirl, self.decouple
            if twirl is None:
                twirl = remote and not fractional
            if decouple is None:
                decouple = remote
            options = JobOptions(twirl=twirl, decouple=decouple)
        dynamic = self.dynamic
        # Waits for measurements cannot be amplified, and a sampler may not take control flow.
        if dynamic is None and (self.zne or self.sampler):
            dynamic = False
        return options._replace(
            mitigate=self.mitigated, dynamic=dynamic, pass_manager=self.pass_manager, remote=remote
        )

    def compiler(self, estimating: bool = False) -> Compiler:
        """A compiler for the backend as it is calibrated now."""
        return Compiler(self.qiskit, self.job_options, estimating)

    def require_same(self, other: Device) -> None:
        """Refuse a second device inside one call, all of whose circuits go to this one.

        A choice that `other` leaves at its default is taken from this one.
        """
        # One backend can be given by its name or as an object.
        if other.backend != self.backend and (
            other.remote != self.remote or other.name != self.name
        ):
            raise InputError("this call uses several noisy backends; make one call for each")
        for name in ("budget", "pass_manager", *_SWITCHES):
            default = getattr(Device, name)
            if getattr(other, name) not in (default, getattr(self, name)):
                raise InputError(
                    f"this call uses Devices that differ in {name}; make one call for each"
                )

    def allow(self, cost: Estimate, least: float) -> None:
        """Refuse jobs unless `least` seconds of the budget are left, or the user confirms `cost`.

        A confirmation raises the budget by the cap that it showed.
        """
        if self.budget is not None and least <= self.left:
            return
        if self.confirm is None:
            left = "no budget" if self.budget is None else f"{math.floor(self.left)} s left"
            raise RefusedError(
                f"this needs at least {math.ceil(least)} s on {cost.backend}, for {cost.circuits} "
                f"circuits, and has {left}; pass backend=qfr.Device(name, budget=SECONDS)"
            )
        if not self.confirm(cost):
            raise RefusedError(f"not confirmed, so no new job went to {cost.backend}")
        self.budget = self.committed + max(cost.cap or 0, least)

    def charge(self, cost: Estimate) -> None:
        """Count a simulated job's estimate against the budget, if there is one."""
        if self.budget is not None or self.confirm:
            seconds = cost.seconds or 0.0
            self.allow(cost, seconds)
            self.charges[f"simulated-{len(self.charges)}"] = seconds, seconds

    def _check_types(self) -> None:
        for name in _SWITCHES:
            if not isinstance(value := getattr(self, name), bool | np.bool_ | None):
                hint = "; for extrapolation, pass zne=True" if "zne" in str(value) else ""
                raise InputError(f"{name} must be True or False, not {value!r}{hint}")
        for name in ("budget", "timeout"):
            if getattr(self, name) is not None:
                as_number(getattr(self, name), name)
        for name, method, kind in (
            ("pass_manager", "run", "a Qiskit pass manager"),
            ("service", "backend", "a QiskitRuntimeService"),
            ("confirm", "__call__", "a function of an Estimate"),
        ):
            if (value := getattr(self, name)) is not None and not hasattr(value, method):
                raise InputError(f"{name} must be {kind}, not {type(value).__name__}")

    def _why_unusable(self, name: str) -> str | None:
        """Why the backend cannot honour a choice, if it cannot."""
        if self.ideal:
            return "ideal Aer has no noise, compilation, queue or bill"
        if name in ("timeout", "service") and not self.remote:
            return "only IBM's service has a queue and accounts"
        if name == "service" and not isinstance(self.backend, str):
            return "a backend object brings its own service"
        if name in ("twirl", "decouple") and self.sampler:
            return "set it in the sampler's own options"
        if name == "dynamic" and self.zne:
            return "zne cannot amplify the noise of a dynamic circuit"
        if self.remote:
            return None
        if name in ("twirl", "decouple") and not backends.is_fake(self.qiskit):
            return "it is for IBM's devices and their fakes"
        if name in ("budget", "confirm") and not self.compiler().calibrated:
            return "the backend has no calibration to estimate its time from"
        return None


# A misspelt keyword's error then lists the valid ones.
Device.__init__ = explicit(Device.__init__)  # type: ignore[method-assign]


def as_device(backend: Any) -> Device:
    """The Device for a user's `backend` argument."""
    if isinstance(backend, Device):
        return backend
    return Device("aer" if backend is None else backend)


def is_noisy(backend: Any) -> bool:
    """Whether a `backend` argument calls for hardware-sized defaults. Nothing is contacted."""
    given = backend.backend if isinstance(backend, Device) else backend
    return given is not None and not backends.is_ideal(given)
