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

from hairspring_core import clock
from hairspring_core.definitions.queues import QueueSource
from hairspring_core.gates.event import Event
from hairspring_core.queues.demand import backoff, saturation, wanted_runs
from hairspring_core.store.queues.backlogs import Backlog, WatchedQueue, backlogs, ended_runs
from hairspring_services.trigger_evaluator.batch import Cause
from hairspring_services.trigger_evaluator.committer import Committer
from hairspring_services.trigger_evaluator.version import Version

SOONEST_SECONDS = 0.05  # between looks, however many hints come
_BUSY_SECONDS = 0.2
_IDLE_SECONDS = 5.0


@dataclass(slots=True)
class _Watch:
    version: Version
    source: QueueSource
    runs: dict[int, datetime] = field(default_factory=dict)  # those made here and not yet seen to end, and when
    idle_rounds: int = 0  # how often in a row its runs ended without taking an item
    resumes_at: float = 0.0


class QueueTriggers:
    def __init__(self, committer: Committer) -> None:
        self._committer = committer
        self._revision = -1
        self._watches: dict[int, _Watch] = {}
        self._looked_at = self._look_at = 0.0

    def notice(self) -> bool:
        """Takes note that a queue has changed. True if that brings the next look forward."""
        before, self._look_at = self._look_at, min(self._look_at, self._looked_at + SOONEST_SECONDS)
        return bool(self._watches) and self._look_at < before

    async def work(self) -> float:
        """Returns how long may pass before the next call."""
        if self._revision != self._committer.catalog.revision:
            self._follow_definitions()
        if not self._watches:
            return math.inf
        if (now := time.monotonic()) >= self._look_at:
            self._looked_at, self._look_at = now, now + _IDLE_SECONDS
            if await self._look():
                self._look_at = min(self._look_at, now + _BUSY_SECONDS)
        return self._look_at - time.monotonic()

    def _follow_definitions(self) -> None:
        catalog, known = self._committer.catalog, {watch.version.id: watch for watch in self._watches.values()}
        self._revision, self._look_at = catalog.revision, 0.0
        self._watches = {
            version.trigger_id: known.get(version.id) or _Watch(version, version.rule.queue)
            for version in catalog.of_queues
            if version.rule.queue and version.enabled
        }

    async def _look(self) -> bool:
        """True if some trigger wants runs, and so must see its runs end."""
        committer, watches, now = self._committer, self._watches, clock.now()
        watched = [
            WatchedQueue(trigger_id, watch.source.name, saturation(watch.source))
            for trigger_id, watch in watches.items()
        ]
        rows = await backlogs(committer.database, watched)
        closed = committer.catalog.closures.at(now).closed_calendars
        batch, busy, made = await committer.new_batch([]), False, []
        for row in rows:
            watch = watches[row.trigger_id]
            wanted = 0 if row.calendar in closed else wanted_runs(watch.source, row.backlog)
            # After the count, so that a run which the count found gone is judged before it is replaced.
            if row.live < max(wanted, len(watch.runs)):
                await self._judge_ended(watch, row, now)
            if not wanted:
                watch.idle_rounds, watch.resumes_at = 0, 0.0
                continue
            busy = True
            for _ in range(wanted - row.live if now >= watch.resumes_at else 0):
                cause = Cause.of(Event(str(uuid7()), None, {"queue": watch.source.name}, now, now))
                made.append((watch, batch.fire(watch.version, cause), row.now))
        if made and await committer.commit(batch):
            for watch, run_id, since in made:
                watch.runs[run_id] = since
        return busy

    async def _judge_ended(self, watch: _Watch, row: Backlog, now: float) -> None:
        runs = watch.runs
        if not runs:
            return
        ended = await ended_runs(self._committer.database, row.queue_id, runs)
        for run_id in ended:
            del runs[run_id]
        if any(ended.values()):
            watch.idle_rounds, watch.resumes_at = 0, 0.0
        elif ended and now >= watch.resumes_at:  # runs that fail together count once
            watch.idle_rounds += 1
            watch.resumes_at = now + backoff(watch.idle_rounds)
