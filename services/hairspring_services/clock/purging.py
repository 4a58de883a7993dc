"""Trims the stream. NATS does not know what has been evaluated, so it is never left to do this by itself."""

import time

from hairspring_core import clock
from hairspring_core.bus.stream import Stream
from hairspring_core.runtime.service import Service
from hairspring_core.store.events.retention import stream_needs

_FULL = 0.8
_AFTER_PURGE = 0.6
_AGE_CHECK_SECONDS = 60.0


class Purger:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._aged_at = 0.0

    async def work(self) -> float:
        needs = await stream_needs(self._service.database)
        stream = Stream(self._service.bus.link, self._service.bus.subjects)
        state = await stream.state()
        keep_from = state.first
        if 0 < _FULL * state.capacity < state.size:
            surplus = 1 - _AFTER_PURGE * state.capacity / state.size
            keep_from += 1 + int(surplus * (state.last.sequence - state.first))
        elif time.monotonic() > self._aged_at + min(_AGE_CHECK_SECONDS, needs.retention / 4):
            self._aged_at = time.monotonic()
            cutoff = clock.to_nats(clock.now() - needs.retention)
            keep_from = await stream.first_after(cutoff, state.first, needs.sequence)
        # The message at the position stays: its time is how the evaluator recognises the stream.
        keep_from = min(keep_from, needs.sequence, needs.sequence if needs.replayed is None else needs.replayed)
        if keep_from > state.first and await stream.time_at(needs.sequence) == needs.sequence_time:
            await stream.purge_below(keep_from)
            return 0.0
        return 1.0
