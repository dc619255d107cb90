"""Backends by name."""

import pytest
from qiskit_aer import AerSimulator

import qfr


def test_backend_names_are_checked():
    with pytest.raises(qfr.InputError, match="nearest name is 'fake_torino'"):
        qfr.encode([1, 2], backend="fake_turino")
    if "GPU" in AerSimulator().available_devices():
        assert qfr.encode([1, 2], backend="aer_gpu").passed
    else:
        with pytest.raises(qfr.InputError, match="needs a GPU"):
            qfr.encode([1, 2], backend="aer_gpu")
