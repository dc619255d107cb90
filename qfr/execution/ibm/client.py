"""The calls to IBM's client. Whatever goes wrong in one is said in a line that holds no token."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from qiskit import QuantumCircuit
from qiskit.providers import BackendV2, QiskitBackendNotFoundError

from qfr.errors import BackendError, InputError, from_extra
from qfr.execution.aer.simulator import OUTCOME

T = TypeVar("T")
log = logging.getLogger("qfr")
_SERVICES: list[Any] = []


def client() -> Any:
    return from_extra("qiskit_ibm_runtime")


def guarded(doing: str, call: Callable[[], T], advice: str = "") -> T:
    """The value of `call`. The client's own error is dropped, as it can quote the token."""
    try:
        return call()
    except InputError:
        raise
    except Exception as error:
        cause = scrubbed(f"{type(error).__name__}: {error}")
    raise BackendError(f"could not {doing} ({cause}){advice}")


def scrubbed(text: str) -> str:
    """One line, with every token that the client could know of blanked out."""
    accounts = [service.active_account() for service in _SERVICES]
    with suppress(Exception):  # an account file that cannot be read holds nothing to hide
        accounts += client().QiskitRuntimeService.saved_accounts().values()
    tokens = [os.environ.get("QISKIT_IBM_TOKEN"), *(account.get("token") for account in accounts)]
    for token in filter(None, tokens):
        text = text.replace(token, "[token]")
    return " ".join(text.split())


@cache
def default_service() -> Any:
    """The service for the environment's account, or else the saved one."""
    runtime = client()

    def sign_in() -> Any:
        with suppress(runtime.accounts.AccountNotFoundError):
            return runtime.QiskitRuntimeService()
        raise InputError(
            "no IBM Quantum account was found: set QISKIT_IBM_TOKEN and QISKIT_IBM_INSTANCE, or "
            "save one with qiskit_ibm_runtime.QiskitRuntimeService.save_account"
        )

    return guarded("sign in to IBM Quantum", sign_in)


def known(service: Any) -> Any:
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


def start(
    backend: BackendV2,
    circuits: Sequence[QuantumCircuit],
    shots: int,
    tag: str,
    *,
    twirl: bool,
    decouple: bool,
) -> Any:
    """Submit one job."""
    options = {
        "environment": {"job_tags": ["qfr", tag]},
        "twirling": {"enable_gates": twirl, "enable_measure": twirl},
        "dynamical_decoupling": {"enable": decouple, "sequence_type": "XY4"},
    }
    return client().Sampler(mode=backend, options=options).run(circuits, shots=shots)


def counts_of(job: Any) -> list[dict[int, int]]:
    """Each circuit's counts, from a job that is done."""
    return [dict(sorted(pub.data[OUTCOME].get_int_counts().items())) for pub in job.result()]
