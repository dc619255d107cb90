"""Worker processes, from joblib's pool."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

#: Environment variables that limit threads. They count only if set before the libraries load.
ONE_BLAS_THREAD = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
ONE_THREAD = ONE_BLAS_THREAD | dict.fromkeys(
    ["OMP_NUM_THREADS", "RAYON_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"
)


def cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
    """Processes of one thread each, which end with the block, or with this process if it dies."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, env=ONE_THREAD, initializer=_watch, initargs=[os.getpid()])
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _watch(parent: int) -> None:
    """In a worker: leave Ctrl-C to the parent process, and exit when that is gone."""
    import signal
    import threading

    import psutil

    def exit_with_parent() -> None:
        psutil.wait_procs([psutil.Process(parent)])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
