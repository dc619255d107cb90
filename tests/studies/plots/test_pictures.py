import pytest

from qfr import InputError
from qfr.studies.plots import plot_pictures


def test_no_pictures_are_refused():
    with pytest.raises(InputError, match="no pictures"):
        plot_pictures([])
