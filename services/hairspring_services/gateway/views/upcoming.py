"""The coming week's firings.

A version of a schedule is counted once a day, and only when someone asks. A request counts for a short while and answers
with what there is, so that ten thousand schedules hold up neither it nor the gateway.
"""

import asyncio
import heapq
import time
from array import array
from contextlib import suppress
from dataclasses import dataclass, field
from operator import add, sub

from hairspring_core import clock
from hairspring_core.messages.overview import Firings, NextFiring, Upcoming, UpcomingHour
from hairspring_core.store.database import Database
from hairspring_core.store.schedules.reading import enabled_version_ids, next_due, schedules_by_version
from hairspring_core.store.schedules.timings import Eras
from hairspring_core.timing.ahead import hourly
from hairspring_core.values.times import format_instant

WEEK = 7 * 24
_HOURS = WEEK + 25  # a week from any hour of the day
_WORK_SECONDS = 0.08
_CHUNK = 100


@dataclass(slots=True)
class _Count:
    start: float
    totals: list[int] = field(default_factory=lambda: [0] * _HOURS)
    versions: dict[int, tuple[str, array[int]]] = field(default_factory=dict)
    schedules: int = 0


class UpcomingFirings:
    """`offset` is how many seconds past UTC's hours the hours begin: 1800 in India."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._counts: dict[int, _Count] = {}
        self._lock = asyncio.Lock()

    async def week(self, offset: int) -> Upcoming:
        now = clock.now()
        count = await self._updated_count(offset, now)
        first = int(now - count.start) // 3600 + 1
        soonest = [NextFiring(name, format_instant(at)) for name, at in await next_due(self._database, now)]
        start, hours = format_instant(count.start + 3600 * first), count.totals[first : first + WEEK]
        return Upcoming(soonest, start, hours, count.schedules, len(count.versions))

    async def hour(self, start: int, now: float) -> UpcomingHour:
        """For an hour of the week after `now`."""
        count = await self._updated_count(start % 3600, now)
        index = int(start - count.start) // 3600
        found = [(-hours[index], name) for name, hours in count.versions.values() if hours[index]]
        busiest = [Firings(name, -firings) for firings, name in heapq.nsmallest(100, found)]
        return UpcomingHour(busiest, len(found), count.schedules, len(count.versions))

    async def _updated_count(self, offset: int, now: float) -> _Count:
        start = now - (now - offset) % 86400
        async with self._lock:
            deadline = time.monotonic() + _WORK_SECONDS
            count = self._counts.get(offset)
            if count is None or abs(count.start - start) > 1:
                count = self._counts[offset] = _Count(round(start))
            enabled = await enabled_version_ids(self._database)
            count.schedules = len(enabled)
            for version_id in count.versions.keys() - enabled:
                count.totals = list(map(sub, count.totals, count.versions.pop(version_id)[1], strict=True))
            missing = list(enabled - count.versions.keys())
            eras = Eras(self._database)  # not the gateway's own, which would keep them all
            for at in range(0, len(missing), _CHUNK):
                await self._add(count, eras, missing[at : at + _CHUNK], now)
                if time.monotonic() > deadline:
                    break
            return count

    async def _add(self, count: _Count, known: Eras, version_ids: list[int], now: float) -> None:
        for schedule in await schedules_by_version(self._database, known, version_ids):
            hours = array("I", [0]) * _HOURS
            # A schedule that throws, or cannot be read, shows its error on its trigger, and must not hide the others.
            with suppress(Exception):
                hours = hourly(schedule.cursor, schedule.eras, now, count.start, _HOURS)
            count.versions[schedule.version_id] = schedule.name, hours
            count.totals = list(map(add, count.totals, hours, strict=True))
