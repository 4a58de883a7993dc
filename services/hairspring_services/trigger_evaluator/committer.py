"""The active evaluator's position, and the commit that moves it."""

import math

from prometheus_client import Counter

from hairspring_core import clock
from hairspring_core.bus.decoding import topic_of
from hairspring_core.bus.reader import Message
from hairspring_core.bus.stream import OWN
from hairspring_core.runtime.service import Service
from hairspring_core.store.evaluation.commit import commit_evaluation
from hairspring_core.store.evaluation.gates import find_seen_ids, next_window_due
from hairspring_core.store.evaluation.lease import EvaluatorPosition, Lease, LeaseLost
from hairspring_core.store.tasks.presence import present_workers
from hairspring_services.trigger_evaluator.batch import Batch
from hairspring_services.trigger_evaluator.catalog import Catalog

_RUNS = Counter("hairspring_runs_created", "Runs created.")
_DROPS = Counter("hairspring_events_dropped", "Events that concerned a trigger and made no run, such as duplicates.")


class Committer:
    def __init__(self, service: Service, lease: Lease, catalog: Catalog) -> None:
        self.service, self.database, self.catalog = service, service.hot[0], catalog
        self.epoch, self.position, self.seal_key = lease
        self.next_due = -math.inf  # no live trigger's window is due before this; minus infinity until it is looked up
        self.waits_due = math.inf  # when the next wait for an event times out
        self.has_arrivals = False  # events have been stored for waits since those were last looked at

    def sequences(self) -> dict[str, int]:
        """The last that has been evaluated of each stream."""
        return {OWN: self.position.sequence} | {
            name: position.sequence for name, position in self.catalog.positions.items()
        }

    def topic_of(self, message: Message) -> str:
        return topic_of(message, self.service.config.events_prefix)

    async def new_batch(self, identities: list[bytes]) -> Batch:
        batch = Batch(self.position.last_run_id, clock.now(), await find_seen_ids(self.database, identities))
        if self.catalog.counted_pools:
            batch.present = await present_workers(self.database, list(self.catalog.counted_pools))
        return batch

    async def commit(self, batch: Batch, position: EvaluatorPosition | None = None) -> bool:
        """False if the definitions have changed, and the batch must be made again."""
        position = (position or self.position)._replace(last_run_id=batch.last_id)
        verdict = await commit_evaluation(
            self.database,
            batch.writes(),
            epoch=self.epoch,
            revision=self.catalog.revision,
            from_sequence=self.position.sequence,
            reached=position,
        )
        if verdict == "fenced":
            raise LeaseLost
        if verdict == "stale":
            await self.catalog.refresh(self.database)
            return False
        self.position = position
        self.has_arrivals |= bool(batch.arrivals)
        if batch.runs or batch.cancellations:
            await self.service.bus.hint("runs")
        if batch.has_constrained:
            await self.service.bus.hint("constraints")
        if batch.has_timers:
            await self.service.bus.hint("timers")
        _RUNS.inc(len(batch.runs))
        _DROPS.inc(len(batch.drops))
        self.catalog.positions |= batch.positions
        for trigger_id in batch.joined:
            self.catalog.set_aside.pop(trigger_id, None)
        if batch.replayed or batch.joined:
            await self.catalog.refresh_progress(self.database)
        if self.next_due == -math.inf or batch.joined:
            self.next_due = await next_window_due(self.database, self.catalog.behind)
        elif not batch.replayed:
            self.next_due = min([self.next_due, *(window.due_at for window in batch.windows if window.due_at)])
        return True
