"""The pure parts of polls: their definitions, cursors, pages and pace."""

import re
from datetime import UTC
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from hairspring_core.definitions.polls import PollCursor, PollHttp
from hairspring_core.definitions.problems import InvalidDefinitions
from hairspring_core.timing.polls import Pace
from hairspring_core.validation.linking import validate
from hairspring_core.values import data
from hairspring_services.constraint_listener.polls.cursors import CursorType
from hairspring_services.constraint_listener.polls.pages import NextPage, Pager

AT = "{{ event.data.at }}"
POLL = {"http": {"url": "https://api.example.com/"}, "every": "1m", "id": "{{ event.data.id }}"}


def cursor_type(**cursor):
    return CursorType(msgspec.convert({"from": AT, **cursor}, PollCursor), UTC, 0)


def test_the_manuals_examples():
    manual = (Path(__file__).parents[2] / "docs/guides/polls.md").read_text("utf-8")
    blocks = re.findall(r"```yaml\n(?!# fragment)(.*?)```", manual, re.S)
    assert blocks
    for block in blocks:
        assert all(trigger.poll for trigger in validate(YAML(typ="safe").load(block), 1.8e9).triggers.values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"every": None}, "needs every or schedule"),
        ({"schedule": {"cron": "@daily"}}, "every or schedule, but not both"),
        ({"every": None, "schedule": {"at": "2001-01-01T00:00"}}, "is already past"),
        ({"every": None, "schedule": {"cron": "@daily", "missed": "all"}}, "does not apply to a poll"),
        ({"id": "id"}, "takes a template"),
        ({"id": "{{ event.id }}"}, "as in event.data.id"),
        ({"http": {"url": "https://a.example.com/?after={{ cursor }}"}}, "'cursor' is not known here"),
        ({"http": {"url": "https://a.example.com/", "next_param": "page"}}, "needs next"),
        ({"http": {"url": "https://a.example.com/", "items": "a["}}, "is not a path"),
        ({"cursor": {"from": AT, "since": "2027-13-01"}}, "is not an instant"),
        ({"cursor": {"from": AT, "since": 0, "lookback": "5m"}}, "takes a number above 0"),
        ({"cursor": {"from": AT, "lookback": 5}}, "takes a duration"),
        ({"cursor": {"from": AT, "since": "a", "lookback": 5}}, "since makes this one text"),
    ],
)
def test_a_faulty_poll(change, message):
    poll = {name: value for name, value in (POLL | change).items() if value is not None}
    workflows = {"w": {"steps": [{"id": "a", "set": 1}]}}
    with pytest.raises(InvalidDefinitions) as refusal:
        validate({"workflows": workflows, "triggers": {"t": {"workflow": "w", "poll": poll}}}, 1.8e9)
    [problem] = refusal.value.problems
    assert message in problem.message


@given(st.lists(st.integers(-(10**37), 10**37) | st.integers(-4000, 4000).map(lambda n: n / 8)))
def test_numbers_keep_their_order(numbers):
    assert sorted(numbers, key=lambda number: cursor_type(since=0).read(number).position) == sorted(numbers)


def test_instants_are_compared_as_times():
    instants = ["2027-03-01T10:30:00+02:00", "2027-03-01 09:00:00", "2027-03-01T09:00:00.000001Z", "2027-03-02"]
    positions = [cursor_type().read(instant).position for instant in instants]
    assert positions == sorted(set(positions))


@pytest.mark.parametrize(
    ("since", "lookback", "cursor", "offered"),
    [
        (0, 10, 2**63, 2**63 - 10),
        (0, 10, 4, 0),
        (0, 60, "1700000060.000100", "1700000000.000100"),
        ("2027-01-01", "5m", "2027-03-01T09:00:00Z", "2027-03-01T08:55:00Z"),
        ("2027-01-01", "5m", "2027-03-01T09:00:00+02:00", "2027-03-01T08:55:00+02:00"),
        ("2027-01-01", "5m", "2027-03-01 09:00:00", "2027-03-01 08:55:00"),
        ("2027-01-01", "5m", "2027-03-01", "2027-02-28"),
        ("2027-01-01", "1m", "2027-01-05T16:01:00.000+0000", "2027-01-05T16:00:00.000+0000"),
        ("2027-01-01", "1m", "2099-01-01T00:00:00Z", "2033-05-18T03:32:20Z"),
    ],
)
def test_the_lookback_keeps_the_sources_spelling_and_stops_at_since(since, lookback, cursor, offered):
    values = cursor_type(since=since, lookback=lookback)
    assert values.floor(values.first(), values.read(cursor), 2e9).value == offered


def test_a_feed_may_end_with_its_own_token_but_empty_pages_may_not_go_on_for_ever():
    spec = PollHttp("https://api.example.com/", next="next", next_param="after")
    pager = Pager(spec)
    assert pager.next_page([1], {"next": "a"}, None) == NextPage(token="a")
    assert pager.next_page([], {"next": "a"}, None) is None
    with pytest.raises(ValueError, match="100 in a row held nothing new"):
        for number in range(100):
            pager.next_page([], {"next": number}, None)


def test_a_path_that_selects_several_may_select_none():
    pager = Pager(PollHttp("https://api.example.com/", items="edges[*].node"))
    assert pager.items(200, {"edges": [{"node": [1]}, {"node": 2}]}) == [[1], 2]
    assert pager.items(200, {}) == []


def test_the_backoff_doubles_to_five_minutes_unless_the_source_asks_for_more():
    pace = Pace("1m", None)
    assert [pace.backoff(failures, 0, 0) for failures in (1, 2, 3, 10_000)] == [10, 20, 40, 300]
    assert pace.backoff(1, 900, 1) == 900


def test_a_numeric_cursor_keeps_every_digit():
    values, digits = cursor_type(since=0), b"1799164800.123456789"
    assert data.encode(values.floor(values.first(), values.read(data.decode(digits)), 0).value) == digits
