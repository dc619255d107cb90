import numpy as np
import pytest

from qfr.circuits import gram_encoding
from qfr.errors import InputError
from tests.circuits.block_encodings.holding import DENSE, assert_holds


@pytest.mark.parametrize("norm", [None, 9])
def test_data_give_their_gram_matrix(norm):
    data = np.vstack([DENSE[:2], np.zeros(3)])
    encoding = gram_encoding(data, norm=norm)
    assert_holds(encoding, data.conj().T @ data)
    assert_holds(gram_encoding(data[:2], norm=norm, of_rows=True), data[:2] @ data[:2].conj().T)
    assert encoding.interval == pytest.approx((0, (norm or np.linalg.norm(data)) ** 2))


@pytest.mark.parametrize(("data", "cause"), [([1, 2], "table of rows"), ([[0, 0]], "all zeros")])
def test_what_is_no_table_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        gram_encoding(data)
