"""The active evaluator's place in the record, and the one way in which it moves."""

import math
import time

from prometheus_client import Counter

from hairspring_core.bus.decoding import topic_of
from hairspring_core.bus.reader import Message
from hairspring_core.bus.stream import OWN
from hairspring_core.runtime.service import Service
from hairspring_services.trigger_evaluator import queries
from hairspring_services.trigger_evaluator.batch import Batch
from hairspring_services.trigger_evaluator.catalog import Catalog
from hairspring_services.trigger_evaluator.queries import Lease, Place

_RUNS = Counter("hairspring_runs_created", "Runs created.")
_DROPS = Counter("hairspring_events_dropped", "Events that concerned a trigger and made no run, such as duplicates.")


class Deposed(Exception):
    """Another evaluator has the lease."""


class Ledger:
    def __init__(self, service: Service, lease: Lease, catalog: Catalog) -> None:
        self.service, self.database, self.catalog = service, service.hot[0], catalog
        self.epoch, self.place, self.seal_key = lease
        self.next_due = -math.inf  # no live trigger's window is due before this; minus infinity until it is looked up
        self.waits_due = math.inf  # when the next wait for an event times out
        self.has_arrivals = False  # events have been filed since the waits were last looked at

    def sequences(self) -> dict[str, int]:
        """The last that has been evaluated of each stream."""
        return {OWN: self.place.sequence} | {
            name: position.sequence for name, position in self.catalog.positions.items()
        }

    def topic_of(self, message: Message) -> str:
        return topic_of(message, self.service.config.events_prefix)

    async def new_batch(self, identities: list[bytes]) -> Batch:
        batch = Batch(self.place.last_id, time.time(), await queries.seen_ids(self.database, identities))
        if self.catalog.counted_pools:
            batch.present = await queries.present_workers(self.database, list(self.catalog.counted_pools))
        return batch

    async def commit(self, batch: Batch, place: Place | None = None) -> bool:
        """False if the definitions have changed, and the batch must be made again."""
        place = (place or self.place)._replace(last_id=batch.last_id)
        verdict = await queries.commit(
            self.database, self.epoch, self.catalog.revision, self.place.sequence, place, batch
        )
        if verdict == "fenced":
            raise Deposed
        if verdict == "stale":
            await self.catalog.refresh(self.database)
            return False
        self.place = place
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
        if batch.replayed or batch.joined:
            await self.catalog.refresh_progress(self.database)
        if self.next_due == -math.inf or batch.joined:
            self.next_due = await queries.next_due(self.database, list(self.catalog.replays))
        elif not batch.replayed:
            self.next_due = min([self.next_due, *(due_at for _, _, due_at, _ in batch.windows if due_at)])
        return True
