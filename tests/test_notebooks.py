"""Every notebook runs in its small mode, and is stored with its figures."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def figures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs(path, tmp_path, monkeypatch):
    monkeypatch.setenv("QFR_SMALL", "1")
    stored = nbformat.read(path, 4)
    before = figures(stored)
    fresh = NotebookClient(stored, timeout=600).execute(cwd=tmp_path)
    assert figures(fresh) == before > 0
    assert not [output for output in outputs(fresh) if "failed:" in output.get("text", "")]
