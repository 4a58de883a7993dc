"""Events that have been accepted, and not yet evaluated."""

from typing import NamedTuple


class NewEvent(NamedTuple):
    """fn.new_event."""

    topic: str
    event_id: str
    webhook: str | None
    depth: int
    headers: bytes
    body: bytes
    trigger_id: int | None = None  # a poll's item is for that trigger alone; an empty topic marks the poll's end
