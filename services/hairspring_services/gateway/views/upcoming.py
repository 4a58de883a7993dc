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

from hairspring_core.messages.overview import Firings, NextFiring, Upcoming, UpcomingHour
from hairspring_core.store.database import Database
from hairspring_core.store.schedules.timings import VERSION_IDS, Eras, cursor_of
from hairspring_core.timing.ahead import hourly
from hairspring_core.values.times import format_instant

WEEK = 7 * 24
_HOURS = WEEK + 25  # a week from any hour of the day
_WORK_SECONDS = 0.08
_CHUNK = 100

_ENABLED = """
    select array(select v.id from fn.trigger_states t
                 join hairspring.trigger_versions v on v.trigger_id = t.id and v.until_revision is null
                 where t.source = 'schedule' and t.state = 'enabled')"""
_CURSORS = f"""
    select v.id, t.name, s.version_id, s.through, s.restarted_at, s.spent, {VERSION_IDS}
    from hairspring.trigger_versions v join hairspring.triggers t on t.id = v.trigger_id
    join hairspring.schedules s on s.trigger_id = t.id where v.id = any($1)"""
_NEXT = """
    select t.name, s.next_at from hairspring.schedules s, lateral (
        select name from fn.trigger_states where id = s.trigger_id and source = 'schedule' and state = 'enabled' offset 0) t
    where s.next_at > $1 order by s.next_at limit 10"""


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
        now = time.time()
        count = await self._updated_count(offset, now)
        first = int(now - count.start) // 3600 + 1
        soonest = [NextFiring(name, format_instant(at)) for name, at in await self._database.fetch(_NEXT, now)]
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
            enabled = set(await self._database.fetchval(_ENABLED))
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
        rows = await self._database.fetch(_CURSORS, version_ids)
        for row, eras in zip(rows, await known.of([row["version_ids"] for row in rows]), strict=True):
            hours = array("I", [0]) * _HOURS
            # A schedule that throws shows its error on its trigger, and must not hide the others.
            with suppress(Exception):
                hours = hourly(cursor_of(row), eras, now, count.start, _HOURS)
            count.versions[row["id"]] = row["name"], hours
            count.totals = list(map(add, count.totals, hours, strict=True))
