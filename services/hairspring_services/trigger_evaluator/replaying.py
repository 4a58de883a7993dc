"""`event.since`: new triggers read the retained streams on cursors of their own, and then join live evaluation.

Replay and live batches take turns in one loop. So when a cursor reaches the live position, that position is standing
still, and the trigger can cross over with no gap and no repeat.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from hairspring_core import clock
from hairspring_core.bus import decoding, history
from hairspring_core.bus.link import BusError
from hairspring_core.bus.reader import Message, Reader
from hairspring_core.bus.stream import OWN, Stream
from hairspring_core.gates.event import Event
from hairspring_core.store.evaluation.positions import Replay
from hairspring_core.store.evaluation.revisions import close_marks
from hairspring_core.store.events.inbox import inbox_after
from hairspring_services.trigger_evaluator.committer import Committer
from hairspring_services.trigger_evaluator.costs import Costs
from hairspring_services.trigger_evaluator.deciding import decide
from hairspring_services.trigger_evaluator.matching import Match, Reading, match_event, take_batch
from hairspring_services.trigger_evaluator.merged_streams import BATCH, MergedStreams
from hairspring_services.trigger_evaluator.version import Version

_JOINING_BYTES = 8 * 2**20
_LOOK_SECONDS = 2.0


class Replayer:
    def __init__(self, committer: Committer, own: Stream, wake: Callable[[], None]) -> None:
        self._committer, self._catalog, self._own, self._wake = committer, committer.catalog, own, wake
        self._streams = MergedStreams(own, self._open, self._ignore)
        self._reached: dict[str, int] = {}  # what the open streams have been read through
        self._looked_from: tuple[object, ...] = ()
        self._look_at = 0.0

    async def close(self) -> None:
        await self._streams.close()

    async def _open(self, stream: Stream) -> Reader:
        return await Reader(stream, self._wake).open(self._reached[stream.key] + 1)

    async def _ignore(self, name: str, error: BusError | None) -> None:
        """Live evaluation reads the same streams, and reports their faults."""

    async def work(self) -> bool:
        """One batch. False if there was nothing to do."""
        replays, live = self._catalog.replays, self._committer.sequences()
        if not replays:
            await self.close()
            return False
        if unstarted := {
            trigger_id: replay for trigger_id, replay in replays.items() if live.keys() - replay.cursors.keys()
        }:
            await self._set_start(unstarted, live)
            return True
        slowest = {name: min(replay.cursors[name] for replay in replays.values()) for name in live}
        if slowest != self._reached:
            await self.close()
            self._reached = slowest
        if (messages := await self._streams.peek(live)) and not await self._replay(messages):
            return True
        for name, end in live.items():
            if not await self._streams.is_drained(name, self._reached[name], end):
                return bool(messages)
        # Live evaluation would pass over an event from before the trigger, so the replay follows until none is left.
        revision = self._catalog.revision
        await self._look_again(live)
        if self._catalog.revision != revision:
            return True
        ready = [trigger_id for trigger_id in replays if self._catalog.predates_unread_events(trigger_id)]
        return (bool(ready) and await self._join(ready)) or bool(messages)

    async def _look_again(self, live: dict[str, int]) -> None:
        """Which revisions are behind the live position changes only when that moves, or when a mark is closed."""
        position = (live, self._committer.position.inbox_id, self._catalog.revision)
        if time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + _LOOK_SECONDS
            for name in live:
                with suppress(BusError):
                    end = (await self._own.sibling(name).state()).last.sequence
                    await close_marks(self._committer.database, name, end, self._catalog.revision)
        elif position == self._looked_from:
            return
        await self._catalog.refresh(self._committer.database)
        self._looked_from = position

    async def _set_start(self, replays: dict[int, Replay], live: dict[str, int]) -> None:
        since, starts = min(replay.since for replay in replays.values()), dict(live)
        for name, end in live.items():
            with suppress(*(() if name == OWN else (BusError,))):  # a user's stream that is gone has no history
                stream = self._own.sibling(name)
                starts[name] = min(
                    end, await stream.first_after(clock.to_nats(since) - 1, (await stream.state()).first, end + 1) - 1
                )
        batch = await self._committer.new_batch([])
        batch.replayed = {trigger_id: starts | replay.cursors for trigger_id, replay in replays.items()}
        await self._committer.commit(batch)

    async def _replay(self, messages: list[Message]) -> bool:
        """False if the definitions have changed."""
        replays = self._catalog.replays
        decided = await decide(self._committer, take_batch(self._read(messages)), list(replays))
        read = messages[: decided.count]
        reached = self._reached | {message.stream: message.sequence for message in read}
        decided.batch.replayed = {
            trigger_id: {name: max(sequence, replay.cursors[name]) for name, sequence in reached.items()}
            for trigger_id, replay in replays.items()
        }
        if not await self._committer.commit(decided.batch):
            return False
        self._streams.consume(read)
        self._reached = reached
        return True

    def _read(self, messages: list[Message]) -> Iterator[Reading]:
        for message in messages:
            topic = self._committer.topic_of(message)
            event = history.recall(message, topic, self._committer.seal_key) if self._catalog.hears(topic) else None
            # An event that is of no concern moves no timer, since the inbox's may stand later than they arrived.
            matches = self._match(event, message.stream, message.sequence) if event else []
            yield Reading(event.arrived_at if event and matches else 0, matches)

    def _match(self, event: Event, stream: str, sequence: int) -> list[Match]:
        def wanted(version: Version) -> bool:
            replay = self._catalog.replays.get(version.trigger_id)
            return replay is not None and replay.cursors[stream] < sequence and event.arrived_at >= replay.since

        return match_event(event, self._catalog.revision, self._catalog, wanted, Costs())

    async def _join(self, trigger_ids: list[int]) -> bool:
        """Rows that live evaluation took ahead of their messages would be passed over by both sides, so they go with the
        crossing. If they are too many for one batch, it waits until their messages have been read."""
        rows = await inbox_after(
            self._committer.database,
            0,
            or_through=self._committer.position.inbox_id,
            most=BATCH,
            max_bytes=_JOINING_BYTES,
        )
        if len(rows) == BATCH or sum(row.weight for row in rows) >= _JOINING_BYTES:
            return False
        events = (decoding.from_inbox(row) for row in rows if row.trigger_id is None)
        found = ((event, self._match(event, OWN, 2**63)) for event in events)
        readings = [
            Reading(event.arrived_at, [match for match in matches if match.version.trigger_id in trigger_ids])
            for event, matches in found
        ]
        decided = await decide(self._committer, [*readings, Reading(0, [])], trigger_ids)
        if decided.count <= len(readings):
            return False
        decided.batch.joined = trigger_ids
        await self._committer.commit(decided.batch)
        return True
