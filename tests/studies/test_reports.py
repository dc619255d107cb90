import base64
import csv
import html
import io
import json
import re
from pathlib import Path

import numpy as np
from PIL import Image

import qfr
from qfr.cli import run
from qfr.studies import datasets
from qfr.studies.reports import match_report

NAMES = ["<b>Zoë</b> & co", "$\\frac{1$ x$", "=1+2", "_小明"]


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


def test_a_match_report_names_each_control_in_words():
    first, second, _ = datasets.photographs()
    match = qfr.match_images(first[::3, ::3], second[::3, ::3], limit=40, seed=0)
    match.details["controls"] = {"uniform": -7, "uniform_before_repair": -2.5, "product": 0.0}
    rows = re.findall(
        r"<tr><td>(.*? control)</td><td>(.*?)</td>", "".join(match_report(match).parts)
    )
    assert rows == [
        ("uniform control", "7"),
        ("uniform before repair control", "2.5"),
        ("product control", "0"),
    ]
