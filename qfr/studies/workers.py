"""Running a study's cells in local processes or on a Dask cluster, and what a worker does.

A worker that is `watched` also records the user's files that it reads (`sources.py`).
"""

import json
import warnings
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import BrokenExecutor, as_completed
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from qfr._util.parallel import process_pool
from qfr._util.versions import versions
from qfr.errors import BackendError, CheckWarning, InputError, from_extra
from qfr.result import jsonable
from qfr.studies.sources import start_watching

#: A cell's result: the task's dictionary as "measured", an error's message or None as "failure",
#: the packages' "versions", and from a watched worker the "sources" that it read.
Outcome = dict[str, Any]
#: Each cell's key and outcome, in the order in which they end.
Outcomes = Generator[tuple[str, Outcome], None, None]
_WORKER_DIED = "its worker died, perhaps for lack of memory"


class TaskCall(NamedTuple):
    """What a worker is sent: `run(**arguments)`, whose row in the table starts with `inputs`."""

    run: Callable
    arguments: dict[str, Any]
    inputs: dict[str, Any]

    def outcome(self) -> Outcome:
        """Run the task here. An error becomes the outcome's "failure"."""
        try:
            # A check that does not pass is a measurement here, and has its own column.
            with warnings.catch_warnings(action="ignore", category=CheckWarning):
                measured = _as_measurements(self.run(**self.arguments), self.inputs)
        except Exception as error:
            return _failure(str(error) if isinstance(error, InputError) else repr(error))
        return {"measured": measured, "failure": None, "versions": versions()}


def on_processes(calls: dict[str, TaskCall], watched: bool, workers: int) -> Outcomes:
    """Run the calls in local processes.

    Each has one thread, so that a cell's numbers do not depend on `workers`. A worker that dies
    breaks the whole pool, and nothing says which cell was the cause. So the first unfinished cell
    then runs alone, and fails if its worker dies again. The rest follow in a new pool.
    """
    unfinished, run_alone = dict(calls), False
    while unfinished:
        batch = list(unfinished)[:1] if run_alone else list(unfinished)
        with process_pool(min(workers, len(batch))) as pool:
            keys = {pool.submit(_work, _pickled(unfinished[key]), watched): key for key in batch}
            for future in as_completed(keys):
                if not isinstance(future.exception(), BrokenExecutor):
                    outcome = future.result()
                elif run_alone:
                    outcome = _failure(_WORKER_DIED)
                else:
                    continue
                del unfinished[keys[future]]
                yield keys[future], outcome
        run_alone = not run_alone


def on_cluster(calls: dict[str, TaskCall], watched: bool, scheduler: str) -> Outcomes:
    """Run the calls on a Dask cluster, which itself gives a lost worker's cells to the others."""
    distributed = from_extra("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BackendError(f"no Dask scheduler answers at {scheduler} ({error})") from error
    with client:
        keys = {
            client.submit(_work, _pickled(call), watched, pure=False): key
            for key, call in calls.items()
        }
        for future in distributed.as_completed(list(keys), loop=client.loop):
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = _failure(_WORKER_DIED)
            except Exception as error:
                raise BackendError(f"the cluster could not run a cell ({error!r})") from error
            yield keys[future], outcome


def _pickled(call: TaskCall) -> bytes:
    try:
        return cloudpickle.dumps(call)
    except Exception as error:  # an object's own __reduce__ may raise anything
        raise InputError(
            f"the task, or a value that it is given or uses, cannot be sent to a worker ({error}); "
            "create that value inside the function"
        ) from error


def _work(pickled: bytes, watched: bool) -> Outcome:
    """Run in a worker. The call comes pickled, so that loading its modules is watched too."""
    watcher = start_watching() if watched else None
    try:
        call = cloudpickle.loads(pickled)
    except Exception as error:
        return _failure(f"its worker could not load it: {error!r}")
    outcome = call.outcome()
    if watcher:
        outcome["sources"] = watcher.sources()
    return outcome


def _failure(message: str) -> Outcome:
    return {"measured": {}, "failure": message, "versions": versions()}


def _as_measurements(returned: Any, inputs: dict[str, Any]) -> dict[str, Any]:
    """What a task returned, as values that JSON can hold, less any that repeat a setting."""
    if not isinstance(returned, Mapping):
        kind = type(returned).__name__
        raise InputError(f"the task must return a dictionary of measurements, not a {kind}")
    measured = {str(name): _storable(value) for name, value in returned.items()}
    for name, value in measured.items():
        contradicts_a_setting = name in inputs and inputs[name] != value
        if name in ("failure", *versions()) or contradicts_a_setting:
            raise InputError(f"the table already has a column {name!r}; rename that measurement")
        try:
            json.dumps(value)
        except TypeError as error:
            raise InputError(f"the measurement {name!r} is no number, text or array") from error
    return {name: value for name, value in measured.items() if name not in inputs}


def _storable(value: Any) -> Any:
    """Like `jsonable`, but infinity and NaN do not become None, which a mean would skip."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    return float(value) if isinstance(value, float | np.floating) else jsonable(value)
