"""Evaluates events as they come: the streams' messages and the inbox's rows, merged in their order of arrival.

After an outage the relay puts the inbox behind all that NATS took meanwhile. Were rows read only where their messages
stand, time would run ahead of them, and every device that reports by HTTP would look silent.
"""

from collections.abc import Callable, Iterator

from prometheus_client import Counter, Gauge

from hairspring_core import clock
from hairspring_core.bus import decoding
from hairspring_core.bus.reader import Message
from hairspring_core.bus.stream import OWN, Position, Stream
from hairspring_core.runtime.histogram import Histogram
from hairspring_core.store.events.inbox import InboxRow, inbox_after
from hairspring_core.store.monitoring.incidents import raise_incident
from hairspring_core.values import limits
from hairspring_services.trigger_evaluator.committer import Committer
from hairspring_services.trigger_evaluator.deciding import decide
from hairspring_services.trigger_evaluator.matching import LiveMatcher, Reading, take_batch
from hairspring_services.trigger_evaluator.merged_streams import BATCH, MergedStreams
from hairspring_services.trigger_evaluator.nats_clock import NatsClock
from hairspring_services.trigger_evaluator.resuming import Resumer

_BATCH_BYTES = 16 * limits.MIB
# How old the watermark may grow with no events. Runs that an event could cancel wait on it.
GUARDED_SECONDS, _UNGUARDED_SECONDS = 0.1, 5.0
_EVENTS = Counter("hairspring_events_evaluated", "Messages read from the streams and evaluated.")
_LATENCY = Histogram("hairspring_event_latency_seconds", "From arrival to commit, by the oldest event of each batch.")
_BACKLOG = Gauge("hairspring_events_backlog", "Messages in the streams that have not been read yet.")


class LiveEvaluation:
    def __init__(self, committer: Committer, own: Stream, nats_clock: NatsClock, wake: Callable[[], None]) -> None:
        self._committer, self._database, self._catalog = committer, committer.database, committer.catalog
        self._nats_clock, resumer = nats_clock, Resumer(committer, wake)
        self._streams = MergedStreams(own, resumer.open, resumer.report)

    async def close(self) -> None:
        await self._streams.close()

    async def work(self) -> float:
        """One batch. Returns how long may pass before the next, if no message comes."""
        committer = self._committer
        if messages := await self._streams.peek(dict.fromkeys(committer.sequences(), 2**63)):
            await self._evaluate(messages)
            return 0.0
        now, pace = clock.now(), GUARDED_SECONDS if self._catalog.guarded else _UNGUARDED_SECONDS
        if (due := min(committer.next_due, committer.waits_due, committer.position.watermark + pace)) > now:
            return due - now
        # Time moves to the present only if nothing that arrived before it is still to be read.
        for name, reached in committer.sequences().items():
            if not await self._streams.is_drained(name, reached):
                return 0.05
        if await inbox_after(self._database, committer.position.inbox_id, accepted_by=now, most=1, max_bytes=1):
            return 0.05
        decided = await decide(committer, [Reading(now, [])])
        await committer.commit(decided.batch, committer.position._replace(watermark=now) if decided.count else None)
        return 0.0

    async def _evaluate(self, messages: list[Message]) -> None:
        committer, before = self._committer, self._committer.position
        announced = [decoding.announced_row(message) if message.stream == OWN else None for message in messages]
        highest = max(filter(None, announced), default=0)
        times = await self._nats_clock.arrivals(messages, before.watermark)
        rows = await inbox_after(
            self._database,
            before.inbox_id,
            accepted_by=times[-1],
            or_through=highest,
            most=BATCH,
            max_bytes=_BATCH_BYTES,
        )
        matcher = LiveMatcher(self._catalog)
        readings = take_batch(self._merge(matcher, zip(messages, times, announced, strict=True), rows))
        decided = await decide(committer, readings)
        done = readings[: decided.count]
        read = messages[: sum(not reading.inbox_id for reading in done)]
        positions = {message.stream: message for message in read}
        position = before._replace(
            inbox_id=max([before.inbox_id, *(reading.inbox_id for reading in done)]),
            watermark=max([before.watermark, *(reading.at for reading in done)]),
        )
        if last := positions.pop(OWN, None):
            position = position._replace(sequence=last.sequence, sequence_time=last.time)
        decided.batch.positions = {name: Position(last.sequence, last.time) for name, last in positions.items()}
        decided.batch.announced = list(filter(None, announced[: len(read)]))
        if await committer.commit(decided.batch, position):
            self._streams.consume(read)
            self._catalog.note_slow(matcher.costs.slow_triggers() + decided.batch.costs.slow_triggers())
            _EVENTS.inc(len(read))
            if read:
                _LATENCY.observe(clock.now() - done[0].at, times=len(read))
            _BACKLOG.set(self._streams.backlog)
            skipped = position.sequence - before.sequence - sum(message.stream == OWN for message in read)
            if before.sequence and skipped > 0:
                await raise_incident(
                    self._database, "events_lost", f"{skipped} events were deleted from the stream unread."
                )

    def _merge(
        self, matcher: LiveMatcher, messages: Iterator[tuple[Message, float, int | None]], rows: list[InboxRow]
    ) -> Iterator[Reading]:
        """Each message comes with its time of arrival, and the inbox row that it announces."""
        catalog, topic_of = self._catalog, self._committer.topic_of
        more_rows = len(rows) == BATCH or sum(row.weight for row in rows) >= _BATCH_BYTES
        rows = rows[::-1]
        for message, at, row_id in messages:
            while rows and (rows[-1].accepted_at <= at or rows[-1].id <= (row_id or 0)):
                yield matcher.read_row(rows.pop())
            if more_rows and not rows:
                return
            if row_id is None and catalog.hears(topic := topic_of(message)):
                yield matcher.read_event(decoding.from_nats(message, topic, at), catalog.revision_at(message))
            else:
                yield Reading(at, [])
