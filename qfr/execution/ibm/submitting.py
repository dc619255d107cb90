"""Submitting one job with one request, within IBM's limit on the rate of submissions.

IBM's client repeats a submission that gets a 5xx reply, though the service may have taken it, so
one call could start six jobs. qfr sends it once, and finds out what became of it by its tag.
"""

import contextvars
import copy
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any

from qiskit.providers import BackendV2

from qfr.errors import from_extra
from qfr.execution.compile.batches import Batch
from qfr.execution.ibm import client, ledger
from qfr.io.files import write_text

# IBM takes this many of a user's submissions in a minute.
_SUBMISSIONS_PER_MINUTE = 5
# With a second to spare, as IBM's clock is not ours.
_MINUTE = 61.0


class Attempt:
    """One attempt to submit a job, and what was seen of its HTTP request.

    Inside `watching`, it takes the place of the client's transport adapter (a class of the library
    `requests`), so the client sends its submission through `send`.
    """

    def __init__(self) -> None:
        #: False if the client's HTTP session was not where it is expected, so nothing was seen.
        self.watched = False
        self.request_sent = False
        #: The HTTP status of the reply, if one came.
        self.status: int | None = None
        self._adapter: Any = None

    @property
    def rejected(self) -> bool:
        """Whether it is certain that no job was made."""
        if self.status is None:
            return self.watched and not self.request_sent
        # After a timeout or a server's error, the job may exist all the same.
        return 400 <= self.status < 500 and self.status != HTTPStatus.REQUEST_TIMEOUT

    @property
    def too_soon(self) -> bool:
        """Whether the service turned it away for coming too soon after others."""
        return self.status == HTTPStatus.TOO_MANY_REQUESTS

    def send(self, request: Any, **options: Any) -> Any:
        """Pass a request on to the client's own adapter, with no retries if it is a submission."""
        if request.method != "POST":
            return self._adapter.send(request, **options)
        once = copy.copy(self._adapter)
        once.max_retries = once.max_retries.new(total=0)
        self.request_sent = True
        response = once.send(request, **options)
        self.status = response.status_code
        return response

    def close(self) -> None:
        """An adapter must have this method, but nothing is held open."""

    @contextmanager
    def watching(self, backend: BackendV2) -> Iterator[None]:
        """Inside, the client's requests about jobs go through `send`."""
        if (session := http_session(backend)) is None:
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

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """Wait until IBM takes another submission. Processes that share a ledger take turns."""
        path = ledger.ledger_folder() / ".submissions.json"
        with from_extra("filelock").FileLock(path.with_suffix(".lock")):
            times = []
            # It holds the times of the last submissions. If it is missing or damaged, the worst
            # that can happen is that IBM turns a job away, and it is sent again.
            with suppress(OSError, ValueError, TypeError):
                times = [float(one) for one in json.loads(path.read_text())]
            if len(times) >= _SUBMISSIONS_PER_MINUTE:
                wait = times[-_SUBMISSIONS_PER_MINUTE] + _MINUTE - time.time()
                wait = min(wait, _MINUTE)  # the clock may have been set back
                if wait > 0:
                    client.log.info("waiting %.0f s, as IBM takes five jobs a minute", wait)
                    time.sleep(wait)
            try:
                yield
            finally:
                times.append(time.time())
                if self.too_soon:
                    # Other programs have used up a minute, and it is not known when that began.
                    times = [time.time()] * _SUBMISSIONS_PER_MINUTE
                write_text(path, json.dumps(times[-_SUBMISSIONS_PER_MINUTE:]))


def http_session(backend: Any) -> Any:
    """The HTTP session that submits a backend's jobs. The client has no public name for it."""
    api = getattr(backend.service, "_api_clients", {}).get(client.instance_of(backend))
    return getattr(api, "_session", None)


def submit(backend: BackendV2, users_sampler: Any, batch: Batch, record: ledger.JobRecord) -> Any:
    """Submit a job with its record's tag and cap, and the options of the user's sampler, if any."""
    runtime = client.runtime()
    if users_sampler:
        sampler_class, options = type(users_sampler), copy.deepcopy(users_sampler.options)
    else:
        twirl, decouple = batch.circuits[0].twirled, batch.circuits[0].decoupled
        # Without skip_reset_qubits, every unused qubit of the device would be pulsed.
        decoupling = {"enable": decouple, "sequence_type": "XY4", "skip_reset_qubits": True}
        twirling = {"enable_gates": twirl, "enable_measure": twirl}
        sampler_class = runtime.Sampler
        options = {"twirling": twirling, "dynamical_decoupling": decoupling}
    # A job joins the user's Batch on this device, but never a Session.
    mode = _users_mode(users_sampler)
    if not isinstance(mode, runtime.Batch) or mode.backend() != backend.name:
        mode = backend

    def run() -> Any:
        sampler = sampler_class(mode=mode, options=options)
        environment = sampler.options.environment
        environment.job_tags = [*(environment.job_tags or ()), "qfr", record.tag]
        sampler.options.max_execution_time = record.cap
        return sampler.run([compiled.circuit for compiled in batch.circuits], shots=batch.shots)

    # The client would find an enclosing `with Session` in a context variable, and join it. An empty
    # context hides that.
    return contextvars.Context().run(run)


def in_session(users_sampler: Any) -> bool:
    """Whether the user has a session open. Unlike a batch, it bills all the time that passes."""
    mode = _users_mode(users_sampler)
    return mode is not None and not isinstance(mode, client.runtime().Batch)


def _users_mode(users_sampler: Any) -> Any:
    """The session or batch of the user's sampler, or else that of an enclosing `with` block."""
    enclosing = from_extra("qiskit_ibm_runtime.utils.default_session").get_cm_session()
    return getattr(users_sampler, "mode", None) or enclosing
