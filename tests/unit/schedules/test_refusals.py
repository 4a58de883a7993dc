import pytest

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.definitions.problems import InvalidDefinitions
from unit.schedules.building import refusals, spec

NINE = {"at": "09:00"}
OLD = {"start_at": "2020-01-01"}


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({}, "needs one of at, cron"),
        ({"cron": "@daily", "every": "1h"}, "every: a schedule has one form"),
        ({"cron": "@daily", "between": ["08:00", "18:00"]}, "between: between goes with every"),
        ({"daily": NINE, "weekdays": ["mon"]}, "weekdays: weekdays here goes with every; put it inside daily"),
        ({"cron": "@daily", "missed": "restart"}, "missed: restart goes with every"),
        ({"at": "2027-03-01", "end_after": 2}, "end_after: at fires once"),
        ({"at": "2026-03-01"}, "at: 2026-03-01 (UTC) is already past"),
        ({"every": "500ms"}, "every: must be at least 1s"),
        ({"every": "1h", "between": ["08:00", "8:00"]}, "between: opens and closes at the same time"),
        ({"every": "1h", "between": ["08:00", "24:00"]}, "between[1]: '24:00' is not a time of day"),
        ({"every": "1h", "end_by": "9999-12-31"}, "end_by: schedules reach from 1970 to 2199"),
        ({"every": "7d", "weekdays": "mon"}, "every: can never fire"),
        ({"daily": NINE | {"interval": 7, "weekdays": "mon"}}, "daily: can never fire"),
        ({"monthly": NINE | {"nth": "first"}}, "monthly: needs day, or nth with of"),
        ({"monthly": NINE | {"day": 1, "of": "mon"}}, "monthly.of: monthly takes day, or nth with of"),
        ({"monthly": NINE | {"nth": "last", "of": "working_day"}}, "monthly.of: working_day needs a calendar"),
        ({"cron": "0 0 9 * * 1"}, "cron: the weekday '1' is ambiguous"),
        ({"cron": "0 12 * * ? *"}, "cron: six fields are Quartz"),
        ({"cron": "R * * * *"}, "cron: the minute takes 0 to 59, not 'r'"),
        ({"cron": "*/90 * * * *"}, "cron: a step in the minute is from 1 to 60"),
        ({"cron": "1,,2 * * * *"}, "cron: the minute cannot be ''"),
        ({"cron": "0 0 31 4,6 *"}, "cron: can never fire"),
        ({"cron": "@reboot"}, "cron: '@reboot' is not one of"),
        ({"cron": "0 0 0 * * ? 2025"}, "cron: has already ended"),
        ({"rrule": "FREQ=DAILY;BYDAYS=MO"}, "rrule: 'BYDAYS' is not part of a rule; did you mean 'BYDAY'?"),
        ({"rrule": "DTSTART:20270101T090000\nRRULE:FREQ=DAILY"}, "rrule: takes the rule alone"),
        ({"rrule": "FREQ=WEEKLY;BYDAY=2MO"}, "rrule: a numbered BYDAY"),
        ({"rrule": "FREQ=MONTHLY;BYMONTHDAY=0"}, "rrule: BYMONTHDAY takes -31 to 31 except 0"),
        ({"rrule": "FREQ=SECONDLY;INTERVAL=2;BYSECOND=1"} | OLD, "rrule: can never fire"),
        ({"rrule": "FREQ=WEEKLY;BYDAY=MO;BYSETPOS=2"}, "rrule: can never fire"),
        ({"rrule": "FREQ=DAILY;COUNT=3"} | OLD, "rrule: has already ended"),
        ({"daily": NINE, "end_after": 3} | OLD, "end_after: has already ended"),
        ({"daily": NINE, "end_by": "2026-12-31"} | OLD, "end_by: 2026-12-31 (UTC) is already past"),
        ({"daily": NINE, "start_at": "2027-06-02", "end_by": "2027-06-01"}, "end_by: 2027-06-01 is before start_at"),
        ({"cron": "0 0 1 7 *", "end_by": "2027-06-01"}, "end_by: can never fire"),
    ],
)
def test_a_faulty_schedule_is_refused_once_by_its_field(written, message):
    (refusal,) = refusals(written)
    assert refusal.startswith(message)


def test_a_schedule_that_its_calendar_silences_is_refused():
    saturdays = {"weekly": NINE | {"weekdays": "sat"}}
    assert "only on non-working days" in refusals(saturdays, calendar={"weekends": True})[0]
    assert refusals(saturdays, calendar={"weekends": True}, off_days="next") == []


@pytest.mark.parametrize("off_days", ["skip", "next", "previous"])
def test_a_calendar_that_never_opens_ends_the_search(off_days):
    closed = {"dates": [{"from": "1970-01-01", "to": "2999-12-31"}]}
    assert "can never fire" in refusals({"every": "1s"}, calendar=closed, off_days=off_days)[0]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"timezone": "UTC"}, "names no day"),
        ({"dates": ["24.12.2027"]}, "dates[0]: '24.12.2027' is not a date"),
        ({"dates": [{"from": "2027-12-24", "to": "2027-12-01"}]}, "dates[0].to: 2027-12-01 is before"),
        ({"yearly": ["24-12"]}, "yearly[0]: '24-12' is not a month and a day"),
        ({"weekends": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]}, "weekends: leaves no working day"),
        ({"country": "Atlantis"}, "country: no public holidays are known"),
        ({"country": "DE", "subdivision": "TX"}, "subdivision: 'TX' is not a subdivision of DE"),
        ({"subdivision": "BY"}, "subdivision needs a country"),
    ],
)
def test_a_faulty_calendar_is_refused(written, message):
    with pytest.raises(InvalidDefinitions) as refusal:
        spec(Calendar, written)
    assert str(refusal.value).startswith(message)
