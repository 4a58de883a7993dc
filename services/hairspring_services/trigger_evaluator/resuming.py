"""Finds the evaluator's position in a stream, and notices when the stream is not the one that it left.

A restored stream that has regrown looks healthy by its bounds, so it is the message's time that is compared.
"""

from collections.abc import Callable

import structlog

from hairspring_core.bus.link import BusError
from hairspring_core.bus.reader import Reader
from hairspring_core.bus.stream import OWN, Position, Stream
from hairspring_core.store.evaluation.lease import LeaseLost
from hairspring_core.store.evaluation.positions import reposition
from hairspring_core.store.monitoring.incidents import raise_incident
from hairspring_services.trigger_evaluator.committer import Committer

_log = structlog.get_logger()


class Resumer:
    def __init__(self, committer: Committer, wake: Callable[[], None]) -> None:
        self._committer, self._database, self._wake = committer, committer.database, wake
        self._unavailable: set[str] = set()

    async def open(self, stream: Stream) -> Reader:
        reader = Reader(stream, self._wake)
        if stream.key == OWN:
            return await reader.open_after(await self._in_own(stream))
        return await reader.open(await self._in_users(stream))

    async def report(self, name: str, error: BusError | None) -> None:
        if error is None:
            self._unavailable.discard(name)
        elif name not in self._unavailable:
            self._unavailable.add(name)
            await raise_incident(self._database, "stream_unavailable", f"The stream {name} cannot be read ({error}).")

    async def _in_own(self, stream: Stream) -> Position:
        committer = self._committer
        await stream.ensure(committer.service.config)
        position = Position(committer.position.sequence, committer.position.sequence_time)
        if found := await _new_position_if_lost(stream, position):
            if found.sequence and await stream.time_at(found.sequence) == position.time:
                _log.warning("stream_renumbered", was=position.sequence, now=found.sequence)  # and nothing is lost
            else:
                await raise_incident(
                    self._database,
                    "events_lost",
                    "The stream was replaced, restored or purged. Events published straight to NATS and not yet "
                    "evaluated are lost; those that came by HTTP are being sent again.",
                )
            if not await reposition(self._database, committer.epoch, found.sequence, found.time):
                raise LeaseLost
            committer.position = committer.position._replace(sequence=found.sequence, sequence_time=found.time)
            await committer.catalog.refresh_progress(self._database)
        return found or position

    async def _in_users(self, stream: Stream) -> int:
        """Its owner's limits may delete any message, so a missing one at the position proves nothing."""
        position, state = self._committer.catalog.positions[stream.key], await stream.state()
        time_there = await stream.time_at(position.sequence) if position.sequence else None
        if state.last.sequence >= position.sequence and time_there in (None, position.time):
            if (gone := state.first - position.sequence - 1) <= 0:
                return position.sequence + 1
            found, detail = Position(state.first - 1, position.time), f"deleted {gone:,} messages before they were read"
        else:
            sequence = await stream.first_after(position.time, state.first, state.last.sequence + 1) - 1
            found = Position(sequence, (await stream.time_at(sequence) if sequence else None) or position.time)
            detail = "was replaced or restored. Reading goes on from the time of the last event read"
        await raise_incident(self._database, "events_lost", f"The stream {stream.key} {detail}.")
        while True:
            batch = await self._committer.new_batch([])
            batch.positions = {stream.key: found}
            if await self._committer.commit(batch):
                return found.sequence + 1


async def _new_position_if_lost(stream: Stream, position: Position) -> Position | None:
    """None if Hairspring's stream goes on from the position. Otherwise, where to go on from instead."""
    state = await stream.state()
    if position.sequence == 0 or state.first == position.sequence + 1:
        return None
    if await stream.time_at(position.sequence) == position.time:
        return None
    sequence = await stream.first_after(position.time, state.first, state.last.sequence + 1) - 1
    found = Position(sequence, (await stream.time_at(sequence) if sequence else None) or position.time)
    return None if found == position else found
