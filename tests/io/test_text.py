import bz2
import gzip
import lzma

import pytest
from scipy import io, sparse

from qfr import InputError
from qfr.io.arrays import read_matrix

SMALL = [[4, 1], [2, 3]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_text(module, path):
    io.mmwrite(path.with_suffix(".mtx"), sparse.coo_array(SMALL))
    for content in (b"4,1\n2,3", path.with_suffix(".mtx").read_bytes()):
        path.write_bytes(module.compress(content))
        assert read_matrix(path).tolist() == SMALL
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(InputError, match="truncated"):
        read_matrix(path)


def test_text_past_the_limit_is_refused_even_if_it_is_compressed(path, monkeypatch):
    monkeypatch.setattr("qfr.io.text.MAX_TEXT_BYTES", 1000)
    path.write_bytes(gzip.compress(b"1 2\n" * 1000))
    with pytest.raises(InputError, match="past the limit"):
        read_matrix(path)
