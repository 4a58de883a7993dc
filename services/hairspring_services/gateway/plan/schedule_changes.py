"""How a trigger's schedule moves between the applied and the edited definitions. No I/O."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from hairspring_core.definitions.document import Definitions
from hairspring_core.messages.plans import PlannedSchedule, TriggerPlan
from hairspring_core.store.definitions.triggers import TriggerProgress
from hairspring_core.timing.ticks import Cursor, upcoming
from hairspring_core.timing.timing import Timing
from hairspring_core.validation.schedules import timings
from hairspring_core.values.times import format_instant

_LISTED = 5
_AHEAD = 366 * 86400
_MOST_FIRINGS = 10_000  # of one schedule: a year of hourly ones
_SECONDS = 10  # for all of them


@dataclass(slots=True)
class Side:
    definitions: Definitions
    anchor: float
    used: TriggerProgress | None  # what the schedule has used up, if it goes on from there

    def timing(self, name: str) -> Timing | None:
        return timings(self.definitions, {name: self.anchor}).get(name) if name in self.definitions.triggers else None

    def basis(self, name: str) -> tuple[object, ...]:
        """All that its firings depend on."""
        trigger, settings = self.definitions.triggers[name], self.definitions.settings
        calendar = self.definitions.calendars.get(trigger.calendar or "")
        return trigger.schedule, calendar, trigger.off_days, trigger.disable_at, settings.defaults, self.anchor

    def firings(self, timing: Timing | None, now: float) -> Iterator[float]:
        if timing is None:
            return
        restarted_at, spent = (self.used.restarted_at, self.used.spent) if self.used else (None, 0)
        cursor = Cursor(0, max(self.anchor, now - timing.offset), restarted_at, spent)
        while (nominal := upcoming(timing, cursor)) is not None:
            yield nominal + timing.offset
            cursor = Cursor(0, nominal, restarted_at, cursor.spent + 1)


class ScheduleChanges:
    """An edit to a calendar or to a schedule's end seldom shows in the next few firings, so it looks further."""

    def __init__(self, now: float) -> None:
        self._now, self._seconds_left = now, float(_SECONDS)
        self._later = self._unfinished = 0

    def add(self, plan: TriggerPlan, applied: Side, edited: Side) -> None:
        sides = [(side, side.timing(plan.name)) for side in (applied, edited)]
        before, after = (side.firings(timing, self._now) for side, timing in sides)
        listed = [list(islice(firings, _LISTED)) for firings in (before, after)]
        if listed[0] and listed[0] == listed[1] and applied.basis(plan.name) != edited.basis(plan.name):
            began = time.monotonic()
            listed = self._first_difference(listed[0][-1], before, after, began + self._seconds_left) or listed
            self._seconds_left -= time.monotonic() - began
        plan.applied_schedule, plan.edited_schedule = (
            PlannedSchedule(timing.in_words, list(map(format_instant, firings))) if timing else None
            for (_, timing), firings in zip(sides, listed, strict=True)
        )

    def _first_difference(
        self, shared: float, before: Iterator[float], after: Iterator[float], deadline: float
    ) -> list[list[float]] | None:
        """Each side's firings, from the last that they share."""
        for count, pair in enumerate(zip_longest(before, after), _LISTED):
            if min(filter(None, pair)) > self._now + _AHEAD:
                break
            if pair[0] != pair[1]:
                self._later += 1
                return [
                    list(islice(chain([shared], filter(None, [first]), rest), _LISTED))
                    for first, rest in zip(pair, (before, after), strict=True)
                ]
            if count >= _MOST_FIRINGS or time.monotonic() > deadline:
                self._unfinished += 1
                break
            shared = pair[0]
        return None

    def notes(self) -> Iterator[str]:
        if self._later:
            yield "A schedule that moves only later is listed from its last firing before the move."
        if self._unfinished:
            yield f"Schedules that could not be compared for a whole year, and may move later: {self._unfinished:,}."
