import numpy as np
import pytest

from qfr import InputError
from qfr.io.archive import read_arrays, write_arrays


@pytest.mark.parametrize("compress", [False, True])
def test_a_flipped_bit_is_refused_or_changes_nothing(compress, tmp_path):
    path, values = tmp_path / "a", np.arange(3.0)
    write_arrays(path, "test", 1, {"name": "Zoë"}, {"values": values}, compress=compress)
    whole, refusals = path.read_bytes(), set()
    for place in range(len(whole)):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        path.unlink()
        path.write_bytes(damaged)
        try:
            with read_arrays(path, "test", 1) as (header, arrays):
                assert (header["name"], arrays["values"].tolist()) == ("Zoë", values.tolist())
        except InputError as error:
            refusals.add(str(error))
    assert refusals == {f"{path}: is no test file, or is damaged"}
