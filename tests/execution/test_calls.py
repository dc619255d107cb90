"""A call has the same key in every process, and can be estimated."""

from functools import partial

import pytest

import qfr
from qfr._util.progress import silent
from qfr.execution import is_dry_run
from qfr.execution.calls import Call

REHEARSAL = "ibm:fake_manila"


def test_a_calls_key_depends_on_no_parameters_name():
    def routine(progress, options, where, tell=silent, depth=2): ...

    def key(*args, **keywords):
        return Call(routine, args, keywords).key

    first = key(1, 2, REHEARSAL)
    assert first == key(1, 2, qfr.Device(REHEARSAL, budget=5), print, depth=2)
    assert first == Call(partial(routine, 1, where=REHEARSAL), (2,), {}).key
    assert first not in (key(0, 2, REHEARSAL), key(1, 0, REHEARSAL), key(1, 2, "ibm:fake_lima"))


def test_what_was_learned_counts_except_for_fitting(rng):
    data = rng.normal(size=(9, 2))
    fitted = qfr.QPCA(1).fit(data).set_params(backend=REHEARSAL)
    fresh = qfr.QPCA(1, backend=REHEARSAL)
    assert Call(fitted.fit, (data,), {}).key == Call(fresh.fit, (data,), {}).key
    assert Call(fitted.transform, (data,), {}).key != Call(fresh.transform, (data,), {}).key


def test_an_estimate_finds_the_backend_wherever_it_is_given():
    seen = []

    def script():
        seen.append(is_dry_run())
        return qfr.encode([1, 2], backend="fake_manila")

    assert qfr.estimate(script).backend == "fake_manila"
    assert seen == [True]


def test_an_estimate_needs_a_function_and_does_not_nest():
    with pytest.raises(qfr.InputError, match="give the function itself"):
        qfr.estimate(qfr.encode([3, 4]))
    with pytest.raises(qfr.InputError, match="inside one another"):
        qfr.estimate(lambda: qfr.estimate(qfr.encode, [3, 4]))
