"""Writes accepted events to the inbox, many to a commit."""

from collections.abc import Iterable
from itertools import chain

from prometheus_client import Counter

from hairspring._batcher import Batcher
from hairspring_core.runtime.service import Service
from hairspring_core.store.events.accepting import accept_events
from hairspring_core.store.events.inbox import NewEvent
from hairspring_core.values import limits
from hairspring_services.gateway.web import Refusal

_BATCH_EVENTS, _BATCH_BYTES = 10_000, 32 * limits.MIB
_ACCEPTED = Counter("hairspring_events_accepted", "Events written to the inbox from HTTP.")


class InboxWriter:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._batcher = Batcher(self._flush)

    async def accept(self, events: Iterable[NewEvent]) -> list[str]:
        """Stores all of them, in order, or none. Returns their ids once they are on disk."""
        taken: list[NewEvent] = []
        weight = 0
        for event in events:
            taken.append(event)
            weight += len(event.headers) + len(event.body)
            if len(event.body) > limits.VALUE_BYTES:  # a form grows when it becomes JSON
                raise Refusal(413, f"An event is larger than the limit of {limits.in_words(limits.VALUE_BYTES)}.")
            if len(taken) > _BATCH_EVENTS or weight > _BATCH_BYTES:
                most = f"{_BATCH_EVENTS:,} events and {limits.in_words(_BATCH_BYTES)}"
                raise Refusal(413, f"A batch holds up to {most}, counting the request's headers once for each event.")
        if taken and not await self._batcher.submit(taken, weight):
            raise Refusal(503, "The inbox is full of events that have not been evaluated (HAIRSPRING_INBOX_BYTES).")
        return [event.event_id for event in taken]

    async def _flush(self, requests: list[list[NewEvent]]) -> bool:
        events = list(chain.from_iterable(requests))
        capacity = self._service.config.inbox_bytes
        if not await accept_events(self._service.database, events, capacity):
            return False
        _ACCEPTED.inc(len(events))
        await self._service.bus.hint("inbox")
        return True
