"""Runs for queue triggers.

Each look compares a backlog with the live runs, and keeps no note of what is owed. So a lost hint, or an item that
arrives as the last run ends, only waits for the next look; and looks are frequent while any trigger wants a run.
Only the back-off is in memory: a new evaluator begins without one.
"""

import math
import time
from dataclasses import dataclass, field
from datetime import datetime
from uuid import uuid7

from asyncpg import Record

from hairspring_core.definitions.queues import QueueSource
from hairspring_core.gates.event import Event
from hairspring_core.queues.demand import backoff, saturation, wanted_runs
from hairspring_core.store.definitions.closures import closure_schedule
from hairspring_core.timing.closures import ClosureSchedule
from hairspring_services.trigger_evaluator.batch import Cause
from hairspring_services.trigger_evaluator.ledger import Ledger
from hairspring_services.trigger_evaluator.version import Version

_SOONEST_SECONDS = 0.05  # between looks, however many hints come
_BUSY_SECONDS = 0.2
_IDLE_SECONDS = 5.0

_BACKLOGS = """
    select t.id, t.calendar, q.id as queue_id, now(),
           (select count(*) from (select from hairspring.items where queue_id = q.id and state = 'new' and priority >= 0
                                  limit w.saturation) counted) as backlog,
           (select count(*) from hairspring.live_runs
            where stage = any(enum_range(null, 'succeeded'::hairspring.stage)) and trigger_id = t.id and not is_test) as live
    from unnest($1::integer[], $2::text[], $3::bigint[]) w(trigger_id, queue, saturation)
    join hairspring.queues q on q.name = w.queue,
    lateral (select id, calendar from fn.trigger_states where id = w.trigger_id and state = 'enabled' offset 0) t"""

# A worker that names no run may be working for any of them.
_ENDED = """
    select r.id, exists (select from hairspring.items
                         where queue_id = $1 and taken_at >= r.since and coalesce(run_id, r.id) = r.id) as took
    from unnest($2::bigint[], $3::timestamptz[]) r(id, since)
    where (select id from hairspring.live_runs where id = r.id) is null"""


@dataclass(slots=True)
class _Watch:
    version: Version
    source: QueueSource
    runs: dict[int, datetime] = field(default_factory=dict)  # those made here and not yet seen to end, and when
    strikes: int = 0
    resumes_at: float = 0.0


class Backlogs:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._revision = -1
        self._watches: dict[int, _Watch] = {}
        self._forecaster = ClosureSchedule.outdated()
        self._looked_at = self._look_at = 0.0

    def notice(self) -> bool:
        """Takes note that a queue has changed. True if that brings the next look forward."""
        before, self._look_at = self._look_at, min(self._look_at, self._looked_at + _SOONEST_SECONDS)
        return bool(self._watches) and self._look_at < before

    async def work(self) -> float:
        """Returns how long may pass before the next call."""
        if self._revision != self._ledger.catalog.revision:
            await self._follow_definitions()
        if not self._watches:
            return math.inf
        if (now := time.monotonic()) >= self._look_at:
            self._looked_at, self._look_at = now, now + _IDLE_SECONDS
            if await self._look():
                self._look_at = min(self._look_at, now + _BUSY_SECONDS)
        return self._look_at - time.monotonic()

    async def _follow_definitions(self) -> None:
        catalog, known = self._ledger.catalog, {watch.version.id: watch for watch in self._watches.values()}
        self._revision, self._look_at = catalog.revision, 0.0
        self._watches = {
            version.trigger_id: known.get(version.id) or _Watch(version, version.rule.queue)
            for version in catalog.of_queues
            if version.rule.queue and version.enabled
        }
        if self._watches:
            self._forecaster = await closure_schedule(self._ledger.database, self._forecaster)

    async def _look(self) -> bool:
        """True if some trigger wants runs, and so must see its runs end."""
        ledger, watches, now = self._ledger, self._watches, time.time()
        sources = [watch.source for watch in watches.values()]
        rows = await ledger.database.fetch(
            _BACKLOGS, list(watches), [source.name for source in sources], list(map(saturation, sources))
        )
        closed = self._forecaster.at(now).closed_calendars
        batch, busy, made = await ledger.new_batch([]), False, []
        for row in rows:
            watch = watches[row["id"]]
            wanted = 0 if row["calendar"] in closed else wanted_runs(watch.source, row["backlog"])
            # After the count, so that a run which the count found gone is judged before it is replaced.
            if row["live"] < max(wanted, len(watch.runs)):
                await self._judge_ended(watch, row, now)
            if not wanted:
                watch.strikes, watch.resumes_at = 0, 0.0
                continue
            busy = True
            for _ in range(wanted - row["live"] if now >= watch.resumes_at else 0):
                cause = Cause.of(Event(str(uuid7()), None, {"queue": watch.source.name}, now, now))
                made.append((watch, batch.fire(watch.version, cause), row["now"]))
        if made and await ledger.commit(batch):
            for watch, run_id, since in made:
                watch.runs[run_id] = since
        return busy

    async def _judge_ended(self, watch: _Watch, row: Record, now: float) -> None:
        runs = watch.runs
        if not runs:
            return
        ended = await self._ledger.database.fetch(_ENDED, row["queue_id"], list(runs), list(runs.values()))
        for run in ended:
            del runs[run["id"]]
        if any(run["took"] for run in ended):
            watch.strikes, watch.resumes_at = 0, 0.0
        elif ended and now >= watch.resumes_at:  # runs that fail together are one strike
            watch.strikes += 1
            watch.resumes_at = now + backoff(watch.strikes)
