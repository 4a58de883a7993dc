"""Moving a schedule's cursor up to the present: which firings run, and which are counted as missed.

The cursor is a nominal time. Each version of the trigger owns the stretch of nominal time up to the moment that the
next was applied, so a change neither loses a firing nor repeats one, however long the clock was away.
"""

import math
from dataclasses import dataclass
from itertools import islice, takewhile

import msgspec

from hairspring_core.timing.timetable import Timetable
from hairspring_core.timing.timing import Timing

MOST_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class Era:
    version_id: int
    since: float
    schedule: Timing | None  # None while the trigger has another source
    enabled: bool
    anchored_at: float

    @property
    def timing(self) -> Timing | None:
        return self.schedule if self.enabled else None


class Cursor(msgspec.Struct, array_like=True, gc=False):
    version_id: int
    through: float
    restarted_at: float | None
    spent: int


class Advance(msgspec.Struct, array_like=True, gc=False):
    cursor: Cursor
    firings: list[float]  # nominal times
    missed: int
    next_at: float | None  # when the next firing is due, spread included
    offset: float


@dataclass(slots=True)
class _Stretch:
    """Firings that are due under one version, and the cursor that lies before them."""

    start: Cursor
    table: Timetable
    first: list[float]
    count: int
    last: float


def table_of(timing: Timing, cursor: Cursor) -> Timetable:
    return timing.table if cursor.restarted_at is None else timing.table.restarted(cursor.restarted_at)


def _due(timing: Timing, cursor: Cursor, until: float) -> _Stretch | None:
    table, left = table_of(timing, cursor), timing.allowance - cursor.spent
    until = min(until, timing.ends_at)
    due = takewhile(lambda instant: instant <= until, table.after(cursor.through))
    first = list(islice(due, int(max(0, min(left, MOST_AT_ONCE)))))
    if not first:
        return None
    count, last = len(first), first[-1]
    if count == MOST_AT_ONCE:
        count, last = table.count(cursor.through, until), table.last(cursor.through, until) or last
        if count > left:
            count, last = int(left), next(islice(table.after(cursor.through), int(left) - 1, None))
    return _Stretch(cursor, table, first, count, last)


def upcoming(timing: Timing | None, cursor: Cursor) -> float | None:
    """The nominal time of the first firing after the cursor."""
    if timing is None or cursor.spent >= timing.allowance:
        return None
    instant = next(table_of(timing, cursor).after(cursor.through), None)
    return instant if instant is not None and instant <= timing.ends_at else None


def first_owed(cursor: Cursor, eras: list[Era]) -> float:
    """No firing before this nominal time is still the clock's to run."""
    if len(eras) > 1 and any(era.timing for era in eras[:-1]):
        return cursor.through + 0.001
    if len(eras) > 1:
        return eras[-1].since
    return upcoming(eras[0].timing, cursor) or math.inf


def _grace(stretch: _Stretch, instant: float) -> float:
    """How late a firing can be and not count as missed: a tenth of the way to the next, from a second to a minute."""
    return min(60.0, max(1.0, (next(stretch.table.after(instant), math.inf) - instant) / 10))


def advance(cursor: Cursor, eras: list[Era], now: float) -> Advance:
    """`eras` is the cursor's version, and every one since."""
    stretches: list[_Stretch] = []
    for era, following in zip(eras, [*eras[1:], None], strict=True):
        offset = era.timing.offset if era.timing else 0.0
        until = (following.since if following else now) - offset
        if era.timing and (stretch := _due(era.timing, cursor, until)):
            stretches.append(stretch)
            cursor = Cursor(era.version_id, stretch.last, cursor.restarted_at, cursor.spent + stretch.count)
        if following:
            kept = (cursor.restarted_at, cursor.spent) if following.anchored_at == era.anchored_at else (None, 0)
            cursor = Cursor(following.version_id, max(cursor.through, until), *kept)

    timing = eras[-1].timing
    ruling = next((era.timing for era in reversed(eras) if era.timing), None)
    firings: list[float] = []
    due = sum(stretch.count for stretch in stretches)
    if ruling and stretches:
        oldest, newest, policy = stretches[0], stretches[-1], ruling.schedule.missed
        lateness = now - ruling.offset - oldest.first[0]
        if policy == "all" and due > len(oldest.first):  # the rest follows in the next tick
            start = oldest.start
            partway = Cursor(start.version_id, oldest.first[-1], start.restarted_at, start.spent + len(oldest.first))
            return Advance(partway, oldest.first, 0, now, ruling.offset)
        if policy == "all" or lateness <= 1 or lateness <= _grace(oldest, oldest.first[0]):
            firings = [instant for stretch in stretches for instant in stretch.first]
        elif policy != "skip" or now - ruling.offset - newest.last <= _grace(newest, newest.last):
            firings = [newest.last]
            if policy == "restart" and timing:
                restarted_at = math.floor((now - timing.offset) * 1000) / 1000
                cursor = Cursor(cursor.version_id, max(cursor.through, restarted_at), restarted_at, cursor.spent)
    offset = ruling.offset if ruling else 0.0
    following_at = upcoming(timing, cursor)
    return Advance(cursor, firings, due - len(firings), None if following_at is None else following_at + offset, offset)
