import base64
import csv
import html
import io
import json
import os
import re
import signal
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

import qfr
from qfr.cli import run
from qfr.studies.grid import Grid

STUDY = """
task = "linalg"
[grid]
routine = ["solve", "det"]
size = [2, 4]
shots = [1000, 1e4]
seed = [0, 1, 2, 3, 4]
"""
NAMES = ["<b>Zoë</b> & co", "$\\frac{1$ x$", "=1+2", "_小明"]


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


def test_a_widened_study_runs_only_what_is_new_and_a_failure_stops_nothing(tmp_path):
    grid = {"task": "imaging", "dose": [1e4, 1e5]}
    qfr.study(grid, tmp_path, workers=1)
    wider = qfr.study(grid | {"dose": [-1, 10_000, 1e5], "seed": range(2)}, tmp_path, workers=1)
    assert wider.reused == 2
    assert [row["dose"] for row in wider.failures] == [-1, -1]
    assert "dose must be" in (tmp_path / "report.html").read_text()
    assert all(wider.table["snr"][2:])
    assert wider.table["qiskit"][0]


def test_changed_data_make_new_cells(tmp_path):
    keys = []
    for shade in (1, 2, 2):
        np.save(tmp_path / "a.npy", np.full((2, 2), shade))
        keys.append(Grid.of({"task": "imaging", "dataset": "a.npy"}, home=tmp_path).cells()[0].key)
    assert keys[0] != keys[1] == keys[2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fotons = [1, 2]", "unknown key 'fotons' .did you mean 'photons'"),
        ("[grid]\nseeds = [1]", "did you mean 'seed'"),
        ("[gird]\nseed = [1]", "did you mean 'grid'"),
        ("task = 'face'", "task must be one of"),
        ("size = [2.5]", "size must be a whole number"),
        ("photons = '1000'", "photons must be a number"),
        ("size = []", "no values"),
        ("noise = 0,01", "not valid TOML.*line 1"),
        ("size = 2\n[grid]\nSize = [3]", "given twice"),
        (f"size = {[*range(400)]}\nseed = {[*range(400)]}", "past the limit"),
    ],
)
def test_a_bad_file_is_refused_before_anything_runs(file, text, cause):
    file.write_text(text)
    with pytest.raises(qfr.InputError, match=f"a.toml: .*{cause}"):
        qfr.study(file)
    assert not (file.parent / "a-results").exists()


def test_a_file_from_windows_reads_the_same(file):
    clean = Grid.read(file)
    file.write_bytes(b"\xef\xbb\xbf" + STUDY.replace("seed", "Seed").replace("\n", "\r\n").encode())
    assert Grid.read(file) == clean


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("studies/*.toml")))
def test_the_shipped_studies_are_valid(path):
    assert len(Grid.read(path).cells()) > 30


@pytest.mark.parametrize(
    ("grid", "column", "least"),
    [
        ({"task": "faces", "people": 3, "size": 8, "photons": 1e5}, "accuracy", 1),
        ({"task": "linalg", "size": 2, "noise": 1e-3}, "success_probability", 0.1),
        ({"task": "match", "solver": "anneal", "photons": 1e8}, "right_matches", 100),
        ({"task": "mis", "size": 6, "noise": "fake_fez"}, "set_size", 2),
        ({"task": "graphs", "pairs": 10}, "accuracy", 0.6),
        ({"task": "resources", "size": 1024}, "two_qubit_gates", 1e5),
    ],
)
def test_each_task_runs(grid, column, least):
    from qfr.studies.cells import run_cell

    outcome = run_cell(*Grid.of(grid).cells())
    assert outcome["failure"] is None
    assert outcome["measured"][column] >= least


def decoded(page, kind):
    found = re.findall(rf"data:{re.escape(kind)};base64,([^\"]+)", page)
    return [base64.b64decode(part).decode() for part in found]


def test_names_stay_text_in_reports_plots_and_tables(tmp_path, monkeypatch, lfw, capsys):
    monkeypatch.chdir(tmp_path)
    names = [name.replace("/", "") for name in NAMES]
    for name, face in zip(names, lfw, strict=False):
        Path("faces", name).mkdir(parents=True)
        for shift in (0, 1):
            picture = (255 * np.roll(face, shift, 0)).astype(np.uint8)
            Image.fromarray(picture).save(f"faces/{name}/{shift}.png")
    probes = [f"faces/{name}/0.png" for name in names]
    assert run(["enroll", "faces", "--out", "g.npz", "--classical"]) == 0
    assert run(["identify", "g.npz", *probes, "--report", "i.html"]) == 0
    assert run(["evaluate", "faces", "--train", "1", "--classical", "--report", "e.html"]) == 0
    for page in (Path("i.html").read_text(), Path("e.html").read_text()):
        assert "<b>" not in page
        assert not re.search('(src|href)="(?!data:)', page)
        cells = {
            cell for row in csv.reader(io.StringIO(*decoded(page, "text/csv"))) for cell in row
        }
        assert "'=1+2" in cells
        assert "=1+2" not in cells
        for name in names:
            assert html.escape(name) in page
            assert html.escape(name) in "".join(decoded(page, "image/svg+xml"))
    Path("s.toml").write_text(f"title = '{names[0]}'\ndataset = 'faces'\nclassical = true")
    capsys.readouterr()
    assert run(["study", "s.toml", "--json", "--workers", "1"]) == 0
    assert json.loads(capsys.readouterr().out)["value"][0]["hardest_person"] in names
    assert "<b>" not in Path("s-results/report.html").read_text()
