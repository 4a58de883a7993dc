"""Listing retained events."""

from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from hairspring_core.bus.link import BusError
from hairspring_core.messages.events import EventPage
from hairspring_core.values import topics
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.retained_events import RetainedEvents, bounds_of
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.web import PAGING, Refusal, page_size, parameter, sentence


@contextmanager
def reading_streams() -> Iterator[None]:
    try:
        yield
    except BusError as error:
        raise Refusal(503, f"Retained events are in NATS, and cannot be read now: {error}.") from None


def topic_pattern(request: web.Request) -> str | None:
    if pattern := parameter(request, "topic"):
        try:
            topics.check_pattern(pattern)
        except ValueError as error:
            raise Refusal(400, sentence(error)) from None
    return pattern


async def list_events(gateway: Gateway, request: web.Request) -> EventPage:
    """Retained events, newest first."""
    pattern, size = topic_pattern(request), page_size(request)
    within, after = (bounds_of(parameter(request, name), name) for name in ("cursor", "after"))
    with reading_streams():
        retained_events = await RetainedEvents.open(gateway.database, gateway.bus)
        return await retained_events.page(
            pattern, retained_events.since(after) if after and not within else within, size
        )


TOPIC = {"topic": "Only events on this topic, which may hold wildcards."}
_AFTER = {"after": "An earlier page's `latest`: only what has come since."}

ROUTES = [
    Route("GET", "/v1/events", list_events, EventPage, query=TOPIC | _AFTER | PAGING),
]
