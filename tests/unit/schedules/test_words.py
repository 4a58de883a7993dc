import pytest

from hairspring_core.definitions.schedules import Schedule
from hairspring_core.timing.words import describe
from unit.schedules.building import spec


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ({"at": "2027-03-01T09:00+01:00"}, "Once, on 1 March 2027 at 08:00"),
        ({"cron": "0 9 * * 2-6"}, "At 09:00 on Tuesday to Saturday"),
        ({"cron": "0 0 9 ? * 2-6"}, "At 09:00 on Monday to Friday"),
        ({"cron": "0 15 10 ? * 6L"}, "At 10:15 on the last Friday of the month"),
        ({"cron": "*/15 9-17 * * *"}, "Every 15 minutes from 09:00 to 17:59"),
        ({"cron": "*/25 * * * *"}, "At minute 0, 25 and 50 of every hour"),
        ({"cron": "0 8 10 * 1"}, "At 08:00 on the 10th day of the month and also on Monday"),
        ({"every": "1d"}, "Every 24 hours"),
        (
            {"every": "1.5h", "between": ["22:00", "02:30"]},
            "Every 1 hour and 30 minutes from 22:00 to 02:30 the next day",
        ),
        (
            {"weekly": {"interval": 2, "weekdays": ["wed", "mon"], "at": "1:15"}},
            "Every 2nd week on Monday and Wednesday at 01:15",
        ),
        (
            {"monthly": {"nth": "last", "of": "working_day", "offset_days": -3, "at": "17:00"}},
            "3 days before the last working day of every month at 17:00",
        ),
        ({"rrule": "FREQ=MONTHLY;BYDAY=-2MO;BYHOUR=9"}, "Every month on the 2nd-to-last Monday of the month at 09:00"),
    ],
)
def test_each_form(written, words):
    assert describe(spec(Schedule, written), "UTC") == f"{words} (UTC)."


def test_bounds_and_calendar():
    schedule = spec(Schedule, {"daily": {"at": "18:00"}, "start_at": "2027-02-01", "end_after": 3, "spread": "5m"})
    assert describe(schedule, "Asia/Tokyo", "office", "next") == (
        "Every day at 18:00 (Asia/Tokyo), from 1 February 2027, ending after 3 firings, "
        "moving from a non-working day to the next working day of the calendar 'office', up to 5 minutes later."
    )
