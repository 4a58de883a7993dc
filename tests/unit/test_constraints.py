"""What a constraint may say, and when its checking stops."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hairspring_core.definitions import document
from hairspring_core.definitions.problems import InvalidDefinitions
from hairspring_core.runs.constraints import stop_instant
from hairspring_core.validation import linking
from hairspring_core.values.times import format_instant, parse_instant, parse_zone

BERLIN = parse_zone("Europe/Berlin")
GO = {"external": {"name": "go"}}
COUNT = {"connection": "db", "query": "select 1", "value": 1}


@pytest.mark.parametrize(
    ("text", "fired", "stops"),
    [
        ("06:00", "2027-01-29T18:00", "2027-01-30T05:00:00Z"),
        ("6:00", "2027-01-29T05:59", "2027-01-29T05:00:00Z"),
        ("06:00", "2027-01-29T06:00", "2027-01-30T05:00:00Z"),
        ("02:30", "2027-03-27T18:00", "2027-03-28T01:00:00Z"),
        ("02:30:15", "2027-10-30T18:00", "2027-10-31T00:30:15Z"),
        ("1h30m", "2027-01-29T18:00", "2027-01-29T18:30:00Z"),
        ("2027-02-01T06:00", "2027-01-29T18:00", "2027-02-01T05:00:00Z"),
    ],
)
def test_when_checking_stops(text, fired, stops):
    assert format_instant(stop_instant(text, parse_instant(fired, BERLIN), BERLIN)) == stops


@given(st.integers(1_700_000_000, 2_000_000_000), st.integers(3, 23), st.integers(0, 59))
def test_a_time_of_day_is_the_next_after_the_firing(fired, hour, minute):
    stops = stop_instant(f"{hour:02}:{minute:02}", fired, BERLIN)
    shown = datetime.fromtimestamp(stops, BERLIN)
    assert (0 < stops - fired <= 25 * 3600, shown.hour, shown.minute) == (True, hour, minute)


@pytest.mark.parametrize(
    ("constraints", "words"),
    [
        ([], "cannot be empty"),
        ([{"stop_checking": "1h"}], "needs count or external"),
        ([GO | {"count": COUNT}], "is one thing"),
        ([GO, GO], "an earlier signal is named"),
        ([GO | {"stop_checking": "25:00"}], "a time of day like 06:00"),
        ([GO | {"stop_checking": "0s"}], "at least 1ms"),
        ([GO | {"stop_checking": "1m"}], "within the delay"),
        ([{"count": COUNT | {"query": "select {{ inputs.a }}"}}], "takes no template"),
        ([{"count": COUNT | {"params": ["{{ secrets.KEY }}"]}}], "a secret here would be stored"),
        ([{"count": COUNT | {"params": ["{{ inputs.a }}"]}}], "inputs has no 'a'"),
        ([{"count": COUNT | {"op": ">="}}], "one of"),
        ([{"count": COUNT | {"value": 10**400}}], "finite"),
        ([{"count": COUNT | {"connection": "api"}}], "needs a connection with postgres"),
    ],
)
def test_refusals(constraints, words):
    definitions = {
        "connections": {"db": {"postgres": "DB"}, "api": {"http": {"base_url": "https://example.com"}}},
        "workflows": {"w": {"steps": [{"id": "a", "set": 1}]}},
        "triggers": {"t": {"workflow": "w", "manual": {}, "delay": "5m", "constraints": constraints}},
    }
    with pytest.raises(InvalidDefinitions) as refusal:
        linking.link(document.check_entries(definitions), {})
    [problem] = refusal.value.problems
    assert words in problem.message
