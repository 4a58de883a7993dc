"""The nominal times of a schedule: its form, then its calendar, then its bounds."""

from bisect import bisect_left
from collections.abc import Iterator
from copy import copy

from hairspring_core.definitions.fields import Faults
from hairspring_core.definitions.schedules import OffDays, Schedule
from hairspring_core.schedules.days import BEGINNING, DAY, END, HOUR, milliseconds
from hairspring_core.schedules.density import most_per_hour
from hairspring_core.schedules.series import Bounded, Limited, Series, Source, distinct
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.timing.forms import read_end, read_instant, source_of
from hairspring_core.timing.off_days import Moved, Skipped
from hairspring_core.values.times import format_instant, parse_zone


class Timetable:
    """`applied_at` is when the schedule was first applied.

    Without `start_at`, intervals and `end_after` count from it. It is no lower bound, so that a backfill can reach
    further back, except to the forms that begin at their start: `rrule`, and `every` without a window.
    """

    def __init__(
        self,
        schedule: Schedule,
        *,
        default_zone: str,
        applied_at: float,
        working_days: WorkingDays | None = None,
        off_days: OffDays = "skip",
    ) -> None:
        self.zone = parse_zone(schedule.timezone or default_zone)
        self._schedule, self._working_days, self._off_days = schedule, working_days, off_days
        self._applied = milliseconds(applied_at)
        self._start = read_instant(schedule.start_at, self.zone) if schedule.start_at else self._applied
        self._after = self._start - 1 if schedule.start_at else BEGINNING
        self._end = read_end(schedule.end_by, self.zone) if schedule.end_by else END
        self._source = self._bounded(self._on_working_days(self._form()))

    def after(self, instant: float) -> Iterator[float]:
        """The firings strictly after an instant, in order."""
        for _, base, walls in self._between(milliseconds(instant), END):
            for wall in walls:
                yield (base + wall) / 1000

    def count(self, after: float, through: float) -> int:
        """How many firings there are in (after, through]."""
        return sum(len(walls) for _, _, walls in self._between(milliseconds(after), milliseconds(through)))

    def count_by_hour(self, after: float, through: float, start: float) -> Iterator[tuple[int, int]]:
        """The firings in (after, through], as hours since `start` with their counts. An hour may come twice."""
        origin = milliseconds(start)
        for _, base, walls in self._between(milliseconds(after), milliseconds(through)):
            done = 0
            while done < len(walls):
                hour = (base + walls[done] - origin) // HOUR
                reached = bisect_left(walls, origin + (hour + 1) * HOUR - base, done)
                yield hour, reached - done
                done = reached

    def last(self, after: float, through: float) -> float | None:
        """The latest firing in (after, through]."""
        low, high, reach = milliseconds(after), milliseconds(through), DAY
        while low < high:
            if ends := [base + walls[-1] for _, base, walls in self._between(max(low, high - reach), high)]:
                return ends[-1] / 1000
            high, reach = high - reach, reach * 4
        return None

    def restarted(self, instant: float) -> Timetable:
        """For `every`: the next firing is one interval after the instant. A window's next opening is not moved.

        The result depends on this instant alone, not on earlier restarts, so it is the only one to remember. Up to it
        the original cadence stands, and is what `end_after` counts.
        """
        if not self._schedule.every:
            raise ValueError("only a schedule with `every` can be restarted")
        restarted = copy(self)
        restarted._source = self._bounded(self._on_working_days(self._form(milliseconds(instant))))
        return restarted

    def most_per_hour(self) -> int:
        """The most firings in any half-open hour, over a year or more of those to come."""
        return most_per_hour(self._between(self._applied, END))

    def faults(self) -> Faults:
        """What only the calendar or the time of applying shows to be wrong, by path from the schedule."""
        schedule = self._schedule
        if self._lacks_calendar():
            yield ("monthly", "of"), "working_day needs a calendar; name one in the trigger's `calendar`"
        elif schedule.start_at and self._end < self._start:
            yield ("end_by",), f"{schedule.end_by} is before start_at, {schedule.start_at}"
        elif self._fires(self._source):
            return
        elif schedule.at and read_instant(schedule.at, self.zone) <= self._applied:
            yield ("at",), f"{schedule.at} ({self.zone}) is already past"
        elif schedule.end_by and self._end <= self._applied:
            yield ("end_by",), f"{schedule.end_by} ({self.zone}) is already past"
        else:
            yield self._why_idle()

    def has_ended(self) -> bool:
        """Of one with faults: whether they come only of its being applied too late."""
        schedule = self._schedule
        if self._lacks_calendar() or (schedule.start_at and self._end < self._start):
            return False
        if schedule.at:
            return read_instant(schedule.at, self.zone) <= self._applied
        if schedule.end_by and not schedule.start_at:  # it may count from its applying, and so have no past
            return self._end <= self._applied or bool(self._fires(self._form()))
        return any(self._source.between(BEGINNING, self._applied))

    def _lacks_calendar(self) -> bool:
        return bool(self._schedule.monthly and self._schedule.monthly.of == "working_day" and not self._working_days)

    def _why_idle(self) -> tuple[tuple[str], str]:
        schedule, form = self._schedule, self._form()
        endless = Bounded(self._on_working_days(form), self._after, END)
        if first := self._fires(endless):
            if schedule.end_by and first > self._end:
                return ("end_by",), f"can never fire: it ends before its next firing, {format_instant(first / 1000)}"
            return ("end_after",), "has already ended: that many firings have passed since start_at"
        if self._working_days and self._fires(Bounded(form, self._after, END)):
            if self._off_days == "skip":
                return (schedule.form,), "can never fire: it falls only on non-working days; off_days can move it"
            return (schedule.form,), "can never fire: the calendar leaves it no working day that is still to come"
        if (schedule.cron or schedule.rrule) and any(endless.between(BEGINNING, self._applied)):
            return (schedule.form,), "has already ended: all its firings are past"
        return (schedule.form,), "can never fire: no date and time to come matches it"

    def _fires(self, source: Source) -> int | None:
        return next((base + walls[0] for _, base, walls in source.between(self._applied, END)), None)

    def _between(self, after: int, through: int) -> Iterator[Series]:
        return distinct(self._source.between(after, through))

    def _form(self, restart: int | None = None) -> Source:
        return source_of(self._schedule, self.zone, self._start, self._working_days, restart)

    def _on_working_days(self, source: Source) -> Source:
        if self._working_days is None:
            return source
        if self._off_days == "skip":
            return Skipped(source, self._working_days)
        return Moved(source, self._working_days, self.zone, forward=self._off_days == "next")

    def _bounded(self, source: Source) -> Source:
        if self._schedule.end_after:
            source = Limited(
                source, self._after if self._schedule.start_at else self._applied, self._schedule.end_after
            )
        return Bounded(source, self._after, self._end)
