"""Processes and clusters that are killed, and what cannot go to or come from a worker."""

import os
import signal
import sys
import threading
import time

import psutil
import pytest

import qfr

STUDY = """
task = "linalg"
[grid]
routine = ["solve", "det"]
size = [2, 4]
shots = [1000, 1e4]
seed = [0, 1, 2, 3, 4]
"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "a.toml"
    path.write_text(STUDY)
    assert len(qfr.study(path, workers=1).table) == 40
    return (path.parent / "a-results" / "table.csv").read_text()


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.toml").write_text(STUDY)
    return tmp_path / "a.toml"


def saved(file):
    return list(file.parent.glob("a-results/cells/*.json"))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def table_of(file):
    return (file.parent / "a-results" / "table.csv").read_text()


def test_a_killed_study_resumes_to_the_same_table(file, whole):
    child = psutil.Popen([sys.executable, "-m", "qfr", "study", file, "--workers", "2"])
    wait_for(lambda: len(saved(file)) >= 5)
    workers = child.children(recursive=True)
    child.send_signal(signal.SIGKILL)
    child.wait()
    kept = len(saved(file))
    assert kept < 40
    assert qfr.study(file, workers=2).reused == kept
    assert table_of(file) == whole
    assert not [p for p in workers if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_a_dead_local_worker_costs_no_cell(file, whole):
    def kill(stage, done, total):
        if done == 3:
            workers = [p for p in psutil.Process().children() if "Loky" in " ".join(p.cmdline())]
            workers[-1].kill()

    qfr.study(file, workers=2, progress=kill)
    assert table_of(file) == whole


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_table(file, whole):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        victim = min(client.run(os.getpid).values())

        def kill(stage, done, total):
            if done == 5:
                os.kill(victim, signal.SIGKILL)

        qfr.study(file, scheduler=cluster.scheduler_address, progress=kill)
    assert table_of(file) == whole


def test_what_cannot_reach_a_worker_is_named(tmp_path, caplog):
    lock = threading.Lock()
    with pytest.raises(qfr.InputError, match=r"cannot be sent to a worker.*lock"):
        qfr.study({"task": lambda n: {"y": lock.locked()}, "n": 1}, tmp_path, workers=1)
    assert "no saved cell is reused, because lock, which the task uses," in caplog.text


@pytest.mark.parametrize(
    ("returned", "cause"),
    [(3, "dictionary"), ({"n": 7}, "column 'n'"), ({"y": object()}, "'y' is no number")],
)
def test_a_bad_return_fails_its_cell_with_the_cause(returned, cause, no_workers):
    (row,) = qfr.study({"task": lambda n: returned, "n": 1}).table
    assert cause in row["failure"]


def test_only_the_cell_that_kills_its_worker_fails():
    done = qfr.study({"task": lambda n: {"y": n} if n else os._exit(1), "n": [0, 1]}, workers=1)
    assert done.table["y"] == [None, 1]
    assert "worker died" in done.table["failure"][0]
