"""One version of a trigger's schedule, with all that bears on when it fires."""

import math
from collections.abc import Iterator
from functools import cached_property
from hashlib import blake2b
from itertools import islice, takewhile

import msgspec

from hairspring_core.definitions.settings import Defaults
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.timing.timetable import Timetable
from hairspring_core.timing.words import describe
from hairspring_core.values.times import parse_duration, parse_instant, parse_zone


def instant_of(text: str | None, trigger: Trigger, defaults: Defaults) -> float | None:
    return parse_instant(text, parse_zone(trigger.timezone(defaults.timezone))) if text else None


def cadence_of(trigger: Trigger) -> str | None:
    """A schedule counts from when it was first applied, until one of these changes."""
    schedule = trigger.schedule or (trigger.poll.schedule if trigger.poll else None)
    return (
        repr((schedule.at, schedule.every and parse_duration(schedule.every), schedule.start_at)) if schedule else None
    )


def spread_offset(name: str, window: float) -> float:
    share = int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) / 2**64
    return float(math.floor(share * window)) if window >= 60 else math.floor(share * window * 1000) / 1000


class Timing:
    def __init__(
        self,
        name: str,
        trigger: Trigger,
        defaults: Defaults,
        working_days: WorkingDays | None,
        anchored_at: float,
        disable_at: float | None,
    ) -> None:
        assert trigger.schedule
        self.schedule, self.anchored_at, self._calendar = trigger.schedule, anchored_at, trigger.calendar
        self.offset = spread_offset(name, parse_duration(self.schedule.spread or defaults.spread or "0s"))
        # The last nominal time that would fire before the trigger is disabled.
        self.ends_at = math.inf if disable_at is None else disable_at - self.offset - 1e-4
        self._zone, self._working_days, self._off_days = defaults.timezone, working_days, trigger.off_days or "skip"

    def timetable(self, counted: bool = True) -> Timetable:
        return Timetable(
            self.schedule if counted else msgspec.structs.replace(self.schedule, end_after=None),
            default_zone=self._zone,
            applied_at=self.anchored_at,
            working_days=self._working_days,
            off_days=self._off_days,
        )

    @cached_property
    def table(self) -> Timetable:
        """Without end_after. A running schedule counts its own firings, so that raising the number revives it."""
        return self.timetable(counted=False)

    @cached_property
    def allowance(self) -> float:
        """What end_after leaves, once the firings between start_at and its first applying are taken off."""
        if self.schedule.end_after is None:
            return math.inf
        start = self.schedule.start_at and parse_instant(self.schedule.start_at, self.table.zone)
        return self.schedule.end_after - (self.table.count(start - 1, self.anchored_at) if start else 0)

    @cached_property
    def in_words(self) -> str:
        return describe(self.schedule, self._zone, self._calendar, self._off_days)

    def firings(self) -> Iterator[float]:
        """When a newly applied trigger would fire, spread included."""
        nominal = takewhile(lambda instant: instant <= self.ends_at, self.table.after(self.anchored_at))
        left = None if self.allowance == math.inf else max(0, int(self.allowance))
        return (instant + self.offset for instant in islice(nominal, left))
