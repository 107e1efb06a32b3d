import itertools
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins.protocol.errors import Refusal
from reins.protocol.states import HOLDS, TRANSITIONS, Event, RestartPolicy, State, next_state


@pytest.mark.parametrize(("state", "event"), list(itertools.product(get_args(State), get_args(Event))))
def test_every_pair_moves_or_is_refused(state, event):
    if event in TRANSITIONS[state]:
        assert next_state(state, event) in TRANSITIONS
        return
    with pytest.raises(Refusal) as caught:
        next_state(state, event)
    expected = (
        {"stopped": "STOPPED", "taken_over": "TAKEN_OVER"}[HOLDS[state]] if event == "call" else "INVALID_ARGUMENT"
    )
    assert (caught.value.code, caught.value.outcome) == (expected, "not_delivered")


@given(st.lists(st.sampled_from(get_args(Event)), max_size=30))
def test_only_a_resume_lets_calls_through_again(events):
    state, is_held = "ready", False
    for event in events:
        try:
            state = next_state(state, event)
        except Refusal:
            assert event not in ("stop", "takeover")
            assert event != "call" or is_held
            continue
        assert event != "call" or not is_held
        is_held = event in ("stop", "takeover") or (is_held and event != "resume")


def test_restarts_are_free_then_back_off_then_are_refused_until_the_window_passes():
    policy = RestartPolicy()
    assert [policy.delay_s("x", [0.0] * count, 0) for count in range(8)] == [0, 0, 0, 0.1, 0.2, 0.4, 0.8, 1.6]
    assert policy.delay_s("x", [0.0] * 7, 1) == pytest.approx(0.6)
    with pytest.raises(Refusal, match=r"crashed 8 times in 60 s\. Try again in 50 s"):
        policy.delay_s("x", [0.0] * 8, 10)
    assert policy.delay_s("x", [0.0] * 8, 60) == 0
