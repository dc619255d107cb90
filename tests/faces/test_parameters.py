import pytest

import qfr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "hhl"}, "solver must be"),
        ({"solver": "qsvt", "rank": 4}, "cuts nothing off"),
        ({"rank": 10**9}, "rank must be"),
        ({"resolution": 12}, "power of two"),
        ({"resolution": 64}, "resolution must be"),
        ({"descriptor": "weights", "rank": 4}, 'rank is for descriptor="state"'),
    ],
)
def test_bad_options(options, message, lfw):
    with pytest.raises(qfr.InputError, match=message):
        qfr.FaceRecognizer(**options).fit(lfw[:2], ["a", "b"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"descriptor": "state", "matrix_size": 4}, 'matrix_size is for descriptor="weights"'),
        ({"descriptor": "image", "matrix_size": 4}, "matrix_size is for"),
        ({"descriptor": "state", "features": "qica"}, "features is for"),
        ({"descriptor": "state", "sparsity": 0.5}, "sparsity is for"),
        ({"descriptor": "weights", "poses": 1}, "poses is for"),
        ({"tol": 0.01}, "tol is for circuits"),
        ({"clock_bits": 5}, "clock_bits is for circuits"),
        ({"threshold": -1}, "threshold must be"),
        ({"shotz": 5}, "did you mean 'shots'.*takes size, photons"),
    ],
)
def test_every_parameter_is_used_or_refused(options, message, lfw):
    with pytest.raises(qfr.InputError, match=message):
        qfr.FaceRecognizer(classical=True, **options).fit(lfw[:2], ["a", "b"])


@pytest.mark.parametrize(
    ("options", "descriptor"),
    [({}, "state"), ({"matrix_size": 4}, "weights"), ({"backend": "fake_torino"}, "reduced")],
)
def test_the_default_descriptor(options, descriptor, lfw):
    twin = qfr.FaceRecognizer(8, classical=True, **options).fit(lfw[:2], ["a", "b"])
    assert twin.descriptor_ == descriptor


def test_a_bad_threshold_is_refused_before_any_probe_is_read(enrol):
    with pytest.raises(qfr.InputError, match="threshold must be"):
        enrol(2).identify([], threshold=-1)
