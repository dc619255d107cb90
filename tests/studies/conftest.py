import pytest

import qfr


@pytest.fixture
def no_workers(monkeypatch):
    """Runs a study's cells in this process, which is much quicker than starting another."""

    def in_this_process(calls, watched, workers):
        return ((key, call.outcome()) for key, call in calls.items())

    monkeypatch.setattr("qfr.studies.study.on_processes", in_this_process)


@pytest.fixture
def crossed(no_workers):
    def task(n, scale, seed):
        return {"y": n * scale + seed, "z": -n, "status": "failed" if seed and n > 1 else "passed"}

    return qfr.study({"task": task, "n": [1, 2], "scale": [10, 100], "seed": [0, 1]})
