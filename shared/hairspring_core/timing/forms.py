"""Turns each form of schedule into a source of firings, before its calendar and its bounds."""

from collections.abc import Iterator
from datetime import date, datetime, tzinfo
from functools import partial

from hairspring_core.definitions.calendars import Weekday
from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.schedules import Daily, Monthly, Schedule, Weekly
from hairspring_core.schedules import days
from hairspring_core.schedules.cadence import EVERY_DAY, Cadence, Unbroken, Windows
from hairspring_core.schedules.cron import parse_cron
from hairspring_core.schedules.days import END, milliseconds, parse_time_of_day, weekday
from hairspring_core.schedules.recurrence import ElapsedRecurrence, Recurrence
from hairspring_core.schedules.rrule import ELAPSED_UNITS, parse_rrule
from hairspring_core.schedules.series import Bounded, Limited, Source, Spliced, Walls
from hairspring_core.schedules.wall_clock import Agenda, WallClock
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.values.times import parse_duration, parse_instant

_NTH = {
    "first": slice(0, 1),
    "second": slice(1, 2),
    "third": slice(2, 3),
    "fourth": slice(3, 4),
    "last": slice(-1, None),
}


def read_instant(text: str, zone: tzinfo) -> int:
    return milliseconds(parse_instant(text, zone))


def read_end(text: str, zone: tzinfo) -> int:
    """A bare date covers its day."""
    if len(text) == len("2027-03-01"):
        return min(days.day_start(date.fromisoformat(text).toordinal() + 1, zone) - 1, END)
    return read_instant(text, zone)


def source_of(
    schedule: Schedule, zone: tzinfo, start: int, working_days: WorkingDays | None, restart: int | None
) -> Source:
    """`start` is `start_at`, or else when the schedule was first applied."""
    if schedule.at:
        return Cadence(read_instant(schedule.at, zone), 2 * END, zone)
    if schedule.cron:
        cron = parse_cron(schedule.cron)
        return WallClock(cron.agenda, zone, len(cron.times), elapsed=len(cron.hours) == 24)
    if schedule.rrule:
        return _rrule(schedule.rrule, schedule.start_at, start, zone)
    if schedule.every:
        return _every(schedule, round(parse_duration(schedule.every) * 1000), zone, start, bool(working_days), restart)
    form = schedule.daily or schedule.weekly or schedule.monthly
    assert form is not None
    times = tuple(sorted({parse_time_of_day(text) for text in listed(form.at)}))
    origin = days.day_of(start, zone)
    agenda: Agenda
    if isinstance(form, Monthly):
        agenda = partial(_monthly, form, working_days, days.month_of(origin), times)
    else:
        agenda = partial(_daily_or_weekly, form, _weekdays(form.weekdays), origin, times)
    return WallClock(agenda, zone, len(times))


def _weekdays(names: Weekday | list[Weekday] | None) -> frozenset[int]:
    return frozenset(map(days.WEEKDAYS.index, [names] if isinstance(names, str) else names) if names else EVERY_DAY)


def _every(schedule: Schedule, step: int, zone: tzinfo, start: int, by_day: bool, restart: int | None) -> Source:
    weekdays = _weekdays(schedule.weekdays)
    if schedule.between:
        opens, closes = map(parse_time_of_day, schedule.between)
        windows = Windows(opens, closes, step, zone, weekdays)
        if restart is not None and (closing := windows.closing(restart)):
            return Spliced(windows, Cadence(restart, step, zone), restart, closing)
        return windows

    def cadence(first: int) -> Source:
        return Cadence(first, step, zone, weekdays) if by_day or schedule.weekdays else Unbroken(first, step)

    original = cadence(start if schedule.start_at else start + step)
    return original if restart is None else Spliced(original, cadence(restart), restart, END)


def _rrule(text: str, start_at: str | None, start: int, zone: tzinfo) -> Source:
    rule = parse_rrule(text)
    wall = datetime.fromtimestamp(start // 1000, zone)
    source: Source
    if not start_at:
        # BYHOUR=9 means 09:00:00, not nine with whatever minute and second the definitions were applied at.
        if rule.hours and not rule.minutes and rule.frequency not in ("MINUTELY", "SECONDLY"):
            rule = rule._replace(minutes=(0,))
        if (rule.hours or rule.minutes) and not rule.seconds and rule.frequency != "SECONDLY":
            rule = rule._replace(seconds=(0,))
    if rule.frequency in ELAPSED_UNITS:
        source = ElapsedRecurrence(rule, wall, start, zone)
    else:
        # The time as written, so that a start inside a gap does not shift every later day.
        written = datetime.fromisoformat(start_at.upper()) if start_at else wall
        recurrence = Recurrence(rule, wall if written.tzinfo else written)
        source = WallClock(recurrence.agenda, zone, len(recurrence.times))
    since = start - start % days.SECOND - 1 if start_at else start
    source = Bounded(source, since, read_end(rule.until, zone) if rule.until else END)
    return Limited(source, since, rule.times) if rule.times else source


def _daily_or_weekly(
    form: Daily | Weekly, weekdays: frozenset[int], origin: int, times: Walls, first: int, last: int
) -> Iterator[tuple[int, Walls]]:
    size = 7 if isinstance(form, Weekly) else 1
    origin -= weekday(origin) % size
    step = size * form.interval
    for period in range(first - (first - origin) % step, last + 1, step):
        for day in range(period, period + size):
            if first <= day <= last and weekday(day) in weekdays:
                yield day, times


def _monthly(
    form: Monthly, working_days: WorkingDays | None, origin: int, times: Walls, first: int, last: int
) -> Iterator[tuple[int, Walls]]:
    earliest, latest = days.month_of(first - form.offset_days), days.month_of(last - form.offset_days)
    for month in range(earliest + (origin - earliest) % form.interval, latest + 1, form.interval):
        for day in _days_of_month(form, working_days, days.days_in(month)):
            if first <= day + form.offset_days <= last:
                yield day + form.offset_days, times


def _days_of_month(form: Monthly, working_days: WorkingDays | None, month: range) -> list[int]:
    if form.day:
        return [month[min(form.day, len(month)) - 1]]
    assert form.nth and form.of
    nth = _NTH[form.nth]
    if form.of == "working_day":
        return [day for day in month if working_days and working_days.includes(day)][nth]
    if form.of == "weekday" or form.of == "weekend_day":
        return [day for day in month if (weekday(day) < 5) == (form.of == "weekday")][nth]
    return sorted(day for wanted in _weekdays(form.of) for day in month[(wanted - weekday(month[0])) % 7 :: 7][nth])
