import re
from pathlib import Path

import pytest

from hairspring_core import store
from hairspring_core.store.runs.recording import EFFECT_ORDER
from hairspring_services.workflow_runner.engine.turns import (
    MOST_UNRECORDED,
    Situation,
    action_in,
    state_of,
    unreadable_delay,
)


def test_each_state_goes_before_those_after_it():
    states = ["over", "paused", "unreadable", "draining", "working", "waiting"]
    assert [state_of(*(index >= first for index in range(5))) for first in range(6)] == states


@pytest.mark.parametrize(
    ("state", "facts", "action"),
    [
        ("over", {"unrecorded": True}, "end"),
        ("working", {}, "start"),
        ("working", {"unrecorded": True, "entries": MOST_UNRECORDED - 1}, "start"),
        ("working", {"unrecorded": True, "entries": MOST_UNRECORDED}, "record"),
        ("working", {"calls_out": True}, "start"),
        ("working", {"unrecorded": True, "calls_out": True}, "record"),
        ("working", {"unrecorded": True, "called_out": True}, "record"),
        ("waiting", {"unrecorded": True}, "sleep"),
        ("waiting", {"lacks_input": True}, "await_input"),
        ("waiting", {"lacks_input": True, "in_flight": True}, "wait"),
        ("waiting", {"has_more": True}, "record"),
        ("waiting", {"stays_in_memory": True}, "wait"),
        ("waiting", {"stays_in_memory": True, "unrecorded": True}, "record"),
        ("paused", {"unrecorded": True}, "pause"),
        ("draining", {"unrecorded": True}, "hand_back"),
        ("unreadable", {}, "await_definition"),
        ("unreadable", {"must_end": True}, "abandon"),
    ],
)
def test_action(state, facts, action):
    assert action_in(state, Situation(**facts)) == action


@pytest.mark.parametrize("state", ["waiting", "paused", "draining", "unreadable"])
def test_a_run_is_kept_while_a_call_is_under_way(state):
    assert action_in(state, Situation(in_flight=True, must_end=True, unrecorded=True)) == "record"
    waits = "wait" if state == "waiting" else "wait_for_calls"
    assert action_in(state, Situation(in_flight=True, must_end=True)) == waits


def test_an_unreadable_run_is_tried_less_often_as_it_ages():
    assert [unreadable_delay(age, 0) for age in (-5, 0, 40, 10**7)] == [2, 2, 10, 20]


def test_every_effect_has_its_turn():
    source = "".join(path.read_text() for path in Path(store.__file__).parent.glob("*/*.sql"))
    assert sorted(re.findall(r"function fn\.(\w+)\([^()]*, recorded bigint\[\]\)", source)) == sorted(EFFECT_ORDER)
    for earlier, later in [("settle_records", "wind_up_records"), ("offer_tasks", "withdraw_tasks")]:
        assert EFFECT_ORDER.index(earlier) < EFFECT_ORDER.index(later)
