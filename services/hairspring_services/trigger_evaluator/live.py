"""Evaluates events as they come: the stream's messages and the inbox's rows, merged in their order of arrival.

After an outage the relay puts the inbox behind all that NATS took meanwhile. Were rows read only where their messages
stand, time would run ahead of them, and every device that reports by HTTP would look silent.
"""

import time
from collections.abc import Callable, Iterator

from asyncpg import Record
from prometheus_client import Counter, Gauge

from hairspring.bus.reader import Message, Reader
from hairspring.bus.stream import Position, Stream
from hairspring.store.incidents import raise_incident
from hairspring.values import limits
from hairspring_services.trigger_evaluator import decoding, queries
from hairspring_services.trigger_evaluator.deciding import decide
from hairspring_services.trigger_evaluator.ledger import Deposed, Ledger
from hairspring_services.trigger_evaluator.matching import Reading, match_event, read_row, take_batch
from hairspring_services.trigger_evaluator.resuming import lost_place

BATCH = 1000
BATCH_BYTES = 16 * limits.MIB
# How old the watermark may grow with no events. Runs that an event could cancel wait on it.
_GUARDED_SECONDS, _UNGUARDED_SECONDS = 0.1, 5.0
_EVENTS = Counter("hairspring_events_evaluated", "Messages read from the stream and evaluated.")
_BACKLOG = Gauge("hairspring_events_backlog", "Messages in the stream that have not been read yet.")


class Live:
    def __init__(self, ledger: Ledger, wake: Callable[[], None]) -> None:
        self._ledger, self._database, self._catalog = ledger, ledger.database, ledger.catalog
        self.stream = Stream(ledger.service.bus.link, ledger.service.bus.subjects)
        self._reader = Reader(self.stream, wake)
        self._messages: list[Message] = []  # taken from the reader, and not yet committed

    async def open(self) -> None:
        ledger = self._ledger
        await self.stream.ensure(ledger.service.config.stream_bytes)
        if found := await lost_place(self.stream, Position(ledger.place.sequence, ledger.place.sequence_time)):
            await raise_incident(
                self._database,
                "events_lost",
                "The stream was replaced, restored or purged. Events published straight to NATS and not yet "
                "evaluated are lost; those that came by HTTP are being sent again.",
            )
            if not await queries.reposition(self._database, ledger.epoch, found):
                raise Deposed
            ledger.place = ledger.place._replace(sequence=found.sequence, sequence_time=found.time)
            await self._catalog.refresh_replays(self._database)
        await self._reader.open(ledger.place.sequence + 1)

    async def close(self) -> None:
        await self._reader.close()

    async def work(self) -> float:
        """One batch. Returns how long may pass before the next, if no message comes."""
        self._messages = self._messages or await self._reader.take(BATCH)
        if self._messages:
            await self._evaluate()
            return 0.0
        ledger, now = self._ledger, time.time()
        pace = _GUARDED_SECONDS if self._catalog.guarded else _UNGUARDED_SECONDS
        if (due := min(ledger.next_due, ledger.place.watermark + pace)) > now:
            return due - now
        # Time moves to the present only if nothing that arrived before it is still to be read.
        end = (await self.stream.state()).last.sequence
        if end > ledger.place.sequence or await queries.inbox_after(
            self._database, ledger.place.inbox_id, now, 0, 1, 1
        ):
            return 0.05
        decided = await decide(ledger, [Reading(now, [])])
        await ledger.commit(decided.batch, ledger.place._replace(watermark=now) if decided.count else None)
        return 0.0

    async def _evaluate(self) -> None:
        ledger, messages = self._ledger, self._messages
        announced = [decoding.announced_row(message) for message in messages]
        highest = max(filter(None, announced), default=0)
        rows = await queries.inbox_after(
            self._database, ledger.place.inbox_id, messages[-1].time / 1e9, highest, BATCH, BATCH_BYTES
        )
        readings = take_batch(self._merge(announced, rows))
        decided = await decide(ledger, readings)
        done, before = readings[: decided.count], ledger.place
        count = sum(1 for reading in done if reading.sequence)
        place = before._replace(
            inbox_id=max([before.inbox_id, *(reading.inbox_id for reading in done)]),
            watermark=max([before.watermark, *(reading.at for reading in done)]),
        )
        if count:
            place = place._replace(sequence=messages[count - 1].sequence, sequence_time=messages[count - 1].time)
        decided.batch.announced = list(filter(None, announced[:count]))
        if await ledger.commit(decided.batch, place):
            del messages[:count]
            _EVENTS.inc(count)
            _BACKLOG.set(self._reader.backlog)
            if before.sequence and (skipped := place.sequence - before.sequence - count) > 0:
                await raise_incident(
                    self._database, "events_lost", f"{skipped} events were deleted from the stream unread."
                )

    def _merge(self, announced: list[int | None], rows: list[Record]) -> Iterator[Reading]:
        catalog, prefix = self._catalog, self._ledger.service.config.events_prefix
        more_rows = len(rows) == BATCH or sum(row["weight"] for row in rows) >= BATCH_BYTES
        rows = rows[::-1]
        for message, row_id in zip(self._messages, announced, strict=True):
            at, matches = message.time / 1e9, []
            while rows and (rows[-1]["accepted_at"] <= at or rows[-1]["id"] <= (row_id or 0)):
                yield read_row(rows.pop(), catalog)
            if more_rows and not rows:
                return
            if row_id is None and catalog.hears(topic := decoding.topic_of(message, prefix)):
                revision = catalog.revision_at(message.sequence, message.time)
                matches = match_event(decoding.from_nats(message, topic), revision, catalog, None)
            yield Reading(at, matches, message.sequence)
