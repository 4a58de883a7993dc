"""`event.since`: new triggers read the retained stream on a cursor of their own, and then join live evaluation.

Replay and live batches take turns in one loop. So when the cursor reaches the live position, that position is standing
still, and the trigger can cross over with no gap and no repeat.
"""

from collections.abc import Callable, Iterator

from hairspring.bus.reader import Message, Reader
from hairspring.bus.stream import Stream
from hairspring.gates.event import Event
from hairspring_services.trigger_evaluator import decoding, history, queries
from hairspring_services.trigger_evaluator.deciding import decide
from hairspring_services.trigger_evaluator.ledger import Ledger
from hairspring_services.trigger_evaluator.live import BATCH
from hairspring_services.trigger_evaluator.matching import Match, Reading, match_event, take_batch
from hairspring_services.trigger_evaluator.version import Version

_JOINING_BYTES = 8 * 2**20


class Replayer:
    def __init__(self, ledger: Ledger, stream: Stream, wake: Callable[[], None]) -> None:
        self._ledger, self._catalog, self._stream, self._wake = ledger, ledger.catalog, stream, wake
        self._reader: Reader | None = None
        self._sequence = 0  # the last that was committed from this reader
        self._messages: list[Message] = []

    async def close(self) -> None:
        if self._reader:
            await self._reader.close()
        self._reader, self._messages = None, []

    async def work(self) -> bool:
        """One batch. False if there was nothing to do."""
        replays, live = self._catalog.replays, self._ledger.place.sequence
        if not replays:
            await self.close()
            return False
        if unplaced := [trigger_id for trigger_id, replay in replays.items() if replay.sequence is None]:
            await self._place(unplaced)
            return True
        sequence = min(replay.sequence or 0 for replay in replays.values())
        worked = sequence < live and await self._replay_from(sequence, live)
        ready = [
            trigger_id
            for trigger_id, replay in self._catalog.replays.items()
            if replay.sequence is not None and replay.sequence >= live
        ]
        return (bool(ready) and await self._join(ready)) or worked

    async def _replay_from(self, sequence: int, live: int) -> bool:
        if self._reader is None or sequence != self._sequence:
            await self.close()
            self._reader, self._sequence = Reader(self._stream, self._wake), sequence
            await self._reader.open(sequence + 1)
        self._messages = self._messages or await self._reader.take(BATCH)
        if self._messages:
            await self._replay(live)
            return True
        return False

    async def _place(self, trigger_ids: list[int]) -> None:
        state, batch = await self._stream.state(), await self._ledger.new_batch([])
        since = min(self._catalog.replays[trigger_id].since for trigger_id in trigger_ids)
        first = await self._stream.first_after(int(since * 1e9) - 1, state.first, state.last.sequence + 1)
        batch.replayed, batch.replayed_to = trigger_ids, min(first - 1, self._ledger.place.sequence)
        await self._ledger.commit(batch)

    async def _replay(self, live: int) -> None:
        readings = take_batch(self._read(live))
        decided = await decide(self._ledger, readings or [Reading(0, [], live)], list(self._catalog.replays))
        count = min(decided.count, len(readings))
        reached = readings[count - 1].sequence if count else self._sequence if readings else live
        decided.batch.replayed, decided.batch.replayed_to = list(self._catalog.replays), reached
        if await self._ledger.commit(decided.batch):
            del self._messages[:count]
            self._sequence = reached

    def _read(self, live: int) -> Iterator[Reading]:
        for message in self._messages:
            if message.sequence > live:
                return
            topic = decoding.topic_of(message, self._ledger.service.config.events_prefix)
            if decoding.announced_row(message) is not None:
                event = history.recall(message, topic, self._ledger.seal_key)
            else:
                event = decoding.from_nats(message, topic) if self._catalog.hears(topic) else None
            # An event that is of no concern moves no timer, since the inbox's may stand later than they arrived.
            matches = self._match(event, message.sequence) if event else []
            yield Reading(event.arrived_at if event and matches else 0, matches, message.sequence)

    def _match(self, event: Event, sequence: int, among: list[int] | None = None) -> list[Match]:
        def wanted(version: Version) -> bool:
            replay = self._catalog.replays.get(version.trigger_id)
            if replay is None or (among is not None and version.trigger_id not in among):
                return False
            return (replay.sequence or 0) < sequence and event.arrived_at >= replay.since

        return match_event(event, self._catalog.revision, self._catalog, wanted)

    async def _join(self, trigger_ids: list[int]) -> bool:
        """Rows that live evaluation took ahead of their messages would be passed over by both sides, so they go with the
        crossing. If they are too many for one batch, it waits until their messages have been read."""
        place = self._ledger.place
        rows = await queries.inbox_after(self._ledger.database, 0, 0, place.inbox_id, BATCH, _JOINING_BYTES)
        if len(rows) == BATCH or sum(row["weight"] for row in rows) >= _JOINING_BYTES:
            return False
        readings = [
            Reading(row["accepted_at"], self._match(decoding.from_inbox(row), 2**63, trigger_ids))
            for row in rows
            if row["trigger_id"] is None
        ]
        decided = await decide(self._ledger, [*readings, Reading(0, [])], trigger_ids)
        if decided.count <= len(readings):
            return False
        decided.batch.replayed, decided.batch.joined = trigger_ids, True
        await self._ledger.commit(decided.batch)
        return True
