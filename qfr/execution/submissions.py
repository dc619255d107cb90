"""Starting a call without waiting for its jobs."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from qfr.errors import PendingError
from qfr.execution.calls import Call


class Submission:
    """A call whose jobs are on their way. Making the same call again also collects them."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._values: list[Any] = []
        self._advance(0, approved=False)

    def done(self) -> bool:
        """Fetch what has ended and submit the next round, without waiting. True at the end."""
        return self._advance(0)

    def result(self, timeout: float | None = None) -> Any:
        """The call's return value, after waiting for every round."""
        if not self._values:
            self._values.append(self._call.run(timeout, approved=True))
        return self._values[0]

    def __repr__(self) -> str:
        state = "done" if self._values else "waiting"
        return f"<Submission {self._call.function.__qualname__}, {state}>"

    def _advance(self, timeout: float, approved: bool = True) -> bool:
        call = self._call
        if not call.device.remote and not self._values:
            self._values.append(call.function(*call.args, **call.keywords))
        if not self._values:
            with suppress(PendingError):
                self._values.append(call.run(timeout, approved))
        return bool(self._values)


def submit(function: Callable, *args: Any, **keywords: Any) -> Submission:
    """Start `function(*args, **keywords)`, and return once its first jobs are submitted."""
    return Submission(Call(function, args, keywords))
