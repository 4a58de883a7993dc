"""The bodies of the API for how things stand: history, services, upcoming firings and calendars."""

from typing import Any, Literal

from msgspec import Struct

SERVICES = ("gateway", "trigger-evaluator", "workflow-runner", "clock", "constraint-listener", "alert")
# Each period's length, and the step of its samples, in seconds.
PERIODS = {"15m": (900, 10), "1h": (3600, 30), "24h": (86400, 900), "7d": (7 * 86400, 7200)}


class Sample(Struct):
    """What happened in the `seconds` that were watched of one step. From `unfinished` on, each is the highest seen."""

    at: str
    seconds: float
    events: int
    fired: int
    succeeded: int
    failed: int
    stopped: int
    expired: int
    skipped: int
    unfinished: int
    unread: int
    lag: float
    concurrency_used: float | None  # as a share of the shared limit, if there is one
    rate_used: float | None


class LimitUse(Struct):
    name: Literal["concurrency", "per_second", "per_minute", "per_hour"]
    limit: int
    used: int


class Overview(Struct):
    """How things stand `at` this moment, and the period's samples. A step in which no clock ran has no sample.

    `unfinished` counts runs, `unread` counts events still to be evaluated, and `lag` is the age in seconds of the oldest.
    """

    at: str
    unfinished: int
    unread: int
    lag: float
    limits: list[LimitUse]
    period: int
    step: int
    samples: list[Sample]


class Replica(Struct):
    """One process. It is `lost` if it has been silent for 15 seconds without having stopped cleanly."""

    address: str
    state: Literal["up", "degraded", "lost"]
    fault: str | None
    version: str
    started_at: str
    seen_at: str


class ServiceView(Struct):
    """Its state is that of its best replica."""

    name: str
    state: Literal["up", "degraded", "down"]
    replicas: list[Replica]


class NextFiring(Struct):
    trigger: str
    at: str


class Upcoming(Struct):
    """`hours` counts the firings of enabled schedules in each hour of the week from `start`, the next whole hour.

    Until `counted` reaches `schedules` it leaves some out; ask again.
    """

    next: list[NextFiring]
    start: str
    hours: list[int]
    schedules: int
    counted: int


class Firings(Struct):
    trigger: str
    firings: int


class UpcomingHour(Struct):
    """`busiest` has up to a hundred of the `triggers` that fire in the hour."""

    busiest: list[Firings]
    triggers: int
    schedules: int
    counted: int


class CalendarView(Struct):
    """`triggers` counts those that use it."""

    name: str
    owner: str
    triggers: int
    definition: Any


class DayOff(Struct):
    date: str
    reason: Literal["holiday", "weekend", "listed"]
    name: str | None  # of a public holiday


class CalendarYear(Struct):
    name: str
    year: int
    working_days: int
    days_off: list[DayOff]
