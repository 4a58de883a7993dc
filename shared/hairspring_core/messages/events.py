"""Retained events, as the HTTP API shows them."""

from typing import Any

from msgspec import Struct


class EventView(Struct):
    """`has_data` is false, and `data` null, where the event is too large to list, or its data was not retained."""

    id: str
    topic: str
    time: str
    arrived_at: str
    webhook: str | None  # the one that verified it
    stream: str | None  # a user's, if it is in one
    size: int
    headers: dict[str, str]
    has_data: bool
    data: Any
    cursor: str | None  # a list, or a search by id, that is given this starts at the event
    query: dict[str, Any] | None = None  # of a webhook's URL


class EventPage(Struct):
    """A search is bounded in time, so a page can be short or empty and still have a `next`.

    Pass `latest` as `after` to get only what has come since.
    """

    items: list[EventView]
    next: str | None
    latest: str
