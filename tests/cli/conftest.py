import json
from types import SimpleNamespace

import pytest

from qfr.cli import run


@pytest.fixture
def qfr(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, status=0):
        returned = run(line.split())
        out, err = capsys.readouterr()
        assert returned == status, err
        if status == 2:
            assert (out, err.count("\n")) == ("", 1)
        return SimpleNamespace(out=out, err=err, json="--json" in line and json.loads(out))

    return invoke
