import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

import qfr
from qfr.io.files import replacing


def test_result_views():
    result = qfr.solve([[2, 1j], [0, 1]], [1, 1], seed=3)
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    np.testing.assert_allclose(document["value"]["imag"], [-0.5, 0], atol=1e-6)
    assert document["passed"] is True
    assert document["provenance"]["seed"] == 3
    assert "passed" in repr(result)
    assert len(repr(qfr.inv(np.eye(9)))) < 120
    assert "&lt;b&gt;" in dataclasses.replace(result, name="<b>")._repr_html_()
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.value = 0


def test_importing_the_command_line_loads_nothing_heavy():
    code = "import sys, qfr.cli; print({'numpy', 'qiskit', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_resolves():
    assert all(getattr(qfr, name) for name in qfr.__all__)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "kept"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]
