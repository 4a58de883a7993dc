"""Retained events, why, and plan."""

from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from hairspring.bus.link import BusError
from hairspring.messages.events import EventPage
from hairspring.values import topics
from hairspring_services.gateway.answers.archive import Archive, bounds_of
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.web import PAGING, Refusal, Route, page_size, parameter, sentence


@contextmanager
def _reading_streams() -> Iterator[None]:
    try:
        yield
    except BusError as error:
        raise Refusal(503, f"Retained events are in NATS, and cannot be read now: {error}.") from None


def _pattern(request: web.Request) -> str | None:
    if pattern := parameter(request, "topic"):
        try:
            topics.check_pattern(pattern)
        except ValueError as error:
            raise Refusal(400, sentence(error)) from None
    return pattern


async def list_events(gateway: Gateway, request: web.Request) -> EventPage:
    """Retained events, newest first."""
    pattern, size = _pattern(request), page_size(request)
    within, after = (bounds_of(parameter(request, name), name) for name in ("cursor", "after"))
    with _reading_streams():
        archive = await Archive.open(gateway.database, gateway.bus)
        return await archive.page(pattern, archive.since(after) if after and not within else within, size)


_TOPIC = {"topic": "Only events on this topic, which may hold wildcards."}
_AFTER = {"after": "An earlier page's `latest`: only what has come since."}

ROUTES = [
    Route("GET", "/v1/events", list_events, EventPage, query=_TOPIC | _AFTER | PAGING),
]
