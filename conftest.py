import logging
import os
import sys

import pytest

from tests.offline import stay_offline

stay_offline()

# Workers already fill the cores, and threads on top of them only contend.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def own_folders(request, tmp_path, monkeypatch):
    """No test touches the user's ledger, and docstring examples write to a scratch folder."""
    monkeypatch.setenv("QFR_JOBS", str(tmp_path / "ledger"))
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(tmp_path)
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
    # A command that ran in this process set these, and later tests read the log.
    logging.getLogger("qfr").handlers.clear()
    logging.getLogger("qfr").setLevel(logging.NOTSET)
