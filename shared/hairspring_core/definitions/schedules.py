"""Schedules: the times at which a trigger fires."""

from typing import Annotated, Literal

from msgspec import Meta

from hairspring_core.definitions.calendars import Weekday
from hairspring_core.definitions.fields import Count, Duration, Faults, Some, Spec, Zone, checked
from hairspring_core.schedules.cron import parse_cron
from hairspring_core.schedules.days import FIRST_YEAR, LAST_YEAR, parse_time_of_day
from hairspring_core.schedules.rrule import parse_rrule
from hairspring_core.values.times import parse_duration, parse_instant

FORMS = ("at", "cron", "rrule", "every", "daily", "weekly", "monthly")


def _check_moment(text: str) -> None:
    parse_instant(text)
    if not FIRST_YEAR <= int(text[:4]) <= LAST_YEAR:
        raise ValueError(f"schedules reach from {FIRST_YEAR} to {LAST_YEAR}; leave out a bound that is not needed")


def _check_interval(text: str) -> None:
    seconds = parse_duration(text)
    if seconds < 1:
        raise ValueError("must be at least 1s")
    if round(seconds, 3) != seconds:
        raise ValueError("must be a whole number of milliseconds")


Moment = Annotated[str, checked(_check_moment, "an instant like 2027-03-01T09:00")]
TimeOfDay = Annotated[str, checked(parse_time_of_day, 'a time of day like "18:00"')]
CronText = Annotated[str, checked(parse_cron, 'a cron expression like "*/5 * * * *"')]
RuleText = Annotated[str, checked(parse_rrule, "a rule like FREQ=WEEKLY;BYDAY=MO")]
Interval = Annotated[str, checked(_check_interval, "a duration with its unit, like 30s or 5m")]
Weekdays = Weekday | Some[Weekday]
OffDays = Literal["skip", "next", "previous"]


class Daily(Spec, frozen=True):
    """Every `interval` days, where that is one of the `weekdays`."""

    at: TimeOfDay | Some[TimeOfDay]
    interval: Count = 1
    weekdays: Weekdays | None = None


class Weekly(Spec, frozen=True):
    """Weeks start on Monday."""

    at: TimeOfDay | Some[TimeOfDay]
    weekdays: Weekdays
    interval: Count = 1


class Monthly(Spec, frozen=True):
    """On a `day`, or on the `nth` `of` some kind of day."""

    at: TimeOfDay | Some[TimeOfDay]
    interval: Count = 1
    day: Annotated[int, Meta(ge=1, le=31)] | None = None
    nth: Literal["first", "second", "third", "fourth", "last"] | None = None
    of: Literal[Weekday, "weekday", "weekend_day", "working_day"] | Some[Weekday] | None = None
    offset_days: Annotated[int, Meta(ge=-999, le=999)] = 0

    def faults(self) -> Faults:
        if self.day and (self.nth or self.of):
            yield ("nth" if self.nth else "of",), "monthly takes day, or nth with of, but not both"
        elif not self.day and not (self.nth and self.of):
            yield (), "needs day, or nth with of, like {nth: last, of: fri}"


class Schedule(Spec, frozen=True):
    """One form, and the bounds and policies that go with it."""

    at: Moment | None = None
    cron: CronText | None = None
    rrule: RuleText | None = None
    every: Interval | None = None
    between: Annotated[list[TimeOfDay], Meta(min_length=2, max_length=2)] | None = None
    weekdays: Weekdays | None = None
    daily: Daily | None = None
    weekly: Weekly | None = None
    monthly: Monthly | None = None
    timezone: Zone | None = None
    start_at: Moment | None = None
    end_after: Count | None = None
    end_by: Moment | None = None
    spread: Duration | None = None
    missed: Literal["once", "restart", "all", "skip"] = "once"

    @property
    def form(self) -> str:
        return next(name for name in FORMS if getattr(self, name) is not None)

    def faults(self) -> Faults:
        forms = [name for name in FORMS if getattr(self, name) is not None]
        if not forms:
            yield (), f"needs one of {', '.join(FORMS)}"
            return
        for extra in forms[1:]:
            if forms[0] == "at":
                yield ("at",), f"at is for a single firing, and cannot stand beside {extra}; did you mean start_at?"
            else:
                yield (extra,), f"a schedule has one form, and this one has {forms[0]}"
        if self.every is None:
            if self.between:
                yield ("between",), f"between goes with every, not with {forms[0]}"
            if self.weekdays:
                hint = (
                    f"put it inside {forms[0]}" if forms[0] in ("daily", "weekly") else f"this schedule has {forms[0]}"
                )
                yield ("weekdays",), f"weekdays here goes with every; {hint}"
            if self.missed == "restart":
                yield ("missed",), f"restart goes with every; with {forms[0]} choose once, all or skip"
        if self.between and parse_time_of_day(self.between[0]) == parse_time_of_day(self.between[1]):
            yield ("between",), 'opens and closes at the same time; a whole day is ["00:00", "23:59:59"]'
        if forms == ["at"]:
            for name in ("start_at", "end_after", "end_by"):
                if getattr(self, name) is not None:
                    yield (name,), f"at fires once, so {name} does not apply"
