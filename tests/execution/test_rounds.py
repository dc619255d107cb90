"""Independent steps share their rounds, and each gets its own answers."""

from contextvars import ContextVar
from functools import partial

from hypothesis import given
from hypothesis import strategies as st

from qfr.execution.rounds import ask, together


def negating(rounds):
    """An executor for requests that are numbers. It notes each round in `rounds`."""

    def execute(requests):
        rounds.append(requests)
        return [-request for request in requests]

    return execute


@given(st.lists(st.lists(st.lists(st.integers(), max_size=3), max_size=3), max_size=4))
def test_steps_wait_only_as_often_as_the_longest(plans):
    rounds = []
    execute = negating(rounds)

    def step(plan):
        return [ask(execute, requests) for requests in plan]

    found = together(execute, [partial(step, plan) for plan in plans])
    assert found == [[[-one for one in requests] for requests in plan] for plan in plans]
    assert len(rounds) == max(map(len, plans), default=0)


def test_nested_steps_join_the_outer_round_and_see_its_context():
    rounds, offset = [], ContextVar("offset")
    execute = negating(rounds)
    offset.set(10)

    def step(number):
        return ask(execute, [number + offset.get()])

    inner = partial(together, execute, [partial(step, 1), partial(step, 2)])
    assert together(execute, [inner, partial(step, 3)]) == [[[-11], [-12]], [-13]]
    assert rounds == [[11, 12, 13]]
