from datetime import date
from zoneinfo import ZoneInfo

import pytest

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.values.times import parse_instant
from unit.schedules.building import firings, local_firings, spec, timetable

BERLIN = {"timezone": "Europe/Berlin"}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"every": "45m"}, ["01-01 11:05", "01-01 11:50", "01-01 12:35"]),
        ({"cron": "20 * * * *", "end_after": 2}, ["01-01 11:20", "01-01 12:20"]),
        ({"daily": {"at": "09:00", "interval": 2}}, ["01-03 09:00", "01-05 09:00", "01-07 09:00"]),
        ({"rrule": "RRULE:FREQ=DAILY;BYHOUR=9;COUNT=2"}, ["01-02 09:00", "01-03 09:00"]),
        ({"daily": {"at": "23:59"}, "end_by": "2027-01-02"}, ["01-01 23:59", "01-02 23:59"]),
        ({"cron": "0 0 */2 * mon"}, ["01-11 00:00", "01-25 00:00", "02-01 00:00"]),
        ({"cron": "0 0 * * 5L"}, ["01-29 00:00", "02-26 00:00", "03-26 00:00"]),
        ({"cron": "0 0 9 * * MON#2"}, ["01-11 09:00", "02-08 09:00", "03-08 09:00"]),
        ({"cron": "0 0 * * 7-1"}, ["01-03 00:00", "01-04 00:00", "01-10 00:00"]),
    ],
)
def test_without_a_start_it_counts_from_when_it_was_applied(written, expected):
    assert local_firings(timetable(written, "2027-01-01T10:20"), "2027-01-01T10:20", 3) == expected


def test_a_backfill_reaches_before_applying_but_not_before_the_start():
    december = parse_instant("2026-12-01"), parse_instant("2026-12-31")
    assert timetable({"cron": "@daily", "end_after": 2}).count(*december) == 30
    assert timetable({"cron": "@daily", "start_at": "2026-12-30"}).count(*december) == 2


def test_each_firing_of_a_fractional_cadence_leads_to_the_next():
    table = timetable({"every": "1.1s"}, 1798761600.123456)
    instant = 0
    for _ in range(2000):
        instant = next(table.after(instant))
    assert (instant, table.count(0, instant), table.last(0, instant)) == (1798763800.123, 2000, instant)


@pytest.mark.parametrize("written", [{"every": "1s"}, {"cron": "* * * ? * *"}, {"rrule": "FREQ=SECONDLY"}])
def test_an_old_schedule_of_every_second_is_counted_in_bulk(written):
    table = timetable(written | BERLIN | {"start_at": "2020-01-01T00:00Z", "end_after": 300_000_000})
    assert table.count(parse_instant("2027-03-01"), parse_instant("2027-04-01")) == 31 * 86400
    assert table.last(0, float("inf")) == parse_instant("2020-01-01") + 299_999_999
    assert table.most_per_hour() == 3600


def test_a_restart_moves_the_cadence_and_keeps_the_count():
    table = timetable({"every": "1h", "start_at": "2027-01-01T09:00", "end_after": 4})
    restarted = table.restarted(parse_instant("2027-01-01T10:20"))
    assert local_firings(restarted, "2027-01-01T10:20", 9) == ["01-01 11:20", "01-01 12:20"]
    assert local_firings(table, "2027-01-01T10:20", 9) == ["01-01 11:00", "01-01 12:00"]


@pytest.mark.parametrize(
    ("restart", "expected"),
    [("2027-01-02T00:20", ["01-02 01:20", "01-02 22:00"]), ("2027-01-02T21:30", ["01-02 22:00", "01-02 23:00"])],
)
def test_a_restart_lasts_until_its_window_closes(restart, expected):
    table = timetable({"every": "1h", "between": ["22:00", "02:00"]})
    assert local_firings(table.restarted(parse_instant(restart)), restart, 2) == expected


def test_a_firing_moved_out_of_a_gap_has_its_own_time_again():
    table = timetable({"daily": {"at": "02:30"}} | BERLIN, calendar={"weekends": True}, off_days="next")
    assert local_firings(table, "2027-03-27", 2) == ["03-29 02:30", "03-30 02:30"]


def test_a_rule_that_starts_in_a_gap_keeps_its_time():
    table = timetable({"rrule": "FREQ=DAILY", "start_at": "2027-03-28T02:30"} | BERLIN)
    assert local_firings(table, "2027-03-01", 2) == ["03-28 03:00", "03-29 02:30"]


@pytest.mark.parametrize("written", [{"daily": {"at": "00:00"}}, {"every": "1d", "start_at": "2011-12-01"}])
def test_a_day_that_a_zone_left_out(written):
    table = timetable(written | {"timezone": "Pacific/Apia"}, "2011-12-01")
    assert firings(table, "2011-12-29", 3) == [f"2011-12-{day}T10:00:00Z" for day in (29, 30, 31)]


@pytest.mark.parametrize(
    ("written", "most"),
    [
        ({"every": "1h"}, 1),
        ({"every": "7m"}, 9),
        ({"cron": "0,50 0,23 * * *"}, 2),
        ({"daily": {"at": ["01:30", "03:00"]}}, 1),
        ({"daily": {"at": ["01:30", "03:00"]}} | BERLIN, 2),
        ({"every": "1s", "end_after": 10}, 10),
    ],
)
def test_the_fullest_hour(written, most):
    assert timetable(written).most_per_hour() == most


def test_working_days():
    written = {"country": "de", "subdivision": "Bayern", "weekends": ["SUN"], "yearly": ["02-29"]}
    calendar = WorkingDays(spec(Calendar, written | {"dates": [{"from": "2027-01-07", "to": "2027-01-08"}]}))
    assert [day for day in range(1, 12) if calendar.includes(date(2027, 1, day).toordinal())] == [2, 4, 5, 9, 11]
    assert not calendar.includes(date(2028, 2, 29).toordinal())
    zone = ZoneInfo("Europe/Berlin")
    late, past_midnight = parse_instant("2027-01-05T22:59Z"), parse_instant("2027-01-05T23:01Z")
    assert calendar.next_open(late, zone) == late
    assert calendar.next_open(past_midnight, zone) == parse_instant("2027-01-09", zone)
    assert (
        WorkingDays(spec(Calendar, {"dates": [{"from": "2027-01-01", "to": "2040-01-01"}]})).next_open(late, zone)
        is None
    )
