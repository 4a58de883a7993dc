"""Schedules and calendars from their written form, through the same checks as a definitions file."""

from datetime import datetime
from itertools import islice

import msgspec

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.definitions.problems import InvalidDefinitions, Problem
from hairspring_core.definitions.schedules import Schedule
from hairspring_core.definitions.shape import conform
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.timing.timetable import Timetable
from hairspring_core.values.times import format_instant, parse_instant


def spec(kind, written):
    problems = []
    value = conform(kind, written, (), problems)
    if problems:
        raise InvalidDefinitions(problems)
    return msgspec.convert(value, kind)


def timetable(written, applied="2027-01-01T00:00Z", calendar=None, off_days="skip"):
    return Timetable(
        spec(Schedule, written),
        default_zone="UTC",
        applied_at=parse_instant(applied) if isinstance(applied, str) else applied,
        working_days=calendar and WorkingDays(spec(Calendar, calendar)),
        off_days=off_days,
    )


def refusals(written, **context):
    try:
        return [str(Problem(*fault)) for fault in timetable(written, **context).faults()]
    except InvalidDefinitions as error:
        return [str(problem) for problem in error.problems]


def firings(table, after, most):
    return [format_instant(instant) for instant in islice(table.after(parse_instant(after)), most)]


def local_firings(table, after, most):
    instants = islice(table.after(parse_instant(after, table.zone)), most)
    return [f"{datetime.fromtimestamp(instant, table.zone):%m-%d %H:%M}" for instant in instants]
