"""When a poll fetches."""

import math

import msgspec

from hairspring_core.definitions.settings import Defaults
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.timing.timing import Timing, instant_of
from hairspring_core.values.times import parse_duration

_FIRST_RETRY = 5.0
_LONGEST_RETRY = 300.0
_LONGEST_RETRY_AFTER = 86400.0


def poll_timing(
    name: str, trigger: Trigger, defaults: Defaults, days: WorkingDays | None, anchored_at: float
) -> Timing | None:
    """The trigger's calendar holds back its runs and not its fetches, unless the schedule asks for a working day."""
    if not (trigger.poll and (schedule := trigger.poll.schedule)):
        return None
    days = days if schedule.monthly and schedule.monthly.of == "working_day" else None
    fetches = msgspec.structs.replace(trigger, schedule=schedule, calendar=trigger.calendar if days else None)
    return Timing(name, fetches, defaults, days, anchored_at, instant_of(trigger.disable_at, trigger, defaults))


class Pace:
    """A poll's `every`, or its schedule."""

    def __init__(self, every: str | None, timing: Timing | None) -> None:
        self._every = parse_duration(every) if every else math.inf
        self._timing = timing
        self._table = timing.timetable() if timing else None

    def next_after(self, polled_at: float | None, applied_at: float) -> float | None:
        """It may be past: however many were missed, one fetch catches up. None if the schedule has ended."""
        if not (self._timing and self._table):
            return applied_at if polled_at is None else polled_at + self._every
        offset = self._timing.offset
        following = next(self._table.after(max(applied_at, (polled_at or 0) - offset)), None)
        return None if following is None else following + offset

    def backoff(self, failures: int, retry_after: float, jitter: float) -> float:
        """The wait after this many failures in a row. `jitter` lies between 0 and 1."""
        doubled = min(self._every, _FIRST_RETRY) * 2.0 ** min(failures, 20)
        return max(min(doubled, _LONGEST_RETRY) * (1 - jitter / 4), min(retry_after, _LONGEST_RETRY_AFTER))
