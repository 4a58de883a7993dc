"""One term as the active evaluator: from taking the lease until anything at all is in doubt."""

import time
from collections.abc import Callable

from prometheus_client import Counter, Gauge

from hairspring.bus.reader import Message, Reader
from hairspring.bus.stream import Position, Stream
from hairspring.messages.internal import FireReply, FireRequest
from hairspring.runtime.service import Service
from hairspring.store.incidents import raise_incident
from hairspring_services.trigger_evaluator import decoding, manual, matching, queries
from hairspring_services.trigger_evaluator.batch import Batch
from hairspring_services.trigger_evaluator.catalog import Catalog
from hairspring_services.trigger_evaluator.queries import Lease
from hairspring_services.trigger_evaluator.resuming import lost_place

_BATCH = 1000
_EVENTS = Counter("hairspring_events_evaluated", "Messages read from the stream and evaluated.")
_RUNS = Counter("hairspring_runs_created", "Runs created.")
_DROPS = Counter("hairspring_events_dropped", "Matching events that made no run, such as duplicates.")
_BACKLOG = Gauge("hairspring_events_backlog", "Messages in the stream that have not been read yet.")


class Deposed(Exception):
    """Another evaluator has the lease."""


class Term:
    def __init__(self, service: Service, lease: Lease, catalog: Catalog, wake: Callable[[], None]) -> None:
        self._service, self._database = service, service.database
        self._lease, self._catalog = lease, catalog
        self._reader = Reader(Stream(service.bus.link, service.bus.subjects), wake)
        self._messages: list[Message] = []  # taken from the reader, and not yet committed

    async def begin(self) -> None:
        stream = self._reader.stream
        await stream.ensure(self._service.config.stream_bytes)
        if place := await lost_place(stream, self._lease.position):
            await raise_incident(
                self._database,
                "events_lost",
                "The stream was replaced, restored or purged. Events published straight to NATS and not yet "
                "evaluated are lost; those that came by HTTP are being sent again.",
            )
            if not await queries.reposition(self._database, self._lease.epoch, place):
                raise Deposed
            self._lease = self._lease._replace(position=place)
        await self._reader.open(self._lease.position.sequence + 1)

    async def end(self) -> None:
        await self._reader.close()

    async def evaluate_events(self) -> bool:
        """One batch. False if there was nothing to do."""
        self._messages = self._messages or await self._reader.take(_BATCH)
        if not self._messages:
            return False
        references = {reference[0] for message in self._messages if (reference := decoding.inbox_reference(message))}
        inbox = await queries.inbox_rows(self._database, references)
        readings = matching.read(self._messages, inbox, self._catalog, self._service.config.events_prefix)
        batch = await self._new_batch(matching.identities(readings))
        count = matching.decide(readings, batch)
        last = self._messages[count - 1]
        skipped = last.sequence - self._lease.position.sequence - count if self._lease.position.sequence else 0
        if await self._commit(batch, Position(last.sequence, last.time)):
            del self._messages[:count]
            _EVENTS.inc(count)
            _BACKLOG.set(self._reader.backlog)
            if skipped > 0:
                await raise_incident(
                    self._database, "events_lost", f"{skipped} events were deleted from the stream unread."
                )
        return True

    async def fire(self, requests: list[FireRequest]) -> list[FireReply]:
        await self._catalog.refresh(self._database)
        while True:
            batch = await self._new_batch([manual.identity(request) for request in requests])
            replies = [manual.decide(request, self._catalog, batch, time.time()) for request in requests]
            if await self._commit(batch, self._lease.position):
                return replies

    async def _new_batch(self, identities: list[bytes]) -> Batch:
        return Batch(self._lease.last_run_id, time.time(), await queries.sightings(self._database, identities))

    async def _commit(self, batch: Batch, position: Position) -> bool:
        """False if the definitions have changed, and the batch must be made again."""
        verdict = await queries.commit(self._database, self._lease, self._catalog.revision, position, batch)
        if verdict == "fenced":
            raise Deposed
        if verdict == "stale":
            await self._catalog.refresh(self._database)
            return False
        self._lease = Lease(self._lease.epoch, position, batch.last_run_id)
        if batch.runs:
            await self._service.bus.hint("runs")
        if batch.has_timers:
            await self._service.bus.hint("timers")
        _RUNS.inc(len(batch.runs))
        _DROPS.inc(len(batch.drops))
        return True
