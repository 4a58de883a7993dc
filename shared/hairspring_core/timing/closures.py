"""What calendars and maintenance windows say about starting work now."""

import math
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import NamedTuple

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.definitions.settings import Maintenance, Settings
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.timing.timetable import Timetable
from hairspring_core.values.times import parse_duration, parse_instant, parse_zone

# A maintenance schedule with no start_at counts from here, a Monday, so that it does not shift with each apply.
_ANCHOR = "2024-01-01T00:00"
_YEAR = 365 * 86400


def maintenance_timetable(window: Maintenance, timezone: str) -> Timetable:
    anchor = parse_instant(_ANCHOR, parse_zone(window.schedule.timezone or timezone))
    return Timetable(window.schedule, default_zone=timezone, applied_at=anchor)


class Closures(NamedTuple):
    """fn.closures in SQL. The maintenance window is the first that has not ended."""

    revision: int
    closed_calendars: list[str]
    calendars_open_at: list[float]
    maintenance_from: float | None
    maintenance_until: float | None
    unreadable_calendars: Sequence[str] = ()

    def in_maintenance(self, now: float, buffer: float) -> bool:
        return self.maintenance_from is not None and now >= self.maintenance_from - buffer


class ClosureSchedule:
    def __init__(self, revision: int, settings: Settings, calendars: Mapping[str, Calendar]) -> None:
        self.revision = revision
        self.unreadable_settings: str | None = None  # why; the maintenance windows are then unknown
        self.unreadable_calendars: dict[str, str] = {}  # why, by name
        self._timezone = settings.timezone
        self._calendars: dict[str, tuple[WorkingDays, tzinfo]] = {}
        for name, calendar in calendars.items():
            self.add_calendar(name, calendar)
        self._windows = [
            (maintenance_timetable(window, settings.timezone), parse_duration(window.duration))
            for window in settings.maintenance or ()
        ]
        self._closures, self._valid_until = Closures(revision, [], [], None, None), -math.inf

    @classmethod
    def outdated(cls) -> ClosureSchedule:
        """One that is older than any revision."""
        return cls(-1, Settings(), {})

    def add_calendar(self, name: str, calendar: Calendar) -> None:
        self._calendars[name] = WorkingDays(calendar), parse_zone(calendar.timezone or self._timezone)

    def at(self, now: float) -> Closures:
        if now >= self._valid_until:
            opens = {name: days.next_open(now, zone) or now + _YEAR for name, (days, zone) in self._calendars.items()}
            closed = {name: instant for name, instant in opens.items() if instant > now}
            coming = [
                (start, start + length)
                for table, length in self._windows
                if (start := next(table.after(now - length), None)) is not None
            ]
            start, end = min(coming, default=(None, None))
            self._closures = Closures(
                self.revision, list(closed), list(closed.values()), start, end, list(self.unreadable_calendars)
            )
            # Days begin on a whole minute in every zone.
            self._valid_until = min(now // 60 * 60 + 60, end or math.inf)
        return self._closures
