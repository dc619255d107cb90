"""Worker processes, from joblib's pool."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")


def cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
    """Processes of one thread each, which end with the block, or with this process if it dies."""
    from joblib.externals.loky import ProcessPoolExecutor

    threads = {f"{name}_NUM_THREADS": "1" for name in _THREAD_VARIABLES}
    threads |= {"OPENCV_FOR_THREADS_NUM": "1", "VECLIB_MAXIMUM_THREADS": "1"}
    pool = ProcessPoolExecutor(workers, env=threads, initializer=_follow, initargs=[os.getpid()])
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit when it is gone."""
    import signal
    import threading

    import psutil

    def watch() -> None:
        psutil.wait_procs([psutil.Process(parent)])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
