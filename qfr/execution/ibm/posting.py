"""Submitting one job with one request.

IBM's client repeats a submission that gets a 5xx reply, though the service may have taken it, so
one call could start six jobs. qfr sends it once, and finds out what became of it by its tag.
"""

import contextvars
import copy
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from qiskit.providers import BackendV2

from qfr.errors import from_extra
from qfr.execution.compile.batches import Batch
from qfr.execution.ibm import client


class Post:
    """What is known of a submission. It is a `requests` adapter, which passes a request on once."""

    def __init__(self) -> None:
        #: False if the client's session was not where it is expected, so that nothing is known.
        self.watched = False
        self.begun = False
        self.status: int | None = None
        self._adapter: Any = None

    @property
    def rejected(self) -> bool:
        """Whether it is certain that no job was made."""
        refused = self.status is not None and 400 <= self.status < 500 and self.status != 408
        return self.watched and (refused or not self.begun)

    @property
    def too_soon(self) -> bool:
        """Whether the service turned it away for coming too soon after others."""
        return self.status == HTTPStatus.TOO_MANY_REQUESTS

    def send(self, request: Any, **options: Any) -> Any:
        if request.method != "POST":
            return self._adapter.send(request, **options)
        once = copy.copy(self._adapter)
        once.max_retries = once.max_retries.new(total=0)
        self.begun = True
        response = once.send(request, **options)
        self.status = response.status_code
        return response

    def close(self) -> None:
        """Nothing is held open."""

    @contextmanager
    def watching(self, backend: BackendV2) -> Iterator[None]:
        if (session := session_of(backend)) is None:
            yield
            return
        url = f"{session.base_url}/jobs"
        self._adapter = session.get_adapter(url)
        session.mount(url, self)
        self.watched = True
        try:
            yield
        finally:
            del session.adapters[url]


def session_of(backend: Any) -> Any:
    """The HTTP session that submits a backend's jobs. The client has no public name for it."""
    api = getattr(backend.service, "_api_clients", {}).get(client.instance_of(backend))
    return getattr(api, "_session", None)


def submit(backend: BackendV2, own: Any, batch: Batch, tag: str, cap: int) -> Any:
    """Submit one job, with the options of the user's `own` sampler if there is one."""
    if own:
        kind, options = type(own), copy.deepcopy(own.options)
    else:
        twirl, decouple = batch.circuits[0].twirled, batch.circuits[0].decoupled
        # Without skip_reset_qubits, every unused qubit of the device would be pulsed.
        decoupling = {"enable": decouple, "sequence_type": "XY4", "skip_reset_qubits": True}
        twirling = {"enable_gates": twirl, "enable_measure": twirl}
        kind = client.client().Sampler
        options = {"twirling": twirling, "dynamical_decoupling": decoupling}
    mode = _users_mode(own)
    if not isinstance(mode, client.client().Batch) or mode.backend() != backend.name:
        mode = backend

    def run() -> Any:
        sampler = kind(mode=mode, options=options)
        environment = sampler.options.environment
        environment.job_tags = [*(environment.job_tags or ()), "qfr", tag]
        sampler.options.max_execution_time = cap
        return sampler.run([compiled.circuit for compiled in batch.circuits], shots=batch.shots)

    # The client finds an enclosing `with Session` in a context variable, and would join it.
    return contextvars.Context().run(run)


def in_session(own: Any) -> bool:
    """Whether the user has a session open. Unlike a batch, it bills all the time that passes."""
    mode = _users_mode(own)
    return mode is not None and not isinstance(mode, client.client().Batch)


def _users_mode(own: Any) -> Any:
    """The session or batch of the user's sampler, or else that of an enclosing `with` block."""
    enclosing = from_extra("qiskit_ibm_runtime.utils.default_session").get_cm_session()
    return getattr(own, "mode", None) or enclosing
