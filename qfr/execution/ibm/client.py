"""Signing in to IBM, and asking about devices and usage.

Every call to IBM's client goes through `guarded`, so that an error is one line with no token.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar

from qiskit.providers import BackendV2, QiskitBackendNotFoundError

from qfr.errors import BackendError, InputError, from_extra

T = TypeVar("T")
log = logging.getLogger("qfr")
# Every service that has been used, whose token `scrubbed` must hide.
_SERVICES: list[Any] = []


def runtime() -> Any:
    """IBM's client, which the `ibm` extra installs."""
    return from_extra("qiskit_ibm_runtime")


def guarded(doing: str, call: Callable[[], T], advice: str = "") -> T:
    """The value of `call`, or a BackendError that reads "could not `doing` (cause)`advice`".

    The client's own error is dropped, as it can quote the token.
    """
    try:
        return call()
    except InputError:
        raise
    except Exception as error:
        cause = scrubbed(f"{type(error).__name__}: {error}")
    # Raised out here, it does not carry the client's error along.
    raise BackendError(f"could not {doing} ({cause}){advice}")


def scrubbed(text: str) -> str:
    """One line, with every token that the client could know of blanked out."""
    accounts = [service.active_account() for service in _SERVICES]
    with suppress(Exception):  # an account file that cannot be read holds nothing to hide
        accounts += runtime().QiskitRuntimeService.saved_accounts().values()
    tokens = [os.environ.get("QISKIT_IBM_TOKEN"), *(account.get("token") for account in accounts)]
    for token in filter(None, tokens):
        text = text.replace(token, "[token]")
    return " ".join(text.split())


@cache
def default_service() -> Any:
    """The service for the environment's account, or else the saved one."""

    def sign_in() -> Any:
        with suppress(runtime().accounts.AccountNotFoundError):
            return runtime().QiskitRuntimeService()
        raise InputError(
            "no IBM Quantum account was found: set QISKIT_IBM_TOKEN and QISKIT_IBM_INSTANCE, or "
            "save one with qiskit_ibm_runtime.QiskitRuntimeService.save_account"
        )

    return guarded("sign in to IBM Quantum", sign_in)


def hide_token_of(service: Any) -> Any:
    """The service, remembered so that its token is kept out of messages."""
    if hasattr(service, "active_account") and not any(service is other for other in _SERVICES):
        _SERVICES.append(service)
    return service


def find_backend(name: str, service: Any) -> BackendV2:
    """A device of the account's."""

    def find() -> BackendV2:
        with suppress(QiskitBackendNotFoundError):
            if name:
                backend = service.backend(name)
                backend.target  # noqa: B018 (fetched now, while errors are guarded)
                return backend
        names = ", ".join(backend.name for backend in service.backends()) or "none"
        raise InputError(f"the account has no backend called {name!r}; it has {names}")

    return guarded(f"look up {name}", find)


def instance_of(backend: Any) -> str | None:
    """The instance that a backend's jobs are filed under and billed to."""
    return getattr(backend, "_instance", None)


def switch_to(service: Any, instance: str | None) -> None:
    """Make the service ask `instance`. It otherwise knows only the account's current one."""
    if instance and service.active_instance() != instance:
        if instance not in [one["crn"] for one in service.instances()]:
            raise LookupError(f"this account has no access to the instance {instance}")
        # A listing is the client's only public way to switch. No job has this tag.
        service.jobs(limit=1, instance=instance, job_tags=["qfr-none"])


class Usage(NamedTuple):
    """An amount in seconds, in IBM's resource units, or both. IBM fixes no rate between them."""

    seconds: float | None = None
    units: float | None = None

    @classmethod
    def of(cls, seconds: float | None, units: float | None) -> Usage:
        """The amount that IBM reports. Zero units are zero seconds, whatever the rate."""
        if seconds is None and units == 0:
            seconds = 0
        return cls(seconds, units)

    def __str__(self) -> str:
        if self.seconds is not None:
            return f"{self.seconds:.1f} s"
        return "an unknown amount" if self.units is None else f"{self.units:.3g} RU"


def allowance(service: Any, backend: BackendV2) -> Usage:
    """What the backend's instance may still use, as far as IBM says."""

    def ask() -> Usage:
        switch_to(service, instance_of(backend))
        usage = service.usage()
        # A limit of zero leaves nothing, though the client takes it for no limit.
        limits = usage.get("usage_limit_seconds"), usage.get("usage_limit_ru")
        if usage.get("usage_limit_reached") or 0 in limits:
            return Usage(0, 0)
        return Usage.of(usage.get("usage_remaining_seconds"), usage.get("usage_remaining_ru"))

    with suppress(BackendError):
        return guarded("read the account's usage", ask)
    return Usage()


def bill(job: Any) -> Usage:
    """What an ended job was billed, as far as IBM says yet."""
    with suppress(BackendError):
        usage = guarded("read a job's usage", job.metrics).get("usage") or {}
        # The client's own `usage()` gives 0 for a bill that is pending.
        if usage.get("status") != "pending":
            return Usage.of(usage.get("qpu_charge_time_seconds"), usage.get("value"))
    return Usage()
