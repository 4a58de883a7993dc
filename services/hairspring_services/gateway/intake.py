"""Writes accepted events to the inbox, many to a commit."""

from contextlib import suppress

from aiohttp import web
from prometheus_client import Counter

from hairspring.bus.link import BusError
from hairspring.gates.event import safe_headers
from hairspring.runtime.batcher import Batcher
from hairspring.runtime.service import Service
from hairspring.store.rows import NewEvent
from hairspring.values import limits
from hairspring_services.gateway.web import Refusal

_ACCEPTED = Counter("hairspring_events_accepted", "Events written to the inbox from HTTP.")


def event_headers(request: web.Request) -> dict[str, str]:
    return safe_headers((name.decode("latin-1"), value.decode(errors="replace")) for name, value in request.raw_headers)


class Intake:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._batcher = Batcher(self._flush)
        self._largest = limits.VALUE_BYTES

    @property
    def largest_event(self) -> int:
        with suppress(BusError):
            self._largest = min(limits.VALUE_BYTES, self._service.bus.link.largest_body)
        return self._largest

    async def accept(self, event: NewEvent) -> None:
        """Returns once the event is on disk."""
        if not await self._batcher.submit(event, len(event.body)):
            raise Refusal(503, "The inbox is full of events that have not been evaluated (HAIRSPRING_INBOX_BYTES).")

    async def _flush(self, events: list[NewEvent]) -> bool:
        capacity = self._service.config.inbox_bytes
        if not await self._service.database.fetchval("select hairspring.accept_events($1, $2)", events, capacity):
            return False
        _ACCEPTED.inc(len(events))
        await self._service.bus.hint("inbox")
        return True
