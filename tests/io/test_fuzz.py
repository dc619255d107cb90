import pytest

from benchmarks.fuzz import PARSERS, faults_in


@pytest.mark.parametrize("parser", PARSERS)
def test_a_damaged_file_is_read_or_refused(parser):
    assert faults_in(parser, seconds=60, most=300) == (300, {})
