"""Starting a call without waiting for its jobs."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from qfr.errors import PendingError
from qfr.execution.calls import Call


class Submission:
    """A call whose jobs are on their way. Making the same call again also collects them.

    `qfr.submit` returns one.

    Examples:
        >>> import qfr
        >>> pending = qfr.submit(qfr.encode, [3, 4])
        >>> pending.done(), pending.result().value.round(1)
        (True, array([0.6, 0.8]))
    """

    def __init__(self, call: Call) -> None:
        self._call = call
        self._values: list[Any] = []
        self._advance(0)

    def done(self) -> bool:
        """Fetch what has ended and submit the next round, without waiting for the queue.

        Returns:
            Whether the call has finished.
        """
        return self._advance(0)

    def result(self, timeout: float | None = None) -> Any:
        """Wait for every round.

        Args:
            timeout: Seconds to wait for a round before raising PendingError. Its jobs go on.

        Returns:
            The call's return value.
        """
        if not self._values:
            self._values.append(self._call.run(timeout))
        return self._values[0]

    def __repr__(self) -> str:
        state = "done" if self._values else "waiting"
        return f"<Submission {self._call.name}, {state}>"

    def _advance(self, timeout: float) -> bool:
        call = self._call
        if not call.device.remote and not self._values:
            self._values.append(call.function(*call.args, **call.keywords))
        if not self._values:
            with suppress(PendingError):
                self._values.append(call.run(timeout))
        return bool(self._values)


def submit(function: Callable, *args: Any, **keywords: Any) -> Submission:
    """Start `function(*args, **keywords)`, and return once its first jobs are submitted.

    On a backend with no queue, the call simply runs.

    Args:
        function: Any of qfr's functions, an estimator's method, or your own function of them.
        *args: Its arguments.
        **keywords: Its keywords, `backend` among them.

    Returns:
        A handle whose `result()` is the call's return value.

    Examples:
        >>> import qfr
        >>> device = qfr.Device("ibm:fake_manila", budget=60)
        >>> qfr.submit(qfr.trace, [[2, 1], [1, 3]], backend=device, seed=0).result().passed
        True
    """
    return Submission(Call(function, args, keywords))
