"""Handing cells to local processes, or to a Dask cluster. Outcomes come back as they end."""

from collections.abc import Generator
from concurrent.futures import BrokenExecutor, as_completed
from itertools import islice

import cloudpickle

from qfr._util.parallel import process_pool
from qfr.errors import BackendError, InputError, from_extra
from qfr.studies.cells import Cell, Outcome, failure, run_in_worker

_DIED = "its worker died, perhaps for lack of memory"


def on_processes(cells: list[Cell], workers: int) -> Generator[tuple[Cell, Outcome], None, None]:
    """Each process has one thread, so that a cell's numbers do not depend on `workers`."""
    left, alone = {cell.key: cell for cell in cells}, False
    while left:
        with process_pool(1 if alone else min(workers, len(left))) as pool:
            batch = islice(left.values(), 1 if alone else None)
            futures = {pool.submit(run_in_worker, *_packed(cell)): cell for cell in batch}
            for future in as_completed(futures):
                died = isinstance(future.exception(), BrokenExecutor)
                if alone or not died:
                    yield left.pop(futures[future].key), failure(_DIED) if died else future.result()
        # A death takes the whole pool with it, so the first suspect then runs by itself.
        alone = not alone


def on_cluster(cells: list[Cell], scheduler: str) -> Generator[tuple[Cell, Outcome], None, None]:
    """Dask gives a lost worker's cells to the others."""
    distributed = from_extra("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BackendError(f"no Dask scheduler answers at {scheduler} ({error})") from error
    with client:
        futures = {client.submit(run_in_worker, *_packed(cell), pure=False): cell for cell in cells}
        for future in distributed.as_completed(list(futures), loop=client.loop):
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = failure(_DIED)
            except Exception as error:
                raise BackendError(f"the cluster could not run a cell ({error!r})") from error
            yield futures[future], outcome


def _packed(cell: Cell) -> tuple[bytes, bool]:
    try:
        return cloudpickle.dumps(cell), cell.watched
    except Exception as error:  # an object's own __reduce__ may raise anything
        raise InputError(
            f"the task, or a value that it is given or uses, cannot be sent to a worker ({error}); "
            "create that value inside the function"
        ) from error
