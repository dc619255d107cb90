"""Running a study's cells in local processes or on a Dask cluster, and what a worker does."""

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
from qfr.studies.sources import watcher

#: "measured", "failure" and "versions", and from a watched worker "sources".
Outcome = dict[str, Any]
#: Each cell's key and outcome, in the order in which they end.
Outcomes = Generator[tuple[str, Outcome], None, None]
_DIED = "its worker died, perhaps for lack of memory"


class TaskCall(NamedTuple):
    """What a worker is sent: `run(**arguments)`, whose row in the table starts with `inputs`."""

    run: Callable
    arguments: dict[str, Any]
    inputs: dict[str, Any]

    def outcome(self) -> Outcome:
        """The measurements, or why there are none."""
        try:
            # A check that does not pass is a measurement here, and has its own column.
            with warnings.catch_warnings(action="ignore", category=CheckWarning):
                measured = _as_measurements(self.run(**self.arguments), self.inputs)
        except Exception as error:
            return _failure(str(error) if isinstance(error, InputError) else repr(error))
        return {"measured": measured, "failure": None, "versions": versions()}


def on_processes(calls: dict[str, TaskCall], watched: bool, workers: int) -> Outcomes:
    """Each process has one thread, so that a cell's numbers do not depend on `workers`.

    A worker that dies takes the whole pool with it. The first unfinished cell then runs alone, to
    find out whether it was the cause, and after it the rest.
    """
    left, alone = dict(calls), False
    while left:
        batch = list(left)[:1] if alone else list(left)
        with process_pool(min(workers, len(batch))) as pool:
            keys = {pool.submit(_work, _pickled(left[key]), watched): key for key in batch}
            for future in as_completed(keys):
                died = isinstance(future.exception(), BrokenExecutor)
                if alone or not died:
                    del left[keys[future]]
                    yield keys[future], _failure(_DIED) if died else future.result()
        alone = not alone


def on_cluster(calls: dict[str, TaskCall], watched: bool, scheduler: str) -> Outcomes:
    """Dask gives a lost worker's cells to the others."""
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
                outcome = _failure(_DIED)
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
    watching = watcher() if watched else None
    try:
        call = cloudpickle.loads(pickled)
    except Exception as error:
        return _failure(f"its worker could not load it: {error!r}")
    outcome = call.outcome()
    if watching:
        outcome["sources"] = watching.sources()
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
        if name in ("failure", *versions()) or (name in inputs and inputs[name] != value):
            raise InputError(f"the table already has a column {name!r}; rename that measurement")
        try:
            json.dumps(value)
        except TypeError as error:
            raise InputError(f"the measurement {name!r} is no number, text or array") from error
    return {name: value for name, value in measured.items() if name not in inputs}


def _storable(value: Any) -> Any:
    """As for JSON, but infinity and NaN stay, or a mean would pass over them."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    return float(value) if isinstance(value, float | np.floating) else jsonable(value)
