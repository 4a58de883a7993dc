"""for_each over a work queue. The run holds its items with no lease: they return when it ends, however it ends."""

from collections.abc import Collection

from hairspring_core import clock
from hairspring_core.queues.items import Lease
from hairspring_core.runs.outcomes import Done, Effect, Failed, Sleep
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.store.definitions.closures import readable_closure_schedule
from hairspring_core.store.definitions.specs import UnreadableDefinition
from hairspring_core.store.queues import items
from hairspring_core.store.queues.effects import settle_item
from hairspring_core.store.queues.items import ItemResult
from hairspring_core.timing.closures import ClosureSchedule
from hairspring_core.values import data
from hairspring_services.workflow_runner.records.base import Record, RecordSource
from hairspring_services.workflow_runner.steps.base import Attempt

_RECHECK_SECONDS = 3600.0  # a closed calendar may be edited meanwhile
_MOST_RUNS = 20_000


class QueueRecords(RecordSource):
    def __init__(self, name: str) -> None:
        self._name = name
        self._closure_schedule = ClosureSchedule.outdated()
        # By run, the latest last. Until its result is recorded an item is still held, and must not be taken again.
        self._settled: dict[int, set[str]] = {}

    async def take(self, attempt: Attempt, count: int, known: Collection[str]) -> list[Record] | Sleep:
        try:
            return await self._take(attempt, count, known)
        except UNAVAILABLE:
            return Sleep(clock.now() + 1, "waiting for the database")

    async def _take(self, attempt: Attempt, count: int, known: Collection[str]) -> list[Record] | Sleep:
        database = attempt.resources.database
        holdings = await items.holdings(database, self._name, attempt.run_id, attempt.step_id)
        if holdings is None:
            raise ValueError(f"there is no queue {self._name!r} any more")
        queue, held = holdings
        if unrecorded := self._settled.pop(attempt.run_id, set()) & held:
            self._settled[attempt.run_id] = unrecorded
        if attempt.firing.mode == "test":
            rows = await items.preview(database, queue, count)
        elif closed := await self._closure(attempt):
            return closed
        elif unjournaled := sorted(map(Lease.parse, held.difference(known, unrecorded)))[:count]:
            # Taken before a crash, or by a call whose answer was lost, and so missing from the journal.
            rows = await items.held_items(database, unjournaled)
        else:
            rows = await items.take(database, queue, count, attempt.run_id, attempt.step_id, leased=False)
        return [Record(str(Lease(item.id, item.fence)), data.decode(item.data)) for item in rows]

    async def _closure(self, attempt: Attempt) -> Sleep | None:
        if calendar := attempt.trigger.calendar:
            self._closure_schedule = await readable_closure_schedule(attempt.resources.database, self._closure_schedule)
            if problem := self._closure_schedule.unreadable_calendars.get(calendar):
                raise UnreadableDefinition(problem)
            closures = self._closure_schedule.at(now := clock.now())
            if calendar in closures.closed_calendars:
                opens_at = closures.calendars_open_at[closures.closed_calendars.index(calendar)]
                return Sleep(min(opens_at, now + _RECHECK_SECONDS), f"waiting for a working day of {calendar!r}")
        return None

    def settle(self, attempt: Attempt, record: Record, outcome: Done | Failed | None) -> tuple[Effect, ...]:
        self._settled[attempt.run_id] = self._settled.pop(attempt.run_id, set()) | {record.id}
        if len(self._settled) > _MOST_RUNS:  # nothing tells a source that a run has ended
            del self._settled[next(iter(self._settled))]
        lease = Lease.parse(record.id)
        if isinstance(outcome, Done):
            result = ItemResult.of(lease, "succeeded", output=data.encode(outcome.output))
        else:
            result = ItemResult.of(lease, "failed", outcome.error) if outcome else ItemResult.of(lease, "returned")
        return (settle_item(attempt.run_id, result),)
