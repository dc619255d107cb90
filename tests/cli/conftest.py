import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from qfr.cli import run
from qfr.imaging.ghost import ghost_images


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


def save(path, picture):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((picture / (picture.max() or 1) * 255).astype(np.uint8)).save(path)


@pytest.fixture
def faces(qfr, lfw):
    for seed, (name, face) in enumerate(zip(["ann", "bö"], lfw, strict=False)):
        for index, picture in enumerate(ghost_images([face] * 3, 1e5, seed)):
            save(f"faces/{name}/{index}.PNG", picture)
    save("stranger.png", lfw[30])
