import os
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from qfr.errors import SkippedFileWarning

settings.register_profile("qfr", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("qfr")


@pytest.fixture
def ibm():
    """IBM's own client, talking over HTTP to a stand-in for the service."""
    from tests.stand_in import serving

    with serving() as service:
        yield service


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    """Maps a data set's name to its folder, or skips the test."""

    def find(name):
        folder = Path(os.environ.get("QFR_DATA", "")) / name
        if "QFR_DATA" not in os.environ or not folder.is_dir():
            pytest.skip(f"set QFR_DATA to a folder that holds {name}/ (see docs/data.md)")
        return folder

    return find


@pytest.fixture(scope="session")
def orl(data):
    from qfr.faces import read_faces

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SkippedFileWarning)
        return read_faces(data("orl"))


@pytest.fixture(scope="session")
def lfw():
    from skimage.data import lfw_subset

    return lfw_subset()[:100]
