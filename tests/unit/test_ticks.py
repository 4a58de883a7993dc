"""A schedule's cursor through downtime and changes, with time as an argument."""

from itertools import takewhile

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hairspring_core.definitions.settings import Defaults
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.timing.fired_ranges import extend, not_yet_run
from hairspring_core.timing.ticks import Cursor, Era, advance
from hairspring_core.timing.timing import Timing, spread_offset
from hairspring_core.values.times import format_instant, parse_instant

START = parse_instant("2027-03-01T06:00")


def at(clock):
    return parse_instant(f"2027-03-01T{clock}")


def era(number, since, schedule, enabled=True, anchor=START, disable_at=None):
    trigger = msgspec.convert({"workflow": "w", "schedule": schedule}, Trigger)
    return Era(number, since, Timing("name", trigger, Defaults(), None, anchor, disable_at), enabled, anchor)


def clocks(instants):
    return [format_instant(instant)[11:16] for instant in instants]


@pytest.mark.parametrize(
    ("policy", "fired", "missed", "following"),
    [
        ("once", ["10:00"], 3, "11:00"),
        ("restart", ["10:00"], 3, "11:20"),
        ("all", ["07:00", "08:00", "09:00", "10:00"], 0, "11:00"),
        ("skip", [], 4, "11:00"),
    ],
)
def test_an_hourly_schedule_that_comes_back_at_10_20(policy, fired, missed, following):
    eras = [era(1, START, {"every": "1h", "missed": policy})]
    back = advance(Cursor(1, START, None, 0), eras, at("10:20"))
    assert (clocks(back.firings), back.missed, clocks([back.next_at])) == (fired, missed, [following])
    later = advance(back.cursor, eras, back.next_at + 2)
    assert (clocks(later.firings), later.missed, later.next_at) == ([following], 0, back.next_at + 3600)


def test_a_firing_that_is_only_a_little_late_is_not_missed():
    result = advance(Cursor(1, START, None, 0), [era(1, START, {"every": "1h", "missed": "skip"})], at("07:00:30"))
    assert (clocks(result.firings), result.missed) == (["07:00"], 0)


def test_a_month_of_missed_seconds_is_counted():
    result = advance(Cursor(1, START, None, 0), [era(1, START, {"every": "1s"})], START + 30 * 86400)
    assert (result.firings, result.missed) == ([START + 30 * 86400], 30 * 86400 - 1)


def test_changes_while_the_clock_is_away_each_own_their_time():
    eras = [
        era(1, START, {"cron": "0 * * * *", "missed": "all"}),
        era(2, at("08:10"), {"cron": "0 * * * *"}, enabled=False),
        era(3, at("10:10"), {"cron": "30 * * * *", "missed": "all"}),
    ]
    cursor, fired = Cursor(1, START, None, 0), []
    for _ in range(3):
        result = advance(cursor, eras[cursor.version_id - 1 :], at("11:45"))
        cursor, fired = result.cursor, fired + result.firings
    assert clocks(fired) == ["07:00", "08:00", "10:30", "11:30"]


def test_raising_end_after_revives_a_schedule():
    eras = [era(1, START, {"every": "1h", "end_after": 2, "missed": "all"})]
    ended = advance(Cursor(1, START, None, 0), eras, at("12:00"))
    assert (clocks(ended.firings), ended.next_at) == (["07:00", "08:00"], None)
    revived = advance(ended.cursor, [*eras, era(2, at("12:10"), {"every": "1h", "end_after": 3})], at("12:10"))
    assert (revived.firings, clocks([revived.next_at])) == ([], ["13:00"])


def test_disable_at_ends_the_firings():
    result = advance(
        Cursor(1, START, None, 0),
        [era(1, START, {"every": "1h", "missed": "all"}, disable_at=at("09:00"))],
        at("12:00"),
    )
    assert (clocks(result.firings), result.next_at) == (["07:00", "08:00"], None)


def test_spread_is_inside_its_window_fixed_by_the_name_and_even():
    offsets = [spread_offset(f"customer-{n}", 300) for n in range(3000)]
    assert offsets == [spread_offset(f"customer-{n}", 300) for n in range(3000)]
    assert all(500 < sum(minute * 60 <= offset < minute * 60 + 60 for offset in offsets) < 700 for minute in range(5))


@given(
    form=st.sampled_from([{"every": "7m"}, {"every": "5s"}, {"cron": "*/20 * * * *"}, {"cron": "3,4,50 * * * *"}]),
    policy=st.sampled_from(["once", "all", "skip"]),
    end_after=st.none() | st.integers(1, 300),
    moments=st.lists(st.tuples(st.floats(0, 3000), st.sampled_from(["tick", "tick", "0s", "90s", "20m"])), max_size=25),
)
def test_every_firing_is_run_once_or_counted_whatever_the_outages_and_applies(form, policy, end_after, moments):
    schedule = form | {"missed": policy} | ({"end_after": end_after} if end_after else {})
    eras, cursor, now, fired, missed = [era(0, START, schedule)], Cursor(0, START, None, 0), START, [], 0
    for pause, action in [*moments, (1500, "tick")]:
        now += pause
        if action != "tick":
            eras.append(era(len(eras), now, schedule | {"spread": action}))
            continue
        while True:
            result = advance(cursor, eras[cursor.version_id :], now)
            cursor, fired, missed = result.cursor, fired + result.firings, missed + result.missed
            if result.next_at is None or result.next_at > now:
                break
    due = list(takewhile(lambda instant: instant <= now - eras[-1].timing.offset + 1e-4, eras[0].timing.firings()))
    assert fired == sorted(set(fired))
    assert set(fired) <= set(due)
    assert len(fired) + missed == len(due)
    assert policy != "all" or not missed


@given(st.lists(st.lists(st.integers(0, 60), unique=True).map(sorted), max_size=4))
def test_streaks_remember_exactly_what_ran(batches):
    fired_ranges = [fired_range for batch in batches for fired_range in extend(None, batch)]
    assert not_yet_run(list(range(61)), fired_ranges) == [
        n for n in range(61) if not any(n in batch for batch in batches)
    ]
