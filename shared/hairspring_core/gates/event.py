"""An event, as the gates and templates see it."""

from dataclasses import dataclass, field
from typing import Any

from hairspring_core.values.times import format_instant


@dataclass(slots=True)
class Event:
    id: str
    topic: str | None  # None for a firing that no event caused
    data: Any
    time: float  # when it happened, if the sender said; otherwise its arrival
    arrived_at: float
    headers: dict[str, str] = field(default_factory=dict)
    webhook: str | None = None  # the webhook that verified it
    depth: int = 0
    unique: bool = False  # the id comes from the event's place in the stream, so it cannot repeat
    identity: str = ""  # what a repeat of it has in common with it; the id, unless given
    query: dict[str, Any] | None = None  # of a webhook's URL
    origin: str | None = None  # its place in a stream or the inbox, which no other event has

    def __post_init__(self) -> None:
        self.identity = self.identity or self.id

    def view(self) -> dict[str, Any]:
        """`event` in templates, and in the stored run."""
        view = {
            "id": self.id,
            "topic": self.topic,
            "time": format_instant(self.time),
            "headers": self.headers,
            "data": self.data,
        }
        return view | {"query": self.query} if self.query else view

    def scope(self) -> dict[str, Any]:
        view = self.view()
        return {"event": view, "events": [view]}
